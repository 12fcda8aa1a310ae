//! A task's `scorers`, with its `trials` and `actions`, as our metrics.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Suite;
use super::aggregators::{Aggregator, aggregator, aggregators_of};
use super::entities::{self, Entities};
use super::templates::{Templates, reads_reply};
use crate::call::{Program, Target};
use crate::config::metrics::check_bounds;
use crate::config::node::Node;
use crate::config::program;
use crate::config::targets::Defaults;
use crate::error::Result;
use crate::generate::FilterSpec;
use crate::metric::suite::{self, GraderSpec, SuiteMetric, SummarySpec};
use crate::metric::{CommonOptions, MetricSpec, Recipe};
use crate::text::suggest;

const SCORERS: [(&str, &[&str]); 7] = [
    ("string_equals", &["ground_truth", "value"]),
    ("string_equals_mcqa", &["ground_truth_choice", "choices", "value"]),
    ("bleu", &["ground_truth", "value"]),
    (
        "model_as_a_judge_classifier",
        &[
            "model_key",
            "system_prompt",
            "user_prompt",
            "use_structured_outputs",
            "correct_labels",
            "incorrect_labels",
        ],
    ),
    (
        "model_as_a_judge_scorer",
        &["model_key", "system_prompt", "user_prompt", "use_structured_outputs", "score_min", "score_max"],
    ),
    (
        "labeler_via_model",
        &["model_key", "system_prompt", "user_prompt", "use_structured_outputs", "valid_labels"],
    ),
    ("python", &["compute_scores_snippet", "interpreter", "depends_on"]),
];
const TEMPLATE_KEYS: [&str; 6] =
    ["ground_truth", "ground_truth_choice", "choices", "value", "system_prompt", "user_prompt"];
const SUMMARIES: [(&str, &[&str]); 8] = [
    ("mean", &["field"]),
    ("min", &["field"]),
    ("max", &["field"]),
    ("std_dev", &["field"]),
    ("frequency", &["field"]),
    ("weighted_average", &["field", "weights"]),
    ("binary-classification", &["field_gt", "field_pred", "positive_answer"]),
    ("multiclass-classification", &["field_gt", "field_pred"]),
];
/// The options of our own metrics that a scorer's metric takes too.
const OUR_KEYS: [&str; 5] = ["tolerance", "min", "max", "gate", "count_failed"];

/// A metric of a scorer, before the task's columns are known.
pub struct Scored<'n> {
    pub node: Node<'n>,
    pub spec: MetricSpec,
    pub metric: SuiteMetric,
    pub names: Names,
    /// The position of the aggregator that it is of.
    aggregator: Option<usize>,
}

/// What a policy may call a metric.
#[derive(Clone, Default)]
pub struct Names {
    pub name: String,
    pub key: Option<String>,
    pub scorer: Option<String>,
}

/// An entry of `scorers`.
struct Scorer<'n, 'e> {
    node: Node<'n>,
    key: String,
    grader: GraderSpec,
    judge: Option<Target>,
    exclusions: &'e [FilterSpec],
}

impl Suite<'_, '_> {
    pub(super) fn scorers<'n>(
        &mut self,
        definition: &Node<'n>,
        trials: Option<&Node<'n>>,
        templates: &mut Templates<'n>,
    ) -> Result<Vec<Scored<'n>>> {
        let exclusions: Vec<FilterSpec> = definition
            .list("actions")
            .iter()
            .map(|node| exclusion(node, templates))
            .collect::<Result<_>>()?;
        let listed = trials.map(|trials| trials.list("score_aggregators")).unwrap_or_default();
        let aggregators: Vec<Aggregator> = listed.into_iter().map(aggregator).collect::<Result<_>>()?;
        let scorers = definition.list("scorers");
        Entities::new("scorer", scorers.iter().filter(|node| node.get("key").is_some()).cloned().collect())?;
        let mut all = Vec::new();
        for node in scorers {
            let scorer = self.scorer(node, &exclusions, templates)?;
            let listed = scorer.node.list("metrics");
            for entry in listed.iter().map(Some).chain(listed.is_empty().then_some(None)) {
                all.extend(scorer.metrics(entry, &aggregators)?);
            }
        }
        check_all_used(&aggregators, &all)?;
        tell_apart(&mut all);
        Ok(all)
    }

    fn scorer<'n, 'e>(
        &mut self,
        node: Node<'n>,
        exclusions: &'e [FilterSpec],
        templates: &mut Templates<'n>,
    ) -> Result<Scorer<'n, 'e>> {
        let kind = entities::kind(&node, ("type", None), &SCORERS, &["metrics"])?;
        for template in
            TEMPLATE_KEYS.iter().filter_map(|key| node.get(key)).filter(|node| node.value.is_string())
        {
            templates.note(&template)?;
        }
        check_sees_answer(&node)?;
        Ok(Scorer {
            grader: node.parse()?,
            judge: self.judge(&node)?,
            key: node.optional("key")?.unwrap_or_else(|| kind.to_owned()),
            exclusions,
            node,
        })
    }

    fn judge(&mut self, scorer: &Node) -> Result<Option<Target>> {
        let Some(snippet) = scorer.optional::<String>("compute_scores_snippet")? else {
            return scorer
                .get("user_prompt")
                .map(|_| self.helper(&scorer.required("model_key")?))
                .transpose();
        };
        if !snippet.contains("compute_scores") {
            return Err(scorer
                .error_at("compute_scores_snippet", "define `compute_scores(sample, solver_output)` here"));
        }
        let interpreter: Option<String> = scorer.optional("interpreter")?;
        let program = Program {
            command: Program::python(interpreter.as_deref(), "snippet", &snippet),
            folder: scorer.folder("compute_scores_snippet").to_owned(),
            environment: self.reader.environment.clone(),
            persistent: true,
            is_metric: true,
        };
        let identity = json!(["snippet", snippet, interpreter]);
        let target =
            program::target("python".into(), identity, scorer.subfolder("compute_scores_snippet"), program);
        self.reader.with_limits(scorer, target, Defaults::default()).map(Some)
    }
}

