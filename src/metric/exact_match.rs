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

impl Scorer for ExactMatch {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let matches = |answer: &str| {
            let answer = self.0.apply(answer);
            sample.references.iter().any(|reference| self.0.apply(reference) == answer)
        };
        Some(hit(sample.answer.is_some_and(matches)))
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.0.apply(text))
    }
}
