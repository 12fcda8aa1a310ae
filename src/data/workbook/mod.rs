//! Excel and OpenDocument workbooks.

mod archive;
mod value;

use std::io::Cursor;

use calamine::{Data, Ods, Reader, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsx};

use super::cell::{Cell, Row};
use super::header::{self, Candidate, HEADER_SEARCH_ROWS, Header, Selection, same_name};
use super::{Sheet, Table, limits};
use crate::error::{Error, Result};
use crate::text::{some_of, suggest};

/// Before more than this is held, the whole sheet's text is measured.
const TEXT_WORTH_MEASURING: usize = 64 * crate::source::MIB;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// A cell, after its row and column, both counted from 0.
type Placed = ((u32, u32), Cell);

pub fn sheet_names(bytes: &[u8]) -> Result<Vec<String>> {
    Ok(open(bytes)?.sheet_names())
}

pub fn read(bytes: &[u8], sheet: Option<&Sheet>, selection: Selection) -> Result<Table> {
    let mut workbook = open(bytes)?;
    let names = workbook.sheet_names();
    let first_visible =
        workbook.sheets_metadata().iter().position(|sheet| sheet.visible == SheetVisible::Visible);
    let name = choose_sheet(&names, sheet.unwrap_or(&Sheet::Index(first_visible.unwrap_or(0))))?;
    let table = read_sheet(&mut workbook, bytes, name, selection).map_err(|error| match names.len() {
        1 => error,
        _ => error.at(format!("sheet `{name}` (`dataset.sheet` chooses among {})", some_of(&names, 10))),
    })?;
    Ok(Table { sheet: Some(name.clone()), ..table })
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::Data(format!("this is not a readable workbook ({error}). Save it again, without a password"))
}

fn open(bytes: &[u8]) -> Result<Workbook<'_>> {
    let file = Cursor::new(bytes);
    if bytes.starts_with(b"PK") {
        return match archive::check(bytes)? {
            archive::Kind::Excel => Xlsx::new(file).map(Sheets::Xlsx).map_err(unreadable),
            archive::Kind::OpenDocument => Ods::new(file).map(Sheets::Ods).map_err(unreadable),
        };
    }
    let mut options = XlsOptions::default();
    options.max_cells = limits::MOST_XLS_CELLS;
    Xls::new_with_options(file, options).map(Sheets::Xls).map_err(|error| match error {
        XlsError::CellLimitExceeded { .. } => limits::too_many_cells(limits::MOST_XLS_CELLS),
        other => unreadable(other),
    })
}

fn choose_sheet<'a>(names: &'a [String], sheet: &Sheet) -> Result<&'a String> {
    let named = |wanted: &str| names.iter().find(|name| same_name(name, wanted));
    let (found, wanted) = match sheet {
        // YAML reads a sheet called 2024 as a number.
        Sheet::Index(index) => (names.get(*index).or_else(|| named(&index.to_string())), index.to_string()),
        Sheet::Name(name) => (named(name).or_else(|| names.get(name.parse::<usize>().ok()?)), name.clone()),
    };
    found.ok_or_else(|| {
        Error::Data(format!(
            "there is no sheet `{wanted}`. {}",
            suggest(&wanted, names.iter().map(String::as_str))
        ))
    })
}

fn read_sheet(workbook: &mut Workbook, bytes: &[u8], name: &str, selection: Selection) -> Result<Table> {
    // Only .xlsx can be read a cell at a time, without holding the columns that are not wanted.
    if let Sheets::Xlsx(workbook) = workbook {
        let mut text = 0;
        let cells = streamed(workbook, name)?.map(|placed| {
            let (placed, was_little) = (placed?, text < TEXT_WORTH_MEASURING);
            text += placed.1.text().len();
            if was_little && text >= TEXT_WORTH_MEASURING {
                check_text(bytes, name)?;
            }
            Ok(placed)
        });
        return table(Rows::new(cells), selection);
    }
    let values = workbook.worksheet_range(name).map_err(unreadable)?;
    let formulas = workbook.worksheet_formula(name).map_err(unreadable)?;
    let (top, left) = values.start().unwrap_or_default();
    let cells = values.cells().filter_map(|(row, column, value)| {
        let at = (top + row as u32, left + column as u32);
        let has_formula = formulas.get_value(at).is_some_and(|formula| !formula.is_empty());
        Some(Ok((at, value::cell(value, has_formula)?)))
    });
    table(Rows::new(cells), selection)
}

