//! What the change itself took off a score, once drift is set aside.

use super::claim::Claim;
use super::sample::Sample;
use super::{Method, Pair, RETESTS, luck};
use crate::stats::{EPSILON, Moments, Shuffled, mean, p_value};

/// How many standard errors the base must have moved by before that counts as drift of a graded score.
const DRIFT_ERRORS: f64 = 2.0;
/// Fewer rows than this may only seem to have drifted, by being noisy.
const FEWEST_DRIFTED_ROWS: usize = 5;
/// On fewer rows, all that more power would add is losses of two or three rows, which a rewording causes by chance.
const ROWS_FOR_FULL_POWER: usize = 100;

/// A loss, in rows.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    /// Between the first answers, less drift.
    pub first_loss: f64,
    /// Over all answers.
    pub loss: f64,
    /// The sum of each row's loss squared, which says how far rows moved either way.
    pub squares: f64,
}

impl Effect {
    pub fn add(&mut self, first_loss: f64, loss: f64, weight: f64) {
        self.first_loss += first_loss;
        self.loss += weight * loss;
        self.squares += weight * loss * loss;
    }
}

/// The rows of a claim that moved, with those that share their answers added together.
pub struct Evidence {
    method: Method,
    units: Vec<Unit>,
    /// The drift in rows that were not set aside: either not retested, or graded and moved in part.
    other_drift: f64,
    /// Whether the base has moved so much that its stored answers say nothing of the change.
    is_base_stale: bool,
    pub drifted: Vec<usize>,
}

struct Unit {
    pair: Pair,
    /// How many units it stands for.
    weight: f64,
}

impl Evidence {
    pub fn gather(claim: &Claim, method: Method, sample: &Sample) -> Self {
        let varies =
            |pair: &Pair| pair.candidate_again.iter().any(|again| (again - pair.base).abs() > EPSILON);
        let has_moved = |pair: &Pair| pair.has_changed() || (method == Method::CandidateOnly && varies(pair));
        let key = |row: usize| claim.contest.rows[row].unit;
        let mut moved: Vec<_> = claim.pairs.iter().filter(|(_, pair)| has_moved(pair)).collect();
        moved.sort_by_key(|(row, _)| key(*row));
        let groups: Vec<_> = moved.chunk_by(|a, b| key(a.0) == key(b.0)).collect();

        let is_retested = |pair: &Pair| !pair.base_again.is_empty() && !pair.candidate_again.is_empty();
        let unpicked = || groups.iter().filter(|rows| !sample.picked.contains(&key(rows[0].0)));
        let sampled = unpicked().filter(|rows| is_retested(rows[0].1)).count();
        let stands_for = unpicked().count() as f64 / sampled as f64;
        let mut evidence =
            Self { method, units: Vec::new(), other_drift: 0.0, is_base_stale: false, drifted: Vec::new() };
        for rows in &groups {
            let pair = rows[1..].iter().fold(rows[0].1.clone(), |sum, (_, pair)| added(sum, pair));
            let weight = match is_retested(&pair) {
                _ if method != Method::BothSides
                    || sampled == 0
                    || sample.picked.contains(&key(rows[0].0)) =>
                {
                    1.0
                }
                true => stands_for,
                false => 0.0,
            };
            evidence.units.push(Unit { pair, weight });
        }
        if method == Method::BothSides {
            evidence.set_drift_aside(groups.iter().map(|rows| rows.iter().map(|(row, _)| *row)));
        }
        evidence
    }

    fn set_drift_aside(&mut self, mut rows_of_units: impl Iterator<Item = impl Iterator<Item = usize>>) {
        let shift =
            |unit: &Unit| Some(unit.weight * (unit.pair.base - mean(unit.pair.base_again.iter().copied())?));
        // A right-or-wrong row drifts whole or not at all. A graded one drifts a little, which shows only in the sum.
        let graded = self.units.iter().filter(|unit| unit.pair.gap().fract() != 0.0);
        let shifts: Moments = graded.filter_map(shift).collect();
        let first_loss: f64 = self.units.iter().map(|unit| unit.pair.gap()).sum();
        let drifted = self.units.iter().filter(|unit| has_drifted(&unit.pair));
        let drift: Moments = drifted.map(|unit| unit.weight * unit.pair.gap()).collect();
        self.is_base_stale = shifts.sum > DRIFT_ERRORS * shifts.squares.sqrt()
            || (drift.count >= FEWEST_DRIFTED_ROWS && drift.sum > first_loss / 2.0);
        self.units.retain(|unit| {
            let rows = rows_of_units.next();
            if !has_drifted(&unit.pair) {
                return true;
            }
            self.drifted.extend(rows.into_iter().flatten());
            self.other_drift += (unit.weight - 1.0) * unit.pair.gap();
            false
        });
        self.drifted.sort_unstable();
        if self.is_base_stale {
            self.other_drift += self.units.iter().filter_map(shift).sum::<f64>();
        }
    }

    pub fn effect(&self) -> Effect {
        let mut effect = Effect { first_loss: -self.other_drift, ..Effect::default() };
        for Unit { pair, weight } in &self.units {
            let loss =
                if self.method == Method::FirstAnswers { pair.gap() } else { pair.loss(self.is_base_stale) };
            effect.add(pair.gap(), loss, *weight);
        }
        effect
    }

    /// The chance that luck alone gives a loss like this one, in a dataset of so many rows.
    pub fn p_value(&self, rows: usize) -> f64 {
        // Where there was drift, a first pair that was not retested may be drift as well.
        let trusts_lone_pairs = !self.is_base_stale && self.other_drift <= EPSILON;
        p_value(self.units.iter().filter_map(|Unit { pair, .. }| {
            match self.method {
                Method::FirstAnswers => Some(Shuffled::flipped(pair.gap())),
                Method::CandidateOnly => Some(luck::base_among_candidates(pair, rows >= ROWS_FOR_FULL_POWER)),
                Method::BothSides => luck::both_sides(pair, self.is_base_stale)
                    .or_else(|| trusts_lone_pairs.then(|| Shuffled::flipped(pair.gap()))),
            }
        }))
    }
}

/// A broken row that the base now fails every time as well. An unreached retest is no evidence of that.
fn has_drifted(pair: &Pair) -> bool {
    let candidate = pair.base - pair.gap();
    let now = |scores: &[f64]| mean(scores.iter().copied());
    pair.gap() > 0.0
        && pair.base_again.len() == usize::from(RETESTS)
        && pair.base_again.iter().all(|&score| score <= candidate + EPSILON)
        && now(&pair.base_again) <= now(&pair.candidate_again).map(|score| score + EPSILON)
}

fn added(mut sum: Pair, other: &Pair) -> Pair {
    sum.base += other.base;
    sum.candidate = sum.candidate.zip(other.candidate).map(|(a, b)| a + b);
    for (sums, more) in
        [(&mut sum.base_again, &other.base_again), (&mut sum.candidate_again, &other.candidate_again)]
    {
        sums.truncate(more.len());
        sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
    }
    sum
}
