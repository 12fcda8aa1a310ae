//! A configured metric: its scorer, with what every metric shares around it.

use std::borrow::Cow;
use std::sync::Arc;

use super::extract::{self, Extractor};
use super::{Aggregate, Mean, MetricSpec, References, Rows, Sample, Scale, Scorer, Spend, Tally, find};
use crate::call::{Message, Request};
use crate::data::{Dataset, Level, Record};
use crate::error::{Error, Result};

/// How a trial ended, as far as scoring goes.
#[derive(Clone, Copy, Default)]
pub struct Answer<'a> {
    /// The answer, or none if the row failed.
    pub text: Option<&'a str>,
    /// The whole conversation, where the trial keeps it.
    pub conversation: &'a [Message],
    /// What it cost.
    pub spend: Spend,
}

impl<'a> From<&'a str> for Answer<'a> {
    fn from(text: &'a str) -> Self {
        Self { text: Some(text), ..Self::default() }
    }
}

/// A metric that is ready to score the rows of one dataset.
#[derive(Clone)]
pub struct Metric {
    /// How it was configured.
    pub spec: MetricSpec,
    /// What its numbers mean.
    pub scale: Scale,
    scorer: Arc<dyn Scorer>,
    extract: Option<Extractor>,
    answer_key: AnswerKey,
    needs_references: bool,
}

#[derive(Clone)]
struct AnswerKey {
    column: Option<usize>,
    extract: Option<Extractor>,
}

impl AnswerKey {
    fn expected<'a>(&self, record: &'a Record) -> &'a [String] {
        self.column.map_or(&[], |column| &record.expected[column])
    }

    fn references<'a>(&self, record: &'a Record) -> Vec<Cow<'a, str>> {
        self.expected(record).iter().filter_map(|text| extract::apply(self.extract.as_ref(), text)).collect()
    }
}

impl Metric {
    /// Checks the options, and finds the column of references in `dataset`.
    pub fn new(spec: MetricSpec, dataset: &Dataset) -> Result<Self> {
        let recipe = find(&spec.name)?.recipe(&spec.options)?;
        let (layout, wants) = (&dataset.layout, recipe.references());
        let column =
            layout.answer_key(spec.common.expected.as_deref()).filter(|_| wants != References::Unused);
        if wants == References::Required && column.is_none() {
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
        let answer_key =
            AnswerKey { column, extract: extractor("extract_expected", &spec.common.extract_expected)? };
        let all_references =
            || dataset.records.iter().flat_map(|record| answer_key.references(record)).collect();
        let rows = Rows { layout, has_references: column.is_some(), all_references: &all_references };
        Ok(Self {
            scale: recipe.scale(),
            scorer: recipe.scorer(&rows)?.into(),
            extract: extractor("extract", &spec.common.extract)?,
            needs_references: column.is_some() && wants != References::Optional,
            answer_key,
            spec,
        })
    }

    /// Its scorer.
    pub fn scorer(&self) -> &dyn Scorer {
        &*self.scorer
    }

    /// Whether it needs [`Answer::conversation`].
    pub fn reads_conversation(&self) -> bool {
        self.scorer.reads_conversation()
    }

    /// The row's valid answers as the data has them.
    pub fn expected<'a>(&self, record: &'a Record) -> &'a [String] {
        self.answer_key.expected(record)
    }

    /// Whether the row holds all that this metric needs to score it.
    pub fn applies_to(&self, record: &Record) -> bool {
        !self.needs_references
            || self.answer_key.references(record).iter().any(|text| self.scorer.reading(text).is_some())
    }

    /// What is wrong with the row's references, if scoring against them could mislead.
    pub fn doubt(&self, record: &Record) -> Option<(Level, &'static str)> {
        self.answer_key.references(record).iter().find_map(|text| self.scorer.doubt(text))
    }

    /// What to ask this metric's judge about an answer.
    pub fn question(&self, record: &Record, answer: Answer) -> Result<Option<Request>> {
        self.with_sample(record, answer, None, |sample| self.scorer.question(sample).transpose()).transpose()
    }

    /// The tally of an answer. `opinion` is the judge's reply to [`Self::question`].
    pub fn score(&self, record: &Record, answer: Answer, opinion: Option<&str>) -> Option<Tally> {
        self.with_sample(record, answer, opinion, |sample| self.scorer.score(sample))
    }

    /// What was compared: the answer's reading and the references'.
    pub fn readings(&self, record: &Record, answer: &str) -> (Option<String>, Vec<String>) {
        let answer =
            extract::apply(self.extract.as_ref(), answer).and_then(|text| self.scorer.reading(&text));
        (
            answer,
            self.answer_key.references(record).iter().filter_map(|text| self.scorer.reading(text)).collect(),
        )
    }

    /// How its tallies become a score.
    pub fn aggregator(&self) -> &dyn Aggregate {
        self.scorer.aggregate().unwrap_or(&Mean)
    }

    /// The sum of some tallies, and how many they are.
    pub fn sum<'a>(&self, tallies: impl IntoIterator<Item = &'a Tally>) -> (Vec<f64>, f64) {
        let (aggregator, mut sum) = (self.aggregator(), Vec::new());
        let trials = tallies.into_iter().map(|tally| aggregator.add(&mut sum, tally, 1.0)).count();
        (sum, trials as f64)
    }

    /// The score of some trials together, or none of none.
    pub fn aggregate<'a>(&self, tallies: impl IntoIterator<Item = &'a Tally>) -> Option<f64> {
        let (sum, trials) = self.sum(tallies);
        (trials > 0.0).then(|| self.aggregator().score(&sum, trials))
    }

    /// One row's own score: the mean over its trials, or none of none.
    pub fn row_score<'a>(&self, tallies: impl IntoIterator<Item = &'a Tally>) -> Option<f64> {
        crate::stats::mean(tallies.into_iter().map(|tally| self.aggregator().score_one(tally)))
    }

    fn with_sample<T>(
        &self,
        record: &Record,
        Answer { text, conversation, spend }: Answer,
        opinion: Option<&str>,
        work: impl FnOnce(&Sample) -> Option<T>,
    ) -> Option<T> {
        let references = self.answer_key.references(record);
        if (self.needs_references && references.is_empty())
            || (text.is_none() && !self.spec.common.count_failed)
        {
            return None;
        }
        let answer = text.and_then(|text| extract::apply(self.extract.as_ref(), text));
        work(&Sample {
            answer: answer.as_deref(),
            references: &references,
            record,
            conversation,
            opinion,
            spend,
        })
    }
}
