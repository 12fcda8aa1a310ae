//! `accuracy`: the answer names the right label.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Definition, Normalizer, Recipe, Rows, Sample, Scorer, Tally, hit};
use crate::data::Level;
use crate::error::{Error, Result};

pub const DEFINITION: Definition = Definition::new::<Options>("accuracy", "The answer names the right label");

const NEGATIONS: [&str; 5] = ["not", "cannot", "non", "never", "neither"];
const BETWEEN_NEGATION_AND_LABEL: [&str; 12] =
    ["a", "an", "the", "be", "really", "very", "at", "all", "look", "seem", "sound", "like"];
/// Words that follow the label A, and never the article.
const NEVER_AFTER_ARTICLE: [&str; 9] = ["is", "was", "and", "or", "because", "since", "as", "seems", "would"];

#[derive(Deserialize, JsonSchema)]
struct Options {
    #[serde(flatten)]
    normalizer: Normalizer,
    /// An answer that names exactly one of these counts as that label.
    #[serde(default)]
    labels: Vec<Value>,
}

struct Accuracy {
    normalizer: Normalizer,
    labels: Vec<String>,
}

impl Recipe for Options {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        let normalizer = self.normalizer;
        let normalized = |label: &Value| match label {
            Value::String(text) if !text.trim().is_empty() => Ok(normalizer.apply(text)),
            Value::Number(_) | Value::Bool(_) => Ok(normalizer.apply(&label.to_string())),
            _ => Err(Error::Config(format!("`labels` holds {label}. Each label must be a text or a number"))),
        };
        let labels = self.labels.iter().map(normalized).collect::<Result<_>>()?;
        Ok(Box::new(Accuracy { normalizer, labels }))
    }
}

impl Scorer for Accuracy {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let answer = sample.answer.and_then(|answer| self.reading(answer));
        Some(hit(sample.references.iter().any(|reference| self.reading(reference) == answer)))
    }

    fn reads_labels(&self) -> bool {
        true
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        let is_stray = !self.labels.is_empty()
            && extract_label(&self.normalizer.apply(reference), &self.labels).is_none();
        is_stray
            .then_some((Level::Warning, "the expected answer is not among the `labels`. Correct one of them"))
    }

    fn reading(&self, text: &str) -> Option<String> {
        let text = self.normalizer.apply(text);
        Some(extract_label(&text, &self.labels).map(str::to_owned).unwrap_or(text))
    }
}

/// The label that a normalised text is, or else the only one that it names.
pub fn extract_label<'a>(text: &str, labels: &'a [String]) -> Option<&'a str> {
    if let Some(label) = labels.iter().find(|label| *label == text) {
        return Some(label);
    }
    let mut found: Vec<(Range<usize>, &str)> = Vec::new();
    for label in labels {
        let spans = text.match_indices(&**label).map(|(start, _)| start..start + label.len());
        found.extend(
            spans.filter(|span| !label.is_ascii() || is_whole_word(text, span)).map(|span| (span, &**label)),
        );
    }
    found.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let mut covered = 0;
    found.retain(|(span, _)| {
        let is_inside_longer = span.end <= covered;
        covered = covered.max(span.end);
        !is_inside_longer && !is_negated(&text[..span.start]) && !is_article(text, span)
    });
    let (_, label) = *found.first()?;
    found.iter().all(|(_, other)| *other == label).then_some(label)
}

fn is_whole_word(text: &str, span: &Range<usize>) -> bool {
    fn continues(mut outward: impl Iterator<Item = char>, edge_is_digit: bool) -> bool {
        match outward.next() {
            // The 5 in 4.5 is not the label 5.
            Some('.' | ',') => edge_is_digit && outward.next().is_some_and(|next| next.is_ascii_digit()),
            Some(next) => {
                next == '_' || next.is_ascii_alphanumeric() || next.is_lowercase() || next.is_uppercase()
            }
            None => false,
        }
    }
    let (before, word) = (&text[..span.start], &text[span.clone()]);
    let is_digit = |letter: char| letter.is_ascii_digit();
    // Nor is the d in "I'd" the label D.
    let ends_contraction =
        before.strip_suffix(['\'', '’']).is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    !ends_contraction
        && !continues(before.chars().rev(), word.starts_with(is_digit))
        && !continues(text[span.end..].chars(), word.ends_with(is_digit))
}

fn is_negated(before: &str) -> bool {
    let mut words = before.rsplit([' ', '-', '"', '*', '`']).filter(|word| !word.is_empty());
    let word =
        words.find(|word| !BETWEEN_NEGATION_AND_LABEL.contains(word)).unwrap_or_default().to_lowercase();
    NEGATIONS.contains(&&*word) || word.ends_with("n't") || word.ends_with("n’t")
}

fn is_article(text: &str, span: &Range<usize>) -> bool {
    let next_word = text[span.end..].strip_prefix(' ').and_then(|rest| rest.split(' ').next());
    text[span.clone()].eq_ignore_ascii_case("a")
        && next_word.is_some_and(|word| {
            word.starts_with(char::is_alphanumeric) && !NEVER_AFTER_ARTICLE.contains(&word)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_label_that_the_text_asserts_is_found() {
        for (text, labels, expected) in [
            ("the sentiment is positive", "positive,negative", Some("positive")),
            ("positive or negative", "positive,negative", None),
            ("it is not positive", "positive,negative", None),
            ("it isn't positive but negative", "positive,negative", Some("negative")),
            ("it doesn't look like spam", "spam,ham", None),
            ("this is not spam", "spam,not spam", Some("not spam")),
            ("card_arrival_late", "card_arrival", None),
            ("it is a close call, but i'd say b", "a,b,d", Some("b")),
            ("a is right", "a,b", Some("a")),
            ("i rate it 4.5", "4,5", None),
            ("答えは肯定です", "肯定,否定", Some("肯定")),
            ("答えはpositiveです", "positive", Some("positive")),
        ] {
            let labels: Vec<_> = labels.split(',').map(str::to_owned).collect();
            assert_eq!(extract_label(text, &labels), expected, "{text}");
        }
    }
}
