//! The workbook.

use std::borrow::Cow;
use std::path::Path;

use rust_xlsxwriter::{Color, Format, FormatAlign, Workbook, Worksheet, XlsxError};

use super::digest::Digest;
use super::sheet::{Cell, Sheet};
use super::{outputs, summaries, visible};
use crate::error::Result;
use crate::metric::Scale;
use crate::results::Results;
use crate::source::write_atomically;

/// Excel's limits. It counts a cell's text in UTF-16.
const LONGEST_CELL: usize = 32_767;
const MOST_ROWS: usize = 1_048_575;
const CUT_MARK: &str = "… [cut]";
const NARROWEST_COLUMN: usize = 10;
const WIDEST_COLUMN: usize = 60;
/// The arrow of a column's filter takes about this many characters.
const FILTER_WIDTH: usize = 4;

/// Writes a workbook with the sheets Summary, Outputs and Config, and where there is something to say, Changes,
/// Significance and Details.
pub fn write_excel(results: &Results, path: &Path) -> Result<()> {
    let digest = Digest::of(results)?;
    let sheets = [
        summaries::summary(&digest),
        summaries::changes(&digest),
        summaries::significance(&digest),
        summaries::details(&digest),
        outputs::sheet(&digest),
        summaries::config(&digest),
    ];
    write_atomically(path, |file| file.write_all(&workbook(sheets).map_err(std::io::Error::other)?))
}

fn workbook<'a>(sheets: impl IntoIterator<Item = Sheet<'a>>) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    for Sheet { name, columns, rows } in sheets {
        let (mut rows, mut part) = (rows.peekable(), 1);
        while rows.peek().is_some() {
            let worksheet = workbook.add_worksheet();
            worksheet.set_name(if part == 1 { name.to_owned() } else { format!("{name} {part}") })?;
            fill(worksheet, &columns, rows.by_ref().take(MOST_ROWS))?;
            part += 1;
        }
    }
    workbook.save_to_buffer()
}

fn fill<'a>(
    sheet: &mut Worksheet,
    titles: &[String],
    rows: impl Iterator<Item = Vec<Cell<'a>>>,
) -> Result<(), XlsxError> {
    let header = Format::new().set_bold().set_background_color(Color::RGB(0xE8_EC_F1));
    let [text, general, share, plain, dollars] =
        ["@", "General", "0.0%", "0.000", "$0.00####"].map(|pattern| {
            Format::new().set_num_format(pattern).set_align(FormatAlign::Top).set_align(FormatAlign::Left)
        });
    let mut widths: Vec<usize> = titles.iter().map(|title| title.chars().count() + FILTER_WIDTH).collect();
    for (column, title) in (0..).zip(titles) {
        sheet.write_string_with_format(0, column, fitted(title), &header)?;
    }
    let mut last_row = 0;
    for (row, cells) in (1..).zip(rows) {
        last_row = row;
        for ((column, cell), width) in (0..).zip(cells).zip(&mut widths) {
            match cell {
                Cell::Empty => continue,
                Cell::Text(content) => {
                    *width = (*width).max(content.chars().take(WIDEST_COLUMN).count() + 2);
                    sheet.write_string_with_format(row, column, fitted(&content), &text)
                }
                Cell::Number(number) => sheet.write_number_with_format(row, column, number, &general),
                Cell::Score(Scale::Share, score) => {
                    sheet.write_number_with_format(row, column, score, &share)
                }
                Cell::Score(Scale::Dollars, score) => {
                    sheet.write_number_with_format(row, column, score, &dollars)
                }
                Cell::Score(_, score) => sheet.write_number_with_format(row, column, score, &plain),
            }?;
        }
    }
    for (column, width) in (0..).zip(widths) {
        sheet.set_column_width(column, width.clamp(NARROWEST_COLUMN, WIDEST_COLUMN) as f64)?;
    }
    sheet.set_freeze_panes(1, 0)?.autofilter(0, 0, last_row, (titles.len() - 1) as u16)?;
    sheet.set_landscape().set_print_fit_to_pages(1, 0);
    Ok(())
}

/// The text as a cell can hold it.
fn fitted(text: &str) -> Cow<'_, str> {
    let text = visible(text);
    if text.len() <= LONGEST_CELL || text.encode_utf16().count() <= LONGEST_CELL {
        return text;
    }
    let mut length = CUT_MARK.encode_utf16().count();
    let fits = |letter: &char| {
        length += letter.len_utf16();
        length <= LONGEST_CELL
    };
    text.chars().take_while(fits).chain(CUT_MARK.chars()).collect()
}
