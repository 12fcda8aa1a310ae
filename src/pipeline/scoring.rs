//! The scores of stored answers, as they are or by other metrics, with no request.

use super::jobs::Job;
use super::marking::Marker;
use super::side::transcript;
use crate::call::Answers;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::results::{Results, Run, TaskResults, Trial, firsts};
use crate::runner::{Runner, Setup, Store};
use crate::secrets::Scrubber;
use crate::solver::Prompt;
use crate::verdict::evidence::{first_extras, first_score, first_tallies};

/// One metric on one target's first answers.
#[derive(Clone, Debug, PartialEq)]
pub struct MetricResult {
    /// The task's key.
    pub task: String,
    /// The target's label.
    pub model: String,
    /// The metric's label.
    pub metric: String,
    /// The score, unless no row could be scored.
    pub value: Option<f64>,
    /// Each row's score, in the dataset's order.
    pub per_row: Vec<Option<f64>>,
    /// More numbers, such as precision beside F1.
    pub extras: Vec<(String, f64)>,
    /// How many rows were scored.
    pub rows: usize,
    /// Which way is better.
    pub higher_is_better: bool,
}

/// The scores that results hold, by task, then target, then metric.
pub fn scores(results: &Results) -> Result<Vec<MetricResult>> {
    let mut scores = Vec::new();
    for task in &results.tasks {
        let (metrics, rows): (_, Vec<usize>) = (task.scorers()?, (0..task.dataset.records.len()).collect());
        for Run { target, trials, .. } in &task.runs {
            for (at, metric) in metrics.iter().enumerate() {
                let per_row: Vec<_> =
                    rows.iter().map(|&row| metric.row_score(first_tallies(trials, row, at))).collect();
                scores.push(MetricResult {
                    task: task.key.clone(),
                    model: target.label.clone(),
                    metric: metric.spec.label.clone(),
                    value: first_score(trials, &rows, at, metric),
                    rows: per_row.iter().flatten().count(),
                    per_row,
                    extras: first_extras(trials, rows.len(), at, metric),
                    higher_is_better: metric.scale.higher_is_better(),
                });
            }
        }
    }
    Ok(scores)
}

/// Scores the first answers again, by each task's [`metrics`](TaskResults::metrics) as they now stand.
///
/// The verdict, the retests and the baseline's answers are dropped. A judge's opinions are only looked up.
pub async fn rescore(mut results: Results) -> Result<Results> {
    let mut store = Store::default();
    store.adopt(results.calls());
    let runner = Runner::new(Setup::new(store, Scrubber::default()));
    results.report = None;
    for task in &mut results.tasks {
        for judge in task.metrics.iter_mut().filter_map(|spec| spec.judge.as_mut()) {
            judge.answers = Answers::Stored;
        }
        let metrics = task.scorers()?;
        for at in 0..task.runs.len() {
            let trials = marked(task, &task.runs[at], &metrics, &runner).await?;
            let run = &mut task.runs[at];
            (run.trials, run.base_trials, run.base) = (trials, Vec::new(), None);
        }
    }
    Ok(results)
}

async fn marked(task: &TaskResults, run: &Run, metrics: &[Metric], runner: &Runner) -> Result<Vec<Trial>> {
    let records = &task.dataset.records;
    let marker = Marker::new(runner, records, metrics, &run.target);
    let prompt = Prompt::new(&task.prompt, &task.dataset.layout, run.target.takes_columns).ok();
    let mut trials = Vec::new();
    for stored in firsts(&run.trials) {
        let (Trial { row, draw, .. }, exchange) = (stored, stored.exchange());
        let conversation = transcript(prompt.as_ref().map(|prompt| (prompt, &records[*row])), &exchange);
        let occasion = Job::unsalted(*row, *draw).occasion();
        let trial = marker.mark(Trial::new(*row, *draw, exchange), &conversation, &occasion).await;
        if trial.unjudged().is_some() && stored.unjudged().is_none() {
            return Err(Error::Results(format!(
                "a judge has yet to rate row {} in this way. Run the config again to ask it",
                records[*row].id
            )));
        }
        trials.push(trial);
    }
    marker.combine_repeats(&mut trials);
    Ok(trials)
}
