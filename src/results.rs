//! `results.json`: the rows, the answers and their scores. One file serves as baseline and as cache.
//!
//! It is data. Its copy of the config is only ever shown, so loading one can neither run a command nor steer a key.

mod calls;
mod file;
mod shard;
mod task;
mod totals;
mod trial;

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use calls::read_calls;
pub use shard::Shard;
pub use task::{Base, Run, TaskResults};
pub use totals::Totals;
pub(crate) use totals::{tokens, versions};
pub use trial::{Aides, Draw, Trial, firsts, trials_of};

use crate::call::Call;
use crate::config::{GateSettings, Origins, Plan, Rule, StatisticsSettings};
use crate::error::{Error, Result};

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

impl Results {
    /// The results of a plan before anything has been asked.
    pub fn planned(plan: &Plan, commit: Option<String>) -> Self {
        let specifications =
            plan.specifications.iter().map(|(key, (task, model))| ([task, model], key)).collect();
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
            tasks: plan
                .tasks
                .iter()
                .map(|task| TaskResults::planned(task, &plan.scrubber, &specifications))
                .collect(),
            report: None,
            other_calls: Vec::new(),
        }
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

    /// Every call in the file. [`read_calls`] must look in the same places.
    pub fn calls(&self) -> impl Iterator<Item = &Arc<Call>> {
        let trials = self.runs().flat_map(|run| run.trials.iter().chain(&run.base_trials));
        trials.flat_map(Trial::all_calls).chain(&self.generation).chain(&self.other_calls)
    }

    /// Every target's run, task by task.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.tasks.iter().flat_map(|task| &task.runs)
    }
}
