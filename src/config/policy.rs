//! A policy's rule: an absolute one, which needs no baseline.

use serde::{Deserialize, Serialize};

use crate::stats::EPSILON;

/// A rule that fails the build when it is broken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Its policy's key and its own.
    pub key: String,
    /// The name of the metric that it is about.
    pub metric: String,
    /// What each value must be. With none, there only has to be a value.
    pub threshold: Option<(Operator, f64)>,
    /// The scores of that name in its scope.
    pub places: Vec<Place>,
}

/// One score of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The task's key.
    pub task: String,
    /// The target's label.
    pub model: String,
    /// The metric's label.
    pub metric: String,
    /// One of the metric's extras, such as `precision`, in place of its value.
    pub extra: Option<String>,
}

/// How a value must stand to a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    /// Over it.
    #[serde(rename = ">")]
    Over,
    /// At it or over it.
    #[serde(rename = ">=")]
    AtLeast,
    /// At it.
    #[serde(rename = "=", alias = "==")]
    Exactly,
    /// Under it.
    #[serde(rename = "<")]
    Under,
    /// At it or under it.
    #[serde(rename = "<=")]
    AtMost,
}

impl Operator {
    /// In words.
    pub fn words(self) -> &'static str {
        match self {
            Self::Over => "over",
            Self::AtLeast => "at least",
            Self::Exactly => "exactly",
            Self::Under => "under",
            Self::AtMost => "at most",
        }
    }
}

impl Rule {
    /// Whether a value complies.
    pub fn allows(&self, value: f64) -> bool {
        self.threshold.is_none_or(|(operator, threshold)| match value - threshold {
            excess if excess > EPSILON => matches!(operator, Operator::Over | Operator::AtLeast),
            excess if excess < -EPSILON => matches!(operator, Operator::Under | Operator::AtMost),
            _ => !matches!(operator, Operator::Over | Operator::Under),
        })
    }
}
