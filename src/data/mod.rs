//! Files to validated [`Record`]s.

mod delimited;
mod json;
mod mapping;
mod table;
mod validate;
mod workbook;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use mapping::{ColumnMapping, InputSerializer, Layout};
pub use table::same_name;
pub use validate::{Issue, Level, validate};

use crate::error::{Error, Result};
use crate::secrets::Scrubber;
use crate::source;
use table::{Table, Wanted};

/// Where the rows come from, and how to read the file when that cannot be seen.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatasetSpec {
    /// The data file.
    pub path: String,
    /// A workbook's sheet. The first visible one by default.
    pub sheet: Option<Sheet>,
    /// A text table's separator.
    pub delimiter: Option<String>,
    /// A text file's encoding, by its WHATWG label.
    pub encoding: Option<String>,
}

/// A sheet of a workbook.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a sheet's name, or its position counted from 0")]
pub enum Sheet {
    /// Its position, counted from 0.
    Index(usize),
    /// Its name.
    Name(String),
}

/// One evaluation example. Its lists follow the order of the [`Layout`] that it was read with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The id column's value, or else the row's position among the data rows, from 1.
    pub id: String,
    /// The row's number in a spreadsheet, or its line in a JSON file.
    pub number: usize,
    /// The line that the row starts on, in a text file.
    #[serde(skip)]
    pub line: Option<usize>,
    /// The input columns, then the context columns: all that a prompt may see.
    pub fields: Vec<String>,
    /// The valid answers under each answer key. None means that the row is not scored by that key.
    pub expected: Vec<Vec<String>>,
    /// The row's values in each slice column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<Vec<String>>,
    /// Whether a confirmed loss on this row alone fails the build.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_pass: bool,
    /// The answers recorded in the data. Results keep them as trials instead.
    #[serde(skip)]
    pub outputs: Vec<String>,
}

impl Record {
    fn texts(&self) -> impl Iterator<Item = &String> {
        let lists = self.expected.iter().chain(&self.slices).flatten();
        std::iter::once(&self.id).chain(&self.fields).chain(lists)
    }

    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lists = self.expected.iter_mut().chain(&mut self.slices).flatten();
        std::iter::once(&mut self.id).chain(&mut self.fields).chain(lists)
    }
}

/// The mapped columns of a data file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dataset {
    /// The file that the rows came from.
    pub path: String,
    /// Which columns the records hold.
    pub layout: Layout,
    /// The rows, in the file's order.
    pub records: Vec<Record>,
}

impl Dataset {
    /// Reads the columns of `layout` from a file's bytes. The file's extension gives the format.
    pub fn read(bytes: Vec<u8>, spec: &DatasetSpec, layout: Layout) -> Result<Self> {
        let records = read_table(bytes, spec, &layout.wanted())
            .and_then(|table| layout.records(table))
            .map_err(|error| error.at(&spec.path))?;
        Ok(Self { path: spec.path.clone(), layout, records })
    }

    /// A copy without secrets, or none where there is nothing to remove.
    pub(crate) fn scrubbed(&self, scrubber: &Scrubber) -> Option<Self> {
        self.records.iter().flat_map(Record::texts).find(|text| scrubber.finds(text))?;
        let mut copy = self.clone();
        copy.records.iter_mut().flat_map(Record::texts_mut).for_each(|text| scrubber.scrub(text));
        Some(copy)
    }

    /// Whether every record has the columns that the layout promises, as a stored file might not.
    pub(crate) fn is_consistent(&self) -> bool {
        let layout = &self.layout;
        let shape = (layout.fields().count(), layout.answer_keys.len(), layout.slices.len());
        self.records.iter().all(|row| (row.fields.len(), row.expected.len(), row.slices.len()) == shape)
    }
}

fn read_table(bytes: Vec<u8>, spec: &DatasetSpec, wanted: &[Wanted]) -> Result<Table> {
    let extension = Path::new(&spec.path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "csv" | "tsv" | "txt" => delimited::read(&text_of(bytes, spec)?, spec.delimiter.as_deref(), wanted),
        "jsonl" | "ndjson" | "json" => json::read(&text_of(bytes, spec)?, wanted),
        "xlsx" | "xlsm" | "xls" | "ods" => workbook::read(&bytes, spec.sheet.as_ref(), wanted),
        _ => Err(Error::Data(
            "this kind of file cannot be read. Save it as .csv, .tsv, .txt, .xlsx, .xlsm, .xls, .ods, \
             .jsonl or .json"
                .into(),
        )),
    }
}

fn text_of(bytes: Vec<u8>, spec: &DatasetSpec) -> Result<String> {
    let by_label = |label: &String| {
        encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::Data(format!(
                "`{label}` is not an encoding. Set `dataset.encoding` to a label such as utf-8, utf-16le or \
                 windows-1252"
            ))
        })
    };
    let text = source::decode(&bytes, spec.encoding.as_ref().map(by_label).transpose()?);
    if text.starts_with("version https://git-lfs.github.com/spec/") {
        return Err(Error::Data(
            "this is a Git LFS pointer, not the data. Run `git lfs pull`, or add `lfs: true` to the \
             checkout step"
                .into(),
        ));
    }
    Ok(text)
}
