//! A row's cells to a [`Record`].

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cell::{Cell, Row, clean};
use super::{InputSerializer, Layout, json, limits};
use crate::error::{Error, Result};
use crate::text::shorten;

/// One evaluation example. Its lists follow the order of the [`Layout`] that it was read with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The id column's value, or else the row's position among the data rows, from 1.
    pub id: String,
    /// The row's number in a spreadsheet, or its line in a JSON file.
    pub number: usize,
    /// The line that the row starts on, in a text file.
    #[serde(skip)]
    pub line: Option<usize>,
    /// The input columns, then the context columns: all that a prompt may see.
    pub fields: Vec<String>,
    /// The valid answers under each answer key. None means that the row is not scored by that key.
    pub expected: Vec<Vec<String>>,
    /// The row's values in each slice column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<Vec<String>>,
    /// Whether a confirmed loss on this row alone fails the build.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_pass: bool,
    /// The answers recorded in the data. Results keep them as trials instead.
    #[serde(skip)]
    pub outputs: Vec<String>,
}

impl Record {
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        let lists = self.expected.iter().chain(&self.slices).flatten();
        std::iter::once(&self.id).chain(&self.fields).chain(lists)
    }

    pub(super) fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lists = self.expected.iter_mut().chain(&mut self.slices).flatten();
        std::iter::once(&mut self.id).chain(&mut self.fields).chain(lists)
    }
}

/// A layout, made ready to be applied to many rows.
pub struct Mapper<'a> {
    layout: &'a Layout,
    /// The columns of [`Layout::wanted`], each with whether it is typed.
    columns: Vec<(String, bool)>,
}

impl Layout {
    pub(super) fn mapper(&self) -> Mapper<'_> {
        let typed: HashSet<&String> = self.typed.iter().collect();
        let columns =
            self.wanted().into_iter().map(|column| (column.name.clone(), typed.contains(&column.name)));
        Mapper { layout: self, columns: columns.collect() }
    }
}

/// A cell, with what the layout says of its column.
struct Mapped<'a> {
    column: &'a str,
    is_typed: bool,
    cell: &'a Cell,
}

impl Mapper<'_> {
    /// `cells` follow [`Layout::wanted`]. `position` counts the data rows from 1.
    pub fn record(&self, row: &Row, cells: &[Cow<Cell>], position: usize) -> Result<Record> {
        let layout = self.layout;
        let all = self.columns.iter().zip(cells);
        let mut cells = all.map(|((column, is_typed), cell)| Mapped { column, is_typed: *is_typed, cell });
        cells.clone().try_for_each(|mapped| mapped.check())?;

        let id = cells.by_ref().take(layout.id.iter().len()).next();
        let id = id.map_or_else(|| position.to_string(), |id| clean(id.cell.text().trim()));
        let mut fields = Vec::with_capacity(layout.input.len() + layout.context.len());
        for mapped in cells.by_ref().take(layout.input.len() + layout.context.len()) {
            fields.push(match layout.serializer {
                Some(InputSerializer::Messages) if fields.is_empty() => mapped.conversation()?,
                serializer => mapped.field(serializer)?,
            });
        }
        let delimiter = layout.answer_delimiter.as_deref();
        let expected =
            cells.by_ref().take(layout.answer_keys.len()).map(|key| key.answers(delimiter)).collect();
        let outputs = cells.by_ref().take(layout.outputs.len()).map(|output| output.text()).collect();
        let slices = cells.by_ref().take(layout.slices.len()).map(|slice| slice.values(None)).collect();
        let must_pass = cells.next().map_or(Ok(false), |mark| mark.yes_or_no())?;
        Ok(Record { id, number: row.number, line: row.line, fields, expected, slices, must_pass, outputs })
    }
}

