//! What every reader gives back, and the rule that finds a header.

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::text::suggest;

/// How far down a header may stand, under titles and notes.
pub const HEADER_SEARCH_ROWS: usize = 100;

/// A column to read.
pub struct Wanted {
    pub name: String,
    /// A row that ends before this column is broken, not merely short.
    pub essential: bool,
}

/// The wanted columns of each row that is not empty.
pub struct Table {
    /// What the user calls a place in this file: "row" or "line".
    pub place: &'static str,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub number: usize,
    /// Where it starts in a text file.
    pub line: Option<usize>,
    pub cells: Vec<Cell>,
}

#[derive(Clone)]
pub enum Cell {
    Text(String),
    /// A JSON list: its items as text, and the whole as compact JSON.
    List(Vec<String>, String),
    /// A JSON object, compact.
    Object(String),
}

impl Cell {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::List(_, text) | Self::Object(text) => text,
        }
    }
}

/// Whether two column names are the same, without regard to case or spacing.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let is_spacing = |letter: &char| letter.is_whitespace() || matches!(letter, '\u{FEFF}' | '\u{200B}');
        name.nfc().filter(move |letter| !is_spacing(letter)).flat_map(char::to_lowercase)
    }
    a == b || letters(a).eq(letters(b))
}

/// Looks at rows from the top until one holds every wanted column.
pub struct HeaderSearch<'a> {
    wanted: &'a [Wanted],
    /// The likeliest header so far, for the message when none fits.
    closest: Vec<String>,
    closest_rank: (usize, usize),
}

impl<'a> HeaderSearch<'a> {
    pub fn new(wanted: &'a [Wanted]) -> Self {
        Self { wanted, closest: Vec::new(), closest_rank: (0, 0) }
    }

    /// The position of each wanted column, if `cells` is the header.
    pub fn try_row(&mut self, cells: &[String]) -> Result<Option<Vec<usize>>> {
        let names = column_names(cells);
        let positions: Vec<usize> =
            self.wanted.iter().filter_map(|column| position(&names, &column.name)).collect();
        if positions.len() < self.wanted.len() {
            let filled = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
            // Titles fill one cell, so the first row that fills more is the likeliest header.
            let rank = (positions.len(), filled.min(2));
            if rank > self.closest_rank {
                (self.closest, self.closest_rank) = (names, rank);
            }
            return Ok(None);
        }
        let is_repeated = |name: &str| {
            let exact = cells.iter().filter(|cell| cell.trim() == name).count();
            exact != 1 && cells.iter().filter(|cell| same_name(cell, name)).count() > 1
        };
        match self.wanted.iter().find(|column| is_repeated(&column.name)) {
            Some(column) => Err(Error::Data(format!(
                "more than one column is named `{}`. Rename all but the one to use",
                column.name
            ))),
            None => Ok(Some(positions)),
        }
    }

    /// Why no row was the header.
    pub fn failure(&self) -> Error {
        let missing = self.wanted.iter().find(|column| position(&self.closest, &column.name).is_none());
        match missing {
            Some(column) if !self.closest.is_empty() => missing_column(&column.name, &self.closest),
            _ => Error::Data("the file is empty (empty_dataset). Add a header and at least one row".into()),
        }
    }
}

pub fn missing_column(name: &str, columns: &[String]) -> Error {
    let hint = suggest(name, columns.iter().map(String::as_str));
    Error::Data(format!("no column is named `{name}`. {hint}. Name the columns under `mapping`"))
}

fn position(names: &[String], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| names.iter().position(|name| same_name(name, wanted)))
}

/// A blank header becomes `column_3`, and a repeated one `a_2`.
fn column_names(cells: &[String]) -> Vec<String> {
    let mut seen = std::collections::HashMap::new();
    let name_of = |(index, cell): (usize, &String)| {
        let name = cell.trim().to_owned();
        let uses = *seen.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        match uses {
            _ if name.is_empty() => format!("column_{}", index + 1),
            1 => name,
            _ => format!("{name}_{uses}"),
        }
    };
    cells.iter().enumerate().map(name_of).collect()
}
