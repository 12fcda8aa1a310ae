//! Which column plays which part, and the records that follow from that.

use serde::{Deserialize, Deserializer, Serialize};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::Record;
use super::table::{Cell, Row, Table, Wanted, same_name};
use crate::error::{Error, Result};
use crate::source::unix_line_breaks;
use crate::text::shorten;

/// A config's `mapping`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnMapping {
    /// The columns that a prompt may use, and that identify a row.
    #[serde(deserialize_with = "one_or_many")]
    pub input: Vec<String>,
    /// More columns that a prompt may use.
    #[serde(default, deserialize_with = "one_or_many")]
    pub context: Vec<String>,
    /// The answer key, which no prompt may use.
    pub expected: Option<String>,
    /// A stable id for each row.
    pub id: Option<String>,
    /// Splits an expected cell into several valid answers.
    pub answer_delimiter: Option<String>,
    /// Columns whose values are each gated as a group.
    #[serde(default, deserialize_with = "one_or_many")]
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

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "expected a column's name, or a list of names. Put quotes around a name that is a number"
    )]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}

/// How an input that is a JSON object or list becomes text.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputSerializer {
    /// Compact JSON, in the file's key order.
    JsonToString,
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
    #[serde(skip)]
    pub serializer: Option<InputSerializer>,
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
    /// The columns that a prompt may use, in the order of [`Record::fields`].
    pub fn fields(&self) -> impl Iterator<Item = &String> {
        self.input.iter().chain(&self.context)
    }

    /// The position of the named answer key in [`Record::expected`], or of the first one.
    pub fn answer_key(&self, name: Option<&str>) -> Option<usize> {
        self.answer_keys.iter().position(|key| name.is_none_or(|name| same_name(key, name)))
    }

    /// In the order in which `record` takes the cells.
    pub(super) fn wanted(&self) -> Vec<Wanted> {
        let essential = self.id.iter().chain(&self.input).chain(&self.answer_keys).chain(&self.outputs);
        let optional = self.context.iter().chain(&self.slices).chain(&self.must_pass);
        let wanted = |essential| move |name: &String| Wanted { name: name.clone(), essential };
        essential.map(wanted(true)).chain(optional.map(wanted(false))).collect()
    }

    pub(super) fn records(&self, table: Table) -> Result<Vec<Record>> {
        let numbered = table.rows.into_iter().zip(1..).map(|(row, position)| {
            let number = row.number;
            self.record(row, position).map_err(|error| error.at(format!("{} {number}", table.place)))
        });
        numbered.collect()
    }

    fn record(&self, Row { number, line, cells }: Row, position: usize) -> Result<Record> {
        let mut cells = cells.into_iter();
        let mut next = || cells.next().unwrap_or(Cell::EMPTY);
        let id = self.id.as_ref().map_or_else(|| position.to_string(), |_| clean(next().text().trim()));
        let mut fields = Vec::with_capacity(self.input.len() + self.context.len());
        for name in &self.input {
            fields.push(self.field(name, &next())?);
        }
        let expected =
            self.answer_keys.iter().map(|_| values(&next(), self.answer_delimiter.as_deref())).collect();
        let outputs = self.outputs.iter().map(|_| clean(next().text())).collect();
        for name in &self.context {
            fields.push(self.field(name, &next())?);
        }
        let slices = self.slices.iter().map(|_| values(&next(), None)).collect();
        let must_pass = self.must_pass.as_ref().map_or(Ok(false), |name| yes_or_no(name, next().text()))?;
        Ok(Record { id, number, line, fields, expected, slices, must_pass, outputs })
    }

    fn field(&self, name: &str, cell: &Cell) -> Result<String> {
        match (cell, self.serializer) {
            // Leading space stays, as it is the indentation of a first line of code.
            (Cell::Text(text), _) => Ok(clean(text.trim_end().trim_start_matches(['\r', '\n']))),
            (structured, Some(InputSerializer::JsonToString)) => Ok(clean(structured.text())),
            (_, None) => Err(Error::Data(format!(
                "`{name}` holds an object or a list, and a prompt needs text. Add the line \
                 `input_serializer: json_to_string` to the config"
            ))),
        }
    }
}

fn values(cell: &Cell, delimiter: Option<&str>) -> Vec<String> {
    let parts: Vec<&str> = match (cell, delimiter) {
        (Cell::List(items, _), _) => items.iter().map(String::as_str).collect(),
        (Cell::Text(text), Some(delimiter)) => text.split(delimiter).collect(),
        _ => vec![cell.text()],
    };
    let mut values: Vec<_> =
        parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).map(clean).collect();
    values.shrink_to_fit();
    values
}

fn yes_or_no(column: &str, text: &str) -> Result<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "x" | "1" | "1.0" | "✓" => Ok(true),
        "false" | "no" | "n" | "0" | "0.0" | "-" | "" => Ok(false),
        _ => Err(Error::Data(format!(
            "`{column}` holds `{}`, which is neither yes nor no. Write yes, or leave it empty",
            shorten(text, 40)
        ))),
    }
}

fn clean(text: &str) -> String {
    let is_composed = text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes;
    unix_line_breaks(if is_composed { text.to_owned() } else { text.nfc().collect() })
}
