//! `results.json`: the rows, the answers and their scores. One file serves as baseline and as cache.
//!
//! It is data. Its copy of the config is only ever shown, so loading one can neither run a command nor steer a key.

mod calls;
mod shard;
mod totals;
mod trial;

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use calls::read_calls;
pub use shard::Shard;
pub use totals::Totals;
pub(crate) use totals::{tokens, versions};
pub use trial::{Aides, Draw, Trial, trials_of};

use crate::call::{Call, Target};
use crate::config::{GateSettings, Origins, Plan, Rule, StatisticsSettings, Task};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::metric::{Metric, MetricSpec};
use crate::solver::PromptSpec;
use crate::source::{read_at_most, write_atomically};

/// The version of the stored format that this release writes.
pub const FORMAT: u64 = 1;
/// Results hold the data, and so need more room than it does.
const LARGEST_FILE: u64 = 4 << 30;

/// All that a run found out.
#[derive(Serialize, Deserialize)]
pub struct Results {
    /// The version of the format.
    pub format: u64,
    /// The release that wrote the file.
    pub written_by: String,
    /// Whether the file may serve as a baseline.
    pub state: State,
    /// Which part of a run this is, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// When the run started.
    pub started: Timestamp,
    /// When it had its last answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Timestamp>,
    /// The commit that was evaluated, where that is known.
    pub commit: Option<String>,
    /// The config with its directives resolved and its secrets removed.
    pub config: serde_json::Value,
    /// The file that each part of the config came from, by its key path.
    #[serde(default)]
    pub origins: Origins,
    /// How the verdict is decided.
    pub gate: GateSettings,
    /// The intervals, and how models are compared with each other.
    #[serde(default)]
    pub statistics: StatisticsSettings,
    /// The absolute rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<Rule>,
    /// The calls that wrote generated rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub generation: Vec<Arc<Call>>,
    /// The evaluations.
    pub tasks: Vec<TaskResults>,
    /// What `report.json` said of this run, so that an export needs no other file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Box<RawValue>>,
    /// Earlier answers that an unfinished run did not need, and must not lose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_calls: Vec<Arc<Call>>,
}

/// How much of a plan a results file covers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// All of it.
    Complete,
    /// Too little to trust.
    Incomplete,
    /// One shard's first answers, or the part that `--limit` or `--only` chose.
    Partial,
}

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
    /// A task with no trials yet, and without secrets.
    fn planned(task: &Task, Plan { scrubber, specifications, .. }: &Plan) -> Self {
        let specification =
            |label: &str| specifications.iter().find(|(_, (key, model))| *key == task.key && model == label);
        let run = |target: &Target| Run {
            specification: specification(&target.label).map(|(key, _)| key.clone()),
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

    fn is_consistent(&self, state: State) -> bool {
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
            planned > 0 && run.trials.iter().filter(|trial| trial.is_first()).count() == planned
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

impl Results {
    /// The results of a plan before anything has been asked.
    pub fn planned(plan: &Plan, commit: Option<String>) -> Self {
        Self {
            format: FORMAT,
            written_by: concat!("eval-action ", env!("CARGO_PKG_VERSION")).into(),
            state: if plan.is_narrowed { State::Partial } else { State::Incomplete },
            shard: None,
            started: Timestamp::now(),
            finished: None,
            commit,
            config: plan.config.clone(),
            origins: plan.origins.clone(),
            gate: plan.gate,
            policies: plan.policies.clone(),
            generation: Vec::new(),
            statistics: plan.statistics.clone(),
            tasks: plan.tasks.iter().map(|task| TaskResults::planned(task, plan)).collect(),
            report: None,
            other_calls: Vec::new(),
        }
    }

    /// Reads a results file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&Self::read(path)?).map_err(|error| error.at(path.display()))
    }

    /// The bytes of a results file, unless there are too many.
    pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
        read_at_most(path, LARGEST_FILE)
    }

    /// Reads a results file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let parsed = serde_json::from_slice::<Self>(bytes);
        let format = parsed.as_ref().map(|results| results.format).ok().or_else(|| format_of(bytes));
        let problem = match (parsed, format) {
            (_, Some(format)) if format > FORMAT => {
                return Err(Error::Results(format!(
                    "this file has format {format}, and eval-action {} reads format {FORMAT}. Upgrade \
                     eval-action",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            (Ok(results), Some(FORMAT)) if results.is_consistent() => return Ok(results),
            (Ok(_), _) => "its parts do not fit together".to_owned(),
            (Err(error), _) => {
                error.to_string().replace("recursion limit exceeded", "it is nested over 128 levels")
            }
        };
        Err(Error::Results(format!(
            "this is not a whole results file ({problem}). Use the results.json that a run wrote"
        )))
    }

    /// Reads the bytes of results that are to serve as a baseline.
    pub fn parse_baseline(bytes: &[u8]) -> Result<Self> {
        let results = Self::parse(bytes)?;
        results.check_complete()?;
        Ok(results)
    }

    /// Whether the bytes are results that only a later release can read.
    pub fn is_newer(bytes: &[u8]) -> bool {
        format_of(bytes).is_some_and(|format| format > FORMAT)
    }

    /// Fails unless other runs may be compared with this one.
    pub fn check_complete(&self) -> Result<()> {
        match self.state {
            State::Complete => Ok(()),
            State::Partial if self.shard.is_none() => Err(Error::Results(
                "this run covered only a part, through `--limit` or `--only`. Run all of it, and use those results".into(),
            )),
            State::Partial => Err(Error::Results(
                "this is one shard of a run. Join the shards with `merge`, and use its results".into(),
            )),
            State::Incomplete => Err(Error::Results(
                "this run was incomplete, so it cannot be a baseline. Run it again until it finishes".into(),
            )),
        }
    }

    /// Writes the file, with a line for each row and trial, so that git can diff it.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| {
            self.serialize(&mut serde_json::Serializer::with_formatter(
                &mut *file,
                LinePerItem { depth: 0 },
            ))?;
            file.write_all(b"\n")
        })
    }

    /// Every call in the file. [`read_calls`] must look in the same places.
    pub fn calls(&self) -> impl Iterator<Item = &Arc<Call>> {
        let trials = self.runs().flat_map(|run| run.trials.iter().chain(&run.base_trials));
        trials.flat_map(Trial::all_calls).chain(&self.generation).chain(&self.other_calls)
    }

    /// Every target's run, task by task.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.tasks.iter().flat_map(|task| &task.runs)
    }

    fn is_consistent(&self) -> bool {
        let are_chances =
            [self.gate.alpha, self.statistics.confidence].iter().all(|&chance| 0.0 < chance && chance < 1.0);
        are_chances && !self.tasks.is_empty() && self.tasks.iter().all(|task| task.is_consistent(self.state))
    }
}

fn format_of(bytes: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    serde_json::from_slice::<Header>(bytes).ok().map(|header| header.format)
}

/// Compact JSON with a line break before each object in the outer lists.
struct LinePerItem {
    depth: usize,
}

impl serde_json::ser::Formatter for LinePerItem {
    fn begin_object<W: ?Sized + std::io::Write>(&mut self, writer: &mut W) -> std::io::Result<()> {
        self.depth += 1;
        // A record stands in a dataset, and a trial in a run, both in a task.
        writer.write_all(if self.depth == 4 { b"\n{" } else { b"{" })
    }

    fn end_object<W: ?Sized + std::io::Write>(&mut self, writer: &mut W) -> std::io::Result<()> {
        self.depth -= 1;
        writer.write_all(b"}")
    }
}
