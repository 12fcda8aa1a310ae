//! Which file holds the rows, and how its bytes are to be read.

use std::borrow::Cow;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::source;

/// Where the rows come from, and how to read the file when that cannot be seen.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatasetSpec {
    /// The data file, or a `benchmarks` folder that holds one JSONL file.
    pub path: String,
    /// A workbook's sheet. The first visible one by default.
    pub sheet: Option<Sheet>,
    /// A text table's separator: one character, or `tab`.
    pub delimiter: Option<String>,
    /// A text file's encoding, by its WHATWG label, such as `windows-1252`.
    pub encoding: Option<String>,
}

/// A sheet of a workbook.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a sheet's name, or its position counted from 0")]
pub enum Sheet {
    /// Its position, counted from 0.
    Index(usize),
    /// Its name.
    Name(String),
}

impl DatasetSpec {
    /// A file, with all else left to be detected.
    pub fn of(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub(super) fn text<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
        let by_label = |label: &String| {
            encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::Data(format!(
                "`{label}` is not an encoding. Set `dataset.encoding` to a label such as utf-8, utf-16le or \
                 windows-1252"
            ))
        })
        };
        let text = source::text_in(bytes, self.encoding.as_ref().map(by_label).transpose()?);
        if text.starts_with("version https://git-lfs.github.com/spec/") {
            return Err(Error::Data(
                "this is a Git LFS pointer, not the data. Run `git lfs pull`, or add `lfs: true` to the \
             checkout step"
                    .into(),
            ));
        }
        Ok(text)
    }
}

/// The kinds of data file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Delimited,
    Json,
    Workbook,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" | "tsv" | "txt" => Ok(Self::Delimited),
            "jsonl" | "ndjson" | "json" => Ok(Self::Json),
            "xlsx" | "xlsm" | "xls" | "ods" => Ok(Self::Workbook),
            _ => Err(Error::Data(
                "this kind of file cannot be read. Save it as .csv, .tsv, .txt, .xlsx, .xlsm, .xls, .ods, \
                 .jsonl or .json"
                    .into(),
            )),
        }
    }
}
