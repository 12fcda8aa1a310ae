//! `exact_match`: the normalised texts are equal.

use super::registry::{Definition, options};
use super::{Normalizer, Sample, Scale, Scorer, Tally, hit};

pub const DEFINITION: Definition = Definition {
    name: "exact_match",
    scale: Scale::Share,
    options: &["ignore_case", "trim_punctuation", "nfkc", "ignore_punctuation"],
    build: |given| Ok(Box::new(ExactMatch(options(&given)?))),
};

struct ExactMatch(Normalizer);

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
