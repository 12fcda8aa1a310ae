//! BLEU's tokenisers. Scores compare with published ones only if every quirk of these is kept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::tokenize;

/// What mteval-v13a replaces first, in this order.
const MARKUP: [(&str, &str); 6] =
    [("<skipped>", ""), ("-\n", ""), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tokenizer {
    #[default]
    Auto,
    #[serde(rename = "13a")]
    Mteval13a,
    Intl,
    Zh,
    Char,
    None,
}

impl Tokenizer {
    /// The text with whitespace between its tokens. `Auto` stands for scripts that are written without spaces.
    pub fn spaced(self, text: &str) -> String {
        match self {
            Self::Auto => tokenize(&text.nfkc().collect::<String>()).join(" "),
            Self::Mteval13a => {
                let replace = |text: String, (old, new): &(&str, &str)| {
                    if text.contains(old) { text.replace(old, new) } else { text }
                };
                space_ascii_punctuation(&MARKUP.iter().fold(format!(" {text} "), replace))
            }
            Self::Intl => {
                let is = |group| move |letter: char| letter.general_category_group() == group;
                let text = space_outside_numbers(
                    text,
                    is(GeneralCategoryGroup::Punctuation),
                    is(GeneralCategoryGroup::Number),
                );
                space_each(&text, is(GeneralCategoryGroup::Symbol))
            }
            Self::Zh => space_ascii_punctuation(&space_each(text.trim(), is_chinese)),
            Self::Char => space_each(text, |_| true),
            Self::None => text.to_owned(),
        }
    }
}

fn space_ascii_punctuation(text: &str) -> String {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let text =
        space_each(text, |letter| letter.is_ascii_punctuation() && !matches!(letter, '\'' | ',' | '-' | '.'));
    let text = space_outside_numbers(&text, |letter| matches!(letter, '.' | ','), is_digit);
    space_pairs(&text, |first, second| second == '-' && is_digit(first), Side::After)
}

/// Sets a mark apart unless it has a digit on both sides, as in 3.5.
fn space_outside_numbers(
    text: &str,
    is_mark: impl Fn(char) -> bool,
    is_digit: impl Fn(char) -> bool,
) -> String {
    let text = space_pairs(text, |first, second| is_mark(second) && !is_digit(first), Side::After);
    space_pairs(&text, |first, second| is_mark(first) && !is_digit(second), Side::Before)
}

fn space_each(text: &str, stands_alone: impl Fn(char) -> bool) -> String {
    let mut spaced = String::with_capacity(2 * text.len());
    for letter in text.chars() {
        if stands_alone(letter) { spaced.extend([' ', letter, ' ']) } else { spaced.push(letter) }
    }
    spaced
}

/// Where a pair gets a second space, besides the one in its middle.
#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

/// Parts each such pair of characters. Pairs do not overlap, as the matches of a regex do not.
fn space_pairs(text: &str, is_pair: impl Fn(char, char) -> bool, side: Side) -> String {
    let mut spaced = String::with_capacity(2 * text.len());
    let mut letters = text.chars().peekable();
    while let Some(first) = letters.next() {
        match (letters.next_if(|second| is_pair(first, *second)), side) {
            (Some(second), Side::Before) => spaced.extend([' ', first, ' ', second]),
            (Some(second), Side::After) => spaced.extend([first, ' ', second, ' ']),
            (None, _) => spaced.push(first),
        }
    }
    spaced
}

/// What sacreBLEU's `zh` sets apart, which includes general punctuation and many symbols, but no kana.
fn is_chinese(letter: char) -> bool {
    matches!(
        u32::from(letter),
        0x2001..=0x2A6D | 0x2E80..=0x2FDF | 0x2FF0..=0x303F | 0x3100..=0x312F | 0x31A0..=0x31EF
        | 0x3200..=0x4DB5 | 0x4E00..=0x9FBB | 0xF900..=0xFA2D | 0xFA30..=0xFA6A | 0xFA70..=0xFAD9
        | 0xFE10..=0xFE1F | 0xFE30..=0xFE4F | 0xFF00..=0xFFEF
    )
}
