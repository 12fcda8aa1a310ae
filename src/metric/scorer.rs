//! What it takes to be a metric: a [`Recipe`] of options, the [`Scorer`] that it makes, and an [`Aggregate`].

use std::borrow::Cow;

use super::Scale;
use crate::call::{Message, Request};
use crate::data::{Layout, Level, Record};
use crate::error::Result;

/// What one trial adds to a score, such as a hit, or counts of n-grams.
pub type Tally = Box<[f64]>;

/// A numerator and a denominator.
pub type Fraction = [f64; 2];

/// The tally of a metric that is right or wrong.
pub fn hit(is_right: bool) -> Tally {
    Box::new([f64::from(is_right)])
}

/// A metric's own options, as a config gives them.
pub trait Recipe {
    /// Whether it compares an answer with the expected one.
    fn references(&self) -> References {
        References::Required
    }

    /// What its numbers mean.
    fn scale(&self) -> Scale {
        Scale::Share
    }

    /// Checks the options, and makes the scorer for these rows.
    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>>;
}

/// What a metric wants of the answer key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum References {
    /// It needs one, and skips a row that has no reference.
    Required,
    /// It uses one if there is one, and then skips a row that has no reference.
    Preferred,
    /// It scores every row, and sees the references that there are.
    Optional,
    /// It sees none.
    Unused,
}

/// The rows that a scorer will meet.
pub struct Rows<'a> {
    /// Their columns.
    pub layout: &'a Layout,
    /// Whether the metric has an answer key.
    pub has_references: bool,
    pub(super) all_references: &'a dyn Fn() -> Vec<Cow<'a, str>>,
}

impl<'a> Rows<'a> {
    /// Every reference of every row.
    pub fn references(&self) -> Vec<Cow<'a, str>> {
        (self.all_references)()
    }
}

/// What a scorer sees of a trial.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// The answer. None if the row failed, or `extract` found nothing.
    pub answer: Option<&'a str>,
    /// The valid answers.
    pub references: &'a [Cow<'a, str>],
    /// The row.
    pub record: &'a Record,
    /// The whole conversation, where the trial keeps it.
    pub conversation: &'a [Message],
    /// The reply to the scorer's [question](Scorer::question).
    pub opinion: Option<&'a str>,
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

    /// What to ask the metric's judge first, if it has one.
    fn question(&self, _sample: &Sample) -> Result<Option<Request>> {
        Ok(None)
    }

    /// What is wrong with a judge's reply, if it cannot be scored.
    fn objection(&self, _opinion: &str) -> Option<String> {
        None
    }

    /// A text as this metric compares it, or none if it holds nothing to compare.
    fn reading(&self, text: &str) -> Option<String> {
        Some(text.to_owned())
    }

    /// Whether it looks at [`Sample::conversation`], which is otherwise left empty.
    fn reads_conversation(&self) -> bool {
        false
    }

    /// Whether its readings are a few labels, which a table of confusions can show.
    fn reads_labels(&self) -> bool {
        false
    }

    /// What is wrong with a reference, if scoring against it could mislead.
    fn doubt(&self, _reference: &str) -> Option<(Level, &'static str)> {
        None
    }

    /// How tallies become a score, where that is not by their mean.
    fn aggregate(&self) -> Option<&dyn Aggregate> {
        None
    }
}

/// A pure function from summed tallies to a score. Slices, intervals and tests are written once on top of it.
pub trait Aggregate: Send + Sync {
    /// Adds a tally to a sum, which starts empty. A `weight` of -1 takes it out again.
    fn add(&self, sum: &mut Vec<f64>, tally: &[f64], weight: f64) {
        sum.resize(sum.len().max(tally.len()), 0.0);
        sum.iter_mut().zip(tally).for_each(|(sum, part)| *sum += weight * part);
    }

    /// The score of `trials` trials whose tallies add up to `sum`.
    fn score(&self, sum: &[f64], trials: f64) -> f64;

    /// The score as a fraction. One whose two parts are sums over many classes should give only the terms that the
    /// tallies in `among` bear on, so that weighing a row does not visit every class.
    fn fraction(&self, sum: &[f64], trials: f64, _among: Option<&[&Tally]>) -> Fraction {
        [self.score(sum, trials), 1.0]
    }

    /// The score of one trial by itself, such as a sentence's BLEU.
    fn score_one(&self, tally: &[f64]) -> f64 {
        let mut sum = Vec::new();
        self.add(&mut sum, tally, 1.0);
        self.score(&sum, 1.0)
    }

    /// Whether a tally can be taken out of a sum again, which one cannot be from a maximum.
    fn adds_up(&self) -> bool {
        true
    }

    /// More numbers to report, such as precision beside F1.
    fn extras(&self, _sum: &[f64], _trials: f64) -> Vec<(String, f64)> {
        Vec::new()
    }
}

/// The mean of each tally's first number.
pub struct Mean;

impl Aggregate for Mean {
    fn score(&self, sum: &[f64], trials: f64) -> f64 {
        self.score_one(sum) / trials
    }

    fn score_one(&self, tally: &[f64]) -> f64 {
        tally.first().copied().unwrap_or_default()
    }
}
