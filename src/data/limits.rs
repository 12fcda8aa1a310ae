//! How much a data file may hold. docs/data.md lists the same numbers.

use crate::error::{Error, Result};
use crate::source::{LARGEST_FILE, MIB};
use crate::text::thousands;

pub const MOST_ROWS: usize = 2_000_000;
/// As in Excel.
pub const MOST_COLUMNS: usize = 16_384;
pub const LONGEST_CELL: usize = 16 * MIB;
/// Rows times columns, where only the filled cells take memory.
pub const MOST_CELLS: usize = 100_000_000;
/// The same for .ods, whose reader makes room for every empty cell too.
pub const MOST_ODS_CELLS: usize = 10_000_000;
/// So does that of .xls, a format which ends at row 65,536.
pub const MOST_XLS_CELLS: usize = 4_000_000;
/// Below serde_json's own limit, so that whatever is read can be parsed again.
pub const DEEPEST_JSON: usize = 100;

/// Counts no further than the limit, and keeps nothing.
pub fn check_rows<T>(mut rows: impl Iterator<Item = T>) -> Result<()> {
    match rows.nth(MOST_ROWS) {
        Some(_) => Err(Error::Data(format!(
            "it has over {} rows, which is the limit. Evaluate a sample of them",
            thousands(MOST_ROWS)
        ))),
        None => Ok(()),
    }
}

pub fn check_columns(columns: usize) -> Result<()> {
    if columns > MOST_COLUMNS {
        return Err(Error::Data(format!(
            "it has over {} columns, which is the limit. Keep only those that the evaluation needs",
            thousands(MOST_COLUMNS)
        )));
    }
    Ok(())
}

pub fn check_cells(cells: usize, most: usize) -> Result<()> {
    if cells > most { Err(too_many_cells(most)) } else { Ok(()) }
}

pub fn too_many_cells(most: usize) -> Error {
    Error::Data(format!(
        "its rows and columns span over {} cells, which is the limit. Delete what lies outside the table, \
         and the columns that the evaluation does not need",
        thousands(most)
    ))
}

/// A workbook can name one long text in any number of cells.
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > LARGEST_FILE {
        return Err(Error::Data(format!(
            "its cells hold over {} MiB of text, which is the limit. Evaluate a sample of the rows",
            thousands(LARGEST_FILE / MIB)
        )));
    }
    Ok(())
}

pub fn check_cell(column: &str, text: &str) -> Result<()> {
    if text.len() > LONGEST_CELL {
        let most = LONGEST_CELL / MIB;
        return Err(Error::Data(format!("`{column}` holds over {most} MiB, which is the limit. Shorten it")));
    }
    Ok(())
}
