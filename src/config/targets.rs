//! A config's `models`, and the judges that its metrics name in the same way.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::{check_distinct, is_gated};
use super::model::{self, ModelEntry};
use super::node::Node;
use super::program::{self, CommandEntry, PythonEntry};
use super::recorded::{self, OutputsFile};
use super::service::{self, ServiceEntry};
use super::{Reader, Task, depends_on};
use crate::call::{Access, Answers, Endpoint, Fingerprint, Target, Trust};
use crate::data::Dataset;
use crate::error::Result;
use crate::metric::Scale;
use crate::runner::STARTING_CONCURRENCY;
use crate::schema;

/// The keys that give an entry its kind.
pub const KINDS: [&str; 5] = ["id", "command", "python", "url", "outputs"];

/// An entry of `models`, with its target if that has been made already.
pub struct Entry<'a> {
    pub node: Node<'a>,
    pub made: Option<&'a Target>,
}

impl<'a> From<Node<'a>> for Entry<'a> {
    fn from(node: Node<'a>) -> Self {
        Self { node, made: None }
    }
}

/// The keys of anything that is asked.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Asking {
    /// How many requests may start in a minute.
    requests_per_minute: Option<f64>,
    /// How many requests at once.
    concurrency: Option<usize>,
    /// The files or globs that decide its behaviour. Answers are reused while they stay the same.
    depends_on: Option<Vec<String>>,
}

/// What a task sets for each of its entries that does not set it itself.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Defaults {
    /// Sent to each model that has none of its own.
    pub seed: Option<i64>,
    /// Requests at once, for each model. By default it starts at 4 and grows while that helps.
    pub concurrency: Option<usize>,
    /// Asks each row so many times, and scores the mean.
    pub repeats: Option<u16>,
}

impl Defaults {
    /// Those that a node sets, and otherwise these.
    pub fn under(self, node: &Node) -> Result<Self> {
        node.check_range("concurrency", 1.0..=1024.0, "")?;
        node.check_range("repeats", 1.0..=1000.0, "")?;
        let own: Self = if node.value.is_object() { node.parse()? } else { Self::default() };
        Ok(Self {
            seed: own.seed.or(self.seed),
            concurrency: own.concurrency.or(self.concurrency),
            repeats: own.repeats.or(self.repeats),
        })
    }
}

/// The schema of an entry of one kind.
pub fn schema_of(kind: &str) -> Value {
    let label = json!({"properties": {"label": {"type": "string", "description": "Its name in reports, which also pairs it with the baseline's."}}});
    let repeats = json!({"properties": {"repeats": {"type": "integer", "description": "How many times each row is asked."}}});
    let own = match kind {
        "id" => schema::of::<ModelEntry>(),
        "command" => schema::of::<CommandEntry>(),
        "python" => schema::of::<PythonEntry>(),
        "url" => schema::of::<ServiceEntry>(),
        _ => {
            let outputs = json!({"description": "The column that holds the answers.", "anyOf": [{"type": "string"}, schema::of::<OutputsFile>()]});
            return schema::merged([
                json!({"properties": {"outputs": outputs}, "required": ["outputs"]}),
                label,
            ]);
        }
    };
    schema::merged([own, label, schema::of::<Asking>(), repeats])
}

