//! The config of several tasks, datasets and models that are joined by keys.

mod aggregators;
mod datasets;
mod directives;
mod entities;
mod evaluation;
mod models;
mod policies;
mod scorers;
mod solver;
mod task;
mod templates;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::node::Node;
use super::rows::{Sampling, Subsampling};
use super::targets::Defaults;
use super::{Reader, Rule, Task};
use crate::call::Target;
use crate::data::Dataset;
use crate::error::Result;
use datasets::Data;
use directives::{Values, configured, fill_config, fill_secrets};
use entities::Entities;
use models::Model;

/// A suite's own keys, and what each holds.
pub const KEYS: [(&str, &str); 10] = [
    (
        "tasks",
        "The tasks of a suite, each with a `key`, and a `definition` or the keys of a single evaluation.",
    ),
    ("models", "What answers."),
    ("datasets", "A suite's datasets."),
    ("dataset_generators", "What makes a suite's generated datasets."),
    ("model_adapters", "Templates for services that speak a format of their own."),
    ("evaluation", "Which task is put to which model. By default each is put to all."),
    ("policies", "Absolute rules that fail the build."),
    ("secrets", "Values for << secrets.NAME >>, usually as NAME: $NAME."),
    ("config", "Values for << config.NAME >>."),
    ("run_config", "How many rows to take, and whether to reuse answers."),
];

/// What a config comes to.
#[derive(Default)]
pub struct Lowered {
    pub tasks: Vec<Task>,
    pub policies: Vec<Rule>,
    /// The task and the model of each task specification, by its key.
    pub specifications: IndexMap<String, (String, String)>,
    pub is_fresh: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RunOptions {
    num_samples: Option<usize>,
    subsampling: Subsampling,
    cache_policy: CachePolicy,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum CachePolicy {
    #[default]
    Reuse,
    Update,
    NoCache,
}

struct Suite<'a, 'r> {
    reader: &'a mut Reader<'r>,
    config: Values,
    defaults: Defaults,
    sampling: Sampling,
    model_nodes: Entities<'a>,
    models: Rc<IndexMap<String, Model<'a>>>,
    /// The models that judge, play a part or write rows.
    helpers: HashSet<String>,
    datasets: Entities<'a>,
    generators: Entities<'a>,
    /// None for one that is being read.
    read_datasets: HashMap<String, Option<Rc<Data>>>,
}

/// Whether a config is in this form.
pub fn is_suite(root: &Node) -> bool {
    root.get("dataset").is_none()
        && ["tasks", "datasets", "evaluation"].iter().any(|key| root.get(key).is_some())
}

pub fn lower(reader: &mut Reader, root: &Node) -> Result<Lowered> {
    let (config, filled) = with_directives(root)?;
    let root = &root.with_value(&filled);
    root.get("run_config").map_or(Ok(()), |options| options.check_range("num_samples", 1.0..=1e9, ""))?;
    let options: RunOptions = root.optional("run_config")?.unwrap_or_default();
    let adapters = Entities::new("adapter", root.list("model_adapters"))?;
    adapters.entries.values().try_for_each(|node| models::adapter(node).map(drop))?;
    let model_nodes = Entities::keyed_by("model", root.list("models"), models::key)?;
    let model = |(key, node): (&String, _)| Ok((key.clone(), reader.suite_model(key, node, &adapters)?));
    let mut suite = Suite {
        models: Rc::new(model_nodes.entries.iter().map(model).collect::<Result<_>>()?),
        reader,
        config,
        defaults: Defaults::default().under(root)?,
        sampling: Sampling { most: options.num_samples, method: options.subsampling },
        model_nodes,
        helpers: HashSet::new(),
        datasets: Entities::new("dataset", root.list("datasets"))?,
        generators: Entities::new("generator", root.list("dataset_generators"))?,
        read_datasets: HashMap::new(),
    };
    Ok(Lowered { is_fresh: options.cache_policy != CachePolicy::Reuse, ..suite.evaluate(root)? })
}

/// The values of `config`, and the config with all directives filled but those in tasks and generators.
fn with_directives(root: &Node) -> Result<(Values, Value)> {
    let declaring = root.get("evaluation").unwrap_or_else(|| root.with_value(&Value::Null));
    let (config, _) = configured(&declaring, (root, "config"), &Values::new())?;
    let mut filled = root.value.clone();
    for key in ["models", "datasets", "model_adapters", "evaluation", "policies", "run_config"] {
        if let Some(node) = root.get(key) {
            filled[key] = fill_config(&node, &config)?;
        }
    }
    Ok((config, fill_secrets(&root.with_value(&filled), &root.optional("secrets")?.unwrap_or_default())?))
}

impl Suite<'_, '_> {
    /// The model whose key is at `reference`, as a judge, a simulated user or a writer of rows.
    fn helper(&mut self, reference: &Node) -> Result<Target> {
        let key = self.model_nodes.find(reference)?.0;
        self.helpers.insert(key.clone());
        let entry = self.models[key].entry();
        if ["outputs", "url"].iter().any(|kind| entry.node.get(kind).is_some()) {
            return Err(reference.error_at(
                "",
                format!(
                    "`{key}` answers only a task's rows. Name a provider's model, or one with an adapter"
                ),
            ));
        }
        let target = self.reader.target(&entry, self.defaults, &Dataset::default())?;
        self.reader.check_price(&entry.node, &target, &[])?;
        Ok(target)
    }
}
