//! The config of one evaluation: a dataset, a prompt, models and metrics.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::document::Node;
use super::field_map::FieldSettings;
use super::targets::{self, Targets};
use super::{GateSettings, Plan, StatisticsSettings, Task, metrics, provider, read_dataset};
use crate::call::{Target, Trust};
use crate::data::{ColumnMapping, Dataset, Layout, Level, validate};
use crate::error::{Error, Result};
use crate::metric::{self, Metric, MetricSpec, References, Scale};
use crate::runner::{RetrySettings, STARTING_CONCURRENCY};
use crate::secrets::{Environment, Scrubber};
use crate::solver::{Prompt, PromptSpec};
use crate::source::Source;
use crate::text::some_of;

const TASK_KEY: &str = "eval";
const SECONDS_IN_A_DAY: f64 = 86_400.0;

/// The keys with a leading underscore have several shapes, and are read one by one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunConfig {
    #[serde(rename = "dataset")]
    _dataset: IgnoredAny,
    mapping: Option<ColumnMapping>,
    #[serde(rename = "field_map")]
    _field_map: Option<IgnoredAny>,
    #[serde(rename = "input_serializer")]
    _input_serializer: Option<IgnoredAny>,
    #[serde(rename = "system_prompt")]
    _system_prompt: Option<IgnoredAny>,
    #[serde(rename = "prompt")]
    _prompt: Option<IgnoredAny>,
    #[serde(rename = "models")]
    _models: IgnoredAny,
    #[serde(rename = "metrics")]
    _metrics: Option<IgnoredAny>,
    #[serde(rename = "gate")]
    _gate: Option<IgnoredAny>,
    #[serde(rename = "statistics")]
    _statistics: Option<IgnoredAny>,
    seed: Option<i64>,
    concurrency: Option<usize>,
    repeats: Option<u16>,
    budget_usd: Option<f64>,
    retry: Option<RetrySettings>,
}

pub fn lower(
    root: &Node,
    source: &dyn Source,
    environment: &Environment,
    config: serde_json::Value,
    scrubber: Scrubber,
) -> Result<Plan> {
    if !root.value.is_object() {
        return Err(root.error_at("", "this is no config. It needs at least `dataset` and `models`"));
    }
    let run: RunConfig = root.parse()?;
    check_numbers(root)?;
    let gate = root.get("gate").map_or(Ok(GateSettings::default()), |gate| GateSettings::read(&gate))?;
    let fields = FieldSettings::of_config(root, source)?;
    let mut prompt: PromptSpec =
        root.get("prompt").map_or(Ok(PromptSpec::default()), |prompt| read_prompt(&prompt))?;
    prompt.system = prompt.system.or(fields.system());
    let (model_nodes, metric_nodes) = (root.list("models"), root.list("metrics"));
    let specs: Vec<MetricSpec> = metric_nodes.iter().map(metrics::read).collect::<Result<_>>()?;
    check_distinct(&metric_nodes, specs.iter().map(|spec| &spec.label))?;

    let mut layout = layout(root, run.mapping.or(fields.mapping()), &specs)?;
    layout.serializer = fields.input_serializer;
    layout.outputs = model_nodes.iter().filter_map(targets::output_column).map(str::to_owned).collect();
    let dataset_node = root.get("dataset").ok_or_else(|| root.error_at("dataset", "name a data file"))?;
    let dataset = read_dataset(source, &dataset_node, dataset_node.parse_or_short("path")?, layout)?;
    let built = |(spec, node): (MetricSpec, &Node)| {
        Metric::new(spec, &dataset).map_err(|error| node.locate("", error))
    };
    let metrics: Vec<Metric> = specs.into_iter().zip(&metric_nodes).map(built).collect::<Result<_>>()?;
    let warnings = check_data(&dataset, &metrics)?;

    let mut reader = Targets {
        source,
        environment: Arc::new(environment.clone()),
        dataset: &dataset,
        seed: run.seed,
        // Probing for more slots makes a small server queue, which would be measured as the model's latency.
        concurrency: run.concurrency.or(is_gated(&metrics, Scale::Seconds).then_some(STARTING_CONCURRENCY)),
        repeats: run.repeats,
        endpoints: Vec::new(),
    };
    let targets: Vec<Target> = model_nodes.iter().map(|node| reader.read(node)).collect::<Result<_>>()?;
    let mut endpoints = reader.endpoints;
    endpoints.extend(provider::usable_endpoints(environment));
    if targets.is_empty() {
        return Err(
            root.error_at("models", "there is nothing to evaluate. Add a model, such as openai/gpt-6-luna")
        );
    }
    check_distinct(&model_nodes, targets.iter().map(|target| &target.label))?;
    for (target, node) in targets.iter().zip(&model_nodes) {
        check_spend_is_known(target, &metrics, run.budget_usd)
            .map_err(|message| node.error_at("", message))?;
    }
    if root.get("prompt").is_some() || targets.iter().any(|target| target.access().is_some()) {
        Prompt::new(&prompt, &dataset.layout).map_err(|error| root.locate("prompt", error))?;
    }

    let task = Task { key: TASK_KEY.into(), dataset: Arc::new(dataset), prompt, targets, metrics };
    let retry = run.retry.unwrap_or_default();
    Ok(Plan {
        statistics: StatisticsSettings::read(root, std::slice::from_ref(&task))?,
        tasks: vec![task],
        gate,
        retry,
        budget_usd: run.budget_usd,
        endpoints,
        config,
        scrubber,
        warnings,
    })
}

