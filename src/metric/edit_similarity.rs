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
/// Below this similarity, a band would spare little.
const ALIKE: f64 = 0.8;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
struct EditSimilarity(Normalizer);

impl Recipe for EditSimilarity {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.clone()))
    }
}

/// Texts that are alike are aligned in a narrow band, in a time that goes by how much they differ.
fn similarity(one: &str, other: &str) -> f64 {
    let in_band = levenshtein::Args::default().score_hint(1.0).score_cutoff(ALIKE);
    levenshtein::normalized_similarity_with_args(one.chars(), other.chars(), &in_band)
        .unwrap_or_else(|| levenshtein::normalized_similarity(one.chars(), other.chars()))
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
            let scores = references.map(|text| similarity(&answer, &text));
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 64, ..crate::seeded() })]

        #[test]
        fn the_band_changes_no_score(text in "[abé]{0,400}", edits in prop::collection::vec((0..400_usize, "[abc]{0,3}"), 0..90)) {
            let mut letters: Vec<String> = text.chars().map(String::from).collect();
            edits.into_iter().filter(|(at, _)| *at < text.chars().count()).for_each(|(at, new)| letters[at] = new);
            let edited = letters.concat();
            prop_assert!((similarity(&text, &edited) - strsim::normalized_levenshtein(&text, &edited)).abs() < 1e-12);
        }
    }
}
