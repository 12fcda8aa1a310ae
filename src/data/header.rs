//! Column names, and the rules that find the row which holds them.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::text::suggest;

/// How far down a header may stand, under titles and notes.
pub const HEADER_SEARCH_ROWS: usize = 100;
/// A longer cell is data. Looking no further keeps the search quick.
const LONGEST_NAME: usize = 4096;

/// What to read of a file.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// These columns, in this order.
    Only(&'a [Wanted]),
    /// Every column. A row that holds two of these names is surely the header.
    All { likely_names: &'a [&'a str] },
}

/// A column to read.
pub struct Wanted {
    pub name: String,
    /// A row that ends before this column is broken, not merely short.
    pub essential: bool,
}

/// Whether two column names are the same, without regard to case or spacing.
pub fn same_name(a: &str, b: &str) -> bool {
    a == b || letters(a).eq(letters(b))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_spacing = |letter: &char| letter.is_whitespace() || matches!(letter, '\u{FEFF}' | '\u{200B}');
    name.nfc().filter(move |letter| !is_spacing(letter)).flat_map(char::to_lowercase)
}

fn folded(name: &str) -> String {
    letters(name).take(LONGEST_NAME).collect()
}

/// A table's column names.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub names: Vec<String>,
    /// Each name's column, and how many cells were written so.
    exact: HashMap<String, (usize, usize)>,
    /// The same, without regard to case or spacing.
    loose: HashMap<String, (usize, usize)>,
}

impl Header {
    /// A blank cell becomes `column_3`, and a repeated one `a_2`.
    pub fn new(cells: &[String]) -> Self {
        let mut header = Self::default();
        for cell in cells {
            let mut name = match cell.trim() {
                "" => format!("column_{}", header.names.len() + 1),
                name => name.to_owned(),
            };
            while let Some((_, uses)) = header.exact.get_mut(&name) {
                *uses += 1;
                name = format!("{name}_{uses}");
            }
            header.column_for(&name);
        }
        header
    }

    /// The column of exactly this name, which is added if it is new.
    pub fn column_for(&mut self, name: &str) -> usize {
        if let Some(&(column, _)) = self.exact.get(name) {
            return column;
        }
        let column = self.names.len();
        self.names.push(name.to_owned());
        self.exact.insert(name.to_owned(), (column, 1));
        self.loose.entry(folded(name)).or_insert((column, 0)).1 += 1;
        column
    }

    fn entry(&self, name: &str) -> Option<(usize, usize)> {
        self.exact.get(name).or_else(|| self.loose.get(&folded(name))).copied()
    }

    /// The column that a name means, which must be only one.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        match self.entry(name) {
            Some((_, 2..)) => Err(Error::Data(format!(
                "more than one column is named `{name}`. Rename all but the one to use"
            ))),
            found => Ok(found.map(|(column, _)| column)),
        }
    }
}

/// One of a file's first rows.
pub struct Candidate {
    pub number: usize,
    pub cells: Vec<String>,
}

impl Candidate {
    pub fn new<'a>(number: usize, cells: impl Iterator<Item = &'a str>) -> Self {
        let name = |cell: &str| cell[..cell.floor_char_boundary(LONGEST_NAME)].to_owned();
        Self { number, cells: cells.take(super::limits::MOST_COLUMNS + 1).map(name).collect() }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }
}

/// Where the header is.
pub struct Found {
    /// Which way of splitting the file shows it.
    pub reading: usize,
    pub number: usize,
    /// The row as it was written.
    pub cells: Vec<String>,
    pub header: Header,
    /// The column of each wanted name, or none where all are read.
    pub positions: Option<Vec<usize>>,
}

/// Finds the header among the first filled rows, given once for each way of splitting the file.
pub fn find(readings: &[Vec<Candidate>], selection: Selection) -> Result<Found> {
    let (reading, row, positions) = match selection {
        Selection::Only(wanted) => holding(readings, wanted)?,
        Selection::All { likely_names } => {
            let (reading, row) =
                by_names(readings, likely_names).or_else(|| by_shape(readings)).ok_or_else(empty_file)?;
            (reading, row, None)
        }
    };
    super::limits::check_columns(row.cells.len())?;
    let header = Header::new(&row.cells);
    Ok(Found { reading, number: row.number, cells: row.cells.clone(), header, positions })
}

