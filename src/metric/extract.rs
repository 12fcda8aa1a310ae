//! Picks the part of a text that is to be scored.

use std::borrow::Cow;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::text::json_text;

/// How many brackets in a text are tried as the start of its JSON.
const MOST_JSON_STARTS: usize = 20;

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
            let reason = error.to_string();
            let reason = reason.rsplit("error: ").next().unwrap_or_default();
            Error::Config(format!(
                "this is no valid regex: {reason}. Correct it, or give a JSON pointer such as /answer"
            ))
        })
    }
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
            text.match_indices(['{', '[']).take(MOST_JSON_STARTS).find_map(|(start, _)| {
                let json: Value =
                    serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok()?;
                Some(json_text(json.pointer(pointer)?).into())
            })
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
        assert_eq!(extract("/b", r#"{"a": 1}"#), None);
    }
}
