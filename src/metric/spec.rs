//! A metric as a config writes it and a results file keeps it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::OverRepeats;
use crate::call::Target;
use crate::stats::EPSILON;

/// What a metric's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// From 0 to 1. Higher is better, and changes are in points.
    Share,
    /// Any number, of which more is better.
    Gain,
    /// Any number, of which less is better.
    Loss,
    /// US dollars a row. Lower is better, and changes are relative.
    Dollars,
    /// Seconds a row. Lower is better, and changes are relative.
    Seconds,
}

impl Scale {
    /// Whether it measures what an answer took, and not how good it is.
    pub fn is_spend(self) -> bool {
        matches!(self, Self::Dollars | Self::Seconds)
    }

    /// Which way is better.
    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Share | Self::Gain)
    }
}

/// One entry of `metrics`, as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct MetricSpec {
    /// Its name in the registry.
    pub name: String,
    /// Its name in reports, which also pairs it with the baseline's.
    pub label: String,
    /// The options that every metric takes.
    pub common: CommonOptions,
    /// The options of its own.
    pub options: Map<String, Value>,
    /// The model or program that it asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Target>,
    /// How a row's repeats count, where that is not by their mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_repeats: Option<OverRepeats>,
}

impl MetricSpec {
    /// The metric of that name, with every option at its default.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            label: name.clone(),
            name,
            common: CommonOptions::default(),
            options: Map::new(),
            judge: None,
            over_repeats: None,
        }
    }
}

impl PartialEq for MetricSpec {
    fn eq(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|spec| {
            let judge = spec.judge.as_ref().map(|judge| judge.identity);
            (&spec.name, &spec.label, &spec.common, &spec.options, judge, spec.over_repeats)
        });
        own == other
    }
}

/// The options that every metric takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommonOptions {
    /// Whether a failed row counts as wrong.
    pub count_failed: bool,
    /// A regex or JSON pointer that picks the part of the answer to score.
    pub extract: Option<String>,
    /// The same, for the reference.
    pub extract_expected: Option<String>,
    /// The column of references, in place of the mapping's.
    pub expected: Option<String>,
    /// The drop to put up with, in place of the gate's.
    pub tolerance: Option<f64>,
    /// A score below this fails the build.
    pub min: Option<f64>,
    /// A score above this fails the build.
    pub max: Option<f64>,
    /// Whether the metric may fail the build.
    pub gate: bool,
}

impl CommonOptions {
    /// The `min` or `max` that a score lies beyond, if any.
    pub fn broken_bound(&self, value: f64) -> Option<f64> {
        self.min.filter(|min| value < min - EPSILON).or(self.max.filter(|max| value > max + EPSILON))
    }
}

impl Default for CommonOptions {
    fn default() -> Self {
        Self {
            count_failed: true,
            extract: None,
            extract_expected: None,
            expected: None,
            tolerance: None,
            min: None,
            max: None,
            gate: true,
        }
    }
}
