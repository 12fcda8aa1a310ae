//! Wording that messages and reports share.

/// `1 row`, `1,319 rows`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number))
}

/// `1,319`.
pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// The first `most` items joined by commas, and how many were left out.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {} more", shown.join(", "), thousands(rest)),
    }
}

/// At most `most` characters, with an ellipsis where the text was cut.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first digits of a commit's id, unless it is none.
pub fn short_commit(commit: &str) -> Option<&str> {
    commit.get(..7).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// What to tell someone who wrote `wrong` where one of `valid` belongs.
pub fn suggest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let wrong = shorten(wrong, 100).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &shorten(name, 100).to_lowercase());
    let nearest = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let all = some_of(valid.iter().map(|name| format!("`{}`", shorten(name, 60))), 40);
    match nearest {
        Some(name) if likeness(name) > 0.7 => format!("Did you mean `{name}`? There are: {all}"),
        Some(_) => format!("There are: {all}"),
        None => "There are none".to_owned(),
    }
}

/// Whether a character would move the cursor or reorder what is around it.
pub fn is_disruptive(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, without characters that a terminal or a page would act on.
pub fn one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || is_disruptive(character));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Serde names Rust's types, which mean nothing in a YAML file.
pub fn in_plain_words(message: &str) -> String {
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("{key} is missing. Add it");
    }
    let Some((found, expected)) = message.split_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected {
        "usize" | "u16" | "u32" | "u64" => "a whole number, 0 or more",
        "i64" => "a whole number",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list, such as [a, b]",
        "a string" if found.ends_with("map") => "a text. Put quotes around a text that starts with a brace",
        "a string" => "a text. Put quotes around it",
        other if other.starts_with("struct ") || other == "a map" => "keys with values",
        other => other,
    };
    let found = found
        .replace("invalid type:", "found")
        .replace("invalid value:", "found")
        .replace("unknown variant", "found");
    format!("{}, expected {expected}", shorten(&found, 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_as_prose() {
        assert_eq!(count(1, "row"), "1 row");
        assert_eq!(count(1_002_003, "row"), "1,002,003 rows");
        assert_eq!(some_of(1..=5, 2), "1, 2 and 3 more");
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        assert!(suggest("modles", ["metrics", "models"]).starts_with("Did you mean `models`?"));
        assert_eq!(suggest("zzz", ["metrics"]), "There are: `metrics`");
    }
}
