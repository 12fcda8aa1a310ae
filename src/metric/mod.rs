//! Metrics. A [`Scorer`] gives each trial a few numbers that add up, and an [`Aggregate`] turns their sum into a score.

mod accuracy;
mod exact_match;
mod extract;
mod normalize;
mod numeric;
mod registry;
mod spend;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use accuracy::extract_label;
pub use normalize::Normalizer;
pub use registry::{Definition, find};

use crate::data::{Layout, Level, Record};
use crate::error::{Error, Result};
use extract::Extractor;

/// What one trial adds to a score, such as a hit, or counts of n-grams.
pub type Tally = Box<[f64]>;

/// What a scorer sees of a trial.
pub struct Sample<'a> {
    /// The answer. None if the row failed, or `extract` found nothing.
    pub answer: Option<&'a str>,
    /// The valid answers.
    pub references: &'a [Cow<'a, str>],
    /// What the trial cost.
    pub spend: Spend,
}

/// The money and time that a trial took, where they are known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    /// In US dollars.
    pub cost_usd: Option<f64>,
    /// In seconds.
    pub seconds: Option<f64>,
}

/// Scores one trial.
pub trait Scorer: Send + Sync {
    /// The trial's tally, or none where this metric has nothing to say of it.
    fn score(&self, sample: &Sample) -> Option<Tally>;

    /// A text as this metric compares it, or none if it holds nothing to compare.
    fn reading(&self, text: &str) -> Option<String> {
        Some(text.to_owned())
    }

    /// What is wrong with a reference, if scoring against it could mislead.
    fn doubt(&self, _reference: &str) -> Option<(Level, &'static str)> {
        None
    }

    /// How tallies become a score.
    fn aggregate(&self) -> &dyn Aggregate {
        &Mean
    }
}

/// A pure function from summed tallies to a score.
pub trait Aggregate {
    /// The score of `trials` trials whose tallies add up to `sum`.
    fn score(&self, sum: &[f64], trials: f64) -> f64;
}

/// The mean of each tally's one number.
pub struct Mean;

impl Aggregate for Mean {
    fn score(&self, sum: &[f64], trials: f64) -> f64 {
        sum.first().map_or(0.0, |sum| sum / trials)
    }
}

/// What a metric's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// From 0 to 1 against a reference. Higher is better, and changes are in points.
    Share,
    /// US dollars a row. Lower is better, and changes are relative.
    Dollars,
    /// Seconds a row. Lower is better, and changes are relative.
    Seconds,
}

/// One entry of `metrics`, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricSpec {
    /// Its name in the registry.
    pub name: String,
    /// Its name in reports, which also pairs it with the baseline's.
    pub label: String,
    /// The options that every metric takes.
    pub common: CommonOptions,
    /// The options of its own.
    pub options: Map<String, Value>,
}

/// The options that every metric takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// The names that a config uses for these.
    pub const NAMES: [&str; 8] =
        ["count_failed", "extract", "extract_expected", "expected", "tolerance", "min", "max", "gate"];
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

/// A metric that is ready to score the rows of one dataset.
pub struct Metric {
    /// How it was configured.
    pub spec: MetricSpec,
    /// What its numbers mean.
    pub scale: Scale,
    scorer: Box<dyn Scorer>,
    extract: Option<Extractor>,
    extract_expected: Option<Extractor>,
    answer_key: Option<usize>,
}

impl Metric {
    /// Checks the options, and finds the column of references in `layout`.
    pub fn new(spec: MetricSpec, layout: &Layout) -> Result<Self> {
        let definition = find(&spec.name)?;
        let answer_key =
            layout.answer_key(spec.common.expected.as_deref()).filter(|_| definition.scale == Scale::Share);
        if definition.scale == Scale::Share && answer_key.is_none() {
            return Err(Error::Config(format!(
                "`{}` needs the right answers. Name their column in `mapping.expected`",
                spec.name
            )));
        }
        let extractor = |option: &str, pattern: &Option<String>| {
            pattern
                .as_deref()
                .map(Extractor::new)
                .transpose()
                .map_err(|error| error.at(format!("`{option}`")))
        };
        Ok(Self {
            scale: definition.scale,
            scorer: (definition.build)(Value::Object(spec.options.clone()))?,
            extract: extractor("extract", &spec.common.extract)?,
            extract_expected: extractor("extract_expected", &spec.common.extract_expected)?,
            answer_key,
            spec,
        })
    }

    /// The row's valid answers as the data has them.
    pub fn expected<'a>(&self, record: &'a Record) -> &'a [String] {
        self.answer_key.map_or(&[], |key| &record.expected[key])
    }

    /// Whether the row holds all that this metric needs to score it.
    pub fn applies_to(&self, record: &Record) -> bool {
        self.answer_key.is_none()
            || self.references(record).iter().any(|text| self.scorer.reading(text).is_some())
    }

    /// What is wrong with the row's references, if scoring against them could mislead.
    pub fn doubt(&self, record: &Record) -> Option<(Level, &'static str)> {
        self.references(record).iter().find_map(|text| self.scorer.doubt(text))
    }

    /// The tally of an answer, or of a failed row where `answer` is none.
    pub fn score(&self, record: &Record, answer: Option<&str>, spend: Spend) -> Option<Tally> {
        let references = self.references(record);
        if (self.answer_key.is_some() && references.is_empty())
            || (answer.is_none() && !self.spec.common.count_failed)
        {
            return None;
        }
        let answer = answer.and_then(|answer| extract::apply(self.extract.as_ref(), answer));
        self.scorer.score(&Sample { answer: answer.as_deref(), references: &references, spend })
    }

    /// What was compared: the answer's reading and the references'.
    pub fn readings(&self, record: &Record, answer: &str) -> (Option<String>, Vec<String>) {
        let answer =
            extract::apply(self.extract.as_ref(), answer).and_then(|text| self.scorer.reading(&text));
        (answer, self.references(record).iter().filter_map(|text| self.scorer.reading(text)).collect())
    }

    /// The score of some trials together, or none of none.
    pub fn aggregate<'a>(&self, tallies: impl IntoIterator<Item = &'a Tally>) -> Option<f64> {
        let mut tallies = tallies.into_iter();
        let (mut sum, mut trials) = (Cow::Borrowed(&**tallies.next()?), 1.0);
        for tally in tallies {
            sum.to_mut().iter_mut().zip(tally).for_each(|(sum, part)| *sum += part);
            trials += 1.0;
        }
        Some(self.scorer.aggregate().score(&sum, trials))
    }

    fn references<'a>(&self, record: &'a Record) -> Vec<Cow<'a, str>> {
        self.expected(record)
            .iter()
            .filter_map(|text| extract::apply(self.extract_expected.as_ref(), text))
            .collect()
    }
}

/// The tally of a metric that is right or wrong.
fn hit(is_right: bool) -> Tally {
    Box::new([f64::from(is_right)])
}
