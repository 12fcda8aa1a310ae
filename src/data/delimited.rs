//! CSV and its kin. Every cell stays text.

use super::cell::{Cell, Row};
use super::header::{self, Candidate, Found, HEADER_SEARCH_ROWS, Selection};
use super::{Table, limits};
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Split at the wrong separator, a whole file can be one row.
const HEADER_SEARCH_BYTES: usize = 4 * crate::source::MIB;

pub fn read(text: &str, delimiter: Option<&str>, selection: Selection) -> Result<Table> {
    let separators = match delimiter.map(str::as_bytes) {
        None => SEPARATORS.to_vec(),
        Some(b"\\t" | b"tab") => vec![b'\t'],
        Some(&[separator]) => vec![separator],
        Some(_) => {
            return Err(Error::Data("`dataset.delimiter` must be one ASCII character, or `tab`".into()));
        }
    };
    let first_rows = |separator: &u8| first_rows(text, *separator);
    let found = header::find(&separators.iter().map(first_rows).collect::<Result<Vec<_>>>()?, selection)?;
    let below_header = || {
        let mut lines = Lines::new(text, separators[found.reading]);
        while lines.number < found.number && lines.advance()? {}
        Ok::<_, Error>(lines)
    };
    // Only a file of so many lines is worth counting first.
    if text.lines().nth(limits::MOST_ROWS).is_some() {
        let mut lines = below_header()?;
        limits::check_rows(std::iter::from_fn(|| lines.advance().ok().filter(|more| *more)))?;
    }
    let rows = read_rows(below_header()?, &found, selection)?;
    Ok(Table { header: found.header, rows, ..Table::default() })
}

fn first_rows(text: &str, separator: u8) -> Result<Vec<Candidate>> {
    let mut lines = Lines::new(&text[..text.floor_char_boundary(HEADER_SEARCH_BYTES)], separator);
    let mut rows = Vec::new();
    while lines.advance()? && lines.number <= HEADER_SEARCH_ROWS {
        rows.push(Candidate::new(lines.number, lines.record.iter()));
    }
    rows.retain(|row| row.filled() > 0);
    Ok(rows)
}

fn read_rows(mut lines: Lines, found: &Found, selection: Selection) -> Result<Vec<Row>> {
    let header = &found.cells;
    let positions = found.positions.clone().unwrap_or_else(|| (0..header.len()).collect());
    let fewest_cells = match selection {
        Selection::Only(wanted) => {
            let essential = positions.iter().zip(wanted).filter(|(_, column)| column.essential);
            essential.map(|(at, _)| at + 1).max().unwrap_or(0)
        }
        Selection::All { .. } => 0,
    };
    let separator = char::from(lines.separator).escape_debug();
    let mut rows = Vec::new();
    while lines.advance()? {
        let (record, number) = (&lines.record, lines.number);
        // Files that were joined end to end repeat their header.
        if record.iter().all(|cell| cell.trim().is_empty()) || record.iter().eq(header) {
            continue;
        }
        if !quotes_are_closed(lines.raw, lines.separator) {
            return Err(Error::Data(format!(
                "row {number} has a quote that is not closed at the end of its cell. Wrap the whole cell in \
                 quotes, and write each quote inside it twice"
            )));
        }
        let spills = record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty());
        if spills || record.len() < fewest_cells {
            return Err(Error::Data(format!(
                "row {number} has {} where the header has {}. Give it a cell for each column, and put \
                 quotes around a cell that holds `{separator}` or a line break",
                crate::text::count(record.len(), "cell"),
                header.len(),
            )));
        }
        let cell = |(column, &at): (usize, &usize)| {
            let text = record.get(at)?;
            // A space before the header as well belongs to the separator, and is no indentation.
            let text = text.strip_prefix(' ').filter(|_| header[at].starts_with(' ')).unwrap_or(text);
            Some((column, Cell::Text(text.to_owned())))
        };
        // A short row under a wide header costs no more than its own cells.
        let reach = if found.positions.is_some() { positions.len() } else { record.len().min(header.len()) };
        let mut cells = Vec::with_capacity(reach);
        cells.extend(positions[..reach].iter().enumerate().filter_map(cell));
        rows.push(Row { number, line: Some(lines.line), cells });
    }
    Ok(rows)
}

/// Records with the row numbers that a spreadsheet would show.
struct Lines<'a> {
    text: &'a str,
    separator: u8,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
    raw: &'a str,
    number: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str, separator: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self { text, separator, reader, record: csv::StringRecord::new(), raw: "", number: 0, line: 0 }
    }

    fn advance(&mut self) -> Result<bool> {
        let (start, first_line) =
            (self.reader.position().byte() as usize, self.reader.position().line() as usize);
        let found =
            self.reader.read_record(&mut self.record).map_err(|error| Error::Data(error.to_string()))?;
        let consumed = &self.text[start..self.reader.position().byte() as usize];
        // The reader skips blank lines, and a spreadsheet counts them.
        self.raw = consumed.trim_start_matches('\n');
        let blank_lines = consumed.len() - self.raw.len();
        (self.number, self.line) = (self.number + blank_lines + 1, first_line + blank_lines);
        Ok(found)
    }
}

/// The csv crate never refuses: after a stray quote it would swallow the following rows into one cell.
fn quotes_are_closed(record: &str, separator: u8) -> bool {
    let mut bytes = record.bytes().peekable();
    let mut starts_cell = true;
    while let Some(byte) = bytes.next() {
        if starts_cell && byte == b'"' {
            loop {
                if !bytes.any(|byte| byte == b'"') {
                    return false;
                }
                if bytes.next_if_eq(&b'"').is_none() {
                    break;
                }
            }
            while bytes.next_if_eq(&b' ').is_some() {}
            if bytes.peek().is_some_and(|&next| next != separator && next != b'\n') {
                return false;
            }
        }
        starts_cell = byte == separator;
    }
    true
}
