//! The one view of an assessment. Each format is a thin rendering of it, and a template gets it as its variables.

use serde::Serialize;

use super::markup::{Cell, Text};

/// All that a report says.
#[derive(Clone, Debug, Default, Serialize)]
pub struct View {
    /// The verdict's name.
    pub verdict: &'static str,
    /// Its sign.
    pub icon: &'static str,
    /// The verdict's cause.
    pub headline: Text,
    /// Whether there is nothing to act on, so that the detail can be folded away.
    pub brief: bool,
    /// The scores in one line.
    pub summary: Text,
    /// What else the reader must know.
    pub notes: Vec<Text>,
    /// The scores.
    pub scores: Table,
    /// The rows that broke, worst first.
    pub broken: Table,
    /// The detail.
    pub folds: Vec<Fold>,
    /// What to do next.
    pub advice: Text,
    /// What was compared, and what it took.
    pub footer: Text,
}

/// A table, of which the last rows are the first to go when room is short.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    /// The columns.
    pub columns: Vec<Column>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
    /// How many more rows there are.
    pub left_out: usize,
}

/// A table's column.
#[derive(Clone, Debug, Serialize)]
pub struct Column {
    /// Its title, in our own words.
    pub title: String,
    /// Whether it holds numbers, and so aligns right.
    pub numeric: bool,
}

/// A part of the detail.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fold {
    /// Its title, in our own words alone, as code has no effect there.
    pub title: String,
    /// Its sentences.
    pub lines: Vec<Text>,
    /// Its table.
    pub table: Table,
    /// Its diff, as a block of Markdown.
    #[serde(serialize_with = "as_diff_block")]
    pub diff: Vec<String>,
}

fn as_diff_block<S: serde::Serializer>(lines: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&if lines.is_empty() { String::new() } else { super::markup::diff_block(lines) })
}

impl Table {
    pub(super) fn new<'a>(columns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let columns =
            columns.into_iter().map(|(title, numeric)| Column { title: title.to_owned(), numeric }).collect();
        Self { columns, ..Self::default() }
    }

    fn keep(&mut self, rows: usize) {
        self.left_out += self.rows.len().saturating_sub(rows);
        self.rows.truncate(rows);
    }
}

impl View {
    /// The view with about `room` items in each list.
    pub(super) fn trimmed(&self, room: usize) -> Self {
        const LINES_FOR_AN_ITEM: usize = 4;
        let lines = LINES_FOR_AN_ITEM * room;
        let mut view = self.clone();
        view.scores.keep(lines.max(1));
        view.broken.keep(room);
        cut(&mut view.notes, lines, Text);
        view.folds.truncate(lines);
        for fold in &mut view.folds {
            fold.table.keep(room);
            cut(&mut fold.lines, lines, Text);
            cut(&mut fold.diff, lines, |rest| rest);
        }
        view
    }
}

fn cut<T>(lines: &mut Vec<T>, most: usize, line: impl Fn(String) -> T) {
    if let Some(rest @ 1..) = lines.len().checked_sub(most) {
        lines.truncate(most);
        lines.push(line(format!("… and {}", crate::text::count(rest, "more line"))));
    }
}
