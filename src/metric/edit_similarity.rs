//! `edit_similarity`: how few characters must change to turn the answer into the reference.

use rapidfuzz::distance::levenshtein;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Definition, Normalizer, Recipe, Rows, Sample, Scorer, Tally};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition = Definition::new::<EditSimilarity>(
    "edit_similarity",
    "1 less the Levenshtein distance of the normalised texts, as a share of the longer one",
);

const LONGEST_ALIGNED: usize = 250_000;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
struct EditSimilarity(Normalizer);

impl Recipe for EditSimilarity {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.clone()))
    }
}

/// No way is known to align two unlike texts in much less than the product of their lengths.
pub fn too_long_to_align(reference: &str) -> Option<(Level, &'static str)> {
    let advice = "the expected answer is over 250,000 characters, which is the limit. Use `chrf` or `rouge2`";
    (reference.chars().count() > LONGEST_ALIGNED).then_some((Level::Error, advice))
}

impl Scorer for EditSimilarity {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let best = |answer: &str| {
            let answer = self.0.apply(answer);
            let references = sample.references.iter().map(|text| self.0.apply(text));
            // With a hint it starts in a narrow band, so the time goes by how much the texts differ.
            let alike = levenshtein::Args::default().score_hint(1.0);
            let scores = references.map(|text| {
                levenshtein::normalized_similarity_with_args(answer.chars(), text.chars(), &alike)
            });
            scores.fold(0.0, f64::max)
        };
        Some(Box::new([sample.answer.map_or(0.0, best)]))
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        too_long_to_align(reference)
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.0.apply(text))
    }
}
