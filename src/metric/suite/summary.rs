//! How a scorer's fields become a score.

use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::generate::{Row, truth};
use crate::json::{json_text, number};
use crate::metric::classes::{self, Average, F1, Measure, NO_CLASS, PRECISION, RECALL, share};
use crate::metric::{Aggregate, Fraction, Normalizer, Tally};
use crate::stats::EPSILON;
use crate::sync::lock;
use crate::text::{shorten, suggest};

/// How many labels get a share of their own in a report, and are matched whatever their case.
const MOST_NAMED: usize = 200;

/// An entry of a scorer's `metrics`, by its type.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SummarySpec {
    Mean {
        field: Option<String>,
    },
    Min {
        field: Option<String>,
    },
    Max {
        field: Option<String>,
    },
    StdDev {
        field: Option<String>,
    },
    Frequency {
        field: Option<String>,
    },
    WeightedAverage {
        field: Option<String>,
        #[schemars(with = "std::collections::BTreeMap<String, f64>")]
        weights: IndexMap<String, f64>,
    },
    #[serde(rename = "binary-classification")]
    Binary {
        field_gt: String,
        field_pred: String,
        positive_answer: Option<Value>,
    },
    #[serde(rename = "multiclass-classification")]
    Multiclass {
        field_gt: String,
        field_pred: String,
    },
}

impl SummarySpec {
    /// The field that holds what the target did, if one is named.
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Mean { field } | Self::Min { field } | Self::Max { field } | Self::StdDev { field } => {
                field.as_deref()
            }
            Self::Frequency { field } | Self::WeightedAverage { field, .. } => field.as_deref(),
            Self::Binary { field_pred, .. } | Self::Multiclass { field_pred, .. } => Some(field_pred),
        }
    }

    /// The same mean, of another field.
    pub fn of_field(&self, name: &str) -> Self {
        let mut summary = self.clone();
        if let Self::Mean { field } | Self::WeightedAverage { field, .. } = &mut summary {
            *field = Some(name.to_owned());
        }
        summary
    }

    /// The field or column that holds the true class.
    pub fn truth(&self) -> Option<&str> {
        match self {
            Self::Binary { field_gt, .. } | Self::Multiclass { field_gt, .. } => Some(field_gt),
            _ => None,
        }
    }

    /// Whether it is a mean of rows.
    pub fn is_mean(&self) -> bool {
        matches!(self, Self::Mean { .. } | Self::WeightedAverage { .. })
    }

    /// Whether the gate can weigh its change. The others take absolute rules only.
    pub fn is_comparable(&self) -> bool {
        self.is_mean() || self.truth().is_some()
    }
}

pub struct Summary {
    pub spec: SummarySpec,
    /// Tallies hold a label's position here. The labels that are known beforehand come first.
    labels: Mutex<IndexSet<String>>,
}

impl Summary {
    pub fn new(spec: SummarySpec, labels: Vec<String>) -> Self {
        Self { spec, labels: Mutex::new(labels.into_iter().collect()) }
    }

    /// What the target did, among its fields. With none named, the only one, or else `score`.
    pub fn value<'a>(&self, fields: &'a Row) -> Result<&'a Value, String> {
        let only = fields.keys().next().filter(|_| fields.len() == 1);
        let name = self.spec.field().or(only.map(String::as_str)).unwrap_or("score");
        fields.get(name).ok_or_else(|| {
            format!("it gave no field `{name}`. {}", suggest(name, fields.keys().map(String::as_str)))
        })
    }

    /// `value` is none for a failed row, and `truth` is for a classification.
    pub fn tally(&self, value: Option<&Value>, true_class: Option<&Value>) -> Result<Tally, String> {
        let wrong =
            |what: &str| format!("`{}` is {what}", shorten(&value.map(json_text).unwrap_or_default(), 40));
        let amount = || {
            value
                .map_or(Some(0.0), |value| value.as_bool().map(f64::from).or_else(|| number(value)))
                .ok_or_else(|| wrong("no number"))
        };
        Ok(match &self.spec {
            SummarySpec::Mean { .. }
            | SummarySpec::Min { .. }
            | SummarySpec::Max { .. }
            | SummarySpec::StdDev { .. } => [amount()?].into(),
            SummarySpec::Frequency { .. } => [value.map_or(NO_CLASS, |value| self.class(value))].into(),
            SummarySpec::WeightedAverage { weights, .. } => {
                let weight = value.map_or(weights.values().copied().reduce(f64::min), |value| {
                    weights.get(&json_text(value)).copied()
                });
                [weight.ok_or_else(|| wrong("not among the `weights`"))?].into()
            }
            SummarySpec::Binary { positive_answer, .. } => {
                let is_positive = |value: &Value| match positive_answer {
                    Some(positive) => self.class(value) == self.class(positive),
                    None => truth(value).unwrap_or_else(|| json_text(value).eq_ignore_ascii_case("positive")),
                };
                let expected = true_class.is_some_and(is_positive);
                [expected, value.map_or(!expected, is_positive)].map(f64::from).into()
            }
            SummarySpec::Multiclass { .. } => {
                [true_class, value].map(|class| class.map_or(NO_CLASS, |class| self.class(class))).into()
            }
        })
    }

    fn class(&self, label: &Value) -> f64 {
        let (label, mut labels) = (json_text(label), lock(&self.labels));
        let normalized = |text: &str| Normalizer::default().apply(text);
        let listed = labels.get_index_of(&label).or_else(|| {
            labels.iter().take(MOST_NAMED).position(|known| normalized(known) == normalized(&label))
        });
        listed.unwrap_or_else(|| labels.insert_full(label).0) as f64
    }

    fn over_classes(&self, sum: &[f64], among: Option<&[&Tally]>, measure: Measure) -> Fraction {
        let counted = classes::named(sum, among).filter(|&(class, [expected, ..])| match self.spec {
            SummarySpec::Binary { .. } => class == usize::from(true),
            _ => expected > EPSILON,
        });
        Average::Macro.of(counted.map(|(_, counts)| counts), measure)
    }
}