impl<'n> Scorer<'n, '_> {
    /// What an entry of its `metrics`, or else its usual one, comes to: a metric for each aggregator that applies.
    fn metrics(&self, listed: Option<&Node<'n>>, aggregators: &[Aggregator]) -> Result<Vec<Scored<'n>>> {
        let usual =
            if matches!(self.grader, GraderSpec::LabelerViaModel { .. }) { "frequency" } else { "mean" };
        let usual = json!({"type": usual, "name": self.key});
        let entry = listed.cloned().unwrap_or_else(|| self.node.with_value(&usual));
        let shared = [&OUR_KEYS[..], &["name", "higher_is_better"]].concat();
        let kind = entities::kind(&entry, ("type", None), &SUMMARIES, &shared)?;
        let summary: SummarySpec = entry.parse()?;
        let field = summary.field().or(self.grader.field());
        let name =
            entry.optional("name")?.unwrap_or_else(|| format!("{}_{kind}", field.unwrap_or(&self.key)));
        let chosen = aggregators_of(aggregators, field);
        if !chosen.is_empty() && !summary.is_mean() {
            return Err(
                entry.error_at("type", "only a mean or a weighted average can be taken of aggregated trials")
            );
        }
        let scored = |position: Option<usize>| {
            let aggregator = position.map(|at| &aggregators[at]);
            let title = aggregator.filter(|_| chosen.len() > 1).map(|aggregator| &aggregator.title);
            let name = title.map_or(name.clone(), |title| format!("{name} {title}"));
            let metric = SuiteMetric {
                summary: aggregator.map_or(summary.clone(), |aggregator| summary.of_field(&aggregator.field)),
                grader: self.grader.clone(),
                value: self.node.optional("value")?,
                exclusions: self.exclusions.to_vec(),
                higher_is_better: entry.optional("higher_is_better")?.unwrap_or(true),
                column: None,
            };
            let spec = MetricSpec {
                label: name.clone(),
                common: common_options(&entry, &metric)?,
                judge: self.judge.clone(),
                over_repeats: aggregator.and_then(|aggregator| aggregator.rule),
                ..MetricSpec::named(suite::DEFINITION.name)
            };
            let names = Names { name, key: entry.optional("key")?, scorer: Some(self.key.clone()) };
            Ok(Scored {
                node: listed.unwrap_or(&self.node).clone(),
                spec,
                metric,
                names,
                aggregator: position,
            })
        };
        chosen.iter().copied().map(Some).chain(chosen.is_empty().then_some(None)).map(scored).collect()
    }
}

fn check_all_used(aggregators: &[Aggregator], all: &[Scored]) -> Result<()> {
    let Some(unused) =
        (0..aggregators.len()).find(|&at| all.iter().all(|scored| scored.aggregator != Some(at)))
    else {
        return Ok(());
    };
    let Aggregator { node, field, .. } = &aggregators[unused];
    let fields =
        all.iter().filter_map(|scored| scored.metric.summary.field().or(scored.metric.grader.field()));
    Err(node.error_at("score_name", format!("no metric is of a score `{field}`. {}", suggest(field, fields))))
}

/// A scorer that is blind to the answer would give both sides of a comparison the same score.
fn check_sees_answer(scorer: &Node) -> Result<()> {
    let sees_it = |key: &&str| scorer.value[key].as_str().is_some_and(reads_reply);
    let blind = match (scorer.get("value"), scorer.get("user_prompt")) {
        (Some(_), _) => Some("value").filter(|key| !sees_it(key)),
        (_, Some(_)) => Some("user_prompt").filter(|key| !sees_it(key) && !sees_it(&"system_prompt")),
        _ => None,
    };
    blind.map_or(Ok(()), |key| {
        Err(scorer.error_at(key, "this does not hold the answer. Add {{ trace.get_last_assistant_text() }}"))
    })
}

fn exclusion<'n>(node: &Node<'n>, templates: &mut Templates<'n>) -> Result<FilterSpec> {
    entities::kind(node, ("action", None), &[("exclude_from_metrics", &["filter"])], &[])?;
    let filter = node.required("filter")?;
    let spec: FilterSpec = filter.parse()?;
    templates.note_text(&filter, spec.template())?;
    Ok(spec)
}

fn common_options(node: &Node, metric: &SuiteMetric) -> Result<CommonOptions> {
    check_bounds(node, metric.scale())?;
    let ours: Map<String, Value> =
        OUR_KEYS.iter().filter_map(|key| Some(((*key).to_owned(), node.get(key)?.value.clone()))).collect();
    let is_comparable = metric.summary.is_comparable();
    if let Some(key) = ours.keys().find(|key| !is_comparable && *key != "count_failed") {
        return Err(
            node.error_at(key, "this kind of metric is only reported. Set a bound on it in `policies`")
        );
    }
    let options: CommonOptions = node.parse_value(&ours.into())?;
    Ok(CommonOptions { gate: options.gate && is_comparable, ..options })
}

/// Two scorers may each have an `is_correct_mean`.
fn tell_apart(all: &mut [Scored]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    all.iter().for_each(|scored| *uses.entry(scored.spec.label.clone()).or_default() += 1);
    for Scored { spec, names, .. } in all.iter_mut().filter(|scored| uses[&scored.names.name] > 1) {
        spec.label = format!("{}.{}", names.scorer.as_deref().unwrap_or_default(), names.name);
    }
}
