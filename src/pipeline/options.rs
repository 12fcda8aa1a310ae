//! What a caller tells a run, and what it hears back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::OutFolder;
use crate::call::Call;
use crate::config::Plan;
use crate::export::Format;
use crate::report::Presentation;
use crate::results::{Results, Trial};
use crate::verdict::{Acceptance, Ancestry};

/// Something that happened during a run.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A stage has begun.
    Stage(&'static str),
    /// The stage has this many more trials to make.
    Planned(usize),
    /// A trial has ended.
    Done {
        /// The target's label.
        model: &'a str,
        /// The row's id.
        row: &'a str,
        /// How it went.
        trial: &'a Trial,
        /// How far this target has come in this stage.
        progress: Progress,
    },
    /// A new call has ended, and is worth keeping.
    Paid(&'a Arc<Call>),
    /// A target wrote this line for its own log. It holds no secret.
    Log(&'a str),
}

/// Counts of one target's trials on one task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// Those that have ended, in any way.
    pub done: usize,
    /// Those of them that failed or are unreached.
    pub failed: usize,
    /// All that are to be made.
    pub total: usize,
}

/// Hears of each [`Event`].
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

pub(super) fn unobserved() -> Observer {
    Arc::new(|_| ())
}

/// What a run is compared with.
#[derive(Default)]
pub enum Baseline {
    /// Nothing.
    #[default]
    None,
    /// A complete run's results.
    Stored(Box<Results>),
    /// A commit's plan, as [`evaluable`](super::evaluable) left it.
    Commit {
        /// The commit's id.
        sha: String,
        /// Its plan.
        plan: Box<Plan>,
        /// The labels of its targets that cannot be evaluated now.
        left_out: Vec<String>,
    },
}

impl Baseline {
    /// Its results, if it has any yet.
    pub fn stored(&self) -> Option<&Results> {
        if let Self::Stored(results) = self { Some(results) } else { None }
    }
}

/// Which earlier answers a run trusts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Reuse {
    /// Those of targets whose answers are reusable.
    #[default]
    Trusted,
    /// Those, and for every target the answers of an unfinished run: the one in this file, or else in the output folder.
    Resume(Option<PathBuf>),
    /// None.
    Fresh,
}

/// Answers that were kept outside the output folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cached {
    /// Those given by the very code under test, which every target may use.
    pub same_code: Vec<Arc<Call>>,
    /// The others, which only a target with reusable answers may use.
    pub earlier: Vec<Arc<Call>>,
}

/// The answers of an earlier run of the same code, for every target to go on from.
impl From<&Results> for Cached {
    fn from(results: &Results) -> Self {
        Self { same_code: results.calls().cloned().collect(), earlier: Vec::new() }
    }
}

/// How to run a plan.
pub struct Options {
    /// Where the files go.
    pub out: OutFolder,
    /// The exports to write there too, before the run counts as finished.
    pub exports: Vec<Format>,
    /// What to compare with.
    pub baseline: Baseline,
    /// Set where the baseline is an ancestor's.
    pub ancestry: Option<Ancestry>,
    /// Which earlier answers to trust.
    pub reuse: Reuse,
    /// More earlier answers, from a cache.
    pub cached: Cached,
    /// Earlier answers older than this are asked for again.
    pub max_age: Option<Duration>,
    /// The shards that hold this run's first answers, as [`check_shards`](super::check_shards) passed them.
    pub shards: Vec<Results>,
    /// The commit under test.
    pub commit: Option<String>,
    /// The pull request's head commit.
    pub head_commit: Option<String>,
    /// The acceptances on offer, oldest first.
    pub acceptances: Vec<Acceptance>,
    /// How the report speaks.
    pub presentation: Presentation,
    /// Hears of progress.
    pub observer: Observer,
}

impl Options {
    /// A run into `out`, with no baseline and no one watching.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: OutFolder(out.into()),
            exports: Vec::new(),
            baseline: Baseline::None,
            ancestry: None,
            reuse: Reuse::Trusted,
            cached: Cached::default(),
            max_age: None,
            shards: Vec::new(),
            commit: None,
            head_commit: None,
            acceptances: Vec::new(),
            presentation: Presentation::default(),
            observer: unobserved(),
        }
    }
}
