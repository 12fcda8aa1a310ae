//! `json_match`: the two texts are the same JSON value.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::exact_match::same_reading;
use super::{Definition, Recipe, Rows, Sample, Scorer, Tally, extract};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<JsonMatch>("json_match", "The two texts are the same JSON, in any order of keys");

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
struct JsonMatch {
    /// The items of a list may come in any order.
    ignore_order: bool,
    /// The JSON may stand in a code fence.
    allow_fence: bool,
}

impl Default for JsonMatch {
    fn default() -> Self {
        Self { ignore_order: false, allow_fence: true }
    }
}

impl Recipe for JsonMatch {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(*self))
    }
}

impl JsonMatch {
    /// One spelling for all equal values. The parser's limit of 128 levels bounds the recursion.
    fn spell(&self, value: &Value) -> String {
        let joined = |mut parts: Vec<String>, is_unordered| {
            if is_unordered {
                parts.sort_unstable();
            }
            parts.join(", ")
        };
        match value {
            Value::Array(items) => {
                format!(
                    "[{}]",
                    joined(items.iter().map(|item| self.spell(item)).collect(), self.ignore_order)
                )
            }
            Value::Object(fields) => {
                let field =
                    |(key, value): (&String, _)| format!("{}: {}", Value::from(&**key), self.spell(value));
                format!("{{{}}}", joined(fields.iter().map(field).collect(), true))
            }
            // Rust writes 1.0 as 1, and adding 0 turns -0 into 0. Whole numbers keep all their digits.
            _ => match value.as_f64().filter(|_| value.is_f64()) {
                Some(number) => (number + 0.0).to_string(),
                None => value.to_string(),
            },
        }
    }
}

impl Scorer for JsonMatch {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        same_reading(self, sample)
    }

    fn reading(&self, text: &str) -> Option<String> {
        extract::json(text, self.allow_fence).map(|json| self.spell(&json))
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        let advice = "the expected answer is no JSON. Correct it, and write a JSON list as a text";
        extract::json(reference, self.allow_fence).is_none().then_some((Level::Error, advice))
    }
}
