//! Measures a zipped workbook before it is opened, as a small file can describe an enormous sheet.

use std::io::{BufReader, Cursor, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::unreadable;
use crate::data::limits;
use crate::error::{Error, Result};
use crate::source::MIB;
use crate::text::thousands;

const LARGEST_UNPACKED: u64 = 2048 * MIB as u64;
/// Past this size, a workbook may not unpack to more than `HIGHEST_RATIO` times its own.
const ANY_RATIO_UP_TO: u64 = 128 * MIB as u64;
const HIGHEST_RATIO: u64 = 200;
/// Holds every sheet of an OpenDocument file.
const CONTENT: &str = "content.xml";

pub enum Kind {
    Excel,
    OpenDocument,
}

pub fn check(bytes: &[u8]) -> Result<Kind> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let most = (bytes.len() as u64 * HIGHEST_RATIO).clamp(ANY_RATIO_UP_TO, LARGEST_UNPACKED);
    let mut left = most;
    for index in 0..archive.len() {
        // The zip crate reads no part past the size that it declares.
        let size = archive.by_index_raw(index).map_err(unreadable)?.size();
        left = left.checked_sub(size).ok_or_else(|| {
            Error::Data(format!(
                "it unpacks to over {} MiB, which is the limit for a workbook of its size. Save the sheet \
                 as CSV",
                thousands(most as usize / MIB)
            ))
        })?;
    }
    match archive.by_name(CONTENT) {
        Ok(content) => check_repeats(content).map(|()| Kind::OpenDocument),
        Err(_) => Ok(Kind::Excel),
    }
}

/// OpenDocument writes a run of equal rows, cells or spaces once, with a count.
fn check_repeats(content: impl Read) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut sheet, mut earlier_cells, mut text) = (Vec::new(), Span::default(), 0, 0_usize);
    loop {
        let length = match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(tag) => match tag.name().as_ref() {
                "table:table" => {
                    earlier_cells += std::mem::take(&mut sheet).cells();
                    0
                }
                "table:table-row" => {
                    sheet.next_rows(repeats(&tag, "table:number-rows-repeated"));
                    0
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    let is_filled = tag.contains("value") || tag.contains("table:formula");
                    sheet.next_cells(repeats(&tag, "table:number-columns-repeated"), is_filled);
                    attribute(&tag, "office:string-value").len() + attribute(&tag, "table:formula").len()
                }
                "text:s" => repeats(&tag, "text:c"),
                _ => 1,
            },
            Event::Text(words) => words.len(),
            Event::GeneralRef(_) => 1,
            Event::Eof => return Ok(()),
            _ => 0,
        };
        text = text.saturating_add(length.saturating_mul(sheet.copies));
        limits::check_cells(sheet.cells().saturating_add(earlier_cells), limits::MOST_ODS_CELLS)?;
        limits::check_text(text)?;
        buffer.clear();
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.attributes().with_checks(false).flatten().find(|found| found.key.as_ref() == name);
    found.map(|found| found.value.into_owned()).unwrap_or_default()
}

/// A count that cannot be read is taken as the worst.
fn repeats(tag: &BytesStart, name: &str) -> usize {
    match attribute(tag, name).as_str() {
        "" => 1,
        count => count.parse().unwrap_or(u32::MAX) as usize,
    }
}

/// How far a sheet's filled cells reach.
#[derive(Default)]
struct Span {
    row: usize,
    column: usize,
    row_repeats: usize,
    /// How many cells the one being read stands for.
    copies: usize,
    height: usize,
    width: usize,
}

impl Span {
    fn next_rows(&mut self, repeats: usize) {
        (self.row, self.column, self.row_repeats) = (self.row.saturating_add(repeats), 0, repeats);
        self.copies = 0;
    }

    fn next_cells(&mut self, repeats: usize, is_filled: bool) {
        self.column = self.column.saturating_add(repeats);
        self.copies = if is_filled { self.row_repeats.saturating_mul(repeats) } else { 0 };
        if is_filled {
            (self.height, self.width) = (self.row, self.width.max(self.column));
        }
    }

    fn cells(&self) -> usize {
        self.height.saturating_mul(self.width)
    }
}
