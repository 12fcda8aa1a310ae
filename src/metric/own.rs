//! `command` and `python`: the user's own metric.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::opinion::Range;
use super::{Asks, Definition, Recipe, References, Rows, Sample, Scale, Scorer, Tally};
use crate::call::Request;
use crate::data::Layout;
use crate::error::Result;
use crate::json::number;
use crate::solver::columns;

pub const COMMAND: Definition =
    Definition::new::<Options>("command", "Your own program gives the score").asking(Asks::Command);
pub const PYTHON: Definition =
    Definition::new::<Options>("python", "Your own Python function gives the score").asking(Asks::Python);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// The lowest score.
    min_score: f64,
    /// The highest score.
    max_score: f64,
    /// With `false`, a score is any number, and less is better.
    higher_is_better: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_score: 0.0, max_score: 1.0, higher_is_better: true }
    }
}

struct Own {
    /// None where less is better.
    range: Option<Range>,
    layout: Layout,
}

impl Recipe for Options {
    fn references(&self) -> References {
        References::Preferred
    }

    fn scale(&self) -> Scale {
        if self.higher_is_better { Scale::Share } else { Scale::Loss }
    }

    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>> {
        let range = self.higher_is_better.then(|| Range::new(self.min_score, self.max_score)).transpose()?;
        Ok(Box::new(Own { range, layout: rows.layout.clone() }))
    }
}

impl Own {
    /// A number, true or false, or an object with one of those as its `score`.
    fn read(&self, opinion: &str) -> Result<f64, String> {
        let reply: Value = serde_json::from_str(opinion)
            .or_else(|_| serde_json::from_str(&opinion.to_lowercase()))
            .unwrap_or_default();
        match (reply.get("score").unwrap_or(&reply), self.range) {
            (Value::Bool(is_so), _) => Ok(f64::from(*is_so)),
            (score, Some(range)) => range.share(Some(score.clone())),
            (score, None) => number(score).ok_or_else(|| "its reply holds no score".to_owned()),
        }
    }
}

impl Scorer for Own {
    fn question(&self, sample: &Sample) -> Result<Option<Request>> {
        Ok(sample.answer.map(|answer| {
            let mut arguments = columns(&self.layout, sample.record);
            arguments.entry("input").or_insert_with(|| json!(sample.record.fields.first()));
            arguments.insert("answer".into(), answer.into());
            arguments.insert("expected".into(), json!(sample.references.first()));
            arguments.insert("references".into(), json!(sample.references));
            Request { arguments, ..Request::default() }
        }))
    }

    fn objection(&self, opinion: &str) -> Option<String> {
        self.read(opinion).err()
    }

    /// A number without bounds has no worst value to give a failed row.
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let score =
            if sample.answer.is_some() { self.read(sample.opinion?).ok() } else { self.range.map(|_| 0.0) };
        Some(Box::new([score?]))
    }
}
