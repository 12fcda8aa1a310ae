//! `f1`: precision and recall of each class, averaged.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::classes::{self, Average, Counts, Measure, NO_CLASS, PRECISION, RECALL, share};
use super::labels::{LabelOptions, LabelReader};
use super::ngrams::is_some;
use super::{Aggregate, Definition, Fraction, Recipe, Rows, Sample, Scorer, Tally};
use crate::data::Level;
use crate::error::{Error, Result};
use crate::text::thousands;

pub const DEFINITION: Definition =
    Definition::new::<Options>("f1", "The F1 score of a classifier, with its precision and recall");

/// Each slice holds a count for every class. Free texts would make that grow with the square of the rows.
const MOST_CLASSES: usize = 20_000;

#[derive(Deserialize, JsonSchema)]
struct Options {
    #[serde(flatten)]
    labels: LabelOptions,
    /// How the classes become one score: each alike (macro), by their rows (weighted), or pooled (micro).
    #[serde(default)]
    average: Average,
}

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
        if classes.len() > MOST_CLASSES {
            return Err(Error::Config(format!(
                "`f1` takes at most {} classes, and the expected answers make {}. For free text, use `token_f1`",
                thousands(MOST_CLASSES),
                thousands(classes.len())
            )));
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
    fn counted<'a>(
        &'a self,
        sum: &'a [f64],
        among: Option<&[&Tally]>,
    ) -> impl Iterator<Item = (&'a str, Counts)> + use<'a> {
        classes::named(sum, among).filter_map(|(class, counts @ [expected, ..])| {
            let (name, role) = self.classes.get(class)?;
            let takes_part = match role {
                Role::Expected => is_some(expected),
                Role::OnlyListed => true,
                Role::Stray => false,
            };
            takes_part.then_some((&**name, counts))
        })
    }

    fn averaged_fraction(&self, sum: &[f64], among: Option<&[&Tally]>, measure: Measure) -> Fraction {
        self.average.of(self.counted(sum, among).map(|(_, counts)| counts), measure)
    }

    fn averaged(&self, sum: &[f64], measure: Measure) -> f64 {
        share(self.averaged_fraction(sum, None, measure))
    }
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
        classes::count(sum, tally, weight);
    }

    fn score(&self, sum: &[f64], _: f64) -> f64 {
        self.averaged(sum, classes::F1)
    }

    fn fraction(&self, sum: &[f64], _: f64, among: Option<&[&Tally]>) -> Fraction {
        self.averaged_fraction(sum, among, classes::F1)
    }

    fn score_one(&self, tally: &[f64]) -> f64 {
        f64::from(matches!(tally, [expected, answered] if expected == answered))
    }

    fn extras(&self, sum: &[f64], _: f64) -> Vec<(String, f64)> {
        let overall = [("precision", self.averaged(sum, PRECISION)), ("recall", self.averaged(sum, RECALL))];
        let each =
            self.counted(sum, None).map(|(name, counts)| (format!("f1[{name}]"), share(classes::F1(counts))));
        overall.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(each).collect()
    }
}
