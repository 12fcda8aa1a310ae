//! `regex`: a regular expression matches somewhere in the answer.

use std::collections::{BTreeSet, HashMap};

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::extract::regex_fault;
use super::search::{self, Search, SearchOptions};
use super::{Definition, Recipe, References, Rows, Sample, Scorer, Tally};
use crate::error::{Error, Result};
use crate::text::{one_line, shorten};

pub const DEFINITION: Definition = Definition::new::<Options>(
    "regex",
    "The answer matches `pattern`, or else the expected answer as a regex",
);

/// A compiled regex can take a megabyte, and every row may have its own. The rest are compiled when needed.
const MOST_KEPT: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// The regex to look for, or a list of them. Without it, the expected answer is one.
    pattern: Option<Value>,
    #[serde(flatten)]
    search: SearchOptions,
    /// Case is ignored.
    ignore_case: bool,
}

struct Patterns {
    search: Search,
    ignore_case: bool,
    compiled: HashMap<String, Regex>,
}

impl Recipe for Options {
    fn references(&self) -> References {
        search::references(self.pattern.as_ref())
    }

    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>> {
        let search = self.search.search("pattern", self.pattern.as_ref())?;
        let (place, patterns): (_, BTreeSet<_>) = match &search.needles {
            Some(patterns) => ("the `pattern`", patterns.iter().cloned().collect()),
            None => ("the expected answer", rows.references().into_iter().map(String::from).collect()),
        };
        let mut compiled = HashMap::new();
        for pattern in patterns {
            let regex = compile(&pattern, self.ignore_case).map_err(|error| {
                let (pattern, fault) = (shorten(&one_line(&pattern), 60), regex_fault(&error));
                Error::Config(format!(
                    "{place} `{pattern}` is no valid regex: {fault}. Correct it, or use `contains` for plain text"
                ))
            })?;
            if compiled.len() < MOST_KEPT {
                compiled.insert(pattern, regex);
            }
        }
        Ok(Box::new(Patterns { search, ignore_case: self.ignore_case, compiled }))
    }
}

fn compile(pattern: &str, ignore_case: bool) -> Result<Regex, regex::Error> {
    // A YAML block ends in a line break, which is no part of the pattern.
    RegexBuilder::new(pattern.trim_end_matches('\n')).case_insensitive(ignore_case).build()
}

impl Scorer for Patterns {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        // As in Python and Perl, `$` matches before a last line break.
        let holds = sample.answer.map(|answer| answer.trim_end_matches(['\r', '\n'])).map(|answer| {
            move |pattern: &str| match self.compiled.get(pattern) {
                Some(regex) => regex.is_match(answer),
                None => compile(pattern, self.ignore_case).is_ok_and(|regex| regex.is_match(answer)),
            }
        });
        self.search.score(sample, holds)
    }

    fn reading(&self, text: &str) -> Option<String> {
        search::is_needle(text).then(|| text.to_owned())
    }
}