impl Reader<'_> {
    /// The targets of the task under `node`.
    pub(super) fn targets(
        &mut self,
        node: &Node,
        entries: &[Entry],
        mut defaults: Defaults,
        task: &Task,
    ) -> Result<Vec<Target>> {
        // Probing for more slots makes a small server queue, which would be measured as the model's latency.
        defaults.concurrency =
            defaults.concurrency.or(is_gated(&task.metrics, Scale::Seconds).then_some(STARTING_CONCURRENCY));
        let targets: Vec<Target> =
            entries.iter().map(|entry| self.target(entry, defaults, &task.dataset)).collect::<Result<_>>()?;
        if targets.is_empty() {
            return Err(node
                .error_at("models", "there is nothing to evaluate. Add a model, such as openai/gpt-6-luna"));
        }
        let nodes: Vec<Node> = entries.iter().map(|entry| entry.node.clone()).collect();
        check_distinct(&nodes, targets.iter().map(|target| &target.label), "a `label`")?;
        targets
            .iter()
            .zip(&nodes)
            .try_for_each(|(target, node)| self.check_price(node, target, &task.metrics))?;
        Ok(targets)
    }

    /// An entry of `models`.
    pub(super) fn target(
        &mut self,
        Entry { node, made }: &Entry,
        defaults: Defaults,
        dataset: &Dataset,
    ) -> Result<Target> {
        let key = json!([node.value, defaults.seed, node.subfolder("command"), node.subfolder("python")])
            .to_string();
        let target = match made.or(self.known_targets.get(&key)) {
            Some(known) => known.clone(),
            None => match kind_of(node)? {
                "id" => self.model(node, defaults.seed)?,
                "command" => program::command(node, &self.environment, false)?,
                "python" => program::python(node, &self.environment, false)?,
                "url" => self.vouch(service::read(node, &self.environment, dataset)?),
                _ => recorded::read(node, self.source, dataset)?,
            },
        };
        if made.is_none() && ["url", "outputs"].iter().all(|kind| node.get(kind).is_none()) {
            self.known_targets.insert(key, target.clone());
        }
        let target = self.with_limits(node, target, defaults)?;
        Ok(Target { label: node.optional("label")?.unwrap_or(target.label), ..target })
    }

    /// A provider's model, unless the caller has a backend of its own.
    pub(super) fn model(&mut self, node: &Node, seed: Option<i64>) -> Result<Target> {
        self.own_model(node, seed)
            .unwrap_or_else(|| Ok(self.vouch(model::read(node, &self.environment, seed)?)))
    }

    /// A model of embeddings, likewise.
    pub(super) fn embeddings(&mut self, node: &Node) -> Result<Target> {
        self.own_model(node, None)
            .unwrap_or_else(|| Ok(self.vouch(model::read_embeddings(node, &self.environment)?)))
    }

    pub(super) fn vouch(&mut self, (target, endpoint): (Target, Endpoint)) -> Target {
        self.endpoints.push(endpoint);
        target
    }

    /// Applies the keys of [`Asking`], and `repeats`.
    pub(super) fn with_limits(&self, node: &Node, mut target: Target, defaults: Defaults) -> Result<Target> {
        node.check_range("requests_per_minute", 0.01..=1e9, "")?;
        let defaults = defaults.under(node)?;
        let entry: Asking = if node.value.is_string() { Asking::default() } else { node.parse()? };
        if let Answers::Asked(access) = &mut target.answers {
            access.concurrency = entry.concurrency.or(defaults.concurrency).or(access.concurrency);
            access.requests_per_minute = entry.requests_per_minute.or(access.requests_per_minute);
            target.repeats = defaults.repeats.unwrap_or(1);
        }
        if let Some(globs) = entry.depends_on {
            if node.value["pinned"] == true || globs.is_empty() {
                return Err(
                    node.error_at("depends_on", "list at least one file here, and leave out `pinned: true`")
                );
            }
            let files = depends_on::fingerprint(self.source, node, &globs);
            target.identity =
                Fingerprint::of([target.identity, files.map_err(|error| node.locate("depends_on", error))?]);
            target.trust = Trust::DeclaredFiles;
        } else if let Some(files) = depends_on::own_fingerprint(self.source, node) {
            // Not even a resumed run may take the answers of a script that has been edited since.
            target.identity = Fingerprint::of([target.identity, files]);
        }
        Ok(target)
    }

    fn own_model(&self, node: &Node, seed: Option<i64>) -> Option<Result<Target>> {
        let backend = self.supplied.backend.as_ref()?;
        Some(node.parse_or_short("id").and_then(|mut entry: serde_json::Map<String, Value>| {
            let (id, price) = (node.parse_or_short::<ModelEntry>("id")?.id, node.optional("price")?);
            let ours = [
                schema::keys_of::<Asking>(),
                ["label", "repeats", "price", "pinned"].map(String::from).into(),
            ]
            .concat();
            entry.retain(|key, _| !ours.contains(key));
            entry.extend(
                seed.filter(|_| node.get("seed").is_none()).map(|seed| ("seed".to_owned(), seed.into())),
            );
            let access = Access::new(backend(&id, &entry), Fingerprint::of([&id]));
            let price = price.or_else(|| access.backend.price());
            entry.shift_remove("api_key");
            let trust = if node.value["pinned"] == true { Trust::Pinned } else { Trust::Opaque };
            let (label, identity) = (
                id.split_once('/').map_or(&*id, |(_, name)| name),
                Fingerprint::of_json(json!(["own", entry])),
            );
            Ok(Target { price, ..Target::new(label, identity, trust, Answers::Asked(access)) })
        }))
    }
}

/// The key that gives an entry its kind. It has one, and no key that this kind would ignore.
pub fn kind_of(node: &Node) -> Result<&'static str> {
    let Some(entries) = node.value.as_object() else {
        return Ok("id");
    };
    let keys_of_kind = |kind: &str| schema::keys(&schema_of(kind));
    let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| node.get(kind).is_some()).collect();
    let own = kinds.first().map(|kind| keys_of_kind(kind)).unwrap_or_default();
    let mut foreign = entries.keys().filter(|key| !own.contains(key)).peekable();
    let all: IndexSet<String> = foreign.peek().iter().flat_map(|_| KINDS).flat_map(keys_of_kind).collect();
    if let Some(key) = foreign.clone().find(|key| !all.contains(*key)) {
        return Err(node.unknown_key(key, all.iter().map(String::as_str)));
    }
    match (&kinds[..], foreign.next().map(String::as_str)) {
        (&[kind], None) => Ok(kind),
        (["command" | "python"], Some("pinned")) => Err(node.error_at(
            "pinned",
            "a program's code can change, so it cannot be pinned. List its files in `depends_on`",
        )),
        ([kind], Some(key)) => {
            Err(node.error_at(key, format!("`{key}` means nothing beside `{kind}`. Remove it")))
        }
        _ => {
            Err(node
                .error_at("", "an entry needs exactly one of `id`, `command`, `python`, `url` and `outputs`"))
        }
    }
}
