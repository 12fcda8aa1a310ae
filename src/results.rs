//! `results.json`: the rows, the answers and their scores. One file serves as baseline and as cache.
//!
//! It is data. Its copy of the config is only ever shown, so loading one can neither run a command nor steer a key.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::call::{Call, Fingerprint, Outcome, Reply, Target};
use crate::config::{GateSettings, Plan, Task};
use crate::data::{Dataset, Record};
use crate::error::{Error, Result};
use crate::metric::{Metric, MetricSpec, Spend, Tally};
use crate::secrets::Scrubber;
use crate::solver::PromptSpec;
use crate::source::write_atomically;

/// The version of the stored format that this release writes.
pub const FORMAT: u64 = 1;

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
    /// The commit that was evaluated, where that is known.
    pub commit: Option<String>,
    /// The config with its directives resolved and its secrets removed.
    pub config: serde_json::Value,
    /// How the verdict is decided.
    pub gate: GateSettings,
    /// The evaluations.
    pub tasks: Vec<TaskResults>,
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
    /// One shard's first answers.
    Partial,
}

/// One of several parts of a run, written `2/4`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part, from 1.
    pub index: u16,
    /// Of how many.
    pub of: u16,
}

impl Shard {
    /// Whether a request falls to this shard. Equal requests fall to the same one, and are paid for once.
    pub fn holds(self, request: Fingerprint) -> bool {
        request.number() % u128::from(self.of) + 1 == u128::from(self.index)
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text.split_once('/').and_then(|(index, of)| {
            Some(Self { index: index.trim().parse().ok()?, of: of.trim().parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or_else(|| format!("`{text}` is no shard. Write 2/4 for the second of four"))
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.of)
    }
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
    /// Its trials, in order of row and then of draw.
    pub trials: Vec<Trial>,
    /// The baseline's trials on the same rows, scored as these are. A file keeps those that differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub base_trials: Vec<Trial>,
}

/// Which of a row's answers a trial is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Draw {
    /// 0 for a first answer, else the round of retests.
    pub retest: u8,
    /// Counts from 0 under `repeats`.
    pub repeat: u16,
}

impl Draw {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// One row on one target at one draw.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The row's position in the task's dataset.
    pub row: usize,
    /// Which of the row's answers this is.
    #[serde(default, skip_serializing_if = "Draw::is_plain")]
    pub draw: Draw,
    /// The conversation. Its last call decides how the trial ended.
    pub calls: Vec<Arc<Call>>,
    /// A tally for each metric that scored it.
    pub scores: Vec<Option<Tally>>,
}

impl Trial {
    /// A trial with its scores.
    pub fn scored(row: usize, draw: Draw, calls: Vec<Arc<Call>>, scoring: &Scoring) -> Self {
        let mut trial = Self { row, draw, calls, scores: Vec::new() };
        let (record, spend) = (&scoring.records[row], trial.spend(scoring.target));
        let (answer, is_reached) = (trial.reply().map(|reply| &*reply.text), trial.unreached().is_none());
        let score = |metric: &Metric| metric.score(record, answer, spend).filter(|_| is_reached);
        trial.scores = scoring.metrics.iter().map(score).collect();
        trial
    }

    /// Whether this is a first answer, and no retest.
    pub fn is_first(&self) -> bool {
        self.draw.retest == 0
    }

    /// The answer, if there is one.
    pub fn reply(&self) -> Option<&Reply> {
        self.calls.last()?.reply()
    }

    /// Why the target failed on this row, if it did.
    pub fn failure(&self) -> Option<&str> {
        match &self.calls.last()?.outcome {
            Outcome::Failed(reason) | Outcome::Rejected(reason) => Some(reason),
            _ => None,
        }
    }

    /// Why the target could not be reached, if it could not.
    pub fn unreached(&self) -> Option<&str> {
        match &self.calls.last()?.outcome {
            Outcome::Unreached(reason) => Some(reason),
            _ => None,
        }
    }

    /// What an answered trial took.
    pub fn spend(&self, target: &Target) -> Spend {
        let calls = self.calls.iter();
        Spend {
            cost_usd: calls.clone().map(|call| target.cost_of(call.reply()?)).sum(),
            seconds: calls.map(|call| call.reply().and(call.seconds)).sum(),
        }
    }

    /// Whether two trials asked the same, whatever they were answered.
    pub fn asks_same_as(&self, other: &Self) -> bool {
        self.calls.iter().map(|call| call.fingerprint).eq(other.calls.iter().map(|call| call.fingerprint))
    }
}

/// What it takes to score a trial.
pub struct Scoring<'a> {
    /// The rows, with their answer key.
    pub records: &'a [Record],
    /// The metrics.
    pub metrics: &'a [Metric],
    /// Whose prices apply.
    pub target: &'a Target,
}

/// One row's trials, from a list that is in order of row.
pub fn trials_of(trials: &[Trial], row: usize) -> &[Trial] {
    let from = &trials[trials.partition_point(|trial| trial.row < row)..];
    &from[..from.iter().take_while(|trial| trial.row == row).count()]
}

impl TaskResults {
    /// A task with no trials yet, and without secrets.
    fn planned(task: &Task, scrubber: &Scrubber) -> Self {
        let clean = |text: &String| scrubber.clean(text).into_owned();
        let run = |target: &Target| {
            let mut target = Target { label: clean(&target.label), ..target.clone() };
            let settings = target.model.iter_mut().flat_map(|model| model.settings.values_mut());
            settings.for_each(|value| scrubber.scrub_json(value));
            Run { target, trials: Vec::new(), base_trials: Vec::new() }
        };
        let metric = |metric: &Metric| {
            let mut spec = metric.spec.clone();
            spec.options.values_mut().for_each(|value| scrubber.scrub_json(value));
            spec
        };
        Self {
            key: task.key.clone(),
            dataset: task.dataset.scrubbed(scrubber).map_or_else(|| task.dataset.clone(), Arc::new),
            prompt: PromptSpec {
                system: task.prompt.system.as_ref().map(clean),
                user: task.prompt.user.as_ref().map(clean),
            },
            metrics: task.metrics.iter().map(metric).collect(),
            runs: task.targets.iter().map(run).collect(),
        }
    }

