//! CSV and its kin. Every cell stays text.

use super::table::{Cell, HEADER_SEARCH_ROWS, HeaderSearch, Row, Table, Wanted};
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub fn read(text: &str, delimiter: Option<&str>, wanted: &[Wanted]) -> Result<Table> {
    let separators = match delimiter.map(str::as_bytes) {
        None => SEPARATORS.to_vec(),
        Some(b"\\t" | b"tab") => vec![b'\t'],
        Some(&[separator]) => vec![separator],
        Some(_) => {
            return Err(Error::Data("`dataset.delimiter` must be one ASCII character, or `tab`".into()));
        }
    };
    let mut search = HeaderSearch::new(wanted);
    for separator in separators {
        let mut lines = Lines::new(text, separator);
        while lines.advance()? && lines.number <= HEADER_SEARCH_ROWS {
            let header: Vec<String> = lines.record.iter().map(str::to_owned).collect();
            if let Some(positions) = search.try_row(&header)? {
                return read_rows(lines, &header, &positions, wanted);
            }
        }
    }
    Err(search.failure())
}

fn read_rows(mut lines: Lines, header: &[String], positions: &[usize], wanted: &[Wanted]) -> Result<Table> {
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
        let ends_early =
            positions.iter().zip(wanted).any(|(&at, column)| column.essential && at >= record.len());
        if spills || ends_early {
            return Err(Error::Data(format!(
                "row {number} has {} where the header has {}. Give it a cell for each column, and put \
                 quotes around a cell that holds `{separator}` or a line break",
                crate::text::count(record.len(), "cell"),
                header.len(),
            )));
        }
        let cell = |&at: &usize| {
            let text = record.get(at).unwrap_or("");
            // A space before the header as well belongs to the separator, and is no indentation.
            Cell::Text(
                text.strip_prefix(' ').filter(|_| header[at].starts_with(' ')).unwrap_or(text).to_owned(),
            )
        };
        let cells = positions.iter().map(cell).collect();
        rows.push(Row { number, line: Some(lines.line), cells });
    }
    Ok(Table { place: "row", rows })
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
