//! Makes texts that mean the same look the same.

use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// The steps to take before two texts are compared.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Normalizer {
    /// Full-width and other compatibility forms become plain ones.
    pub nfkc: bool,
    /// Case is folded.
    pub ignore_case: bool,
    /// Punctuation becomes spaces.
    pub ignore_punctuation: bool,
    /// Punctuation goes from both ends.
    pub trim_punctuation: bool,
}

impl Default for Normalizer {
    fn default() -> Self {
        Self { nfkc: true, ignore_case: true, ignore_punctuation: false, trim_punctuation: true }
    }
}

impl Normalizer {
    /// The normalised text.
    pub fn apply(&self, text: &str) -> String {
        let mut text = match (text.is_ascii(), self.nfkc) {
            (true, _) => text.to_owned(),
            (false, true) => text.nfkc().collect(),
            (false, false) => text.nfc().collect(),
        };
        if self.ignore_case {
            text = if text.is_ascii() {
                text.to_ascii_lowercase()
            } else {
                caseless::default_case_fold_str(&text)
            };
        }
        if self.ignore_punctuation && !text.chars().all(is_edge) {
            text = text.replace(is_punctuation, " ");
        }
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if self.trim_punctuation { trim(&text).to_owned() } else { text }
    }
}

fn is_punctuation(letter: char) -> bool {
    let group = || letter.general_category_group();
    !letter.is_ascii_alphanumeric()
        && !"+-%$#@&".contains(letter)
        && matches!(group(), GeneralCategoryGroup::Punctuation | GeneralCategoryGroup::Symbol)
}

/// U+FE0F only asks for the emoji before it to be drawn in colour.
fn is_edge(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{FE0F}' || is_punctuation(letter)
}

/// Trims punctuation, but never the whole text, nor what belongs to a number: `.5`, `<5`, `€5`, `5°`.
fn trim(text: &str) -> &str {
    let (mut start, mut end) =
        (text.len() - text.trim_start_matches(is_edge).len(), text.trim_end_matches(is_edge).len());
    if start >= end {
        return text;
    }
    let qualifies = |letter: char| {
        matches!(letter.general_category(), GeneralCategory::MathSymbol | GeneralCategory::CurrencySymbol)
            || " °‰–".contains(letter)
    };
    if text[start..].trim_start_matches(['-', '+', '$']).starts_with(char::is_numeric) {
        let before = &text[..start];
        let before = before.strip_suffix('.').filter(|rest| !rest.ends_with('.')).unwrap_or(before);
        start = before.trim_end_matches(qualifies).len();
    }
    if text[..end].ends_with(char::is_numeric) {
        end = text.len() - text[end..].trim_start_matches(qualifies).len();
    }
    text[start..end].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dress_goes_and_meaning_stays() {
        for (text, normalised) in [
            ("  \"Positive.\"\n", "positive"),
            ("ＡＢＣ  Straße", "abc strasse"),
            ("**5**.", "5"),
            ("C++", "c++"),
            (".5", ".5"),
            ("\"<= 5\"", "<= 5"),
            ("€5", "€5"),
            ("5 €.", "5 €"),
            ("👎", "👎"),
            ("❤️", "❤️"),
        ] {
            assert_eq!(Normalizer::default().apply(text), normalised);
        }
    }
}
