//! A config's `models`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::document::Node;
use super::model::{self, ModelEntry};
use super::{depends_on, read_dataset};
use crate::call::{Access, Answers, Endpoint, Fingerprint, Program, ProgramBackend, Target, Trust};
use crate::data::{Dataset, DatasetSpec, Layout, Level, Sheet, validate};
use crate::error::Result;
use crate::runner::STARTING_CONCURRENCY;
use crate::schema::keys_of;
use crate::secrets::Environment;
use crate::source::Source;
use crate::text::json_text;

const KINDS: [&str; 3] = ["id", "command", "outputs"];

/// The keys of anything that is asked.
#[derive(Default, Deserialize, JsonSchema)]
struct Asking {
    /// How many requests may start in a minute.
    requests_per_minute: Option<f64>,
    /// How many requests at once.
    concurrency: Option<usize>,
    /// The files or globs that decide its behaviour. Answers are reused while they stay the same.
    depends_on: Option<Vec<String>>,
    /// How many times each row is asked.
    repeats: Option<u16>,
}

/// Your own program.
#[derive(Deserialize, JsonSchema)]
struct CommandEntry {
    /// The program, then its arguments.
    command: Vec<Value>,
    /// Whether one process answers many rows, in JSON lines.
    #[serde(default)]
    persistent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OutputsFile {
    path: String,
    column: String,
    sheet: Option<Sheet>,
}

/// The column of the dataset itself that holds an entry's answers, if one does.
pub fn output_column<'a>(node: &Node<'a>) -> Option<&'a str> {
    node.value.get("outputs")?.as_str()
}

/// The limits that may stand at the top of a config as well as in an entry.
pub fn check_limits(node: &Node) -> Result<()> {
    node.check_range("concurrency", 1.0..=1024.0, "")?;
    node.check_range("repeats", 1.0..=1000.0, "")
}

/// Turns entries into targets.
pub struct Targets<'a> {
    pub source: &'a dyn Source,
    pub environment: Arc<Environment>,
    pub dataset: &'a Dataset,
    pub seed: Option<i64>,
    pub concurrency: Option<usize>,
    pub repeats: Option<u16>,
    /// Collects the address of each model.
    pub endpoints: Vec<Endpoint>,
}

