//! Checks on mapped rows, made before any request.

use std::collections::HashSet;
use std::fmt;

use super::{Dataset, Record};
use crate::text::some_of;

/// Whether an issue stops the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// One problem in the data.
#[derive(Clone, Debug)]
pub struct Issue {
    /// Whether it stops the run.
    pub level: Level,
    /// A stable name, such as `duplicate_id`.
    pub code: &'static str,
    /// The cause and the fix.
    pub message: String,
    /// The rows that have it, numbered as the user sees them.
    pub rows: Vec<usize>,
    /// The column that has it, if it is one column's.
    pub column: Option<String>,
}

/// What a check of mapped rows found.
#[derive(Clone, Debug)]
pub struct ValidationReport {
    /// Every problem.
    pub issues: Vec<Issue>,
    /// How many rows were checked.
    pub records: usize,
}

impl ValidationReport {
    /// Whether a run may go ahead, which warnings do not prevent.
    pub fn ok(&self) -> bool {
        self.errors().next().is_none()
    }

    /// The issues that stop a run.
    pub fn errors(&self) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(|issue| issue.level == Level::Error)
    }

    /// The issues that do not.
    pub fn warnings(&self) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(|issue| issue.level == Level::Warning)
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.rows.len() {
            0 => {}
            1 => write!(out, "row {}: ", self.rows[0])?,
            _ => write!(out, "rows {}: ", some_of(&self.rows, 8))?,
        }
        write!(out, "{} ({})", self.message, self.code)
    }
}

/// Every problem found in the dataset.
pub fn validate(dataset: &Dataset) -> Vec<Issue> {
    let (layout, records) = (&dataset.layout, &dataset.records);
    if records.is_empty() {
        let message = "there are no rows. Add at least one".into();
        return vec![Issue {
            level: Level::Error,
            code: "empty_dataset",
            message,
            rows: Vec::new(),
            column: None,
        }];
    }
    let mut issues = Vec::new();
    let mut check = |code,
                     column: Option<&String>,
                     severity: Severity,
                     message: String,
                     applies: &mut dyn FnMut(&Record) -> bool| {
        let rows: Vec<usize> = records.iter().filter(|row| applies(row)).map(|row| row.number).collect();
        let level = match severity {
            Severity::Error => Level::Error,
            Severity::ErrorOnEveryRow if rows.len() == records.len() => Level::Error,
            _ => Level::Warning,
        };
        if !rows.is_empty() {
            issues.push(Issue { level, code, message, rows, column: column.cloned() });
        }
    };

    if let Some(column) = &layout.id {
        let message = format!("`{column}` is empty. Give each row an id");
        check("empty_id", Some(column), Severity::Error, message, &mut |row| row.id.is_empty());
        let mut seen = HashSet::new();
        let repeated: HashSet<&str> =
            records.iter().map(|row| &*row.id).filter(|id| !seen.insert(*id)).collect();
        let first = records.iter().map(|row| &*row.id).find(|id| !id.is_empty() && repeated.contains(id));
        let message =
            format!("`{column}` repeats an id, such as `{}`. Give each row its own", first.unwrap_or(""));
        check("duplicate_id", Some(column), Severity::Error, message, &mut |row| {
            !row.id.is_empty() && repeated.contains(&*row.id)
        });
    }
    for (index, column) in layout.input.iter().enumerate() {
        let message = format!("`{column}` is empty. Fill it in, or remove the row");
        check("empty_input", Some(column), Severity::ErrorOnEveryRow, message, &mut |row| {
            row.fields[index].is_empty()
        });
    }
    for (index, column) in layout.answer_keys.iter().enumerate() {
        let message = format!("`{column}` is empty, so there is nothing to score against. Fill it in");
        check("empty_expected", Some(column), Severity::ErrorOnEveryRow, message, &mut |row| {
            row.expected[index].is_empty()
        });
    }
    let any_text =
        |row: &Record, test: fn(&str) -> bool| row.texts().any(|text| !text.is_ascii() && test(text));
    let message = "some letters look garbled. Save the file as UTF-8, or set `dataset.encoding`".into();
    check("encoding", None, Severity::Warning, message, &mut |row| any_text(row, is_garbled));
    let message = "the text holds invisible characters, which can spoil a match. Type it again".into();
    check("invisible_chars", None, Severity::Warning, message, &mut |row| {
        any_text(row, has_invisible_characters)
    });
    issues
}

enum Severity {
    Error,
    ErrorOnEveryRow,
    Warning,
}

/// Holds U+FFFD, or is UTF-8 that was once read as Windows-1252.
fn is_garbled(text: &str) -> bool {
    let (bytes, _, unmappable) = encoding_rs::WINDOWS_1252.encode(text);
    text.contains('\u{FFFD}') || (!unmappable && std::str::from_utf8(&bytes).is_ok())
}

/// Joiners are left out, because emoji, Persian and Indic text need them.
fn has_invisible_characters(text: &str) -> bool {
    text.contains(|character| {
        matches!(character, '\u{AD}' | '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2060}' | '\u{FEFF}')
    })
}
