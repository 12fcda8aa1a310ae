//! `bleu`: Papineni et al. (2002), with the smoothing of Chen and Cherry (2014), as sacreBLEU scores it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bleu_tokens::Tokenizer;
use super::ngrams::{self, Vocabulary, is_some, ratio};
use super::tokens::is_unspaced;
use super::{Aggregate, Definition, Recipe, Rows, Sample, Scorer, Tally};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<Options>("bleu", "Corpus BLEU as sacreBLEU scores it, from 0 to 1");

/// The longest n-gram.
const ORDERS: usize = 4;
/// What `floor` counts in place of no match.
const FLOOR: f64 = 0.1;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// How texts become words. auto is 13a, unless a reference is in a script that is written without spaces.
    tokenize: Tokenizer,
    /// Case is ignored.
    lowercase: bool,
    /// What stands in for a length of n-gram that has no match.
    smooth_method: Smoothing,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Smoothing {
    #[default]
    Exp,
    Floor,
    AddK,
    None,
}

/// A tally is the reference's length, then the answer's n-grams and their matches for each n.
struct Bleu {
    options: Options,
    /// Whether no reference is long enough for a right answer to score.
    is_futile: bool,
}

impl Recipe for Options {
    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>> {
        let (mut options, references) = (*self, rows.references());
        if self.tokenize == Tokenizer::Auto && !references.iter().any(|text| text.contains(is_unspaced)) {
            options.tokenize = Tokenizer::Mteval13a;
        }
        let is_futile = self.smooth_method != Smoothing::AddK
            && references.iter().all(|text| options.spaced(text).split_whitespace().count() < ORDERS);
        Ok(Box::new(Bleu { options, is_futile }))
    }
}

impl Options {
    fn spaced(&self, text: &str) -> String {
        let text = text.trim_end();
        if self.lowercase { self.tokenize.spaced(&text.to_lowercase()) } else { self.tokenize.spaced(text) }
    }
}

impl Scorer for Bleu {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let answer = self.options.spaced(sample.answer.unwrap_or_default());
        let references: Vec<_> = sample.references.iter().map(|text| self.options.spaced(text)).collect();
        let mut vocabulary = Vocabulary::new();
        let answer = vocabulary.number(answer.split_whitespace());
        let references: Vec<_> =
            references.iter().map(|text| vocabulary.number(text.split_whitespace())).collect();
        let nearest =
            references.iter().map(Vec::len).min_by_key(|&length| (length.abs_diff(answer.len()), length))?;
        let matches = ngrams::shared(&answer, &references, ORDERS);
        let counts = (1..).zip(matches).flat_map(|(n, matches)| [ngrams::total(&answer, n), matches]);
        Some([nearest as f64].into_iter().chain(counts).collect())
    }

    fn doubt(&self, _: &str) -> Option<(Level, &'static str)> {
        let advice = "no expected answer has four words, so even right answers get a BLEU of 0. Use `chrf`";
        self.is_futile.then_some((Level::Warning, advice))
    }

    fn aggregate(&self) -> Option<&dyn Aggregate> {
        Some(self)
    }
}

impl Bleu {
    /// The smoothed precision for each n of which the answers have n-grams. None at all if no word matches.
    fn precisions(&self, sum: &[f64]) -> Vec<f64> {
        let [_, counts @ ..] = sum else { return Vec::new() };
        let (counts, smoothing) = (counts.as_chunks().0, self.options.smooth_method);
        let has_match = counts.iter().any(|&[_, matches]| is_some(matches));
        let mut stand_in = 1.0;
        let precision = |(at, &[total, matches]): (usize, &[f64; 2])| {
            let added = f64::from(smoothing == Smoothing::AddK && at > 0);
            let matches = match smoothing {
                Smoothing::Exp if !is_some(matches) => {
                    stand_in /= 2.0;
                    stand_in
                }
                Smoothing::Floor if !is_some(matches) => FLOOR,
                _ => matches + added,
            };
            (has_match && is_some(total + added)).then(|| ratio(matches, total + added))
        };
        counts.iter().enumerate().map_while(precision).collect()
    }

    /// The score, or 0 if the answers have n-grams of fewer than `fewest_orders` lengths.
    fn bleu(&self, sum: &[f64], fewest_orders: usize) -> f64 {
        let precisions = self.precisions(sum);
        if precisions.len() < fewest_orders {
            return 0.0;
        }
        brevity_penalty(sum) * precisions.iter().product::<f64>().powf(1.0 / precisions.len() as f64)
    }
}

fn brevity_penalty(sum: &[f64]) -> f64 {
    match *sum {
        [expected, answered, ..] if is_some(answered) => (1.0 - expected / answered).exp().min(1.0),
        _ => 0.0,
    }
}

impl Aggregate for Bleu {
    fn score(&self, sum: &[f64], _: f64) -> f64 {
        self.bleu(sum, ORDERS)
    }

    /// A sentence of under four words is scored on the n-grams that it has.
    fn score_one(&self, tally: &[f64]) -> f64 {
        self.bleu(tally, 1)
    }

    fn extras(&self, sum: &[f64], _: f64) -> Vec<(String, f64)> {
        let precisions = self.precisions(sum).into_iter().chain(std::iter::repeat(0.0));
        let named = (1..=ORDERS).map(|n| format!("precision_{n}")).zip(precisions);
        named.chain([("brevity_penalty".to_owned(), brevity_penalty(sum))]).collect()
    }
}
