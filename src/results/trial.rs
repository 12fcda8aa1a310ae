//! One answer to one row, with its scores.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::call::{Call, Outcome, Reply, Target};
use crate::metric::{Spend, Tally};
use crate::solver::Exchange;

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
    /// The calls to the target. The last one decides how the trial ended.
    pub calls: Vec<Arc<Call>>,
    /// A tally for each metric that scored it.
    pub scores: Vec<Option<Tally>>,
    /// What other models and programs had to do with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aides: Option<Box<Aides>>,
}

/// The calls of a trial that did not go to its target.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aides {
    /// Those to the models that played a part in the conversation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub simulated: Vec<Arc<Call>>,
    /// Those to judges, each with its metric's position.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opinions: Vec<(usize, Arc<Call>)>,
    /// Why a gated metric's judge gave no score, which leaves the trial unreached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unjudged: Option<String>,
}

impl Aides {
    pub(super) fn calls(&self) -> impl Iterator<Item = &Arc<Call>> {
        self.simulated.iter().chain(self.opinions.iter().map(|(_, call)| call))
    }
}

impl Trial {
    /// A trial that has yet to be scored.
    pub fn new(row: usize, draw: Draw, Exchange { calls, simulated }: Exchange) -> Self {
        let aides = (!simulated.is_empty()).then(|| Box::new(Aides { simulated, ..Aides::default() }));
        Self { row, draw, calls, scores: Vec::new(), aides }
    }

    /// The calls of its conversation.
    pub fn exchange(&self) -> Exchange {
        Exchange { calls: self.calls.clone(), simulated: self.simulated().to_vec() }
    }

    /// The calls to the models that played a part.
    pub fn simulated(&self) -> &[Arc<Call>] {
        self.aides.as_ref().map_or(&[], |aides| &aides.simulated)
    }

    /// The call to the judge of the metric at a position.
    pub fn opinion(&self, metric: usize) -> Option<&Arc<Call>> {
        self.aides.as_ref()?.opinions.iter().find(|(at, _)| *at == metric).map(|(_, call)| call)
    }

    /// Every call that it holds.
    pub fn all_calls(&self) -> impl Iterator<Item = &Arc<Call>> {
        self.calls.iter().chain(self.aides.iter().flat_map(|aides| aides.calls()))
    }

    /// Why a judge could not score it, if one could not.
    pub fn unjudged(&self) -> Option<&str> {
        self.aides.as_ref()?.unjudged.as_deref()
    }

    /// Whether this is a first answer, and no retest.
    pub fn is_first(&self) -> bool {
        self.draw.retest == 0
    }

    /// Whether it took more than one request.
    pub fn is_conversation(&self) -> bool {
        self.calls.len() + self.simulated().len() > 1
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

    /// Why the target or a judge could not be reached, if one could not.
    pub fn unreached(&self) -> Option<&str> {
        match &self.calls.last()?.outcome {
            Outcome::Unreached(reason) => Some(reason),
            _ => self.unjudged(),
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

/// The first answers among some trials.
pub fn firsts(trials: &[Trial]) -> impl Iterator<Item = &Trial> + Clone {
    trials.iter().filter(|trial| trial.is_first())
}

/// One row's trials, from a list that is in order of row.
pub fn trials_of(trials: &[Trial], row: usize) -> &[Trial] {
    // Most lists hold one trial a row, which spares the search.
    let starts_in_place = trials.get(row).is_some_and(|trial| trial.row == row)
        && trials[..row].last().is_none_or(|before| before.row < row);
    let from = &trials[if starts_in_place { row } else { trials.partition_point(|trial| trial.row < row) }..];
    &from[..from.iter().take_while(|trial| trial.row == row).count()]
}