impl Mapped<'_> {
    fn check(&self) -> Result<()> {
        match self.cell {
            Cell::Broken(problem) => Err(Error::Data(format!("`{}` {problem}", self.column))),
            cell => limits::check_cell(self.column, cell.text()),
        }
    }

    fn text(&self) -> String {
        match self.cell {
            Cell::Json(json) => json.clone(),
            cell => clean(cell.text()),
        }
    }

    fn json(&self) -> String {
        match self.cell {
            Cell::Json(json) => json.clone(),
            cell => cell.value().to_string(),
        }
    }

    fn field(&self, serializer: Option<InputSerializer>) -> Result<String> {
        match self.cell {
            _ if self.is_typed => Ok(self.json()),
            // Leading space stays, as it is the indentation of a first line of code.
            Cell::Text(text) => Ok(clean(text.trim_end().trim_start_matches(['\r', '\n']))),
            cell if cell.is_structured() && serializer.is_none() => {
                let or_turns = match self.conversation() {
                    Ok(_) => ", or `input_serializer: messages` to send the messages as turns",
                    Err(_) => "",
                };
                Err(Error::Data(format!(
                    "`{}` holds an object or a list, and a prompt needs text. Add the line \
                     `input_serializer: json_to_string` to the config{or_turns}",
                    self.column
                )))
            }
            _ => Ok(self.text()),
        }
    }

    /// A spreadsheet's cell may hold the list as JSON text.
    fn conversation(&self) -> Result<String> {
        let value = serde_json::from_str(self.cell.text()).unwrap_or_default();
        match conversation_fault(&value) {
            None => Ok(json::compact(self.cell.text()).unwrap_or_else(|_| value.to_string())),
            Some(fault) => Err(Error::Data(format!(
                "`{}` {fault}. Write [{{\"role\": \"user\", \"content\": \"…\"}}], or set \
                 `input_serializer: json_to_string`",
                self.column
            ))),
        }
    }

    fn answers(&self, delimiter: Option<&str>) -> Vec<String> {
        if self.is_typed && !self.cell.is_blank() { vec![self.json()] } else { self.values(delimiter) }
    }

    fn values(&self, delimiter: Option<&str>) -> Vec<String> {
        let trimmed = |text: &str| clean(text.trim());
        let mut values = match (self.cell, delimiter) {
            (Cell::Json(list), _) if list.starts_with('[') => {
                json::items(list).iter().map(|item| trimmed(item.text())).collect()
            }
            (Cell::Text(text), Some(delimiter)) => text.split(delimiter).map(trimmed).collect(),
            (Cell::Text(text), None) => vec![trimmed(text)],
            _ => vec![self.text()],
        };
        values.retain(|value| !value.is_empty());
        values.shrink_to_fit();
        values
    }

    fn yes_or_no(&self) -> Result<bool> {
        yes_or_no(self.cell.text()).ok_or_else(|| {
            Error::Data(format!(
                "`{}` holds `{}`, which is neither yes nor no. Write yes, or leave it empty",
                self.column,
                shorten(self.cell.text(), 40)
            ))
        })
    }
}

/// A cell's yes or no, however it is spelled. An empty one is no.
pub(crate) fn yes_or_no(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "x" | "1" | "1.0" | "✓" => Some(true),
        "false" | "no" | "n" | "0" | "0.0" | "-" | "" => Some(false),
        _ => None,
    }
}

/// Why a value is not a list of chat messages, if it is not.
pub(crate) fn conversation_fault(value: &Value) -> Option<String> {
    let Some(messages) = value.as_array().filter(|messages| !messages.is_empty()) else {
        return Some("holds no list of chat messages".into());
    };
    messages.iter().zip(1..).find_map(|(message, number)| {
        if !matches!(message["role"].as_str(), Some("system" | "user" | "assistant")) {
            return Some(format!("has a `role` in message {number} that is not system, user or assistant"));
        }
        (!message["content"].is_string()).then(|| format!("has no text as the `content` of message {number}"))
    })
}
