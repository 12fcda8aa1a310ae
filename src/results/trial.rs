//! One answer to one row, with its scores.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::call::{Call, Outcome, Reply, Target};
use crate::data::Record;
use crate::metric::{Answer, Metric, Spend, Tally};

/// Which of a row's answers a trial is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Draw {
    /// 0 for a first answer, else the round of retests.
    pub retest: u8,
    /// Counts from 0 under `repeats`.
    pub repeat: u16,
}

impl Draw {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// One row on one target at one draw.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The row's position in the task's dataset.
    pub row: usize,
    /// Which of the row's answers this is.
    #[serde(default, skip_serializing_if = "Draw::is_plain")]
    pub draw: Draw,
    /// The conversation. Its last call decides how the trial ended.
    pub calls: Vec<Arc<Call>>,
    /// A tally for each metric that scored it.
    pub scores: Vec<Option<Tally>>,
}

impl Trial {
    /// A trial with its scores.
    pub fn scored(row: usize, draw: Draw, calls: Vec<Arc<Call>>, scoring: &Scoring) -> Self {
        let mut trial = Self { row, draw, calls, scores: Vec::new() };
        let (record, spend) = (&scoring.records[row], trial.spend(scoring.target));
        let (answer, is_reached) = (trial.reply().map(|reply| &*reply.text), trial.unreached().is_none());
        let score = |metric: &Metric| {
            metric
                .score(record, Answer { text: answer, conversation: &[], spend }, None)
                .filter(|_| is_reached)
        };
        trial.scores = scoring.metrics.iter().map(score).collect();
        trial
    }

    /// Whether this is a first answer, and no retest.
    pub fn is_first(&self) -> bool {
        self.draw.retest == 0
    }

    /// The answer, if there is one.
    pub fn reply(&self) -> Option<&Reply> {
        self.calls.last()?.reply()
    }

    /// Why the target failed on this row, if it did.
    pub fn failure(&self) -> Option<&str> {
        match &self.calls.last()?.outcome {
            Outcome::Failed(reason) | Outcome::Rejected(reason) => Some(reason),
            _ => None,
        }
    }

    /// Why the target could not be reached, if it could not.
    pub fn unreached(&self) -> Option<&str> {
        match &self.calls.last()?.outcome {
            Outcome::Unreached(reason) => Some(reason),
            _ => None,
        }
    }

    /// What an answered trial took.
    pub fn spend(&self, target: &Target) -> Spend {
        let calls = self.calls.iter();
        Spend {
            cost_usd: calls.clone().map(|call| target.cost_of(call.reply()?)).sum(),
            seconds: calls.map(|call| call.reply().and(call.seconds)).sum(),
        }
    }

    /// Whether two trials asked the same, whatever they were answered.
    pub fn asks_same_as(&self, other: &Self) -> bool {
        self.calls.iter().map(|call| call.fingerprint).eq(other.calls.iter().map(|call| call.fingerprint))
    }
}

/// What it takes to score a trial.
pub struct Scoring<'a> {
    /// The rows, with their answer key.
    pub records: &'a [Record],
    /// The metrics.
    pub metrics: &'a [Metric],
    /// Whose prices apply.
    pub target: &'a Target,
}

/// One row's trials, from a list that is in order of row.
pub fn trials_of(trials: &[Trial], row: usize) -> &[Trial] {
    let from = &trials[trials.partition_point(|trial| trial.row < row)..];
    &from[..from.iter().take_while(|trial| trial.row == row).count()]
}
