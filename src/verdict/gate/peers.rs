//! How many contests a reshuffle could have made lopsided. They share the chance of that.

use super::claim::Claim;
use super::{Method, Pair};
use crate::stats::EPSILON;

/// For each contest, itself and the others that have moved.
///
/// A contest that only noise has moved has been reshuffled by nothing. Retests show that, but only of those that
/// dropped. So the others count in the share that those do, with one more taken to have moved for good.
pub fn of(contests: &[Vec<Claim>]) -> Vec<f64> {
    let signs: Vec<Signs> = contests.iter().map(|claims| signs(claims)).collect();
    let all = signs.iter().fold([0.0; 3], |all, own| [0, 1, 2].map(|at| all[at] + own[at]));
    let of_contest = |own: &Signs| {
        let [moved, retested, lasting] = [0, 1, 2].map(|at| all[at] - own[at]);
        1.0 + moved * (lasting + 1.0) / (retested + 1.0)
    };
    signs.iter().map(of_contest).collect()
}

/// As 0 or 1: whether a contest moved, was then retested on both sides, and had a row whose change lasted.
type Signs = [f64; 3];

fn signs(claims: &[Claim]) -> Signs {
    let moved = || claims.iter().filter(|claim| !claim.is_slice && claim.signature().is_some());
    let retested = || {
        moved().filter(|claim| {
            claim.has_dropped() && claim.contest.method == Method::BothSides && claim.contest.rounds > 0
        })
    };
    let lasting = retested().any(|claim| claim.changed().any(|(_, pair)| has_lasted(pair)));
    [moved().next().is_some(), retested().next().is_some(), lasting].map(f64::from)
}

/// Whether each fresh answer of the side that was better at first beats each of the other side's.
fn has_lasted(pair: &Pair) -> bool {
    let beats =
        |base: &f64| pair.candidate_again.iter().all(|again| (base - again) * pair.gap().signum() > EPSILON);
    !pair.base_again.is_empty() && pair.base_again.iter().all(beats)
}
