//! `f1`: precision and recall of each class, averaged.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::labels::{LabelOptions, LabelReader};
use super::ngrams::{f_score, is_some, ratio};
use super::{Aggregate, Definition, Recipe, Rows, Sample, Scorer, Tally};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<Options>("f1", "The F1 score of a classifier, with its precision and recall");

/// The class number of an answer that is none of the classes.
pub const NO_CLASS: f64 = -1.0;

#[derive(Deserialize, JsonSchema)]
struct Options {
    #[serde(flatten)]
    labels: LabelOptions,
    /// How the classes become one score: each alike (macro), by their rows (weighted), or pooled (micro).
    #[serde(default)]
    average: Average,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Average {
    #[default]
    Macro,
    Micro,
    Weighted,
}

/// A tally is the numbers of the expected and the answered class. A sum is the [`Counts`] of each class.
struct F1 {
    reader: LabelReader,
    average: Average,
    /// In order of name, so that the order of the rows changes no number.
    classes: Vec<(String, Role)>,
}

/// When a class takes part in the average.
#[derive(Clone, Copy)]
enum Role {
    /// Among rows that expect it. Otherwise a perfect slice of one class would score next to nothing.
    Expected,
    /// Always: it is a label that no row of the dataset expects.
    OnlyListed,
    /// Never: it is expected, but is none of the labels.
    Stray,
}

/// How many trials expected a class, answered it, and did both.
pub type Counts = [f64; 3];

impl Recipe for Options {
    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>> {
        let reader = self.labels.reader()?;
        let mut classes: BTreeMap<_, _> =
            reader.labels.iter().map(|label| (label.clone(), Role::OnlyListed)).collect();
        let references: BTreeSet<_> = rows.references().into_iter().collect();
        let unlisted = if reader.labels.is_empty() { Role::Expected } else { Role::Stray };
        for name in references.iter().map(|text| reader.read(text)).collect::<BTreeSet<_>>() {
            classes.entry(name).and_modify(|role| *role = Role::Expected).or_insert(unlisted);
        }
        Ok(Box::new(F1 { reader, average: self.average, classes: classes.into_iter().collect() }))
    }
}

impl F1 {
    fn class_of(&self, text: &str) -> Option<usize> {
        let label = self.reader.read(text);
        self.classes.binary_search_by(|(name, _)| name.cmp(&label)).ok()
    }

    /// The classes that take part in the average.
    fn counted<'a>(&'a self, sum: &'a [f64]) -> impl Iterator<Item = (&'a str, Counts)> {
        self.classes.iter().zip(sum.as_chunks().0).filter_map(|((name, role), counts @ [expected, _, _])| {
            let takes_part = match role {
                Role::Expected => is_some(*expected),
                Role::OnlyListed => true,
                Role::Stray => false,
            };
            takes_part.then_some((&**name, *counts))
        })
    }

    fn averaged(&self, sum: &[f64], measure: fn(Counts) -> f64) -> f64 {
        let classes = self.counted(sum).map(|(_, counts)| counts);
        let weight: fn(Counts) -> f64 = match self.average {
            Average::Macro => |_| 1.0,
            Average::Weighted => |[expected, _, _]| expected,
            Average::Micro => {
                return measure(
                    classes.fold([0.0; 3], |all, one| std::array::from_fn(|at| all[at] + one[at])),
                );
            }
        };
        let (total, weights) = classes.fold((0.0, 0.0), |(total, weights), counts| {
            (total + weight(counts) * measure(counts), weights + weight(counts))
        });
        ratio(total, weights)
    }
}

/// Adds the numbers of an expected and an answered class to the [`Counts`] of each class.
pub fn count(sum: &mut [f64], tally: &[f64], weight: f64) {
    let &[expected, answered] = tally else { return };
    let right = if expected == answered { expected } else { NO_CLASS };
    for (column, class) in [expected, answered, right].into_iter().enumerate() {
        if let Some(counts) = sum.as_chunks_mut::<3>().0.get_mut(class as usize).filter(|_| class != NO_CLASS)
        {
            counts[column] += weight;
        }
    }
}

pub fn precision([_, answered, right]: Counts) -> f64 {
    ratio(right, answered)
}

pub fn recall([expected, _, right]: Counts) -> f64 {
    ratio(right, expected)
}

pub fn f1(counts: Counts) -> f64 {
    f_score(precision(counts), recall(counts), 1.0)
}

impl Scorer for F1 {
    /// Of several valid answers, the expected one is the one that was given, or else the first.
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let answered = sample.answer.and_then(|answer| self.class_of(answer));
        let valid: Vec<_> = sample.references.iter().filter_map(|text| self.class_of(text)).collect();
        let expected = answered.filter(|class| valid.contains(class)).or(valid.first().copied())?;
        Some(Box::new([expected as f64, answered.map_or(NO_CLASS, |class| class as f64)]))
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.reader.read(text))
    }

    fn reads_labels(&self) -> bool {
        true
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        self.reader.doubt(reference)
    }

    fn aggregate(&self) -> Option<&dyn Aggregate> {
        Some(self)
    }
}

impl Aggregate for F1 {
    fn add(&self, sum: &mut Vec<f64>, tally: &[f64], weight: f64) {
        sum.resize(3 * self.classes.len(), 0.0);
        count(sum, tally, weight);
    }

    fn score(&self, sum: &[f64], _: f64) -> f64 {
        self.averaged(sum, f1)
    }

    fn score_one(&self, tally: &[f64]) -> f64 {
        f64::from(matches!(tally, [expected, answered] if expected == answered))
    }

    fn extras(&self, sum: &[f64], _: f64) -> Vec<(String, f64)> {
        let overall = [("precision", self.averaged(sum, precision)), ("recall", self.averaged(sum, recall))];
        let each = self.counted(sum).map(|(name, counts)| (format!("f1[{name}]"), f1(counts)));
        overall.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(each).collect()
    }
}
