//! `exact_match`: the normalised texts are equal.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Definition, Normalizer, Recipe, Rows, Sample, Scorer, Tally, hit};
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<ExactMatch>("exact_match", "The normalised texts are equal");

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
struct ExactMatch(Normalizer);

impl Recipe for ExactMatch {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.clone()))
    }
}

/// A hit if the scorer reads the answer as it reads a reference. None if it can read no reference.
pub fn same_reading(scorer: &impl Scorer, sample: &Sample) -> Option<Tally> {
    let mut references = sample.references.iter().filter_map(|text| scorer.reading(text)).peekable();
    references.peek()?;
    let answer = sample.answer.and_then(|answer| scorer.reading(answer));
    Some(hit(answer.is_some_and(|answer| references.any(|reference| reference == answer))))
}

impl Scorer for ExactMatch {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        same_reading(self, sample)
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.0.apply(text))
    }
}
