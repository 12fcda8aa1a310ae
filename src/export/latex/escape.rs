//! Anyone's text as plain ASCII for TeX.

use unicode_normalization::UnicodeNormalization;

use crate::text::one_line;

/// A letter that TeX's standard fonts lack is shown by its code point.
pub fn escaped(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        // After a line's end these would start an option, and the others would join with a neighbour.
        '[' | ']' | '*' | '`' => format!("{{{letter}}}"),
        _ => symbol(letter)
            .map(|command| format!("\\{command}{{}}"))
            .or_else(|| accented(letter))
            .unwrap_or_else(|| {
                if letter.is_ascii() { letter.into() } else { format!("{{[U+{:04X}]}}", u32::from(letter)) }
            }),
    };
    let text: String = one_line(text).replace('"', "''").nfc().map(letter).collect();
    text.replace("--", "-{}-{}")
}

fn symbol(letter: char) -> Option<&'static str> {
    Some(match letter {
        '\\' => "textbackslash",
        '~' => "textasciitilde",
        '^' => "textasciicircum",
        '<' => "textless",
        '>' => "textgreater",
        '|' => "textbar",
        '…' => "dots",
        '–' => "textendash",
        '—' => "textemdash",
        '’' => "textquoteright",
        'ß' => "ss",
        'æ' => "ae",
        'Æ' => "AE",
        'ø' => "o",
        'Ø' => "O",
        'ł' => "l",
        'Ł' => "L",
        _ => return None,
    })
}

fn accented(letter: char) -> Option<String> {
    let [base, mark] = std::iter::once(letter).nfd().collect::<Vec<_>>().try_into().ok()?;
    let accent = match mark {
        '\u{300}' => '`',
        '\u{301}' => '\'',
        '\u{302}' => '^',
        '\u{303}' => '~',
        '\u{304}' => '=',
        '\u{306}' => 'u',
        '\u{307}' => '.',
        '\u{308}' => '"',
        '\u{30A}' => 'r',
        '\u{30B}' => 'H',
        '\u{30C}' => 'v',
        '\u{327}' => 'c',
        _ => return None,
    };
    char::is_ascii_alphabetic(&base).then(|| format!("\\{accent}{{{base}}}"))
}
