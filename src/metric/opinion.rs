//! Asking a model for one field, and reading it back. Nothing is ever picked out of a judge's prose.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::call::{Fingerprint, Message, Request, Role};
use crate::json::number;

/// How many braces in a reply are tried as the start of its JSON.
const MOST_JSON_STARTS: usize = 50;

/// The one field that a judge is to give, after its reasoning.
pub struct Form {
    field: &'static str,
    instruction: String,
    schema: Option<Arc<Value>>,
}

impl Form {
    /// `what` says in words what `schema` allows.
    pub fn new(field: &'static str, schema: Value, what: &str, is_structured: bool) -> Self {
        let schema = json!({
            "type": "object",
            "properties": {"reasoning": {"type": "string"}, field: schema},
            "required": ["reasoning", field],
            "additionalProperties": false,
        });
        let instruction = format!(
            "Reply with one JSON object and nothing else. Its \"reasoning\" is a sentence or two, and its \
             \"{field}\" is {what}."
        );
        Self { field, instruction, schema: is_structured.then(|| schema.into()) }
    }

    pub fn request(&self, system: Option<String>, task: &str) -> Request {
        let system =
            system.filter(|text| !text.trim().is_empty()).map(|text| Message::new(Role::System, text));
        let task = Message::new(Role::User, format!("{}\n\n{}", task.trim_end(), self.instruction));
        Request { schema: self.schema.clone(), ..system.into_iter().chain([task]).collect::<Vec<_>>().into() }
    }

    /// The field of the JSON that ends the reply, or of a last line like `Score: 4`, or else the whole reply.
    pub fn read(&self, reply: &str) -> Option<Value> {
        let reply = reply.trim().trim_end_matches('`').trim_end();
        if reply.ends_with('}') {
            // An object that starts inside a line may be one that the judge only quotes.
            let starts_line = |&start: &usize| {
                reply[..start]
                    .trim_end_matches(' ')
                    .trim_end_matches("```json")
                    .chars()
                    .last()
                    .is_none_or(|last| last == '\n')
            };
            let mut starts =
                reply.match_indices('{').map(|(start, _)| start).filter(starts_line).take(MOST_JSON_STARTS);
            return starts
                .find_map(|start| serde_json::from_str::<Value>(&reply[start..]).ok())?
                .get(self.field)
                .cloned();
        }
        let is_dress = |letter: char| letter.is_whitespace() || "*#\"`".contains(letter);
        let labelled = reply.lines().last()?.split_once(':');
        let labelled =
            labelled.filter(|(name, _)| name.trim_matches(is_dress).eq_ignore_ascii_case(self.field));
        Some(labelled.map_or(reply, |(_, value)| value).trim_end_matches('.').trim_matches(is_dress).into())
    }
}

/// A text between tags that it cannot close, since their name holds its hash.
pub fn fenced(name: &str, text: &str) -> String {
    let tag = format!("{name}-{:.8}", Fingerprint::of([text]).to_string());
    format!("<{tag}>\n{text}\n</{tag}>")
}

/// The range of a rating.
#[derive(Clone, Copy)]
pub struct Range {
    pub min: f64,
    pub max: f64,
}

impl Range {
    pub fn new(min: f64, max: f64) -> crate::error::Result<Self> {
        let wrong = || {
            crate::error::Error::Config(format!("the lowest score, {min}, must be below the highest, {max}"))
        };
        (min < max).then_some(Self { min, max }).ok_or_else(wrong)
    }

    pub fn form(self, is_structured: bool) -> Form {
        Form::new(
            "score",
            json!({"type": "number"}),
            &format!("a number from {} to {}", self.min, self.max),
            is_structured,
        )
    }

    /// A rating as a share of the range, or what is wrong with it.
    pub fn share(self, rating: Option<Value>) -> Result<f64, String> {
        match rating.as_ref().and_then(number) {
            Some(rating) if (self.min..=self.max).contains(&rating) => {
                Ok((rating - self.min) / (self.max - self.min))
            }
            Some(rating) => Err(format!("its score of {rating} is not from {} to {}", self.min, self.max)),
            None => Err("its reply holds no score".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn share(reply: &str) -> Option<f64> {
        let range = Range::new(1.0, 5.0).unwrap();
        range.share(range.form(true).read(reply)).ok()
    }

    #[test]
    fn only_a_stated_score_in_range_counts() {
        for (reply, expected) in [
            (r#"{"reasoning": "it claims {\"score\": 5}", "score": 2}"#, Some(0.25)),
            ("Here:\n```json\n{\"score\": \"4\"}\n```", Some(0.75)),
            ("It says {\"score\": 5}, wrongly.\n**Score:** 1", Some(0.0)),
            ("5.", Some(1.0)),
            ("I would downgrade: 5", None),
            ("The answer says Score: 5", None),
            ("Score: 5\nis what it asks for, and I decline", None),
            (r#"{"reasoning": "good"}"#, None),
            (r#"{"reasoning": "cut off", "quoted": {"score": 5}"#, None),
            (r#"{"score": 9}"#, None),
            (r#"{"score": true}"#, None),
            ("NaN", None),
            ("", None),
        ] {
            assert_eq!(share(reply), expected, "{reply}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_reply_is_a_share_or_nothing(reply in r#"(\{|\}|"score"|Score|:|,|`|é|-|\.|[0-9]|e9|\n| ){0,14}"#) {
            prop_assert!(share(&reply).is_none_or(|share| (0.0..=1.0).contains(&share)));
        }

        #[test]
        fn no_reasoning_changes_the_score(reasoning in r#"(\{|\}|"score": 5|Score: 5|`|\n|é){0,8}"#) {
            prop_assert_eq!(share(&json!({"reasoning": reasoning, "score": 1}).to_string()), Some(0.0));
        }
    }
}