impl Targets<'_> {
    pub fn read(&mut self, node: &Node) -> Result<Target> {
        let kind = check_keys(node)?;
        check_limits(node)?;
        node.check_range("requests_per_minute", 0.01..=1e9, "")?;
        let entry: Asking = if node.value.is_string() { Asking::default() } else { node.parse()? };
        let mut target = match kind {
            "id" => {
                let (target, endpoint) = model::read(node, &self.environment, self.seed)?;
                self.endpoints.push(endpoint);
                target
            }
            "command" => self.command(node, node.parse()?)?,
            _ => self.recorded(node, node.value["outputs"].clone())?,
        };
        target.label = node.get("label").map_or(Ok(target.label), |label| label.parse())?;
        if let Answers::Asked(access) = &mut target.answers {
            access.concurrency = entry.concurrency.or(self.concurrency).or(access.concurrency);
            access.requests_per_minute = entry.requests_per_minute.or(access.requests_per_minute);
            target.repeats = entry.repeats.or(self.repeats).unwrap_or(1);
        }
        if let Some(globs) = entry.depends_on {
            if node.value["pinned"] == true || globs.is_empty() {
                return Err(
                    node.error_at("depends_on", "list at least one file here, and leave out `pinned: true`")
                );
            }
            let files = depends_on::fingerprint(self.source, node.folder("depends_on"), &globs);
            target.identity =
                Fingerprint::of([target.identity, files.map_err(|error| node.locate("depends_on", error))?]);
            target.trust = Trust::DeclaredFiles;
        }
        Ok(target)
    }

    fn command(&self, node: &Node, CommandEntry { command, persistent }: CommandEntry) -> Result<Target> {
        let command: Vec<String> = command.iter().map(json_text).collect();
        let label = command.first().cloned();
        let label =
            label.ok_or_else(|| node.error_at("command", "name a program, such as [python, app.py]"))?;
        let identity = Fingerprint::of_json(serde_json::json!(["command", command, persistent]));
        let (folder, environment) = (node.folder("command").to_owned(), self.environment.clone());
        let access = Access {
            backend: Arc::new(ProgramBackend::new(Program { command, folder, environment, persistent })),
            account: identity,
            pool: identity,
            concurrency: Some(STARTING_CONCURRENCY),
            requests_per_minute: None,
        };
        Ok(Target::new(label, identity, Trust::Opaque, Answers::Asked(access)))
    }

    fn recorded(&self, node: &Node, outputs: Value) -> Result<Target> {
        let records = self.dataset.records.iter();
        let (label, answers) = match (outputs, node.get("outputs")) {
            (Value::String(column), _) => {
                let index = self.dataset.layout.outputs.iter().position(|name| *name == column);
                (column, records.map(|record| Some(record.outputs[index?].clone())).collect())
            }
            (_, outputs) => {
                let outputs = outputs.as_ref().unwrap_or(node);
                let file: OutputsFile = outputs.parse()?;
                let by_id = self.outputs_by_id(outputs, &file)?;
                (file.column, records.map(|record| by_id.get(&record.id).cloned()).collect())
            }
        };
        Ok(Target::new(label, Fingerprint::of(["recorded"]), Trust::Recorded, Answers::Recorded(answers)))
    }

    fn outputs_by_id(&self, node: &Node, file: &OutputsFile) -> Result<HashMap<String, String>> {
        let id = self.dataset.layout.id.clone();
        let id = id
            .ok_or_else(|| node.error_at("", "answers in another file are joined by id. Set `mapping.id`"))?;
        let layout = Layout { id: Some(id), outputs: vec![file.column.clone()], ..Layout::default() };
        let spec =
            DatasetSpec { path: file.path.clone(), sheet: file.sheet.clone(), ..DatasetSpec::default() };
        let answers = read_dataset(self.source, node, spec, layout)?;
        if let Some(issue) = validate(&answers).into_iter().find(|issue| issue.level == Level::Error) {
            return Err(crate::error::Error::Data(issue.to_string()).at(&answers.path));
        }
        Ok(answers
            .records
            .into_iter()
            .filter_map(|mut record| Some((record.id, record.outputs.pop()?)))
            .collect())
    }
}

/// The key that gives an entry its kind. It has one, and no key that this kind would ignore.
fn check_keys(node: &Node) -> Result<&'static str> {
    let Some(entries) = node.value.as_object() else {
        return Ok("id");
    };
    let keys_of_kind = |kind: &str| match kind {
        "id" => [keys_of::<ModelEntry>(), keys_of::<Asking>()].concat(),
        "command" => [keys_of::<CommandEntry>(), keys_of::<Asking>()].concat(),
        _ => vec![kind.to_owned()],
    };
    let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| node.get(kind).is_some()).collect();
    let own = kinds.first().map(|kind| keys_of_kind(kind)).unwrap_or_default();
    let mut foreign = entries.keys().filter(|key| *key != "label" && !own.contains(key)).peekable();
    let all: IndexSet<String> = foreign.peek().iter().flat_map(|_| KINDS).flat_map(keys_of_kind).collect();
    if let Some(key) = foreign.clone().find(|key| !all.contains(*key)) {
        return Err(node.unknown_key(key, all.iter().map(String::as_str).chain(["label"])));
    }
    match (&kinds[..], foreign.next().map(String::as_str)) {
        (&[kind], None) => Ok(kind),
        (["command"], Some("pinned")) => Err(node.error_at(
            "pinned",
            "a program's code can change, so it cannot be pinned. List its files in `depends_on`",
        )),
        ([kind], Some(key)) => {
            Err(node.error_at(key, format!("`{key}` means nothing beside `{kind}`. Remove it")))
        }
        _ => Err(node.error_at("", "an entry needs exactly one of `id`, `command` and `outputs`")),
    }
}
