//! What every export reads: the verdict and the scores, as the run reported them or else as they can be computed.

use std::collections::HashMap;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::results::{Results, Run, State, TaskResults};
use crate::verdict::evidence::first_extras;
use crate::verdict::standings::{self, Difference};
use crate::verdict::{Score, Subject, Verdict, scores_of};

pub struct Digest<'a> {
    pub results: &'a Results,
    /// None for a whole run whose file does not hold its report.
    pub verdict: Option<Verdict>,
    pub headline: String,
    pub scores: Vec<Score>,
    pub differences: Vec<Difference>,
    /// For each task.
    metrics: Vec<Vec<Metric>>,
    /// The positions of the scores of each task and model.
    positions: HashMap<(String, String), Vec<usize>>,
}

/// The part of `report.json` that exports use.
#[derive(Deserialize)]
struct Reported {
    verdict: Option<Verdict>,
    headline: String,
    scores: Vec<Score>,
    #[serde(default)]
    differences: Vec<Difference>,
}

/// One target on one task.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub task: &'a TaskResults,
    pub metrics: &'a [Metric],
    pub run: &'a Run,
}

impl<'a> Digest<'a> {
    pub fn of(results: &'a Results) -> Result<Self> {
        let metrics: Vec<_> = results.tasks.iter().map(TaskResults::scorers).collect::<Result<_>>()?;
        let Reported { verdict, headline, scores, differences } = match &results.report {
            Some(report) => serde_json::from_str(report.get()).map_err(|error| {
                Error::Results(format!(
                    "the report in these results is damaged ({error}). Use the results.json that a run wrote"
                ))
            })?,
            None => computed(results, &metrics),
        };
        let verdict = verdict.or((results.state != State::Complete).then_some(Verdict::Incomplete));
        let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, score) in scores.iter().enumerate() {
            positions.entry((score.task.clone(), score.model.clone())).or_default().push(at);
        }
        Ok(Self { results, verdict, headline, scores, differences, metrics, positions })
    }

    pub fn tasks(&self) -> impl Iterator<Item = (&TaskResults, &[Metric])> + Clone {
        self.results.tasks.iter().zip(self.metrics.iter().map(Vec::as_slice))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        self.tasks().flat_map(|(task, metrics)| task.runs.iter().map(move |run| Entry { task, metrics, run }))
    }

    /// The scores on all rows.
    pub fn wholes(&self) -> impl Iterator<Item = &Score> + Clone {
        self.scores.iter().take_while(|score| score.slice.is_none())
    }

    /// An entry's scores, those on all rows first.
    pub fn scores_of(&self, entry: Entry) -> impl Iterator<Item = &Score> + use<'_> {
        let positions = self.positions.get(&(entry.task.key.clone(), entry.run.target.label.clone()));
        positions.into_iter().flatten().map(|&at| &self.scores[at])
    }

    /// An entry's scores on all rows.
    pub fn wholes_of(&self, entry: Entry) -> impl Iterator<Item = &Score> + use<'_> {
        self.scores_of(entry).take_while(|score| score.slice.is_none())
    }

    /// An entry's score on all rows, by a metric's label.
    pub fn whole(&self, entry: Entry, metric: &str) -> Option<&Score> {
        self.wholes_of(entry).find(|score| score.metric == metric)
    }

    pub fn is_incomplete(&self) -> bool {
        self.verdict == Some(Verdict::Incomplete)
    }

    pub fn has_several_tasks(&self) -> bool {
        self.results.tasks.len() > 1
    }

    pub fn has_baseline(&self) -> bool {
        self.results.runs().any(|run| run.base.is_some())
    }

    pub fn verdict_name(&self) -> String {
        self.verdict.map_or("no verdict", Verdict::name).replace('_', " ")
    }

    /// What became of a score. Half a run shows nothing.
    pub fn status(&self, score: &Score) -> String {
        match score.gated {
            _ if self.is_incomplete() => String::new(),
            true => score.status.name().to_owned(),
            false => "not gated".into(),
        }
    }
}

impl Entry<'_> {
    /// The further numbers of the metric at `at`, such as precision beside F1.
    pub fn extras(&self, at: usize) -> Vec<(String, f64)> {
        first_extras(&self.run.trials, self.task.dataset.records.len(), at, &self.metrics[at])
    }
}

fn computed(results: &Results, metrics: &[Vec<Metric>]) -> Reported {
    let (mut scores, mut differences) = (Vec::new(), Vec::new());
    for (task, metrics) in results.tasks.iter().zip(metrics) {
        for run in &task.runs {
            scores.extend(scores_of(
                0,
                &Subject { task, metrics, run, comparison: None },
                &results.statistics,
            ));
        }
        differences.extend(standings::differences(task, metrics, &results.statistics));
    }
    scores.sort_by_key(|score| score.slice.is_some());
    let headline = match (results.state, results.shard) {
        (State::Complete, _) => "This file holds scores, and no verdict".into(),
        (_, Some(shard)) => format!("Incomplete: this is shard {shard} of a run"),
        _ => "Incomplete: these results cover only part of the evaluation".into(),
    };
    Reported { verdict: None, headline, scores, differences }
}
