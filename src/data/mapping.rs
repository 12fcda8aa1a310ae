//! Which column plays which part.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::header::{Wanted, same_name};

/// Which column is which.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnMapping {
    /// The columns that a prompt may use, and that identify a row.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "Names")]
    pub input: Vec<String>,
    /// More columns that a prompt may use.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Names")]
    pub context: Vec<String>,
    /// The answer key, which no prompt may use.
    pub expected: Option<String>,
    /// A stable id for each row.
    pub id: Option<String>,
    /// Splits an expected cell into several valid answers.
    pub answer_delimiter: Option<String>,
    /// Columns whose values are each gated as a group.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Names")]
    pub slices: Vec<String>,
    /// A yes-or-no column that marks the rows which may never break.
    pub must_pass: Option<String>,
}

impl Default for ColumnMapping {
    fn default() -> Self {
        Self {
            input: vec!["input".into()],
            context: Vec::new(),
            expected: Some("expected_output".into()),
            id: None,
            answer_delimiter: None,
            slices: Vec::new(),
            must_pass: None,
        }
    }
}

/// A column's name, or a list of names.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a column's name, or a list of names. Put quotes around a name that is a number"
)]
enum Names {
    One(String),
    Many(Vec<String>),
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}

/// How an input that is a JSON object or list becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputSerializer {
    /// Compact JSON, in the file's key order.
    JsonToString,
    /// The first input column holds a list of chat messages, `{role, content}`, which are sent as turns.
    Messages,
}

/// Every column that a task reads: its mapping's, its metrics' and its targets'.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The id column.
    pub id: Option<String>,
    /// The input columns.
    pub input: Vec<String>,
    /// The context columns.
    pub context: Vec<String>,
    /// The columns that hold valid answers.
    pub answer_keys: Vec<String>,
    /// The slice columns.
    pub slices: Vec<String>,
    /// The must-pass column.
    pub must_pass: Option<String>,
    /// The columns that hold recorded answers.
    #[serde(skip)]
    pub outputs: Vec<String>,
    /// Splits an expected cell into several valid answers.
    #[serde(skip)]
    pub answer_delimiter: Option<String>,
    /// How a structured input becomes text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serializer: Option<InputSerializer>,
    /// The input, context and answer columns whose cells are each kept as one JSON text, so that their
    /// types survive. They are spelled as in those lists. An empty answer is still no answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub typed: Vec<String>,
}

impl From<ColumnMapping> for Layout {
    fn from(mapping: ColumnMapping) -> Self {
        Self {
            id: mapping.id,
            input: mapping.input,
            context: mapping.context,
            answer_keys: mapping.expected.into_iter().collect(),
            slices: mapping.slices,
            must_pass: mapping.must_pass,
            answer_delimiter: mapping.answer_delimiter.filter(|delimiter| !delimiter.is_empty()),
            ..Self::default()
        }
    }
}

impl Layout {
    /// The columns that a prompt may use, in the order of [`Record::fields`](super::Record::fields).
    pub fn fields(&self) -> impl Iterator<Item = &String> {
        self.input.iter().chain(&self.context)
    }

    /// The position of the named answer key in [`Record::expected`](super::Record::expected),
    /// or of the first one.
    pub fn answer_key(&self, name: Option<&str>) -> Option<usize> {
        self.answer_keys.iter().position(|key| name.is_none_or(|name| same_name(key, name)))
    }

    /// Every column that is read.
    pub fn columns(&self) -> Vec<String> {
        let names: indexmap::IndexSet<String> = self.wanted().into_iter().map(|wanted| wanted.name).collect();
        names.into_iter().collect()
    }

    /// In the order in which a record takes the cells.
    pub(super) fn wanted(&self) -> Vec<Wanted> {
        let parts = [
            (self.id.as_slice(), true),
            (&self.input, true),
            (&self.context, false),
            (&self.answer_keys, true),
            (&self.outputs, true),
            (&self.slices, false),
            (self.must_pass.as_slice(), false),
        ];
        let wanted = |essential| move |name: &String| Wanted { name: name.clone(), essential };
        parts.into_iter().flat_map(|(names, essential)| names.iter().map(wanted(essential))).collect()
    }
}
