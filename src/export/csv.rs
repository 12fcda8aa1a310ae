//! The answers as a CSV file.

use std::path::Path;

use csv::{QuoteStyle, WriterBuilder};

use super::digest::Digest;
use super::sheet::Cell;
use super::{outputs, visible};
use crate::error::Result;
use crate::results::Results;
use crate::source::write_atomically;

/// Writes a line for each first answer, with its row and its scores.
pub fn write_csv(results: &Results, path: &Path) -> Result<()> {
    let digest = Digest::of(results)?;
    let sheet = outputs::sheet(&digest);
    write_atomically(path, |file| {
        // Without quotes, a spreadsheet that splits at semicolons would find new cells inside a text.
        let mut writer = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(file);
        writer.write_record(sheet.columns.iter().map(|title| inert(title)))?;
        for cells in sheet.rows {
            writer.write_record(cells.into_iter().map(|cell| match cell {
                Cell::Empty => String::new(),
                Cell::Text(text) => inert(&text),
                Cell::Number(number) | Cell::Score(_, number) => number.to_string(),
            }))?;
        }
        writer.flush()
    })
}

/// An apostrophe keeps a spreadsheet from taking the text for a formula. `-5` is none.
fn inert(text: &str) -> String {
    let is_number = text.parse().is_ok_and(f64::is_finite);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    format!("{}{}", if is_formula { "'" } else { "" }, visible(text))
}
