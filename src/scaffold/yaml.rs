//! YAML as text: values that any name survives in, and edits that keep a file's comments.

use std::fmt::Write;

use serde_yaml::Value;

/// A text as a YAML value on one line, in quotes unless it plainly needs none.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|character| character.is_alphanumeric() || " _./-".contains(character))
        && !["true", "false", "null", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    if is_plain { text.to_owned() } else { quoted(text) }
}

pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let _ = match character {
            '"' | '\\' => write!(quoted, "\\{character}"),
            '\n' => write!(quoted, "\\n"),
            _ if needs_escape(character) => write!(quoted, "\\u{:04X}", u32::from(character)),
            _ => write!(quoted, "{character}"),
        };
    }
    quoted + "\""
}

fn needs_escape(character: char) -> bool {
    crate::text::is_disruptive(character) || matches!(character, '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Texts as a list on one line.
pub fn list(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| scalar(text)).collect::<Vec<_>>().join(", "))
}

/// A text of several lines, as the value of a key that is indented by `indent`.
pub fn block(text: &str, indent: usize) -> String {
    if text.starts_with([' ', '\n'])
        || text.contains(|character| character != '\n' && needs_escape(character))
    {
        return quoted(text);
    }
    let line = |line: &str| format!("\n{}", format!("{:1$}{line}", "", indent + 2).trim_end());
    format!("|-{}", text.lines().map(line).collect::<String>())
}

/// The file with other lines in place of a top-level key's, or with none. Comments among them stay.
pub fn replace_key(file: &str, key: &str, new: &[String]) -> String {
    let mut lines: Vec<String> = file.lines().map(str::to_owned).collect();
    let is_content = |line: &String| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let is_top_level = |line: &String| is_content(line) && !line.starts_with([' ', '\t', '}']);
    let start = lines.iter().position(|line| is_top_level(line) && key_of(line) == key);
    let range = start.map_or(lines.len()..lines.len(), |start| {
        let below = lines[start + 1..].iter().take_while(|line| !is_top_level(line)).count();
        start..start + 1 + lines[start..=start + below].iter().rposition(is_content).unwrap_or(0)
    });
    let (mut new, mut comments) = (new.to_vec(), Vec::new());
    for old in &lines[range.clone()] {
        let Some(comment) = comment_in(old) else { continue };
        match new.iter_mut().find(|line| is_content(old) && key_of(line) == key_of(old)) {
            Some(line) => line.push_str(comment),
            None => comments.push(comment.trim_start().to_owned()),
        }
    }
    lines.splice(range, comments.into_iter().chain(new));
    lines.into_iter().map(|line| line + "\n").collect()
}

fn key_of(line: &str) -> &str {
    line.split(':').next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// A line's comment, with the space before it. A `#` inside quotes starts none.
fn comment_in(line: &str) -> Option<&str> {
    let before = line.match_indices('#').map(|(at, _)| &line[..at]).find(|before| {
        let is_outside_quotes =
            || serde_yaml::from_str::<Value>(before).is_ok() || !before.contains(['"', '\'']);
        before.is_empty() || (before.ends_with([' ', '\t']) && is_outside_quotes())
    })?;
    Some(&line[before.trim_end().len()..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_replaced_key_keeps_its_comments() {
        let file = "# top\nmap: # why\n  # inner\n  a: \"x # y\"  # which\n\n# next\nother: |\n  map: 1\n";
        assert_eq!(
            replace_key(file, "map", &["map:".into(), "  a: z".into()]),
            "# top\n# inner\nmap: # why\n  a: z  # which\n\n# next\nother: |\n  map: 1\n"
        );
        assert_eq!(replace_key("a: 1 # note\nb: 2", "a", &[]), "# note\nb: 2\n");
        assert_eq!(replace_key("a: 1", "b", &["b: 2".into()]), "a: 1\nb: 2\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_survives(text in r#"(?s).{0,8}|[a-z#:,\[{"'\\ \n-]{0,8}|true|Null|nan|inf|1e3"#) {
            let texts = [text.clone()];
            let file = format!("[{}, {}]", scalar(&text), list(&texts));
            prop_assert_eq!(serde_yaml::from_str::<serde_json::Value>(&file).unwrap(), serde_json::json!([text, texts]));
        }
    }
}