fn each_row(readings: &[Vec<Candidate>]) -> impl Iterator<Item = (usize, &Candidate)> {
    readings.iter().enumerate().flat_map(|(reading, rows)| rows.iter().map(move |row| (reading, row)))
}

/// The first row that holds every wanted column.
fn holding<'a>(
    readings: &'a [Vec<Candidate>],
    wanted: &[Wanted],
) -> Result<(usize, &'a Candidate, Option<Vec<usize>>)> {
    let mut closest = (0, by_shape(readings).ok_or_else(empty_file)?.1);
    for (reading, row) in each_row(readings) {
        let header = Header::new(&row.cells);
        let held = wanted.iter().filter(|column| header.entry(&column.name).is_some()).count();
        if held == wanted.len() {
            let positions = wanted.iter().map(|column| header.find(&column.name));
            return Ok((reading, row, positions.collect::<Result<_>>()?));
        }
        if held > closest.0 {
            closest = (held, row);
        }
    }
    super::limits::check_columns(closest.1.cells.len())?;
    let header = Header::new(&closest.1.cells);
    let missing = wanted.iter().find(|column| header.entry(&column.name).is_none());
    Err(missing.map_or_else(empty_file, |column| missing_column(&column.name, &header.names)))
}

fn by_names<'a>(readings: &'a [Vec<Candidate>], names: &[&str]) -> Option<(usize, &'a Candidate)> {
    let names: HashSet<String> = names.iter().map(|name| folded(name)).collect();
    let (reading, shaped) = by_shape(readings).filter(|_| !names.is_empty())?;
    let held = |row: &Candidate| {
        let cells: HashSet<String> = row.cells.iter().map(|cell| folded(cell)).collect();
        cells.intersection(&names).count()
    };
    // Data can hold such words too, as "question" and "answer" are also labels.
    if held(shaped) > 0 {
        return Some((reading, shaped));
    }
    each_row(readings).find(|(_, row)| held(row) >= 2)
}

/// The first row that is no title, in the reading whose rows agree best on a width.
fn by_shape(readings: &[Vec<Candidate>]) -> Option<(usize, &Candidate)> {
    let regularity = |(_, rows): &(usize, &Vec<Candidate>)| {
        let width = usual(rows, |row| row.cells.len());
        let agreeing = rows.iter().filter(|row| row.cells.len() == width).count();
        (width > 1 && agreeing * 2 >= rows.len(), agreeing, width)
    };
    let (reading, rows) = readings.iter().enumerate().max_by_key(regularity)?;
    let (extent, filled) = (usual(rows, Candidate::extent), usual(rows, Candidate::filled));
    let is_title = |(at, row): &(usize, &Candidate)| {
        let stands_apart = rows.get(at + 1).is_some_and(|next| next.number > row.number + 1);
        let is_sparse = row.filled() * 2 <= filled;
        if row.extent() < extent { is_sparse || stands_apart } else { is_sparse && stands_apart }
    };
    rows.iter().enumerate().find(|row| !is_title(row)).map(|(_, row)| (reading, row))
}

/// The upper quartile, which neither a few titles nor a few notes in the margin can move.
fn usual(rows: &[Candidate], measure: impl Fn(&Candidate) -> usize) -> usize {
    let mut measures: Vec<usize> = rows.iter().map(measure).collect();
    measures.sort_unstable();
    measures.get(rows.len() * 3 / 4).copied().unwrap_or(0)
}

fn empty_file() -> Error {
    Error::Data("the file is empty (empty_dataset). Add a header and at least one row".into())
}

pub fn missing_column(name: &str, columns: &[String]) -> Error {
    let hint = suggest(name, columns.iter().map(String::as_str));
    Error::Data(format!("no column is named `{name}`. {hint}. Name the columns under `mapping`"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_cell_of_a_header_gets_a_name_of_its_own(
            cells in prop::collection::vec("(a|a_2|A|column_2| )", 0..8),
        ) {
            let names = Header::new(&cells).names;
            prop_assert_eq!(names.iter().collect::<HashSet<_>>().len(), cells.len());
        }
    }
}
