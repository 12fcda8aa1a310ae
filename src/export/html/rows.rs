//! The rows and answers as the page's script reads them. Its JSDoc types mirror these.

use std::borrow::Cow;

use serde::Serialize;

use super::confusion::Labels;
use super::{HtmlOptions, name_of_entry};
use crate::export::answers::{self, Answered, Change};
use crate::export::digest::{Digest, Entry};
use crate::export::visible;
use crate::metric::Metric;
use crate::report::numbers;
use crate::results::{TaskResults, Trial};
use crate::verdict::evidence;

#[derive(Serialize)]
pub struct Task<'a> {
    key: &'a str,
    /// The names of the rows' fields, and of their answer keys.
    columns: Vec<&'a String>,
    keys: &'a [String],
    metrics: Vec<&'a str>,
    slices: Vec<String>,
    records: Vec<Record<'a>>,
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
struct Record<'a> {
    id: Cow<'a, str>,
    fields: Vec<Cow<'a, str>>,
    expected: Vec<String>,
    /// Positions in the task's slices.
    slices: Vec<usize>,
}

#[derive(Serialize)]
struct Run<'a> {
    model: &'a str,
    owner: String,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    record: usize,
    answers: Vec<Answer<'a>>,
    base: Vec<Answer<'a>>,
    /// For each metric.
    scores: Vec<Score>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<(String, Option<String>)>,
}

#[derive(Serialize)]
struct Answer<'a> {
    /// The answer, or why there is none.
    text: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<&'static str>,
}

#[derive(Serialize)]
struct Score {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wrong: bool,
}

pub fn of<'a>(digest: &'a Digest, options: HtmlOptions) -> Vec<Task<'a>> {
    digest.tasks().map(|(results, metrics)| task(digest, results, metrics, options)).collect()
}

fn task<'a>(digest: &Digest, task: &'a TaskResults, metrics: &'a [Metric], options: HtmlOptions) -> Task<'a> {
    let record = |record: &'a crate::data::Record| Record {
        id: visible(&record.id),
        fields: record.fields.iter().filter(|_| options.rows).map(|field| visible(field)).collect(),
        expected: record
            .expected
            .iter()
            .filter(|_| options.rows)
            .map(|valid| visible(&valid.join(" | ")).into())
            .collect(),
        slices: Vec::new(),
    };
    let mut records: Vec<Record> = task.dataset.records.iter().map(record).collect();
    let slices = evidence::slices(&task.dataset);
    for (at, rows) in slices.values().enumerate() {
        rows.iter().for_each(|&row| records[row].slices.push(at));
    }
    Task {
        key: &task.key,
        columns: task.dataset.layout.fields().collect(),
        keys: &task.dataset.layout.answer_keys,
        metrics: metrics.iter().map(|metric| &*metric.spec.label).collect(),
        slices: slices.keys().map(|name| visible(name).into()).collect(),
        records,
        runs: task.runs.iter().map(|own| run(digest, Entry { task, metrics, run: own }, options)).collect(),
    }
}

fn run<'a>(digest: &Digest, entry: Entry<'a>, options: HtmlOptions) -> Run<'a> {
    let mut labels =
        Labels::of(entry).filter(|_| options.rows).map(|labels| labels.pairs).unwrap_or_default();
    let answer = |trial: &'a Trial| Answer {
        text: visible(
            answers::text(trial).or(answers::problem(trial)).filter(|_| options.rows).unwrap_or_default(),
        ),
        ending: Some(answers::ending(trial)).filter(|ending| *ending != "answered"),
    };
    let row = |answered: Answered<'a>| {
        let score = |(at, metric): (usize, &Metric)| {
            let shown = |trials| answered.score(trials, at).map(|score| numbers::value(metric.scale, score));
            let (value, base) = (shown(answered.trials), shown(answered.base_trials));
            Score { value, base, change: answered.change(at).map(Change::name), wrong: answered.is_wrong(at) }
        };
        Row {
            record: answered.row,
            answers: answered.trials.iter().map(answer).collect(),
            base: answered.base_trials.iter().map(answer).collect(),
            scores: entry.metrics.iter().enumerate().map(score).collect(),
            labels: labels.remove(&answered.row),
        }
    };
    Run {
        model: &entry.run.target.label,
        owner: visible(&name_of_entry(digest, entry)).into(),
        rows: entry.answers().map(row).collect(),
    }
}