fn check_numbers(root: &Node) -> Result<()> {
    targets::check_limits(root)?;
    root.check_range("budget_usd", 0.0..=1e9, "")?;
    let Some(retry) = root.get("retry") else {
        return Ok(());
    };
    retry.check_range("max_attempts", 1.0..=1000.0, "")?;
    retry.check_range("base_delay", 0.0..=SECONDS_IN_A_DAY, " seconds")?;
    retry.check_range("max_delay", 0.0..=SECONDS_IN_A_DAY, " seconds")?;
    retry.check_range("timeout", 0.001..=SECONDS_IN_A_DAY, " seconds")
}

fn read_prompt(node: &Node) -> Result<PromptSpec> {
    // YAML reads `prompt: {Question}` as a key without a value.
    match node.value.as_object().and_then(|fields| fields.iter().next().filter(|_| fields.len() == 1)) {
        Some((key, serde_json::Value::Null)) if key != "system" && key != "user" => {
            Err(node
                .error_at("", format!("put quotes around a prompt that starts with a brace: \"{{{key}}}\"")))
        }
        _ => node.parse_or_short("user"),
    }
}

fn layout(root: &Node, mapping: Option<ColumnMapping>, metrics: &[MetricSpec]) -> Result<Layout> {
    let compares = |spec: &&MetricSpec| {
        metric::find(&spec.name)
            .and_then(|metric| metric.recipe(&spec.options))
            .is_ok_and(|recipe| recipe.references() == References::Required)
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

fn check_distinct<'a>(nodes: &[Node], labels: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match nodes.iter().zip(labels).find(|(_, label)| !seen.insert(*label)) {
        Some((node, label)) => {
            Err(node.error_at("", format!("two entries are called `{label}`. Give one a `label`")))
        }
        None => Ok(()),
    }
}

/// Fails on the data's errors, and gives its warnings.
fn check_data(dataset: &Dataset, metrics: &[Metric]) -> Result<Vec<String>> {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        validate(dataset).into_iter().partition(|issue| issue.level == Level::Error);
    if !errors.is_empty() {
        return Err(Error::Data(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
            .at(&dataset.path));
    }
    let mut warnings: Vec<_> = warnings.iter().map(|issue| format!("{}: {issue}", dataset.path)).collect();
    for metric in metrics {
        let doubts: Vec<_> = dataset
            .records
            .iter()
            .filter_map(|record| Some((record.number, metric.doubt(record)?)))
            .collect();
        if let Some(&(_, (level, doubt))) = doubts.first() {
            let rows = some_of(doubts.iter().map(|(number, _)| number), 8);
            let message = format!("{}: row {rows}: for `{}`, {doubt}", dataset.path, metric.spec.label);
            if level == Level::Error {
                return Err(Error::Data(message));
            }
            warnings.push(message);
        }
        let labelled = || dataset.records.iter().filter(|record| !metric.expected(record).is_empty());
        let unusable: Vec<_> =
            labelled().filter(|record| !metric.applies_to(record)).map(|record| record.number).collect();
        let problem = format!("`{}` finds nothing to compare with in the expected answer", metric.spec.label);
        match unusable.len() {
            0 => {}
            all if all == labelled().count() => {
                let advice = "Check the metric, its `extract_expected` and `mapping.expected`";
                return Err(Error::Data(format!("{problem} of any row. {advice}")).at(&dataset.path));
            }
            _ => {
                warnings.push(format!("{}: {problem}, and skips row {}", dataset.path, some_of(unusable, 8)))
            }
        }
    }
    Ok(warnings)
}

fn is_gated(metrics: &[Metric], scale: Scale) -> bool {
    metrics.iter().any(|metric| metric.scale == scale && metric.spec.common.gate)
}

/// A limit on money or time that nothing measures would always pass.
fn check_spend_is_known(target: &Target, metrics: &[Metric], budget_usd: Option<f64>) -> Result<(), String> {
    let gated = |scale| is_gated(metrics, scale);
    let needs_price = gated(Scale::Dollars) || budget_usd.is_some();
    match &target.model {
        Some(model) if needs_price && target.price.is_none() && !model.has_listed_price() => Err(format!(
            "`cost` and `budget_usd` need a price, and the price table has none for `{}`. Add `price: \
             {{input: 0.10, output: 0.50}}`, in US dollars for a million tokens",
            model.name
        )),
        None if target.trust == Trust::Recorded && (gated(Scale::Dollars) || gated(Scale::Seconds)) => {
            Err("recorded answers have no cost or latency. Remove those metrics, or give them `gate: false`"
                .into())
        }
        _ => Ok(()),
    }
}
