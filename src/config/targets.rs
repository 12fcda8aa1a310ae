//! A config's `models`.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Node;
use super::{depends_on, provider, read_dataset};
use crate::call::{
    Access, Answers, Chat, ChatModel, Endpoint, Fingerprint, Price, Program, ProgramBackend, Target, Trust,
};
use crate::data::{Dataset, DatasetSpec, Layout, Level, Sheet, validate};
use crate::error::Result;
use crate::runner::STARTING_CONCURRENCY;
use crate::secrets::{Environment, Setting};
use crate::source::Source;
use crate::text::json_text;

const KINDS: [&str; 3] = ["id", "command", "outputs"];
const MODEL_KEYS: [&str; 9] =
    ["temperature", "max_tokens", "top_p", "seed", "params", "base_url", "api_key", "price", "pinned"];
const ASKING_KEYS: [&str; 4] = ["requests_per_minute", "concurrency", "depends_on", "repeats"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: Option<String>,
    command: Option<Vec<Value>>,
    outputs: Option<Value>,
    label: Option<String>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    top_p: Option<f64>,
    seed: Option<i64>,
    #[serde(default)]
    params: Map<String, Value>,
    base_url: Option<Setting>,
    api_key: Option<Setting>,
    price: Option<Price>,
    pinned: Option<bool>,
    #[serde(default)]
    persistent: bool,
    requests_per_minute: Option<f64>,
    concurrency: Option<usize>,
    depends_on: Option<Vec<String>>,
    repeats: Option<u16>,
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
        let mut entry: Entry = node.parse_or_short("id")?;
        check_keys(node)?;
        check_limits(node)?;
        node.check_range("requests_per_minute", 0.01..=1e9, "")?;
        for key in ["input", "output"] {
            node.get("price").map_or(Ok(()), |price| price.check_range(key, 0.0..=1e6, ""))?;
        }
        let mut target = match (entry.id.take(), entry.command.take()) {
            (Some(id), _) => self.model(node, &id, &mut entry)?,
            (_, Some(command)) => self.command(node, command, entry.persistent)?,
            _ => self.recorded(node, entry.outputs.take().unwrap_or_default())?,
        };
        target.label = entry.label.unwrap_or(target.label);
        if let Answers::Asked(access) = &mut target.answers {
            access.concurrency = entry.concurrency.or(self.concurrency).or(access.concurrency);
            access.requests_per_minute = entry.requests_per_minute;
            target.repeats = entry.repeats.or(self.repeats).unwrap_or(1);
        }
        if let Some(globs) = entry.depends_on {
            if entry.pinned == Some(true) || globs.is_empty() {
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

    fn model(&mut self, node: &Node, id: &str, entry: &mut Entry) -> Result<Target> {
        let name = provider::model_name(id).map_err(|error| node.locate("", error))?;
        let mut settings = std::mem::take(&mut entry.params);
        if let Some(key) = ["model", "messages", "stream"].into_iter().find(|key| settings.contains_key(*key))
        {
            return Err(node.error_at("params", format!("`{key}` is ours to set. Remove it")));
        }
        // Configs written for LiteLLM keep these two among the parameters. They must not enter the body.
        let mut lifted = |key| Some(Setting(settings.shift_remove(key)?.as_str()?.to_owned()));
        let (base_url, api_key) = (lifted("api_base").or(lifted("base_url")), lifted("api_key"));
        let (base_url, api_key) = (entry.base_url.take().or(base_url), entry.api_key.take().or(api_key));
        let endpoint = provider::endpoint(base_url.as_ref(), api_key.as_ref(), &self.environment)
            .map_err(|error| node.locate(if base_url.is_some() { "base_url" } else { "" }, error))?;

        let named: [(&str, Value); 4] = [
            ("temperature", entry.temperature.into()),
            ("max_tokens", entry.max_tokens.into()),
            ("top_p", entry.top_p.into()),
            ("seed", entry.seed.or(self.seed).into()),
        ];
        // `temperature: null` says to send none, where leaving it out sends 0.
        let is_set = |(key, value): &(&str, Value)| !value.is_null() || node.value.get(key).is_some();
        settings.extend(named.into_iter().filter(is_set).map(|(key, value)| (key.to_owned(), value)));
        let model = ChatModel { name: name.to_owned(), address: endpoint.address(), settings };
        let is_pinned = entry.pinned.unwrap_or(endpoint.is_hosted());
        self.endpoints.push(endpoint.clone());
        Ok(Target {
            label: name.to_owned(),
            identity: model.identity(),
            trust: if is_pinned { Trust::Pinned } else { Trust::Opaque },
            repeats: 1,
            price: entry.price,
            answers: Answers::Asked(Chat::access(model.clone(), endpoint)),
            model: Some(model),
        })
    }

    fn command(&self, node: &Node, command: Vec<Value>, persistent: bool) -> Result<Target> {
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
        Ok(Target {
            label,
            identity,
            trust: Trust::Opaque,
            repeats: 1,
            model: None,
            price: None,
            answers: Answers::Asked(access),
        })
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
        let (identity, answers) = (Fingerprint::of(["recorded"]), Answers::Recorded(answers));
        Ok(Target { label, identity, trust: Trust::Recorded, repeats: 1, model: None, price: None, answers })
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

/// An entry is of one kind, and has no key that its kind would ignore.
fn check_keys(node: &Node) -> Result<()> {
    let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| node.get(kind).is_some()).collect();
    let foreign: Vec<&str> = match kinds[..] {
        [] if node.value.is_string() => return Ok(()),
        ["id"] => vec!["persistent"],
        ["command"] => MODEL_KEYS.to_vec(),
        ["outputs"] => [&MODEL_KEYS[..], &ASKING_KEYS, &["persistent"]].concat(),
        _ => return Err(node.error_at("", "an entry needs exactly one of `id`, `command` and `outputs`")),
    };
    match foreign.into_iter().find(|key| node.get(key).is_some()) {
        Some("pinned") if kinds == ["command"] => Err(node.error_at(
            "pinned",
            "a program's code can change, so it cannot be pinned. List its files in `depends_on`",
        )),
        Some(key) => {
            Err(node.error_at(key, format!("`{key}` means nothing beside `{}`. Remove it", kinds[0])))
        }
        None => Ok(()),
    }
}
