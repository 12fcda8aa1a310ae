//! The config of one evaluation: a dataset, a prompt, models and metrics.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::check_distinct;
use super::field_map::FieldSettings;
use super::node::Node;
use super::rows::Sampling;
use super::targets::{Defaults, Entry};
use super::{Reader, Task, read_dataset, recorded};
use crate::data::{ColumnMapping, Layout, Table};
use crate::error::Result;
use crate::metric::{self, Metric, MetricSpec, References};
use crate::solver::{Prompt, PromptSpec};

/// The keys of a task, besides those of [`Defaults`].
pub const KEYS: [&str; 8] =
    ["dataset", "mapping", "field_map", "input_serializer", "system_prompt", "prompt", "models", "metrics"];

/// What a target is told.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptEntry {
    /// The system message, with {Column} placeholders.
    system: Option<String>,
    /// The user's message, with {Column} placeholders. By default it is the one input column.
    user: Option<String>,
}

impl Reader<'_> {
    /// The task under `node`, put to `models`. Its rows are a sample of `table`, or else of its own `dataset`.
    pub(super) fn short_task(
        &mut self,
        key: &str,
        node: &Node,
        models: &[Entry],
        defaults: Defaults,
        (table, sampling): (Option<&Table>, Sampling),
    ) -> Result<Task> {
        let defaults = defaults.under(node)?;
        let fields = FieldSettings::of_config(node, Some(self.source).filter(|_| table.is_none()))?;
        let mut prompt =
            node.get("prompt").map_or(Ok(PromptSpec::default()), |prompt| read_prompt(&prompt))?;
        prompt.system = prompt.system.or(fields.system());
        let metric_nodes = node.list("metrics");
        let specs: Vec<MetricSpec> =
            metric_nodes.iter().map(|node| self.metric(node, defaults)).collect::<Result<_>>()?;
        check_distinct(&metric_nodes, specs.iter().map(|spec| &spec.label), "a `label`")?;

        let mut layout = layout(node, node.optional("mapping")?.or(fields.mapping()), &specs)?;
        layout.serializer = fields.input_serializer;
        layout.outputs =
            models.iter().filter_map(|entry| recorded::column(&entry.node)).map(str::to_owned).collect();
        let dataset = match table {
            Some(table) => sampling.dataset(table, layout)?,
            None => {
                let dataset = node.required("dataset")?;
                sampling.of(read_dataset(self.source, &dataset, dataset.parse_or_short("path")?, layout)?)
            }
        };
        let built = |(spec, node): (MetricSpec, &Node)| {
            Metric::new(spec, &dataset).map_err(|error| node.locate("", error))
        };
        let metrics: Vec<Metric> = specs.into_iter().zip(&metric_nodes).map(built).collect::<Result<_>>()?;
        self.check_rows(&dataset, &metrics)?;
        for (metric, node) in metrics.iter().zip(&metric_nodes) {
            metric.spec.judge.iter().try_for_each(|judge| self.check_price(node, judge, &[]))?;
        }

        let task = Task {
            key: key.to_owned(),
            dataset: Arc::new(dataset),
            generated: None,
            prompt,
            targets: Vec::new(),
            metrics,
        };
        let targets = self.targets(node, models, defaults, &task)?;
        for (target, model) in targets.iter().zip(models) {
            if node.get("prompt").is_some() || target.access().is_some() {
                let needs_none = target.takes_columns && !wants_prompt(&model.node);
                Prompt::new(&task.prompt, &task.dataset.layout, needs_none)
                    .map_err(|error| node.locate("prompt", error))?;
            }
        }
        Ok(Task { targets, ..task })
    }
}

/// Whether a service's body would be empty without a prompt.
fn wants_prompt(entry: &Node) -> bool {
    let body = entry.value.get("body").map_or_else(|| json!("{prompt}"), Value::clone).to_string();
    entry.get("url").is_some()
        && ["{prompt}", "{{ prompt", "{{prompt", "{messages}"].iter().any(|name| body.contains(name))
}

fn read_prompt(node: &Node) -> Result<PromptSpec> {
    // YAML reads `prompt: {Question}` as a key without a value.
    match node.value.as_object().and_then(|fields| fields.iter().next().filter(|_| fields.len() == 1)) {
        Some((key, serde_json::Value::Null)) if key != "system" && key != "user" => {
            Err(node
                .error_at("", format!("put quotes around a prompt that starts with a brace: \"{{{key}}}\"")))
        }
        _ => node.parse_or_short("user").map(|PromptEntry { system, user }| PromptSpec {
            system,
            user,
            steps: Vec::new(),
        }),
    }
}

fn layout(root: &Node, mapping: Option<ColumnMapping>, metrics: &[MetricSpec]) -> Result<Layout> {
    let compares = |spec: &&MetricSpec| {
        let recipe = metric::find(&spec.name).and_then(|metric| metric.recipe(&spec.options));
        recipe.is_ok_and(|recipe| match recipe.references() {
            References::Required => true,
            // With no mapping to say whether there are right answers, a judge without a rubric needs them.
            References::Preferred => mapping.is_none() && !spec.options.contains_key("rubric"),
            References::Optional | References::Unused => false,
        })
    };
    let uses_mapped_key = metrics.iter().filter(compares).any(|spec| spec.common.expected.is_none());
    let mut layout = Layout::from(mapping.unwrap_or_else(|| {
        let usual = ColumnMapping::default();
        ColumnMapping { expected: usual.expected.filter(|_| uses_mapped_key), ..usual }
    }));
    if layout.input.is_empty() {
        return Err(root.error_at("mapping.input", "name at least one column"));
    }
    if uses_mapped_key && layout.answer_keys.is_empty() {
        return Err(
            root.error_at("mapping", "the metrics need the right answers. Name their column in `expected`")
        );
    }
    for column in metrics.iter().filter_map(|spec| spec.common.expected.as_ref()) {
        if layout.answer_key(Some(column)).is_none() {
            layout.answer_keys.push(column.clone());
        }
    }
    let leaked = layout.fields().find(|field| layout.answer_key(Some(field)).is_some());
    match leaked {
        Some(field) => Err(root.error_at(
            "mapping",
            format!(
                "`{field}` holds the expected answer, which a target must not see. Take it out of the inputs"
            ),
        )),
        None => Ok(layout),
    }
}
