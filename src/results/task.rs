//! One task's part of the results.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{State, Trial, firsts, trials_of};
use crate::call::Target;
use crate::config::Task;
use crate::data::Dataset;
use crate::error::Result;
use crate::metric::{Metric, MetricSpec};
use crate::secrets::Scrubber;
use crate::solver::PromptSpec;

/// One task's rows, and each target's answers to them.
#[derive(Serialize, Deserialize)]
pub struct TaskResults {
    /// The task's name.
    pub key: String,
    /// The rows.
    pub dataset: Arc<Dataset>,
    /// The prompt.
    pub prompt: PromptSpec,
    /// The metrics, in the order of [`Trial::scores`].
    pub metrics: Vec<MetricSpec>,
    /// An entry a target.
    pub runs: Vec<Run>,
}

/// One target's answers.
#[derive(Serialize, Deserialize)]
pub struct Run {
    /// Who answered.
    pub target: Target,
    /// The key of the task specification that it fulfils, in a suite that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub specification: Option<String>,
    /// Its trials, in order of row and then of draw.
    pub trials: Vec<Trial>,
    /// The baseline's trials on the same rows, scored as these are. A file keeps those that differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub base_trials: Vec<Trial>,
    /// What it was compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
}

/// The baseline's side of a run.
#[derive(Serialize, Deserialize)]
pub struct Base {
    /// The label of the baseline's target.
    pub label: String,
    /// The rows that it has no answer to, in order.
    pub lacks: Vec<usize>,
}

impl Run {
    /// The baseline's trials on a row, in a run that has been compared and stored.
    pub fn base_trials_of(&self, row: usize) -> &[Trial] {
        match (&self.base, trials_of(&self.base_trials, row)) {
            (Some(base), []) if base.lacks.binary_search(&row).is_err() => trials_of(&self.trials, row),
            (_, trials) => trials,
        }
    }
}

impl TaskResults {
    /// A task with no trials yet, and without secrets. `specifications` are by task and model.
    pub(super) fn planned(
        task: &Task,
        scrubber: &Scrubber,
        specifications: &HashMap<[&String; 2], &String>,
    ) -> Self {
        let run = |target: &Target| Run {
            specification: specifications.get(&[&task.key, &target.label]).map(|&key| key.clone()),
            target: target.scrubbed(scrubber),
            trials: Vec::new(),
            base_trials: Vec::new(),
            base: None,
        };
        let metric = |metric: &Metric| {
            let mut spec = metric.spec.clone();
            spec.options.values_mut().for_each(|value| scrubber.scrub_json(value));
            spec.judge = spec.judge.map(|judge| judge.scrubbed(scrubber));
            spec
        };
        Self {
            key: task.key.clone(),
            dataset: task.dataset.scrubbed(scrubber).map_or_else(|| task.dataset.clone(), Arc::new),
            prompt: task
                .prompt
                .map(&|text| scrubber.clean(text).into_owned(), &|model| model.scrubbed(scrubber)),
            metrics: task.metrics.iter().map(metric).collect(),
            runs: task.targets.iter().map(run).collect(),
        }
    }

    /// The metrics, ready to score these rows.
    pub fn scorers(&self) -> Result<Vec<Metric>> {
        (0..self.metrics.len()).map(|at| self.scorer(at)).collect()
    }

    /// The one at a position. Making it may read every row.
    pub fn scorer(&self, at: usize) -> Result<Metric> {
        Metric::new(self.metrics[at].clone(), &self.dataset)
    }

    pub(super) fn is_consistent(&self, state: State) -> bool {
        let fits = |trial: &Trial| {
            trial.row < self.dataset.records.len()
                && trial.scores.len() == self.metrics.len()
                && !trial.calls.is_empty()
        };
        let is_sound = |trials: &[Trial]| {
            trials.iter().all(fits) && trials.is_sorted_by_key(|trial| (trial.row, trial.draw))
        };
        let is_whole = |run: &Run| {
            let planned = self.dataset.records.len() * usize::from(run.target.repeats);
            planned > 0 && firsts(&run.trials).count() == planned
        };
        self.dataset.is_consistent()
            && !self.runs.is_empty()
            && self.runs.iter().all(|run| {
                is_sound(&run.trials)
                    && is_sound(&run.base_trials)
                    && (state == State::Partial || is_whole(run))
            })
    }
}
