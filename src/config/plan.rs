//! What a config asks for, whichever form it was written in.

use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{GateSettings, Generated, Origins, Rule, RunConfig, StatisticsSettings, Supplied};
use crate::call::{Answers, Endpoint, Request, Target, provider};
use crate::data::{Dataset, Record};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::runner::RetrySettings;
use crate::secrets::{Environment, Scrubber};
use crate::solver::{Prompt, PromptSpec};
use crate::source::Source;
use crate::text::suggest;

/// Everything that a run is to do.
#[derive(Clone)]
pub struct Plan {
    /// The evaluations.
    pub tasks: Vec<Task>,
    /// The absolute rules.
    pub policies: Vec<Rule>,
    /// The task's key and the model's label for each of a suite's task specifications, by its key.
    pub specifications: IndexMap<String, (String, String)>,
    /// Whether the config says to reuse no earlier answer.
    pub is_fresh: bool,
    /// How the verdict is decided.
    pub gate: GateSettings,
    /// The intervals, and how models are compared with each other.
    pub statistics: StatisticsSettings,
    /// When requests are tried again.
    pub retry: RetrySettings,
    /// The most to spend, in US dollars.
    pub budget_usd: Option<f64>,
    /// The addresses that this config and environment vouch for, each with its key.
    pub endpoints: Vec<Endpoint>,
    /// The config with its directives resolved and its secrets removed.
    pub config: serde_json::Value,
    /// The file that each part of the config came from, by its key path.
    pub origins: Origins,
    /// Knows the secrets of the config and the environment.
    pub scrubber: Scrubber,
    /// What is odd in the data, but does not stop the run.
    pub warnings: Vec<String>,
    /// Whether this is only a part of what the config asks for.
    pub is_narrowed: bool,
}

/// One dataset, with the targets that answer it and the metrics that score them.
#[derive(Clone)]
pub struct Task {
    /// Its name in reports, which also pairs it with the baseline's.
    pub key: String,
    /// The rows.
    pub dataset: Arc<Dataset>,
    /// Set where those only stand in for rows that a model has yet to write.
    pub generated: Option<Generated>,
    /// The prompt, which has been checked against the rows' columns if any target is asked.
    pub prompt: PromptSpec,
    /// What answers.
    pub targets: Vec<Target>,
    /// What scores.
    pub metrics: Vec<Metric>,
}

impl Plan {
    /// Reads the config at `path`, and every file that it names, from `source`.
    pub fn load(source: &dyn Source, path: &Path, environment: &Environment) -> Result<Self> {
        RunConfig::load(source, path)?.plan(source, environment, &Supplied::default())
    }

    /// The tasks and models that `only` names, or all if it names none, with at most `limit` rows each.
    pub fn narrowed(mut self, only: &[String], limit: Option<usize>) -> Result<Self> {
        let keys: Vec<String> = self.tasks.iter().map(|task| task.key.clone()).collect();
        let labels = self.tasks.iter().flat_map(|task| &task.targets).map(|target| &target.label);
        let names: IndexSet<&str> =
            keys.iter().chain(labels).chain(self.specifications.keys()).map(String::as_str).collect();
        if let Some(wrong) = only.iter().find(|name| !names.contains(name.as_str())) {
            return Err(Error::Config(format!(
                "there is no task or model `{wrong}`. {}",
                suggest(wrong, names)
            )));
        }
        let (keys, others): (Vec<_>, Vec<_>) = only.iter().partition(|name| keys.contains(name));
        let pairs: Vec<_> =
            others.iter().filter_map(|name| self.specifications.get(*name).cloned()).collect();
        let labels: Vec<_> =
            others.into_iter().filter(|name| !self.specifications.contains_key(*name)).collect();
        let size = |plan: &Self| {
            plan.tasks.iter().map(|task| task.targets.len() * task.dataset.records.len()).sum::<usize>()
        };
        let whole = size(&self);
        for task in &mut self.tasks {
            let is_chosen = |label: &String| {
                let is_task = keys.contains(&&task.key) || (keys.is_empty() && pairs.is_empty());
                (is_task && (labels.is_empty() || labels.contains(&label)))
                    || pairs.contains(&(task.key.clone(), label.clone()))
            };
            task.targets.retain(|target| is_chosen(&target.label));
            limit.map_or(Ok(()), |limit| task.keep_rows(limit))?;
        }
        self.tasks.retain(|task| !task.targets.is_empty());
        if self.tasks.is_empty() {
            return Err(Error::Config(
                "none of these tasks is put to any of these models. Name others".into(),
            ));
        }
        self.is_narrowed |= size(&self) < whole
            || (limit.is_some() && self.tasks.iter().any(|task| task.generated.is_some()));
        Ok(self)
    }

