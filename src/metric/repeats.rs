//! One score from a row's several answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tally;
use crate::stats::mean;

/// How a row's repeats count, where that is not by their mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OverRepeats {
    /// The worst.
    Min,
    /// The best.
    Max,
    /// The chance that one of so many answers is right.
    AnyOf(u16),
    /// The chance that all of so many answers are right.
    AllOf(u16),
}

impl OverRepeats {
    /// Puts the row's score in front of each trial's own, so that all that follows needs only a mean.
    pub fn combine(self, tallies: Vec<&mut Tally>) {
        let scores = || tallies.iter().filter_map(|tally| tally.last().copied());
        let share = mean(scores()).unwrap_or_default();
        let combined = match self {
            Self::Min => scores().fold(f64::MAX, f64::min),
            Self::Max => scores().fold(f64::MIN, f64::max),
            Self::AnyOf(answers) => 1.0 - (1.0 - share).powi(answers.into()),
            Self::AllOf(answers) => share.powi(answers.into()),
        };
        for tally in tallies {
            *tally = Box::new([combined, tally.last().copied().unwrap_or_default()]);
        }
    }
}
