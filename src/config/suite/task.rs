//! A task that has a `definition`. Its templates say which columns are inputs, and which only a scorer may see.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;

use super::Suite;
use super::entities::{self, check_entity};
use super::scorers::{Names, Scored};
use super::templates::{Templates, in_row, plain_column};
use crate::config::Task;
use crate::config::checks::check_distinct;
use crate::config::node::Node;
use crate::config::rows::Sampling;
use crate::config::targets::Defaults;
use crate::data::{Layout, Table};
use crate::error::Result;
use crate::json::{is_blank, json_text};
use crate::metric::Metric;
use crate::solver::{Prompt, PromptSpec};

const DEFINITION_KEYS: &[&str] =
    &["dataset", "solver", "scorers", "trials", "actions", "evaluated_entity_type"];
const ID_COLUMNS: [&str; 2] = ["sample_id", "id"];

/// The parts of the short form's `mapping` that no template implies.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Mapping {
    id: Option<String>,
    context: Vec<String>,
    slices: Vec<String>,
    must_pass: Option<String>,
}

impl Suite<'_, '_> {
    /// The task, with no target yet, and what a policy may call each of its metrics.
    pub(super) fn defined_task<'n>(
        &mut self,
        key: &str,
        node: &Node<'n>,
        trials: Option<&Node<'n>>,
        sampling: Sampling,
    ) -> Result<(Task, Vec<Names>)> {
        check_entity(node, &["definition", "config_spec", "mapping", "tasks", "evaluated_entity_type"])?;
        let definition = node.required("definition")?;
        entities::kind(
            &definition,
            ("type", Some("benchmark_task")),
            &[("benchmark_task", DEFINITION_KEYS)],
            &[],
        )?;
        let data = self.dataset(&definition.required("dataset")?.required("key")?)?;
        let (mut of_solver, mut of_scorers) = (Templates::default(), Templates::default());
        let solver = definition.required("solver")?;
        let prompt = PromptSpec { steps: self.solver(&solver, &mut of_solver)?, ..PromptSpec::default() };
        let mut scored = self.scorers(&definition, trials, &mut of_scorers)?;

        let inputs = of_solver.columns(&data.table)?;
        if inputs.is_empty() {
            return Err(solver.error_at(
                "",
                "no template uses `sample`, so every row would get the same request. Add a column",
            ));
        }
        let layout = layout(
            &data.table,
            inputs,
            of_scorers.columns(&data.table)?,
            &mut scored,
            node.optional("mapping")?.unwrap_or_default(),
        );
        if layout.input.is_empty() {
            return Err(node.error_at(
                "mapping.context",
                "rows pair up by their other columns. Leave one out of this list",
            ));
        }
        let dataset = sampling.dataset(&data.table, layout).map_err(|error| node.locate("", error))?;
        of_solver.try_on(&dataset)?;
        of_scorers.try_on(&dataset)?;
        let compiled =
            Prompt::new(&prompt, &dataset.layout, false).map_err(|error| solver.locate("", error))?;
        for record in dataset.records.iter().take(1) {
            let opening = compiled.next_turn(record, &Default::default());
            opening.map_err(|error| solver.locate("", in_row(error, &dataset, record)))?;
        }

        let nodes: Vec<Node> = scored.iter().map(|scored| scored.node.clone()).collect();
        check_distinct(
            &nodes,
            scored.iter().map(|scored| &scored.spec.label),
            "a `name`, or its scorer a `key`",
        )?;
        let built = |Scored { node, mut spec, metric, names, .. }| {
            spec.options = json!(metric).as_object().cloned().unwrap_or_default();
            Ok((Metric::new(spec, &dataset).map_err(|error| node.locate("", error))?, names))
        };
        let (metrics, names): (Vec<_>, Vec<_>) = scored.into_iter().map(built).collect::<Result<_>>()?;
        self.reader.check_rows(&dataset, &metrics)?;
        let generated = data.generated(sampling);
        Ok((
            Task {
                key: key.to_owned(),
                dataset: Arc::new(dataset),
                generated,
                prompt,
                targets: Vec::new(),
                metrics,
            },
            names,
        ))
    }
}

/// How many times a `trials` asks each row.
pub fn repeats(trials: Option<&Node>, defaults: Defaults) -> Result<Defaults> {
    let Some(trials) = trials else {
        return Ok(defaults);
    };
    check_entity(trials, &["num_trials", "score_aggregators"])?;
    trials.check_range("num_trials", 1.0..=1000.0, "")?;
    Ok(Defaults { repeats: trials.optional("num_trials")?.or(defaults.repeats), ..defaults })
}

/// A ground truth that is a plain column becomes its metric's answer key, which reports show as expected.
fn layout<'t>(
    table: &'t Table,
    inputs: IndexSet<&'t String>,
    mut for_scorers: IndexSet<&'t String>,
    scored: &mut [Scored],
    mapping: Mapping,
) -> Layout {
    let typed = table.typed_columns();
    let reads_as_text = |name: &String| {
        !typed.contains(name)
            || table.column(name).is_ok_and(|values| values.iter().all(serde_json::Value::is_i64))
    };
    let mut answer_keys = IndexSet::new();
    for Scored { spec, metric, .. } in scored {
        let named = |name: Option<&str>| table.columns().iter().find(|column| Some(column.as_str()) == name);
        let column = named(metric.grader.ground_truth().as_deref().and_then(plain_column))
            .filter(|name| reads_as_text(name));
        (metric.column, spec.common.expected) = (column.cloned(), column.cloned());
        answer_keys.extend(column);
        for_scorers.extend(named(metric.summary.truth()));
        if metric.grader.field().is_none() {
            for_scorers.extend(table.columns());
        }
    }
    answer_keys.extend(for_scorers.difference(&inputs));
    let is_id = |name: &&str| {
        let ids = table
            .columns()
            .iter()
            .any(|column| column == name)
            .then(|| table.column(name).ok())
            .flatten()
            .unwrap_or_default();
        let distinct: IndexSet<_> = ids.iter().filter(|id| !is_blank(id)).map(json_text).collect();
        distinct.len() == table.len()
    };
    // In the data's order, so that moving a placeholder does not make every row a new one.
    let input = table
        .columns()
        .iter()
        .filter(|column| inputs.contains(column) && !mapping.context.contains(column))
        .cloned()
        .collect();
    Layout {
        id: mapping.id.or_else(|| ID_COLUMNS.into_iter().find(is_id).map(str::to_owned)),
        typed: typed.into_iter().filter(|name| inputs.contains(name) || answer_keys.contains(name)).collect(),
        input,
        context: mapping.context,
        answer_keys: answer_keys.into_iter().cloned().collect(),
        slices: mapping.slices,
        must_pass: mapping.must_pass,
        ..Layout::default()
    }
}
