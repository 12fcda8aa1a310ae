//! A workbook's values, each as its user would type it.

use calamine::{Data, ExcelDateTime};

use crate::data::cell::Cell;

/// The cell for a value, unless there is nothing in it.
pub fn cell(value: &Data, has_formula: bool) -> Option<Cell> {
    match value {
        Data::Error(error) => Some(Cell::Broken(format!("holds the error {error}. Correct the cell"))),
        Data::Empty if has_formula => Some(Cell::Broken(
            "holds a formula with no value. Open the workbook in a spreadsheet program and save it".into(),
        )),
        Data::Empty => None,
        value => Some(Cell::Text(text_of(value))),
    }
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