impl Aggregate for Summary {
    fn add(&self, sum: &mut Vec<f64>, tally: &[f64], weight: f64) {
        let value = tally.first().copied().unwrap_or_default();
        let mut grow = |length: usize| sum.resize(sum.len().max(length), 0.0);
        match self.spec {
            SummarySpec::Min { .. } => *sum = vec![sum.first().map_or(value, |least| least.min(value))],
            SummarySpec::Max { .. } => *sum = vec![sum.first().map_or(value, |most| most.max(value))],
            SummarySpec::Frequency { .. } => {
                // A failed row has no label.
                grow(value as usize + 1);
                sum[value as usize] += weight * f64::from(value != NO_CLASS);
            }
            SummarySpec::Binary { .. } | SummarySpec::Multiclass { .. } => {
                grow(3 * (tally.iter().copied().fold(1.0, f64::max) as usize + 1));
                classes::count(sum, tally, weight);
            }
            _ => {
                grow(2);
                (sum[0], sum[1]) = (sum[0] + weight * value, sum[1] + weight * value * value);
            }
        }
    }

    fn score(&self, sum: &[f64], trials: f64) -> f64 {
        match (&self.spec, sum) {
            (SummarySpec::StdDev { .. }, [sum, squares]) => {
                (squares / trials - (sum / trials).powi(2)).max(0.0).sqrt()
            }
            (SummarySpec::Frequency { .. }, counts) => counts.iter().copied().fold(0.0, f64::max) / trials,
            (spec, _) if spec.truth().is_some() => share(self.over_classes(sum, None, F1)),
            _ => sum.first().copied().unwrap_or_default(),
        }
    }

    fn fraction(&self, sum: &[f64], trials: f64, among: Option<&[&Tally]>) -> Fraction {
        match self.spec {
            SummarySpec::Multiclass { .. } => self.over_classes(sum, among, F1),
            _ => [self.score(sum, trials), 1.0],
        }
    }

    fn score_one(&self, tally: &[f64]) -> f64 {
        match (&self.spec, tally) {
            (SummarySpec::Frequency { .. }, _) => 1.0,
            (spec, [expected, answered]) if spec.truth().is_some() => f64::from(expected == answered),
            _ => tally.first().copied().unwrap_or_default(),
        }
    }

    fn adds_up(&self) -> bool {
        self.spec.is_comparable()
    }

    fn extras(&self, sum: &[f64], trials: f64) -> Vec<(String, f64)> {
        if let SummarySpec::Frequency { .. } = self.spec {
            let counts = sum.iter().copied().chain(std::iter::repeat(0.0));
            return lock(&self.labels)
                .iter()
                .cloned()
                .zip(counts.map(|count| count / trials))
                .take(MOST_NAMED)
                .collect();
        }
        let right: f64 = sum.as_chunks::<3>().0.iter().map(|[_, _, right]| right).sum();
        let measures = [
            ("accuracy", right / trials),
            ("precision", share(self.over_classes(sum, None, PRECISION))),
            ("recall", share(self.over_classes(sum, None, RECALL))),
        ];
        measures
            .into_iter()
            .filter(|_| self.spec.truth().is_some())
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }
}
