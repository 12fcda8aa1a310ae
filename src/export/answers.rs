//! One row's first answers, beside the baseline's.

use super::digest::Entry;
use crate::call::Finish;
use crate::data::Record;
use crate::metric::Metric;
use crate::results::{Trial, trials_of};
use crate::stats::EPSILON;
use crate::verdict::evidence::{base_failed, first_tallies, is_wrong};

pub struct Answered<'a> {
    metrics: &'a [Metric],
    pub row: usize,
    pub record: &'a Record,
    /// One for each repeat.
    pub trials: &'a [Trial],
    pub base_trials: &'a [Trial],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Broke,
    Fixed,
}

impl Change {
    pub fn name(self) -> &'static str {
        if self == Self::Broke { "broke" } else { "fixed" }
    }
}

impl<'a> Entry<'a> {
    /// The rows that were asked, which in a shard are not all.
    pub fn answers(self) -> impl Iterator<Item = Answered<'a>> {
        let firsts = |trials: &'a [Trial]| &trials[..trials.partition_point(Trial::is_first)];
        let answered = move |(row, record)| Answered {
            metrics: self.metrics,
            row,
            record,
            trials: firsts(trials_of(&self.run.trials, row)),
            base_trials: firsts(self.run.base_trials_of(row)),
        };
        self.task
            .dataset
            .records
            .iter()
            .enumerate()
            .map(answered)
            .filter(|answered| !answered.trials.is_empty())
    }
}

impl Answered<'_> {
    /// The score of some of this row's trials, by the metric at `at`.
    pub fn score(&self, trials: &[Trial], at: usize) -> Option<f64> {
        self.metrics[at].row_score(first_tallies(trials, self.row, at))
    }

    pub fn is_wrong(&self, at: usize) -> bool {
        is_wrong(self.trials, self.row, at, &self.metrics[at])
    }

    /// How the row moved from the baseline, by the metric at `at`.
    pub fn change(&self, at: usize) -> Option<Change> {
        let scale = self.metrics[at].scale;
        let rise = self.score(self.trials, at)? - self.score(self.base_trials, at)?;
        let change = if (rise > 0.0) == scale.higher_is_better() { Change::Fixed } else { Change::Broke };
        (rise.abs() > EPSILON && !scale.is_spend() && !base_failed(self.base_trials)).then_some(change)
    }

    /// How the row moved by any metric. A loss counts before a gain.
    pub fn worst_change(&self) -> Option<Change> {
        (0..self.metrics.len()).filter_map(|at| self.change(at)).min()
    }
}

/// How a trial ended, in a word.
pub fn ending(trial: &Trial) -> &'static str {
    match trial.reply().map(|reply| reply.finish) {
        _ if trial.unreached().is_some() => "unreached",
        Some(Finish::Stop) => "answered",
        Some(Finish::CutOff) => "cut off",
        Some(Finish::Refused) => "refused",
        None => "failed",
    }
}

/// Why a trial has no answer, or no score from its judge.
pub fn problem(trial: &Trial) -> Option<&str> {
    trial.failure().or(trial.unreached())
}

/// A trial's answer.
pub fn text(trial: &Trial) -> Option<&str> {
    trial.reply().map(|reply| &*reply.text)
}
