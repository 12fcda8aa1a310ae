//! Each row's part in the permutation test.
//!
//! If the change did nothing, a row's first answers could have come from either side, and so could each of
//! its fresh ones. Any statistic is then valid, so these are chosen for power.

use super::Pair;
use crate::stats::{EPSILON, Moments, Shuffled, mean};

/// These two were chosen by simulation. Power is flat around both.
const NOISE_PENALTY: f64 = 8.0;
const FRESH_WEIGHT: f64 = 2.0;

/// The first pair, which may be flipped, and the fresh answers, which may be dealt to either side.
///
/// A flip on a row that is otherwise steady says much more than one on a row that varies anyway. That is what
/// shows a change which makes random rows flaky. A fresh gap counts by how cleanly it splits the answers.
pub fn both_sides(pair: &Pair, ignore_first: bool) -> Option<Shuffled> {
    let (on_base, on_candidate) = (pair.base_again.len(), pair.candidate_again.len());
    if on_base == 0 || on_candidate == 0 {
        return None;
    }
    let fresh: Vec<f64> = pair.base_again.iter().chain(&pair.candidate_again).copied().collect();
    let pooled: Moments = fresh.iter().copied().collect();
    let variance = (pooled.squares / fresh.len() as f64 - pooled.mean().powi(2)).max(0.0);
    let gap = pair.gap();
    let steadiness = gap * gap / (gap * gap + NOISE_PENALTY * variance + EPSILON * EPSILON);
    let first = if ignore_first { 0.0 } else { gap * steadiness };

    let fresh_part = |dealt_to_base: u32| {
        let base_sum: f64 =
            (0..fresh.len()).filter(|at| dealt_to_base >> at & 1 == 1).map(|at| fresh[at]).sum();
        let gap = base_sum / on_base as f64 - (pooled.sum - base_sum) / on_candidate as f64;
        let cleanness = (gap * gap / (4.0 * variance + EPSILON * EPSILON)).min(1.0);
        FRESH_WEIGHT * gap * cleanness.sqrt()
    };
    let deals = (0..1u32 << fresh.len()).filter(|deal| deal.count_ones() as usize == on_base);
    let possible = deals.map(fresh_part).flat_map(|fresh| [fresh + first, fresh - first]).collect();
    Some(Shuffled { observed: first + fresh_part((1 << on_base) - 1), possible })
}

/// The base's stored answer as one more draw among the candidate's, any of which could have been it.
pub fn base_among_candidates(pair: &Pair, favour_steady_rows: bool) -> Shuffled {
    let answers: Vec<f64> =
        [pair.base].into_iter().chain(pair.candidate).chain(pair.candidate_again.iter().copied()).collect();
    let center = mean(answers.iter().copied()).unwrap_or_default();
    let squares = answers.iter().map(|answer| (answer - center).powi(2));
    // This is 1 where a single answer differs from all others, and less the more evenly the answers split.
    let (largest, total) = (squares.clone().fold(0.0, f64::max), squares.sum::<f64>());
    let loneness = largest / (total + EPSILON * EPSILON) * answers.len() as f64 / (answers.len() - 1) as f64;
    let weight = if favour_steady_rows { loneness.sqrt() } else { 1.0 };
    let possible: Vec<f64> = answers.iter().map(|answer| (answer - center) * weight).collect();
    Shuffled { observed: possible[0], possible }
}
