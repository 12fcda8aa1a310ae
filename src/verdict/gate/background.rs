//! What all of a metric's rows say, which the claim on each of its slices is held against.

use super::{Contest, MOST_PASSES, Pair, Series};
use crate::stats::EPSILON;

/// With fewer passes than the most, it takes this many equal answers to call a target deterministic.
const ANSWERS_TO_SHOW_DETERMINISM: usize = 400;

#[derive(Clone, Copy)]
pub struct Background {
    /// See [`churn`].
    pub churn: [f64; 3],
    /// Whether the candidate's answers never vary, which leaves no luck to rule out.
    pub is_deterministic: bool,
}

impl Background {
    pub fn of(contest: &Contest, series: &Series) -> Self {
        let pairs = || series.pairs.iter().flatten();
        let answers: usize = pairs().map(|pair| pair.candidate_again.len()).sum();
        let is_constant = |pair: &Pair| {
            pair.candidate
                .is_none_or(|first| pair.candidate_again.iter().all(|again| (again - first).abs() <= EPSILON))
        };
        let has_shown_enough = contest.rounds == MOST_PASSES || answers >= ANSWERS_TO_SHOW_DETERMINISM;
        Self { churn: churn(pairs()), is_deterministic: has_shown_enough && pairs().all(is_constant) }
    }
}

/// How many rows there are, what those that fell lost, and what those that rose won.
pub fn churn<'a>(pairs: impl Iterator<Item = &'a Pair>) -> [f64; 3] {
    pairs.fold([0.0; 3], |[rows, lost, won], pair| {
        [rows + 1.0, lost + pair.gap().max(0.0), won - pair.gap().min(0.0)]
    })
}
