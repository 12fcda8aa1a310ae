//! What `contains` and `regex` share: what to look for, and how much of it must be found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::labels::wording;
use super::{References, Sample, Tally, hit};
use crate::error::{Error, Result};
use crate::json::one_or_many;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchOptions {
    /// Whether all of a list must be found, or any. It is all, but any for expected answers and under `negate`.
    require: Option<Require>,
    /// The answer is right when the search fails.
    negate: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Require {
    All,
    Any,
}

/// A search for the same needles in every answer, or else for each row's references.
pub struct Search {
    pub needles: Option<Vec<String>>,
    require: Require,
    negate: bool,
}

/// The answer key is needed only where the config gives no needles.
pub fn references(needles: Option<&Value>) -> References {
    if needles.is_some() { References::Unused } else { References::Required }
}

impl SearchOptions {
    /// `needles` is the value of the option so named: one, or a list.
    pub fn search(self, option: &str, needles: Option<&Value>) -> Result<Search> {
        let read = |value: &Value| match one_or_many(value) {
            [] => Err(Error::Config(format!("`{option}` is an empty list. Name something to look for"))),
            values => values.iter().map(|value| wording(option, value)).collect(),
        };
        // A list of what must not be said forbids each entry, and each of several references is right by itself.
        let usual = if needles.is_some() && !self.negate { Require::All } else { Require::Any };
        Ok(Search {
            needles: needles.map(read).transpose()?,
            require: self.require.unwrap_or(usual),
            negate: self.negate,
        })
    }
}

impl Search {
    /// `holds` tells whether the answer holds a needle, and is none for a row without an answer.
    pub fn score(&self, sample: &Sample, holds: Option<impl Fn(&str) -> bool>) -> Option<Tally> {
        let needles: Vec<&str> = match &self.needles {
            Some(needles) => needles.iter().map(String::as_str).collect(),
            None => sample.references.iter().map(|text| &**text).filter(|text| is_needle(text)).collect(),
        };
        needles.first()?;
        let is_found = holds.map(|holds| match self.require {
            Require::All => needles.into_iter().all(holds),
            Require::Any => needles.into_iter().any(holds),
        });
        Some(hit(is_found == Some(!self.negate)))
    }
}

/// An empty text would be found in every answer.
pub fn is_needle(text: &str) -> bool {
    !text.trim().is_empty()
}
