//! Which column plays which part, told by names that leave no doubt.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::Choices;
use crate::data::{ColumnMapping, Dataset, DatasetSpec, Format, InputSerializer, Layout, Sheet, Table};
use crate::data::{conversation_fault, list_sheets, same_name};
use crate::error::{Error, Result};
use crate::json::json_text;
use crate::source::{Source, WorkingTree};
use crate::text::{shorten, some_of};

/// Each line of names gives way to the lines above it. Two names of one line are a doubt.
const INPUTS: [&str; 3] = [
    "input inputs",
    "question prompt messages conversation instruction problem utterance message customer_message \
     user_message user_input user_query",
    "query text sentence source source_text article document review",
];
const ANSWERS: [&str; 4] = [
    "expected_output expected expected_answer expected_response expected_label expected_category \
     correct_answer reference_answer ground_truth gold gold_answer ideal",
    "answer answers completion sql label target reference summary translation",
    "output response solution category intent class sentiment",
    "query",
];
const CONTEXTS: &str = "instruction context passage schema choices options subject";
const IDS: &str = "id uid uuid key ticket case";
const SLICES: &str = "category topic type domain language lang locale difficulty segment channel priority";
const MOST_SLICES: usize = 100;
/// With fewer rows on average, a slice says little.
const ROWS_IN_A_SLICE: usize = 5;

/// A data file, and what its columns seem to be.
pub struct Columns {
    table: Table,
    pub mapping: ColumnMapping,
    pub serializer: Option<InputSerializer>,
}

impl Columns {
    /// Finds the input and the answers by the user's choices, or else by their names.
    pub fn infer(file: &Path, choices: &Choices) -> Result<Self> {
        let sheet = choices.sheet.clone().map(Sheet::Name);
        let spec = DatasetSpec { sheet, ..DatasetSpec::of(file.display().to_string()) };
        let known = INPUTS.iter().chain(&ANSWERS).flat_map(|names| names.split(' '));
        let spellings: Vec<String> =
            known.flat_map(|name| [name.to_owned(), name.replace('_', "")]).collect();
        let likely: Vec<&str> =
            choices.input.iter().chain(&choices.expected).chain(&spellings).map(String::as_str).collect();
        let table = Table::read_expecting(WorkingTree::default().read(file)?, &spec, &likely)?;
        let no_rows = || Error::Data(format!("{}: there are no rows. Add at least one", place(&table)));
        let first = table.row(0).ok_or_else(no_rows)?;
        let names: Vec<&String> =
            first.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name).collect();