    /// The metrics, ready to score these rows.
    pub fn scorers(&self) -> Result<Vec<Metric>> {
        self.metrics.iter().map(|spec| Metric::new(spec.clone(), &self.dataset.layout)).collect()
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
            state: State::Incomplete,
            shard: None,
            started: Timestamp::now(),
            commit,
            config: plan.config.clone(),
            gate: plan.gate,
            tasks: plan.tasks.iter().map(|task| TaskResults::planned(task, &plan.scrubber)).collect(),
            other_calls: Vec::new(),
        }
    }

    /// Reads a results file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&std::fs::read(path).map_err(Error::io("read", path))?)
            .map_err(|error| error.at(path.display()))
    }

    /// Reads a results file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let parsed = serde_json::from_slice::<Self>(bytes);
        let format = parsed.as_ref().map(|results| results.format).ok().or_else(|| format_of(bytes));
        let problem = match (parsed, format) {
            (_, Some(format)) if format > FORMAT => {
                return Err(Error::Results(format!(
                    "this file has format {format}, and eval-action {} reads format {FORMAT}. Upgrade eval-action",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            (Ok(results), Some(FORMAT)) if results.is_consistent() => return Ok(results),
            (Ok(_), _) => "its parts do not fit together".to_owned(),
            (Err(error), _) => error.to_string(),
        };
        Err(Error::Results(format!(
            "this is not a whole results file ({problem}). Use the results.json that a run wrote"
        )))
    }

    /// Whether the bytes are results that only a later release can read.
    pub fn is_newer(bytes: &[u8]) -> bool {
        format_of(bytes).is_some_and(|format| format > FORMAT)
    }

    /// Fails unless other runs may be compared with this one.
    pub fn check_complete(&self) -> Result<()> {
        match self.state {
            State::Complete => Ok(()),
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

    /// Every call in the file.
    pub fn calls(&self) -> impl Iterator<Item = &Arc<Call>> {
        let trials = self.runs().flat_map(|run| run.trials.iter().chain(&run.base_trials));
        trials.flat_map(|trial| &trial.calls).chain(&self.other_calls)
    }

    /// Every target's run, task by task.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.tasks.iter().flat_map(|task| &task.runs)
    }

    fn is_consistent(&self) -> bool {
        !self.tasks.is_empty() && self.tasks.iter().all(|task| task.is_consistent(self.state))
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
