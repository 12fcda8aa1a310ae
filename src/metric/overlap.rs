//! `token_f1`, `rouge1`, `rouge2` and `rougeL`: the F1 of the words that two texts share.

use rapidfuzz::distance::lcs_seq;
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit_similarity::too_long_to_align;
use super::ngrams::{self, Symbol, Vocabulary, ratio};
use super::{Definition, Normalizer, Recipe, Rows, Sample, Scorer, Tally, tokenize};
use crate::data::Level;
use crate::error::Result;

pub const TOKEN_F1: Definition =
    Definition::new::<Options<1>>("token_f1", "The F1 of the words that the two texts share, as in SQuAD");
pub const ROUGE_1: Definition =
    Definition::new::<Options<1>>("rouge1", "ROUGE-1: the F1 of the words that the two texts share");
pub const ROUGE_2: Definition =
    Definition::new::<Options<2>>("rouge2", "ROUGE-2: the F1 of the pairs of words that the two texts share");
pub const ROUGE_L: Definition = Definition::new::<Options<SUBSEQUENCE>>(
    "rougeL",
    "ROUGE-L: the F1 of the longest sequence of words that the two texts share",
);

/// In place of an n-gram's length: the longest common subsequence.
const SUBSEQUENCE: usize = 0;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default = "Options::<N>::default")]
struct Options<const N: usize> {
    /// Full-width and other compatibility forms become plain ones.
    nfkc: bool,
    /// Case is folded.
    ignore_case: bool,
    /// Punctuation becomes spaces. Otherwise it only goes from both ends.
    ignore_punctuation: bool,
    /// The English articles a, an and the are left out.
    remove_articles: bool,
}

impl<const N: usize> Default for Options<N> {
    fn default() -> Self {
        Self { nfkc: true, ignore_case: true, ignore_punctuation: true, remove_articles: false }
    }
}

struct Overlap {
    normalizer: Normalizer,
    n: usize,
}

impl<const N: usize> Recipe for Options<N> {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        let Self { nfkc, ignore_case, ignore_punctuation, remove_articles } = *self;
        let trim_punctuation = !ignore_punctuation;
        let normalizer =
            Normalizer { nfkc, ignore_case, ignore_punctuation, remove_articles, trim_punctuation };
        Ok(Box::new(Overlap { normalizer, n: N }))
    }
}

impl Overlap {
    fn f1(&self, answer: &[Symbol], reference: &[Symbol]) -> f64 {
        let (shared, n) = match self.n {
            SUBSEQUENCE => (lcs_seq::similarity(answer.iter().copied(), reference.iter().copied()) as f64, 1),
            n => (ngrams::shared(answer, &[reference], n)[n - 1], n),
        };
        ratio(2.0 * shared, ngrams::total(answer, n) + ngrams::total(reference, n))
    }
}

impl Scorer for Overlap {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let answer = self.normalizer.apply(sample.answer.unwrap_or_default());
        let references: Vec<_> = sample.references.iter().map(|text| self.normalizer.apply(text)).collect();
        let mut vocabulary = Vocabulary::new();
        let answer = vocabulary.number(tokenize(&answer));
        let scores = references.iter().map(|text| self.f1(&answer, &vocabulary.number(tokenize(text))));
        Some(Box::new([scores.fold(0.0, f64::max)]))
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        (self.n == SUBSEQUENCE).then(|| too_long_to_align(reference))?
    }
}
