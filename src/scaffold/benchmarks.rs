//! A `benchmarks` folder, and the `config.yaml` in it.

use std::path::{Path, PathBuf};

use serde_yaml::{Mapping, Value};

use super::columns::Columns;
use super::task::Task;
use super::{Choices, Draft, yaml};
use crate::config::field_map::{
    BENCHMARK_CONFIG, BENCHMARKS, FieldMap, FieldSettings, data_file, is_benchmarks,
};
use crate::data::InputSerializer;
use crate::error::{Error, Result};
use crate::source::{self, Source, WorkingTree, folder_or_here, tidy};

const HEADING: &str = "# `eval-action remap` rewrites field_map and input_serializer, and keeps all else.\n";

pub struct Benchmarks {
    pub folder: PathBuf,
    pub data: PathBuf,
    pub settings_file: PathBuf,
}

impl Benchmarks {
    /// The `benchmarks` folder that `folder` is, or holds.
    pub fn find(folder: &Path) -> Result<Self> {
        let (given, inner) = (tidy(folder), tidy(&folder.join(BENCHMARKS)));
        let folder = if !inner.is_dir() && is_benchmarks(&given) { given.clone() } else { inner };
        let data = data_file(&WorkingTree::default(), &folder)?;
        if data == folder {
            return Err(Error::Config(format!(
                "there is no {BENCHMARKS}/*.jsonl in `{}`. Put one there, or start from a spreadsheet with \
                 `eval-action init FILE`",
                folder_or_here(&given).display()
            )));
        }
        Ok(Self { data, settings_file: folder.join(BENCHMARK_CONFIG), folder })
    }

    pub fn settings(&self) -> Result<Option<FieldSettings>> {
        FieldSettings::load(&WorkingTree::default(), &self.settings_file)
    }

    /// A new `config.yaml`.
    pub fn draft(&self, columns: &Columns, system_prompt: Option<&str>) -> Result<Draft> {
        let mut lines = field_map_lines(&field_map(columns)?);
        lines.extend(serializer_line(columns.serializer));
        lines.extend(system_prompt.map(|text| format!("\nsystem_prompt: {}", yaml::block(text, 0))));
        Ok(Draft { path: self.settings_file.clone(), text: format!("{HEADING}{}\n", lines.join("\n")) })
    }

    /// The `config.yaml` that fits the data now, and the columns that it names.
    pub fn remapped(&self, choices: &Choices) -> Result<(Draft, Columns)> {
        let mut columns = Columns::infer(&self.data, choices)?;
        let dataset = columns.dataset()?;
        let Some(settings) = self.settings()? else {
            let prompt = Task::of(&dataset, choices.task_type).system_prompt();
            return Ok((self.draft(&columns, Some(&prompt))?, columns));
        };
        // Either serializer suits a conversation, so the one that is there is the user's choice.
        if columns.serializer == Some(InputSerializer::Messages) {
            columns.serializer = settings.input_serializer.or(columns.serializer);
        }
        let bytes = WorkingTree::default().read(&self.settings_file)?;
        let (old, field_map) = (source::decode(&bytes, None), field_map(&columns)?);
        let mut text = old.clone();
        if settings.field_map.as_ref() != Some(&field_map) {
            text = yaml::replace_key(&text, "field_map", &field_map_lines(&field_map));
        }
        if settings.input_serializer != columns.serializer {
            text =
                yaml::replace_key(&text, "input_serializer", serializer_line(columns.serializer).as_slice());
        }
        if other_keys(&text).is_none() || other_keys(&text) != other_keys(&old) {
            return Err(Error::Config(format!(
                "{} is laid out in a way that cannot be edited safely. Start each key on a line of its own, \
                 with no `$ref` and no anchor",
                self.settings_file.display()
            )));
        }
        let text = if bytes.contains(&b'\r') { text.replace('\n', "\r\n") } else { text };
        Ok((Draft { path: self.settings_file.clone(), text }, columns))
    }
}

pub fn field_map(columns: &Columns) -> Result<FieldMap> {
    match (&columns.mapping.input[..], &columns.mapping.expected) {
        ([input], Some(expected)) => Ok(FieldMap { input: input.clone(), expected_output: expected.clone() }),
        _ => Err(Error::Config(
            "a `field_map` has one input. Give --input once, or give `eval-action init` the data file".into(),
        )),
    }
}

fn field_map_lines(field_map: &FieldMap) -> Vec<String> {
    vec![
        "field_map:".into(),
        format!("  input: {}", yaml::quoted(&field_map.input)),
        format!("  expected_output: {}", yaml::quoted(&field_map.expected_output)),
    ]
}

fn serializer_line(serializer: Option<InputSerializer>) -> Option<String> {
    serializer.map(|serializer| format!("input_serializer: {}", serde_json::json!(serializer)))
}

/// What an edit must leave as it was, if the text is YAML whose keys are all its own.
fn other_keys(text: &str) -> Option<Mapping> {
    let keys: Option<Mapping> = serde_yaml::from_str(&format!("{text}\n")).ok()?;
    let mut keys = keys.unwrap_or_default();
    keys.retain(|key, _| !matches!(key.as_str(), Some("field_map" | "input_serializer")));
    (!keys.contains_key(Value::from("$ref"))).then_some(keys)
}
