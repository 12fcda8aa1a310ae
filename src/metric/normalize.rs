//! Makes texts that mean the same look the same.

use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// The steps to take before two texts are compared.
///
/// ```
/// use eval_action::metric::Normalizer;
///
/// let normalizer = Normalizer { remove_articles: true, ..Normalizer::default() };
/// assert_eq!(normalizer.apply("\"The  Ｅnd.\""), "end");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(description = "")]
#[serde(default)]
pub struct Normalizer {
    /// Full-width and other compatibility forms become plain ones.
    pub nfkc: bool,
    /// Case is folded.
    pub ignore_case: bool,
    /// Punctuation becomes spaces.
    pub ignore_punctuation: bool,
    /// The English articles a, an and the are left out.
    pub remove_articles: bool,
    /// Punctuation goes from both ends.
    pub trim_punctuation: bool,
}

impl Default for Normalizer {
    fn default() -> Self {
        Self {
            nfkc: true,
            ignore_case: true,
            ignore_punctuation: false,
            remove_articles: false,
            trim_punctuation: true,
        }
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
        let drops_punctuation = self.ignore_punctuation && !text.chars().all(is_edge);
        let is_gap = |letter: char| letter.is_whitespace() || (drops_punctuation && is_punctuation(letter));
        text = join_words(&text, is_gap);
        if self.remove_articles {
            text = without_articles(&text).unwrap_or(text);
        }
        if self.trim_punctuation { trim(&text).to_owned() } else { text }
    }
}

/// The text with one space in place of each run of gaps, and none at its ends.
fn join_words(text: &str, is_gap: impl Fn(char) -> bool) -> String {
    let mut joined = String::with_capacity(text.len() + 1);
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        joined.push_str(word);
        joined.push(' ');
    }
    joined.pop();
    joined
}

/// None if no word would be left, as of the answer "A".
fn without_articles(text: &str) -> Option<String> {
    let ends_word = |letter: char| !(letter.is_alphanumeric() || letter == '_' || is_combining_mark(letter));
    let mut rest = String::with_capacity(text.len());
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let is_article = ["a", "an", "the"].iter().any(|article| word.eq_ignore_ascii_case(article));
        rest.extend([if is_article { " " } else { word }, &piece[word.len()..]]);
    }
    (!rest.chars().all(is_edge)).then(|| join_words(&rest, char::is_whitespace))
}

fn is_punctuation(letter: char) -> bool {
    use GeneralCategoryGroup::{Punctuation, Symbol};
    match letter {
        '+' | '-' | '%' | '$' | '#' | '@' | '&' => false,
        _ if letter.is_ascii() => letter.is_ascii_punctuation(),
        _ => matches!(letter.general_category_group(), Punctuation | Symbol),
    }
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

    #[test]
    fn articles_go_unless_they_are_all_there_is() {
        let normalizer = Normalizer { remove_articles: true, ..Normalizer::default() };
        for (text, normalised) in
            [("The theme of a play", "theme of play"), ("(A)", "a"), ("thé à an", "thé à")]
        {
            assert_eq!(normalizer.apply(text), normalised);
        }
    }
}