        let input = match &choices.input[..] {
            [] => vec![known_name(&table, &names, choices.expected.as_slice(), &INPUTS, "the input")?],
            chosen => chosen.to_vec(),
        };
        let expected = match &choices.expected {
            None => known_name(&table, &names, &input, &ANSWERS, "the right answers")?,
            Some(chosen) => chosen.clone(),
        };
        let serializer = serializer(&table, &input).map_err(naming_flags)?;
        let mapping = ColumnMapping { input, expected: Some(expected), ..ColumnMapping::default() };
        Ok(Self { table, mapping, serializer })
    }

    /// The mapped rows, every one of them checked.
    pub fn dataset(&self) -> Result<Dataset> {
        let layout = Layout { serializer: self.serializer, ..self.mapping.clone().into() };
        let dataset = self.table.map(layout).map_err(naming_flags)?;
        // In JSON, a line with no input has other fields than the first line, and so was not understood.
        let is_json = Format::of(Path::new(&dataset.path))? == Format::Json;
        let report = dataset.validate();
        let lacks_input = report.warnings().filter(|issue| is_json && issue.code == "empty_input");
        match report.errors().chain(lacks_input).next() {
            Some(issue) => Err(Error::Data(issue.to_string()).at(&dataset.path)),
            None => Ok(dataset),
        }
    }

    /// Adds the context, the id and the slices, where their names and values make them evident.
    pub fn add_evident(&mut self, answers_are_labels: bool) {
        let unused = self.unused();
        let named = |names: &'static str| unused.iter().filter(move |name| is_among(name, names));
        let is_id_name = |name: &&String| is_among(name, IDS) || plain(name).ends_with("_id");
        let is_key = |name: &&String| self.distinct_values(name) == Some(self.table.len());
        let id = unused.iter().filter(is_id_name).find(is_key).cloned();
        let is_slice = |name: &&String| {
            let most = MOST_SLICES.min(self.table.len() / ROWS_IN_A_SLICE);
            self.distinct_values(name).is_some_and(|values| (2..=most).contains(&values))
        };
        let labels = self.mapping.expected.iter().filter(|_| answers_are_labels);
        self.mapping.slices = labels.chain(named(SLICES)).filter(is_slice).cloned().collect();
        self.mapping.id = id;
        if self.serializer != Some(InputSerializer::Messages) {
            self.mapping.context = named(CONTEXTS).cloned().collect();
            if let Ok(Some(_)) = serializer(&self.table, &self.mapping.context) {
                self.serializer = Some(InputSerializer::JsonToString);
            }
        }
    }

    pub fn into_mapping(self) -> ColumnMapping {
        self.mapping
    }

    /// The columns that play no part.
    pub fn unused(&self) -> Vec<String> {
        let ColumnMapping { input, context, expected, id, slices, .. } = &self.mapping;
        let used = || input.iter().chain(context).chain(expected).chain(id).chain(slices);
        self.table
            .columns()
            .iter()
            .filter(|name| !used().any(|used| same_name(used, name)))
            .cloned()
            .collect()
    }

    /// How many different values a column's filled cells have, unless one is more than a plain value.
    fn distinct_values(&self, name: &str) -> Option<usize> {
        let text = |value: Value| match value {
            Value::Array(_) | Value::Object(_) => None,
            Value::Null => Some(String::new()),
            value => Some(json_text(&value).trim().to_owned()),
        };
        let values: Option<HashSet<String>> = self.table.column(name).ok()?.into_iter().map(text).collect();
        Some(values?.iter().filter(|text| !text.is_empty()).count())
    }
}

/// `Expected answer` and `expected-answer` are both `expected_answer`.
fn plain(name: &str) -> String {
    let words = name.split([' ', '_', '-', '\u{A0}']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Whether a column has one of these names, which are separated by spaces.
pub fn is_among(name: &str, names: &str) -> bool {
    let name = plain(name).replace('_', "");
    names.split(' ').any(|known| same_name(&known.replace('_', ""), &name))
}

fn known_name(
    table: &Table,
    names: &[&String],
    taken: &[String],
    ranks: &[&str],
    part: &str,
) -> Result<String> {
    let free = || names.iter().copied().filter(|name| !taken.iter().any(|taken| same_name(taken, name)));
    let in_rank = |rank: &&str| free().filter(|name| is_among(name, rank)).collect::<Vec<_>>();
    let listed = |names: &[&String]| some_of(names.iter().map(|name| format!("`{}`", shorten(name, 60))), 40);
    let doubt = match &ranks.iter().map(in_rank).find(|names| !names.is_empty()).unwrap_or_default()[..] {
        [name] => return Ok((*name).clone()),
        [] => format!("no column has a name that is known to mean {part}"),
        several => format!("each of {} could hold {part}", listed(several)),
    };
    Err(Error::Data(format!(
        "{}: {doubt}. The columns are {}. Give the mapping with --input COLUMN and --expected COLUMN",
        place(table),
        listed(&table.columns().iter().collect::<Vec<_>>())
    )))
}

fn place(table: &Table) -> String {
    match &table.sheet {
        Some(sheet) => {
            let sheets = some_of(list_sheets(table.path.as_ref()).unwrap_or_default(), 10);
            format!("{}: sheet `{sheet}` (--sheet chooses among {sheets})", table.path)
        }
        None => table.path.clone(),
    }
}

fn serializer(table: &Table, inputs: &[String]) -> Result<Option<InputSerializer>> {
    let columns = inputs.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
    let is_structured = columns.iter().flatten().any(|value| value.is_array() || value.is_object());
    Ok(match &columns[..] {
        _ if !is_structured => None,
        [only] if only.iter().all(|value| conversation_fault(value).is_none()) => {
            Some(InputSerializer::Messages)
        }
        _ => Some(InputSerializer::JsonToString),
    })
}

/// There is no config yet whose `mapping` could be corrected.
fn naming_flags(error: Error) -> Error {
    error.map_message(|message| message.replace("under `mapping`", "with --input and --expected"))
}
