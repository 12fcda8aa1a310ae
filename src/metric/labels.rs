//! Reads which label a free-form answer names.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Normalizer;
use crate::data::Level;
use crate::error::{Error, Result};

const NEGATIONS: [&str; 5] = ["not", "cannot", "non", "never", "neither"];
const BETWEEN_NEGATION_AND_LABEL: [&str; 15] = [
    "a", "an", "the", "be", "really", "very", "at", "all", "look", "seem", "sound", "like", "appear", "to",
    "as",
];
/// A negation reaches through these into the next clause: "I don't think this is spam".
const VERBS_OF_OPINION: [&str; 7] = ["think", "believe", "say", "call", "consider", "considered", "classify"];
const BETWEEN_OPINION_AND_LABEL: [&str; 12] =
    ["this", "that", "it", "it's", "it’s", "that's", "that’s", "is", "was", "would", "looks", "counts"];
/// How many bytes before a label are searched for its negation.
const REACH_OF_NEGATION: usize = 80;
/// Words that follow the label A, and never the article.
const NEVER_AFTER_ARTICLE: [&str; 9] = ["is", "was", "and", "or", "because", "since", "as", "seems", "would"];

/// The options of a metric that reads labels.
#[derive(Deserialize, JsonSchema)]
pub struct LabelOptions {
    #[serde(flatten)]
    normalizer: Normalizer,
    /// An answer that names exactly one of these counts as that label.
    #[serde(default)]
    labels: Vec<Value>,
}

/// Turns texts into labels.
pub struct LabelReader {
    normalizer: Normalizer,
    /// Normalised.
    pub labels: Vec<String>,
}

impl LabelOptions {
    pub fn reader(&self) -> Result<LabelReader> {
        let labels = self.labels.iter().map(|label| Ok(self.normalizer.apply(&wording("labels", label)?)));
        Ok(LabelReader { normalizer: self.normalizer, labels: labels.collect::<Result<_>>()? })
    }
}

impl LabelReader {
    /// The label that a text names, or else the text. Both are normalised.
    pub fn read(&self, text: &str) -> String {
        let text = self.normalizer.apply(text);
        find_label(&text, &self.labels).map_or(text, |at| self.labels[at].clone())
    }

    pub fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        let is_stray = !self.labels.is_empty() && !self.labels.contains(&self.read(reference));
        is_stray
            .then_some((Level::Warning, "the expected answer is not among the `labels`. Correct one of them"))
    }
}

/// An option's value as words to look for. YAML reads `5` and `true` as no texts.
pub fn wording(option: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Error::Config(format!(
            "`{option}` holds {value}. Write a number, or a text that is not empty"
        ))),
    }
}

/// The label that an answer is, or else the only one that it names. Failing both, the normalised answer.
///
/// ```
/// use eval_action::metric::{Normalizer, extract_label};
///
/// let (labels, normalizer) = (["Positive", "Negative"], Normalizer::default());
/// assert_eq!(extract_label("The sentiment is positive.", &labels, &normalizer), "Positive");
/// assert_eq!(extract_label("Not positive.", &labels, &normalizer), "not positive");
/// ```
pub fn extract_label(text: &str, labels: &[impl AsRef<str>], normalizer: &Normalizer) -> String {
    let normalised: Vec<_> = labels.iter().map(|label| normalizer.apply(label.as_ref())).collect();
    let text = normalizer.apply(text);
    find_label(&text, &normalised).map_or(text, |at| labels[at].as_ref().to_owned())
}

/// Where `word` stands in `text`, and is no part of a longer word. Beyond ASCII, any place counts.
fn occurrences(text: &str, word: &str) -> impl Iterator<Item = Range<usize>> {
    let spans = text.match_indices(word).map(|(start, _)| start..start + word.len());
    spans.filter(|span| !span.is_empty() && (!word.is_ascii() || is_whole_word(text, span)))
}

/// The position of the label that a text is, or else of the only one that it names. All are normalised.
fn find_label(text: &str, labels: &[String]) -> Option<usize> {
    if let Some(at) = labels.iter().position(|label| label == text) {
        return Some(at);
    }
    let mut found = Vec::new();
    for (at, label) in labels.iter().enumerate() {
        found.extend(occurrences(text, label).map(|span| (span, at)));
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

/// Whether no word or number goes on at either end of the span.
pub fn is_whole_word(text: &str, span: &Range<usize>) -> bool {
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
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(REACH_OF_NEGATION))..];
    let near = near.to_lowercase();
    let mut words = near
        .rsplit([' ', '-', '"', '*', '`'])
        .filter(|word| !word.is_empty() && !BETWEEN_NEGATION_AND_LABEL.contains(word));
    let mut clause = words.clone().skip_while(|word| BETWEEN_OPINION_AND_LABEL.contains(word));
    let is_opinion = clause.next().is_some_and(|word| VERBS_OF_OPINION.contains(&word));
    let word = if is_opinion { clause.next() } else { words.next() }.unwrap_or_default();
    NEGATIONS.contains(&word) || word.ends_with("n't") || word.ends_with("n’t")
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
            ("i don't think this is spam", "spam,ham", None),
            ("i would not classify it as spam, so ham", "spam,ham", Some("ham")),
            ("i think this is spam", "spam,ham", Some("spam")),
            ("like it or not this is spam", "spam,ham", Some("spam")),
            ("i don't think so. it is spam", "spam,ham", Some("spam")),
            ("this is not spam", "spam,not spam", Some("not spam")),
            ("card_arrival_late", "card_arrival", None),
            ("it is a close call, but i'd say b", "a,b,d", Some("b")),
            ("a is right", "a,b", Some("a")),
            ("i rate it 4.5", "4,5", None),
            ("答えは肯定です", "肯定,否定", Some("肯定")),
            ("答えはpositiveです", "positive", Some("positive")),
        ] {
            let labels: Vec<_> = labels.split(',').map(str::to_owned).collect();
            assert_eq!(find_label(text, &labels).map(|at| &*labels[at]), expected, "{text}");
        }
    }
}
