//! Splits a text into words, also in scripts that are written without spaces.

use unicode_normalization::char::is_combining_mark;

/// Splits on whitespace, and into characters in Chinese, Japanese, Thai, Lao, Khmer, Burmese and Tibetan.
/// A combining mark stays with its letter.
///
/// ```
/// assert_eq!(eval_action::metric::tokenize("Rust는 好用 ดีมาก"), ["Rust는", "好", "用", "ดี", "ม", "า", "ก"]);
/// ```
pub fn tokenize(text: &str) -> Vec<&str> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    for word in text.split_whitespace() {
        let (mut start, mut follows_unspaced) = (0, false);
        if !word.is_ascii() {
            for (at, letter) in word.char_indices().filter(|(_, letter)| !is_combining_mark(*letter)) {
                if at > start && (follows_unspaced || is_unspaced(letter)) {
                    tokens.push(&word[start..at]);
                    start = at;
                }
                follows_unspaced = is_unspaced(letter);
            }
        }
        tokens.push(&word[start..]);
    }
    tokens
}

/// Whether a character is of a script that puts no spaces between words.
pub fn is_unspaced(letter: char) -> bool {
    matches!(
        u32::from(letter),
        0x0E00..=0x109F // Thai, Lao, Tibetan, Burmese
        | 0xA9E0..=0xA9FF | 0xAA60..=0xAA7F // more Burmese
        | 0x1780..=0x17FF | 0x19E0..=0x19FF // Khmer
        | 0x3040..=0x30FF | 0x31F0..=0x31FF | 0x1AFF0..=0x1B16F // kana
        | 0x2E80..=0x2EFF | 0x31C0..=0x31EF // Han radicals and strokes
        | 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF // Han
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tokens_hold_all_but_the_spaces(text in "[a好ก\u{E35}\u{301}한. \n]{0,12}") {
            let tokens = tokenize(&text);
            prop_assert!(tokens.iter().all(|token| !token.is_empty()));
            prop_assert_eq!(tokens.concat(), text.replace(char::is_whitespace, ""));
        }
    }
}
