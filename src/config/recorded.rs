//! An entry whose answers are in the data already.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::node::Node;
use super::read_dataset;
use crate::call::{Answers, Fingerprint, Target, Trust};
use crate::data::{Dataset, DatasetSpec, Layout, Level, Sheet, validate};
use crate::error::{Error, Result};
use crate::source::Source;

/// Answers in another file, joined by `mapping.id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputsFile {
    /// The file.
    path: String,
    /// The column of answers.
    column: String,
    /// A workbook's sheet.
    sheet: Option<Sheet>,
}

/// The column of the dataset itself that holds an entry's answers, if one does.
pub fn column<'a>(node: &Node<'a>) -> Option<&'a str> {
    node.value.get("outputs")?.as_str()
}

/// The entry's target.
pub fn read(node: &Node, source: &dyn Source, dataset: &Dataset) -> Result<Target> {
    let records = dataset.records.iter();
    let (label, answers) = if let Some(column) = column(node) {
        let index = dataset.layout.outputs.iter().position(|name| name == column);
        (column.to_owned(), records.map(|record| Some(record.outputs[index?].clone())).collect())
    } else {
        let outputs = node.required("outputs")?;
        let file: OutputsFile = outputs.parse()?;
        let by_id = outputs_by_id(&outputs, &file, source, dataset)?;
        (file.column, records.map(|record| by_id.get(&record.id).cloned()).collect())
    };
    Ok(Target::new(label, Fingerprint::of(["recorded"]), Trust::Recorded, Answers::Recorded(answers)))
}

fn outputs_by_id(
    node: &Node,
    file: &OutputsFile,
    source: &dyn Source,
    dataset: &Dataset,
) -> Result<HashMap<String, String>> {
    let id = dataset.layout.id.clone();
    let id =
        id.ok_or_else(|| node.error_at("", "answers in another file are joined by id. Set `mapping.id`"))?;
    let layout = Layout { id: Some(id), outputs: vec![file.column.clone()], ..Layout::default() };
    let spec = DatasetSpec { path: file.path.clone(), sheet: file.sheet.clone(), ..DatasetSpec::default() };
    let answers = read_dataset(source, node, spec, layout)?;
    if let Some(issue) = validate(&answers).into_iter().find(|issue| issue.level == Level::Error) {
        return Err(Error::Data(issue.to_string()).at(&answers.path));
    }
    Ok(answers
        .records
        .into_iter()
        .filter_map(|mut record| Some((record.id, record.outputs.pop()?)))
        .collect())
}
