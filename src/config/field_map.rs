//! `field_map`, `input_serializer` and `system_prompt`, from a config and from `benchmarks/config.yaml`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Document;
use super::node::Node;
use crate::data::{ColumnMapping, DatasetSpec, Format, InputSerializer};
use crate::error::{Error, Result};
use crate::source::{Source, folder_of, folder_or_here, if_present, tidy};
use crate::text::some_of;

/// The folder whose data may have settings beside it.
pub const BENCHMARKS: &str = "benchmarks";
/// The file in that folder which holds them.
pub const BENCHMARK_CONFIG: &str = "config.yaml";

/// Which field is the input and which the right answer. A short way to write `mapping`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FieldMap {
    /// The field that a target is given.
    pub input: String,
    /// The field that holds the right answer.
    pub expected_output: String,
}

impl Default for FieldMap {
    fn default() -> Self {
        Self { input: "input".into(), expected_output: "expected_output".into() }
    }
}

/// The keys that may stand in a config, or beside the data.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSettings {
    pub field_map: Option<FieldMap>,
    pub input_serializer: Option<InputSerializer>,
    pub system_prompt: Option<String>,
}

impl FieldSettings {
    /// A config's own keys, and for those that it lacks, the ones beside its data, if that is in a `source`.
    pub(super) fn of_config(root: &Node, source: Option<&dyn Source>) -> Result<Self> {
        let has_system = root.get("prompt").is_some_and(|prompt| prompt.get("system").is_some());
        for (key, rival, has_rival) in [
            ("field_map", "mapping", root.get("mapping").is_some()),
            ("system_prompt", "prompt.system", has_system),
        ] {
            if has_rival && root.get(key).is_some() {
                return Err(root.error_at(key, format!("`{rival}` sets this too. Keep one of the two")));
            }
        }
        let beside = match source {
            Some(source) if let Some(file) = settings_file(root)? => {
                Self::load(source, &file)?.unwrap_or_default()
            }
            _ => Self::default(),
        };
        Ok(Self {
            field_map: root.optional("field_map")?.or(beside.field_map),
            input_serializer: root.optional("input_serializer")?.or(beside.input_serializer),
            system_prompt: root.optional("system_prompt")?.or(beside.system_prompt),
        })
    }

    /// What a `benchmarks/config.yaml` holds, if there is one.
    pub fn load(source: &dyn Source, file: &Path) -> Result<Option<Self>> {
        let Some(document) = if_present(Document::load(source, file))? else {
            return Ok(None);
        };
        // A file of comments alone holds null.
        Ok(Some(Node::root(&document).parse::<Option<Self>>()?.unwrap_or_default()))
    }

    pub(super) fn mapping(&self) -> Option<ColumnMapping> {
        let FieldMap { input, expected_output } = self.field_map.clone()?;
        Some(ColumnMapping {
            input: vec![input],
            expected: Some(expected_output),
            ..ColumnMapping::default()
        })
    }

    /// `system_prompt`, as a prompt that renders to just that text.
    pub(super) fn system(&self) -> Option<String> {
        self.system_prompt.as_deref().map(|text| literal(text.trim()))
    }
}

/// Where the settings would be, for data in a `benchmarks` folder.
fn settings_file(root: &Node) -> Result<Option<PathBuf>> {
    let Some(node) = root.get("dataset") else {
        return Ok(None);
    };
    let path = tidy(&node.folder("path").join(node.parse_or_short::<DatasetSpec>("path")?.path));
    let folder = if Format::of(&path).is_ok() { folder_of(&path) } else { &path };
    let file = folder.join(BENCHMARK_CONFIG);
    Ok((is_benchmarks(folder) && file != tidy(root.file(""))).then_some(file))
}

/// Whether a folder is called `benchmarks`, even where its path is `.`.
pub fn is_benchmarks(folder: &Path) -> bool {
    std::path::absolute(folder_or_here(folder)).is_ok_and(|folder| tidy(&folder).ends_with(BENCHMARKS))
}

/// The file that a dataset's path means: itself, or the one JSONL file in a folder.
pub fn data_file(source: &dyn Source, path: &Path) -> Result<PathBuf> {
    let files = if Format::of(path).is_ok() { Vec::new() } else { source.files_under(path)? };
    if files.iter().all(|file| file == path) {
        return Ok(path.to_owned());
    }
    let is_data = |file: &PathBuf| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_jsonl = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"));
        is_jsonl && !is_hidden && folder_of(file) == path
    };
    let folder = folder_or_here(path).display();
    match &files.into_iter().filter(is_data).collect::<Vec<_>>()[..] {
        [file] => Ok(file.clone()),
        [] => Err(Error::Config(format!("{folder} holds no .jsonl file. Add one, or name the data file"))),
        several => Err(Error::Config(format!(
            "{folder} holds several .jsonl files: {}. Name the one to use",
            some_of(several.iter().map(|file| file.display()), 8)
        ))),
    }
}

/// Text as a prompt with no placeholder. A prompt reads `}}` as one brace only where it closes a `{{`.
pub fn literal(text: &str) -> String {
    let mut open = 0_usize;
    let mut prompt = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '{' => open += 1,
            '}' if open > 0 => open -= 1,
            other => {
                prompt.push(other);
                continue;
            }
        }
        prompt.extend([character; 2]);
    }
    prompt
}