    /// Leaves out what a narrowed plan has no use for.
    pub(crate) fn narrow_like(&mut self, other: &Self) -> Result<()> {
        if !other.is_narrowed {
            return Ok(());
        }
        let namesake = |task: &Task| other.tasks.iter().find(|chosen| chosen.key == task.key);
        self.tasks.retain(|task| namesake(task).is_some());
        for (chosen, task) in self.tasks.iter_mut().filter_map(|task| Some((namesake(task)?, task))) {
            let is_among =
                |targets: &[Target], target: &Target| targets.iter().any(|other| other.label == target.label);
            if chosen.targets.iter().all(|target| is_among(&task.targets, target)) {
                task.targets.retain(|target| is_among(&chosen.targets, target));
            }
            task.keep_rows(chosen.dataset.records.len())?;
        }
        Ok(())
    }

    /// Every model, program and service that may be asked.
    pub fn asked(&self) -> impl Iterator<Item = &Target> {
        self.tasks.iter().flat_map(Task::asked)
    }

    /// A stored target with the way to ask it, if this plan holds the same one or vouches for its address.
    pub fn revive(&self, stored: &Target) -> Option<Target> {
        let same = self.asked().find(|target| target.identity == stored.identity).and_then(Target::access);
        let limits = self.asked().filter_map(Target::access);
        let access = same.cloned().or_else(|| provider::revive(stored, &self.endpoints, limits))?;
        Some(Target { answers: Answers::Asked(access), ..stored.clone() })
    }
}

impl Task {
    /// Its targets that are asked, the models that play a part or write its rows, and its judges.
    pub fn asked(&self) -> impl Iterator<Item = &Target> {
        let writers = self.generated.iter().flat_map(|generated| generated.generator.models());
        let judges = self.metrics.iter().filter_map(|metric| metric.spec.judge.as_ref());
        self.targets
            .iter()
            .filter(|target| target.access().is_some())
            .chain(self.prompt.simulators())
            .chain(judges)
            .chain(writers)
    }

    /// The first request about a row, unless no target is asked, or another model speaks first.
    pub fn opening(&self, record: &Record) -> Option<Request> {
        let target = self.targets.iter().find(|target| target.access().is_some())?;
        Prompt::new(&self.prompt, &self.dataset.layout, target.takes_columns).ok()?.opening(record)
    }

    /// Gives it other rows. A metric may depend on them, as F1's classes do.
    pub fn set_dataset(&mut self, dataset: Dataset) -> Result<()> {
        self.metrics = self
            .metrics
            .iter()
            .map(|metric| Metric::new(metric.spec.clone(), &dataset))
            .collect::<Result<_>>()?;
        self.dataset = Arc::new(dataset);
        Ok(())
    }

    fn keep_rows(&mut self, most: usize) -> Result<()> {
        if let Some(Generated { sampling, .. }) = &mut self.generated {
            sampling.most = sampling.most.into_iter().chain([most]).min();
        }
        let Dataset { path, sha256, layout, records } = &*self.dataset;
        let records = records.iter().take(most).cloned().collect();
        self.set_dataset(Dataset {
            path: path.clone(),
            sha256: sha256.clone(),
            layout: layout.clone(),
            records,
        })
    }
}
