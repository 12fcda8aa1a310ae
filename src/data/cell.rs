//! A cell, and a row of them, as every reader gives them.

use std::borrow::Cow;

use serde_json::Value;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    /// A number, a boolean, a list or an object, as compact JSON.
    Json(String),
    Null,
    /// What is wrong with a workbook's cell, which matters only if its column is mapped.
    Broken(String),
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Json(text) => text,
            Self::Null | Self::Broken(_) => "",
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text().trim().is_empty()
    }

    /// Whether it is a list or an object.
    pub fn is_structured(&self) -> bool {
        matches!(self, Self::Json(json) if json.starts_with(['[', '{']))
    }

    pub fn value(&self) -> Value {
        match self {
            Self::Text(text) => clean(text).into(),
            // Only a number past the range of a float does not parse.
            Self::Json(json) => serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into()),
            Self::Null | Self::Broken(_) => Value::Null,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    /// As the user sees it.
    pub number: usize,
    /// Where it starts in a text file.
    pub line: Option<usize>,
    /// By rising column. Absent cells are left out, so that a wide and sparse file stays small.
    pub cells: Vec<(usize, Cell)>,
}

impl Row {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        let found = self.cells.binary_search_by_key(&column, |(column, _)| *column);
        found.ok().map(|at| &self.cells[at].1)
    }
}

/// The text in NFC.
pub fn composed(text: &str) -> Cow<'_, str> {
    let is_composed = text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes;
    if is_composed { text.into() } else { text.nfc().collect::<String>().into() }
}

/// The text in NFC, with `\n` for every line break.
pub fn clean(text: &str) -> String {
    crate::source::unix_line_breaks(composed(text)).into_owned()
}
