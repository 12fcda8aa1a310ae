//! Files to validated [`Record`]s: straight to a [`Dataset`], or by way of a [`Table`] with every column.

mod cell;
mod delimited;
mod header;
mod json;
mod limits;
mod mapping;
mod record;
mod spec;
mod table;
mod validate;
mod workbook;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use header::same_name;
pub use mapping::{ColumnMapping, InputSerializer, Layout};
pub use record::Record;
pub(crate) use record::conversation_fault;
pub(crate) use record::yes_or_no;
pub(crate) use spec::Format;
pub use spec::{DatasetSpec, Sheet};
pub use table::Table;
pub use validate::{Issue, Level, ValidationReport, validate};

use crate::error::Result;
use crate::secrets::Scrubber;
use crate::source::{Source, WorkingTree};
use header::Selection;

/// The mapped columns of a data file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dataset {
    /// The file that the rows came from.
    pub path: String,
    /// The SHA-256 of that file's bytes, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// Which columns the records hold.
    pub layout: Layout,
    /// The rows, in the file's order.
    pub records: Vec<Record>,
}

impl Dataset {
    /// Reads the columns of `layout` from a file's bytes. The file's extension gives the format.
    pub fn read(bytes: Vec<u8>, spec: &DatasetSpec, layout: Layout) -> Result<Self> {
        let table = Table::select(&bytes, spec, Selection::Only(&layout.wanted()))?;
        drop(bytes);
        table.into_dataset(layout)
    }

    /// Checks the rows for empty cells, repeated ids and garbled text.
    pub fn validate(&self) -> ValidationReport {
        ValidationReport { issues: validate(self), records: self.records.len() }
    }

    /// The first records, each as `{id, fields, expected, row_number}`.
    pub fn preview(&self, records: usize) -> Vec<Value> {
        self.objects().take(records).collect()
    }

    /// Every record as [`Self::preview`] gives it, one a line.
    pub fn to_jsonl(&self) -> String {
        self.objects().map(|record| format!("{record}\n")).collect()
    }

    fn objects(&self) -> impl Iterator<Item = Value> {
        self.records.iter().map(|record| {
            let values = record.fields.iter().map(|field| Value::from(field.as_str()));
            let fields: Map<_, _> = self.layout.fields().cloned().zip(values).collect();
            let expected = record.expected.first().filter(|answers| !answers.is_empty());
            json!({"id": record.id, "fields": fields, "expected": expected, "row_number": record.number})
        })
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

/// The names of a workbook's sheets, in order. Other files have none.
pub fn list_sheets(path: &Path) -> Result<Vec<String>> {
    let bytes = WorkingTree::default().read(path)?;
    let names = Format::of(path).and_then(|format| match format {
        Format::Workbook => workbook::sheet_names(&bytes),
        Format::Delimited | Format::Json => Ok(Vec::new()),
    });
    names.map_err(|error| error.at(path.display()))
}
