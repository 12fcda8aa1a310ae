//! `contains`: the answer holds a text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::labels::is_whole_word;
use super::search::{self, Search, SearchOptions};
use super::tokens::is_unspaced;
use super::{Definition, Normalizer, Recipe, References, Rows, Sample, Scorer, Tally};
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<Options>("contains", "The answer holds `value`, or else the expected answer");

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// The text to look for, or a list of them. Without it, the expected answer.
    value: Option<Value>,
    #[serde(flatten)]
    search: SearchOptions,
    /// Case is folded.
    ignore_case: bool,
    /// A match inside a longer word or number does not count.
    whole_word: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { value: None, search: SearchOptions::default(), ignore_case: true, whole_word: false }
    }
}

struct Contains {
    search: Search,
    normalizer: Normalizer,
    whole_word: bool,
}

impl Recipe for Options {
    fn references(&self) -> References {
        search::references(self.value.as_ref())
    }

    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Contains {
            search: self.search.search("value", self.value.as_ref())?,
            normalizer: Normalizer {
                ignore_case: self.ignore_case,
                trim_punctuation: false,
                ..Normalizer::default()
            },
            whole_word: self.whole_word,
        }))
    }
}

impl Scorer for Contains {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let holds = sample.answer.map(|answer| self.normalizer.apply(answer)).map(|answer| {
            move |needle: &str| {
                let needle = self.normalizer.apply(needle);
                let mut spans = answer.match_indices(&needle).map(|(start, _)| start..start + needle.len());
                spans.any(|span| {
                    !self.whole_word || needle.contains(is_unspaced) || is_whole_word(&answer, &span)
                })
            }
        });
        self.search.score(sample, holds)
    }

    fn reading(&self, text: &str) -> Option<String> {
        search::is_needle(text).then(|| self.normalizer.apply(text))
    }
}
