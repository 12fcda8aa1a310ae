//! Picks the part of a text that is to be scored.

use std::borrow::Cow;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::json::json_text;

/// How many brackets in a text are tried as the start of its JSON.
const MOST_JSON_STARTS: usize = 20;
const FENCE: &str = "```";

#[derive(Clone)]
pub enum Extractor {
    Pointer(String),
    Regex(regex::Regex),
}

impl Extractor {
    pub fn new(pattern: &str) -> Result<Self> {
        if pattern.starts_with('/') {
            return Ok(Self::Pointer(pattern.to_owned()));
        }
        regex::Regex::new(pattern).map(Self::Regex).map_err(|error| {
            Error::Config(format!(
                "this is no valid regex: {}. Correct it, or give a JSON pointer such as /answer",
                regex_fault(&error)
            ))
        })
    }
}

/// What is wrong with a regex, without the drawing of where.
pub fn regex_fault(error: &regex::Error) -> String {
    error.to_string().rsplit("error: ").next().unwrap_or_default().trim_end_matches('.').to_owned()
}

/// What a text's code fence holds, if it has exactly one. Of two, either could be the answer.
pub fn fenced(text: &str) -> Option<&str> {
    let (_, opened) = text.split_once(FENCE)?;
    let inside = opened.trim_start_matches('`').rsplit_once(FENCE)?.0;
    // A longer fence closes on a line of its own. Elsewhere a backtick may end a name in SQL.
    let inside = inside.trim_end_matches('`').strip_suffix('\n').unwrap_or(inside);
    let (word, rest) =
        inside.split_at(inside.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(0));
    let is_language = rest.trim_start_matches([' ', '\r']).starts_with('\n')
        || ["json", "sql"].iter().any(|language| word.eq_ignore_ascii_case(language));
    let is_alone = !inside.lines().any(|line| line.trim_start().starts_with(FENCE));
    is_alone.then_some(if is_language { rest } else { inside })
}

/// The JSON that a text is, or that its code fence holds.
pub fn json(text: &str, allow_fence: bool) -> Option<Value> {
    let parse = |text| serde_json::from_str(text).ok();
    parse(text).or_else(|| parse(fenced(text).filter(|_| allow_fence)?))
}

/// The chosen part of the text, if it is there. With no extractor, all of it.
pub fn apply<'a>(extractor: Option<&Extractor>, text: &'a str) -> Option<Cow<'a, str>> {
    match extractor {
        None => Some(text.into()),
        Some(Extractor::Regex(regex)) => {
            let found = regex.captures(text)?;
            Some(found.iter().skip(1).flatten().next().or(found.get(0))?.as_str().into())
        }
        // Models put a code fence or a sentence around their JSON.
        Some(Extractor::Pointer(pointer)) => {
            let mut rest = text;
            for _ in 0..MOST_JSON_STARTS {
                rest = &rest[rest.find(['{', '['])?..];
                let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
                let json = values.next()?.ok();
                if let Some(part) = json.as_ref().and_then(|json| json.pointer(pointer)) {
                    return Some(json_text(part).into());
                }
                // What lies inside a whole value is no value of its own.
                rest = &rest[json.map_or(1, |_| values.byte_offset())..];
            }
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extract(pattern: &str, text: &str) -> Option<String> {
        apply(Some(&Extractor::new(pattern).unwrap()), text).map(Cow::into_owned)
    }

    #[test]
    fn a_group_or_a_pointer_picks_the_part() {
        assert_eq!(extract(r"Answer: (\w+)", "So. Answer: yes").unwrap(), "yes");
        assert_eq!(extract(r"\d+", "a 12 b").unwrap(), "12");
        assert_eq!(extract("/a/0", "Here [sic]:\n```json\n{\"a\": [7]}\n```").unwrap(), "7");
        assert_eq!(extract("/b", r#"{"a": {"b": 1}}"#), None);
        assert_eq!(extract("/b", r#"{"a": 1}"#), None);
    }

    #[test]
    fn only_a_lone_closed_fence_is_read() {
        for (text, code) in [
            ("Here:\r\n```JSON\r\n[1]\r\n```\r\nDone.", Some("[1]")),
            ("```json{\"a\": \"```\"}```", Some("{\"a\": \"```\"}")),
            ("````sqlite\nselect `a`\n````", Some("select `a`")),
            ("```select 1```", Some("select 1")),
            ("```\n1\n```\nor\n```\n2\n```", None),
            ("```json\n[1]", None),
        ] {
            assert_eq!(fenced(text).map(str::trim), code, "{text}");
        }
    }
}
