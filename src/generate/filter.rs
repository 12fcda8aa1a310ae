//! A test of one value of a row.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::jinja::{Template, lone_expression};
use crate::json::{is_blank, json_text, number};
use crate::text::shorten;

/// A filter as a config writes it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FilterSpec {
    op: Op,
    /// A template, or an expression without its braces.
    pub expression: String,
    #[serde(default)]
    value: Value,
    values: Option<Vec<Value>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Op {
    Equals,
    NotEquals,
    GreaterThan,
    LessThan,
    GreaterOrEqual,
    LessOrEqual,
    In,
    NotIn,
    Exists,
    NotExists,
    IsTrue,
    IsFalse,
}

/// A filter that is ready for rows.
#[derive(Clone)]
pub struct Filter {
    spec: FilterSpec,
    template: Template,
}

impl FilterSpec {
    /// The expression as a template.
    pub fn template(&self) -> String {
        let is_template = self.expression.contains("{{") || self.expression.contains("{%");
        let template =
            if is_template { self.expression.clone() } else { format!("{{{{ {} }}}}", self.expression) };
        match lone_expression(&template).filter(|_| matches!(self.op, Op::Exists | Op::NotExists)) {
            Some(expression) => format!("{{{{ ({expression}) | default(none) }}}}"),
            None => template,
        }
    }
}

impl Filter {
    /// Checks that the filter has what its operator needs, and uses only these variables.
    pub fn new(spec: FilterSpec, variables: &[&str]) -> Result<Self> {
        let lacking = match spec.op {
            Op::In | Op::NotIn => spec.values.is_none().then_some("values"),
            Op::Exists | Op::NotExists | Op::IsTrue | Op::IsFalse => None,
            _ => spec.value.is_null().then_some("value"),
        };
        match lacking {
            Some(key) => Err(Error::Config(format!("this `op` needs `{key}`. Add it"))),
            None => Ok(Self { template: Template::typed(&spec.template(), variables)?, spec }),
        }
    }

    /// Whether the row passes.
    pub fn holds(&self, variables: &minijinja::Value) -> Result<bool> {
        let (found, FilterSpec { op, value, values, .. }) = (self.template.value(variables)?, &self.spec);
        let is_blank = is_blank(&found);
        let is_among = || values.iter().flatten().any(|value| is_equal(&found, value));
        let is_ordered = |test: fn(Ordering) -> bool| match (number(&found), number(value)) {
            _ if is_blank => Ok(false),
            (Some(found), Some(value)) => Ok(test(found.total_cmp(&value))),
            (None, Some(_)) => {
                Err(Error::Data(format!("`{}` is no number", shorten(&json_text(&found), 40))))
            }
            _ => Ok(test(json_text(&found).cmp(&json_text(value)))),
        };
        match op {
            Op::Equals => Ok(is_equal(&found, value)),
            Op::NotEquals => Ok(!is_equal(&found, value)),
            Op::GreaterThan => is_ordered(Ordering::is_gt),
            Op::LessThan => is_ordered(Ordering::is_lt),
            Op::GreaterOrEqual => is_ordered(Ordering::is_ge),
            Op::LessOrEqual => is_ordered(Ordering::is_le),
            Op::In => Ok(is_among()),
            Op::NotIn => Ok(!is_among()),
            Op::Exists => Ok(!is_blank),
            Op::NotExists => Ok(is_blank),
            Op::IsTrue => Ok(truth(&found) == Some(true)),
            Op::IsFalse => Ok(truth(&found) == Some(false)),
        }
    }
}

/// A spreadsheet's cells are all text, so the config's value says what kind to compare as.
fn is_equal(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Bool(wanted) => truth(found) == Some(*wanted),
        Value::Number(_) => number(found) == number(wanted),
        _ => json_text(found) == json_text(wanted),
    }
}

/// Yes or no, however it is written.
pub fn truth(value: &Value) -> Option<bool> {
    crate::data::yes_or_no(&json_text(value))
}
