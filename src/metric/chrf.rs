//! `chrf`: the F-score of character n-grams of Popović (2015), as sacreBLEU scores it.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;

use super::ngrams::{self, Symbol, Vocabulary, is_some, ratio};
use super::{Aggregate, Definition, Recipe, Rows, Sample, Scorer, Tally};
use crate::error::{Error, Result};

pub const DEFINITION: Definition =
    Definition::new::<Chrf>("chrf", "Corpus chrF, the F-score of character n-grams, from 0 to 1");

const LONGEST_ORDER: usize = 20;
const HIGHEST_BETA: f64 = 100.0;

// A tally is the answer's n-grams, the reference's and their matches, for each n of characters, then of words.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
struct Chrf {
    /// The longest n-gram of characters.
    #[schemars(range(max = LONGEST_ORDER))]
    char_order: usize,
    /// The longest n-gram of words. 2 gives chrF++.
    #[schemars(range(max = LONGEST_ORDER))]
    word_order: usize,
    /// How many times as much recall weighs as precision.
    #[schemars(range(min = 0, max = HIGHEST_BETA))]
    beta: f64,
    /// Case is ignored.
    lowercase: bool,
}

impl Default for Chrf {
    fn default() -> Self {
        Self { char_order: 6, word_order: 0, beta: 2.0, lowercase: false }
    }
}

impl Recipe for Chrf {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        if !(1..=LONGEST_ORDER).contains(&self.char_order.max(self.word_order)) {
            return Err(Error::Config(format!(
                "`char_order` and `word_order` must be from 0 to {LONGEST_ORDER}, and not both 0"
            )));
        }
        if !(0.0..=HIGHEST_BETA).contains(&self.beta) {
            return Err(Error::Config(format!("`beta` must be from 0 to {HIGHEST_BETA}")));
        }
        Ok(Box::new(*self))
    }
}

impl Chrf {
    fn cased<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.lowercase { text.to_lowercase().into() } else { text.into() }
    }

    fn tally(&self, answer: &str, reference: &str) -> Tally {
        let mut tally = counts([answer, reference].map(characters), self.char_order);
        if self.word_order > 0 {
            let mut vocabulary = Vocabulary::new();
            tally.extend(counts(
                [answer, reference].map(|text| vocabulary.number(words(text))),
                self.word_order,
            ));
        }
        tally.into()
    }
}

fn counts([answer, reference]: [Vec<Symbol>; 2], longest: usize) -> Vec<f64> {
    let of_order = |(n, matches)| {
        let expected = ngrams::total(&reference, n);
        // An answer is not charged for n-grams that are longer than its reference.
        [if expected > 0.0 { ngrams::total(&answer, n) } else { 0.0 }, expected, matches]
    };
    (1..).zip(ngrams::shared(&answer, &[&reference], longest)).flat_map(of_order).collect()
}

fn characters(text: &str) -> Vec<Symbol> {
    let mut symbols = Vec::with_capacity(text.len());
    symbols.extend(text.chars().filter(|letter| !letter.is_whitespace()).map(Symbol::from));
    symbols
}

/// chrF++ parts one punctuation mark from a word: from its end, or else from its start.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_mark = |letter: char| letter.is_ascii_punctuation();
    let parts = text.split_whitespace().flat_map(move |word| {
        let at =
            if word.ends_with(is_mark) { word.len() - 1 } else { usize::from(word.starts_with(is_mark)) };
        <[_; 2]>::from(word.split_at(at))
    });
    parts.filter(|part| !part.is_empty())
}

impl Scorer for Chrf {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let answer = self.cased(sample.answer.unwrap_or_default());
        let tallies = sample.references.iter().map(|reference| self.tally(&answer, &self.cased(reference)));
        tallies.reduce(|best, next| if self.score_one(&next) > self.score_one(&best) { next } else { best })
    }

    fn aggregate(&self) -> Option<&dyn Aggregate> {
        Some(self)
    }
}

impl Aggregate for Chrf {
    fn score(&self, sum: &[f64], _: f64) -> f64 {
        let (mut precision, mut recall, mut orders) = (0.0, 0.0, 0.0);
        for &[answered, expected, matches] in sum.as_chunks().0 {
            if is_some(answered) && is_some(expected) {
                precision += ratio(matches, answered);
                recall += ratio(matches, expected);
                orders += 1.0;
            }
        }
        f_score(ratio(precision, orders), ratio(recall, orders), self.beta)
    }
}

/// The harmonic mean, in which recall weighs `beta` times as much as precision.
fn f_score(precision: f64, recall: f64, beta: f64) -> f64 {
    let weight = beta * beta;
    let whole = weight * precision + recall;
    if whole > 0.0 { ((1.0 + weight) * precision * recall / whole).min(1.0) } else { 0.0 }
}
