//! A config's `statistics`.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Task;
use super::node::Node;
use crate::error::Result;
use crate::text::suggest;

/// The intervals of scores, and how the models of one run are compared. None of it changes the verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StatisticsSettings {
    /// The level of the intervals. A difference is significant when its p-value is under 1 minus this.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub confidence: f64,
    /// Whether each score gets an interval.
    pub intervals: bool,
    /// The paired test between two models.
    pub significance: Significance,
    /// The label of the model that the others are compared with. Without it, every pair is compared.
    pub baseline: Option<String>,
    /// How a metric's p-values allow for the number of pairs.
    pub correction: Correction,
    /// How many resamples a test draws, where it cannot be computed.
    #[schemars(range(min = 100, max = 1_000_000))]
    pub resamples: u32,
    /// The seed of the resamples. By default it is the config's `seed`, or else 0.
    pub seed: Option<i64>,
}

/// A paired test between two models.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Significance {
    /// Swaps the two models' answers, row by row.
    Permutation,
    /// Draws rows with replacement.
    Bootstrap,
    /// Models are not compared.
    None,
}

/// A correction for making several comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    /// Holm's step-down method.
    Holm,
    /// Each p-value times the number of pairs.
    Bonferroni,
    /// The p-values stay as they are.
    None,
}

impl Default for StatisticsSettings {
    fn default() -> Self {
        Self {
            confidence: 0.95,
            intervals: true,
            significance: Significance::Permutation,
            baseline: None,
            correction: Correction::Holm,
            resamples: 1000,
            seed: None,
        }
    }
}

impl StatisticsSettings {
    /// Reads the `statistics` under a config's root.
    pub(super) fn read(root: &Node, tasks: &[Task]) -> Result<Self> {
        let seed = root.value.get("seed").and_then(serde_json::Value::as_i64);
        let Some(node) = root.get("statistics") else {
            return Ok(Self { seed, ..Self::default() });
        };
        node.check_range("resamples", 100.0..=1e6, "")?;
        let settings: Self = node.parse()?;
        if settings.confidence <= 0.0 || settings.confidence >= 1.0 {
            let message = format!("{} is not above 0 and below 1. Write 0.95 for 95%", settings.confidence);
            return Err(node.error_at("confidence", message));
        }
        let labels = || tasks.iter().flat_map(|task| &task.targets).map(|target| &*target.label);
        if let Some(wrong) = settings.baseline.as_deref().filter(|name| labels().all(|label| label != *name))
        {
            let message = format!(
                "no model is labelled `{wrong}`. {}",
                suggest(wrong, labels().collect::<IndexSet<_>>())
            );
            return Err(node.error_at("baseline", message));
        }
        Ok(Self { seed: settings.seed.or(seed), ..settings })
    }

    /// The confidence as a reader wants it: `95%`.
    pub fn level(&self) -> String {
        format!("{}%", (self.confidence * 1e6).round() / 1e4)
    }

    /// How models are compared, as a sentence.
    pub fn method(&self) -> String {
        let test = if self.significance == Significance::Bootstrap { "bootstrap" } else { "permutation" };
        let correction = match self.correction {
            Correction::Holm => "Holm's correction",
            Correction::Bonferroni => "Bonferroni's correction",
            Correction::None => "no correction",
        };
        format!("The p-values are from a paired {test} test, with {correction} for each metric.")
    }
}
