//! Excel and OpenDocument workbooks, with each cell as its user would type it.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetVisible};

use super::Sheet;
use super::table::{Cell, HEADER_SEARCH_ROWS, HeaderSearch, Row, Table, Wanted, same_name};
use crate::error::{Error, Result};
use crate::text::{some_of, suggest};

pub fn read(bytes: &[u8], sheet: Option<&Sheet>, wanted: &[Wanted]) -> Result<Table> {
    let unreadable = |error: calamine::Error| {
        Error::Data(format!("this is not a readable workbook ({error}). Save it again, without a password"))
    };
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let names = workbook.sheet_names();
    let first_visible =
        workbook.sheets_metadata().iter().position(|sheet| sheet.visible == SheetVisible::Visible);
    let name = choose_sheet(&names, sheet.unwrap_or(&Sheet::Index(first_visible.unwrap_or(0))))?;
    let values = workbook.worksheet_range(name).map_err(unreadable)?;
    let formulas = workbook.worksheet_formula(name).map_err(unreadable)?;
    read_sheet(&values, &formulas, wanted).map_err(|error| match names.len() {
        1 => error,
        _ => error.at(format!("sheet `{name}` (`dataset.sheet` chooses among {})", some_of(&names, 10))),
    })
}

fn choose_sheet<'a>(names: &'a [String], sheet: &Sheet) -> Result<&'a String> {
    let named = |wanted: &str| names.iter().find(|name| same_name(name, wanted));
    let (found, wanted) = match sheet {
        // YAML reads a sheet called 2024 as a number.
        Sheet::Index(index) => (names.get(*index).or_else(|| named(&index.to_string())), index.to_string()),
        Sheet::Name(name) => (named(name), name.clone()),
    };
    found.ok_or_else(|| {
        Error::Data(format!(
            "there is no sheet `{wanted}`. {}",
            suggest(&wanted, names.iter().map(String::as_str))
        ))
    })
}

fn read_sheet(values: &Range<Data>, formulas: &Range<String>, wanted: &[Wanted]) -> Result<Table> {
    let (top, left) = values.start().unwrap_or_default();
    let mut lines = (top..).zip(values.rows());
    let mut search = HeaderSearch::new(wanted);
    let mut positions = None;
    for (_, cells) in lines.by_ref().take(HEADER_SEARCH_ROWS) {
        let blank_columns = (0..left).map(|_| String::new());
        positions = search.try_row(&blank_columns.chain(cells.iter().map(text_of)).collect::<Vec<_>>())?;
        if positions.is_some() {
            break;
        }
    }
    let positions = positions.ok_or_else(|| search.failure())?;

    let mut rows = Vec::new();
    for (line, all_cells) in lines {
        let number = line as usize + 1;
        let cell = |(&position, column): (&usize, &Wanted)| {
            let at = (line, position as u32);
            let has_formula = || formulas.get_value(at).is_some_and(|formula| !formula.is_empty());
            let problem = match values.get_value(at).unwrap_or(&Data::Empty) {
                Data::Error(error) => format!("holds the error {error}. Correct the cell"),
                Data::Empty if has_formula() => "holds a formula with no value. Open the workbook in a \
                                                 spreadsheet program and save it"
                    .into(),
                value => return Ok(Cell::Text(text_of(value))),
            };
            Err(Error::Data(format!("row {number}, column `{}`, {problem}", column.name)))
        };
        let cells = positions.iter().zip(wanted).map(cell).collect::<Result<_>>()?;
        if all_cells.iter().any(|value| !text_of(value).trim().is_empty()) {
            rows.push(Row { number, line: None, cells });
        }
    }
    Ok(Table { place: "row", rows })
}

fn text_of(value: &Data) -> String {
    match value {
        // Spreadsheets show 15 digits, which hides the error in a sum like 0.1 + 0.2.
        Data::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::DateTime(moment) => date_text(moment),
        Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").to_owned(),
        Data::DurationIso(text) => match text.parse::<jiff::SignedDuration>() {
            Ok(duration) => clock_text(duration.as_secs()),
            Err(_) => text.clone(),
        },
        other => other.to_string(),
    }
}

fn date_text(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        return clock_text((moment.as_f64() * 86_400.0).round() as i64);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
    }
}

fn clock_text(seconds: i64) -> String {
    let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
