//! `edit_similarity`: how few characters must change to turn the answer into the reference.

use rapidfuzz::distance::levenshtein;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Definition, Normalizer, Recipe, Rows, Sample, Scorer, Tally};
use crate::error::Result;

pub const DEFINITION: Definition = Definition::new::<EditSimilarity>(
    "edit_similarity",
    "1 less the Levenshtein distance of the normalised texts, as a share of the longer one",
);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
struct EditSimilarity(Normalizer);

impl Recipe for EditSimilarity {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.clone()))
    }
}

impl Scorer for EditSimilarity {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let best = |answer: &str| {
            let answer = self.0.apply(answer);
            let references = sample.references.iter().map(|text| self.0.apply(text));
            let scores =
                references.map(|text| levenshtein::normalized_similarity(answer.chars(), text.chars()));
            scores.fold(0.0, f64::max)
        };
        Some(Box::new([sample.answer.map_or(0.0, best)]))
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.0.apply(text))
    }
}