fn streamed(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<impl Iterator<Item = Result<Placed>>> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let records = std::iter::from_fn(move || reader.next_cell_with_formula_metadata().transpose());
    Ok(records.filter_map(|record| match record {
        Ok(record) => {
            Some(Ok((record.pos, value::cell(&Data::from(record.value), record.formula.is_some())?)))
        }
        Err(error) => Some(Err(unreadable(error))),
    }))
}

/// Goes through an .xlsx sheet once more, and keeps nothing.
fn check_text(bytes: &[u8], name: &str) -> Result<()> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut text = 0;
    streamed(&mut workbook, name)?.try_for_each(|placed| {
        text += placed?.1.text().len();
        limits::check_text(text)
    })
}

fn table(mut rows: impl Iterator<Item = Result<Row>>, selection: Selection) -> Result<Table> {
    let first: Vec<Row> = rows.by_ref().take(HEADER_SEARCH_ROWS).collect::<Result<_>>()?;
    let width_of = |rows: &[Row]| rows.iter().filter_map(|row| Some(row.cells.last()?.0 + 1)).max();
    let width = width_of(&first).unwrap_or(0);
    let candidate = |row: &Row| {
        Candidate::new(row.number, (0..width).map(|column| row.cell(column).map_or("", Cell::text)))
    };
    let candidates = first.iter().map(candidate).filter(|row| row.filled() > 0).collect();
    let mut found = header::find(&[candidates], selection)?;

    let mut kept = Vec::new();
    for row in first.into_iter().filter(|row| row.number > found.number).map(Ok).chain(rows) {
        let mut row = row?;
        let is_filled = row.cells.iter().any(|(_, cell)| !cell.is_blank());
        if let Some(positions) = &found.positions {
            let cell = |(column, &at): (usize, &usize)| Some((column, row.cell(at)?.clone()));
            row.cells = positions.iter().enumerate().filter_map(cell).collect();
        }
        if is_filled || row.cells.iter().any(|(_, cell)| matches!(cell, Cell::Broken(_))) {
            row.cells.shrink_to_fit();
            kept.push(row);
        }
    }
    found.cells.resize(width_of(&kept).unwrap_or(0).max(width), String::new());
    Ok(Table { header: Header::new(&found.cells), rows: kept, ..Table::default() })
}

/// Gathers cells into rows, for as long as the sheet stays within the limits.
struct Rows<I: Iterator> {
    cells: std::iter::Peekable<std::iter::Fuse<I>>,
    last: Option<(u32, u32)>,
    width: usize,
}

impl<I: Iterator<Item = Result<Placed>>> Rows<I> {
    fn new(cells: I) -> Self {
        Self { cells: cells.fuse().peekable(), last: None, width: 0 }
    }

    fn row(&mut self, first: Placed) -> Result<Row> {
        let line = first.0.0;
        let mut row = Row { number: line as usize + 1, line: None, cells: Vec::new() };
        let mut next = Some(first);
        while let Some((at, cell)) = next {
            if self.last.replace(at) >= Some(at) {
                return Err(unreadable("its cells are out of order"));
            }
            let column = at.1 as usize;
            self.width = self.width.max(column + 1);
            limits::check_columns(self.width)?;
            limits::check_cells(row.number * self.width, limits::MOST_CELLS)
                .map_err(|error| error.at(format!("row {}, column {}", row.number, column + 1)))?;
            row.cells.push((column, cell));
            next = self.cells.next_if(|cell| matches!(cell, Ok((at, _)) if at.0 == line)).transpose()?;
        }
        Ok(row)
    }
}

impl<I: Iterator<Item = Result<Placed>>> Iterator for Rows<I> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.cells.next()?.and_then(|first| self.row(first)))
    }
}
