//! From two sets of results to a verdict. Nothing here does I/O.

mod accept;
mod concern;
mod coverage;
pub mod evidence;
pub mod gate;
mod loosening;
mod pairing;
mod policy;
mod score;
mod series;
pub mod standings;

use std::collections::{HashMap, HashSet};
use std::ptr;

use serde::{Deserialize, Serialize};

pub use accept::{Acceptance, accept_id};
pub use concern::Concern;
pub use pairing::{Lineup, Partner};
pub use policy::Ruling;
pub use score::Score;
pub(crate) use score::of as scores_of;

use crate::metric::Metric;
use crate::results::{Results, Run, State, TaskResults};
use gate::{Contest, Findings, Status};

/// The answer to "did this change make it worse?", from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Too much is unknown to say.
    Incomplete,
    /// Yes.
    Failed,
    /// Yes, and someone said that it is intended.
    Accepted,
    /// Perhaps, or the check itself got weaker.
    Warning,
    /// There is nothing to compare with.
    NoBaseline,
    /// No.
    Passed,
}

impl Verdict {
    /// Its name in `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
            Self::Accepted => "accepted",
            Self::Warning => "warning",
            Self::NoBaseline => "no_baseline",
            Self::Passed => "passed",
        }
    }

    /// The process's exit code, under `gate.strict` or not.
    pub fn exit_code(self, strict: bool) -> u8 {
        match self {
            Self::Incomplete => 3,
            Self::Failed => 1,
            Self::Warning | Self::NoBaseline => strict.into(),
            Self::Accepted | Self::Passed => 0,
        }
    }
}

/// One target on one task.
pub struct Subject<'a> {
    /// The task.
    pub task: &'a TaskResults,
    /// The task's metrics.
    pub metrics: &'a [Metric],
    /// The target's trials.
    pub run: &'a Run,
    /// How it fared against the baseline, if it has a partner there.
    pub comparison: Option<Comparison<'a>>,
}

/// A subject against its partner in the baseline.
pub struct Comparison<'a> {
    /// How the rows pair up.
    pub lineup: &'a Lineup<'a>,
    /// The baseline's side.
    pub partner: Partner<'a>,
    /// What the gate saw.
    pub contest: Contest,
    /// What it found, for each metric.
    pub findings: Vec<Findings>,
}

/// A verdict, and all that led to it.
pub struct Assessment<'a> {
    /// The run.
    pub results: &'a Results,
    /// What it was compared with.
    pub baseline: Option<&'a Results>,
    /// Set where that is an ancestor's.
    pub ancestry: Option<Ancestry>,
    /// The verdict.
    pub verdict: Verdict,
    /// The id that accepts this behaviour.
    pub accept_id: String,
    /// The acceptance that turned a failure, if one did.
    pub accepted: Option<Acceptance>,
    /// An acceptance of other behaviour, where there is a failure and none of this.
    pub lapsed: Option<Acceptance>,
    /// Each target on each task.
    pub subjects: Vec<Subject<'a>>,
    /// In the config's order, whole datasets before slices.
    pub scores: Vec<Score>,
    /// The models of each task against each other.
    pub differences: Vec<standings::Difference>,
    /// What each rule of the policies found.
    pub rulings: Vec<Ruling>,
    /// Worst first.
    pub concerns: Vec<Concern>,
}

/// How far a baseline is from the commit that it stands in for.
#[derive(Clone, Copy, Debug)]
pub struct Ancestry {
    /// How many commits back it is.
    pub distance: usize,
    /// Whether those commits may have changed what is evaluated.
    pub may_matter: bool,
    /// Whether only they can have: the change under test touches nothing that is evaluated.
    pub is_to_blame: bool,
}

/// What an assessment needs to know besides the trials.
#[derive(Default)]
pub struct Circumstances<'a> {
    /// Why the run stopped early, if it did.
    pub stopped: Option<String>,
    /// Set where the baseline is an ancestor's.
    pub ancestry: Option<Ancestry>,
    /// The labels of the base's targets that could not be evaluated.
    pub left_out: &'a [String],
    /// The pull request's head commit.
    pub head_commit: Option<&'a str>,
    /// The acceptances on offer, oldest first.
    pub acceptances: &'a [Acceptance],
}

impl<'a> Assessment<'a> {
    /// Weighs the gate's findings with the absolute rules, and with what was lost or unreached.
    pub fn new(
        results: &'a Results,
        baseline: Option<&'a Results>,
        lineups: &[Lineup],
        subjects: Vec<Subject<'a>>,
        circumstances: Circumstances,
    ) -> Self {
        let mut scores: Vec<Score> = subjects
            .iter()
            .enumerate()
            .flat_map(|(at, subject)| scores_of(at, subject, &results.statistics))
            .collect();
        // What a partial run left out has not been removed.
        let covered = baseline.filter(|_| results.state != State::Partial);
        scores.extend(covered.into_iter().flat_map(|baseline| removed_scores(baseline, &subjects)));
        scores.sort_by_key(|score| score.slice.is_some());

        let mut concerns: Vec<Concern> = circumstances.stopped.map(Concern::Stopped).into_iter().collect();
        concerns.extend(concern::about_reach(&subjects, &scores, &results.gate));
        concerns.extend(concern::about_scores(&subjects, &scores, &results.gate));
        concerns
            .extend(covered.into_iter().flat_map(|baseline| coverage::concerns(results, baseline, lineups)));
        let rulings = policy::rulings(results, &subjects, &scores);
        concerns.extend(policy::concerns(&rulings, results, &subjects, &scores));
        // Several rules may hang on the same unreached rows.
        let mut told = HashSet::new();
        concerns.retain(
            |concern| !matches!(concern, Concern::Unreached { subject, .. } if !told.insert(*subject)),
        );
        concerns.extend(concern::about_uncompared_rows(&subjects));
        concerns.extend(circumstances.left_out.iter().cloned().map(Concern::BaseNotEvaluated));
        let ancestry = circumstances.ancestry;
        concerns.extend(
            ancestry
                .filter(|ancestry| ancestry.may_matter)
                .map(|ancestry| Concern::OldBaseline(ancestry.distance)),
        );
        concerns.sort_by_key(Concern::verdict);

        let gated = || scores.iter().filter(|score| score.gated);
        let from_scores = gated().map(|score| match score.status {
            Status::Regressed => Verdict::Failed,
            Status::Slipped | Status::Unclear => Verdict::Warning,
            _ => Verdict::Passed,
        });
        let is_compared = gated().any(|score| !matches!(score.status, Status::New | Status::Removed));
        let at_best = if is_compared { Verdict::Passed } else { Verdict::NoBaseline };
        let mut verdict =
            concerns.iter().map(Concern::verdict).chain(from_scores).fold(at_best, Verdict::min);

        let is_out_of_bounds = concerns
            .iter()
            .any(|concern| matches!(concern, Concern::OutOfBounds { .. } | Concern::BrokenRule(_)));
        if verdict == Verdict::Failed
            && !is_out_of_bounds
            && ancestry.is_some_and(|ancestry| ancestry.is_to_blame)
        {
            verdict = Verdict::Warning;
        }

        let accept_id = accept_id(results, circumstances.head_commit);
        let mut offered = circumstances.acceptances.iter().filter(|_| verdict == Verdict::Failed);
        let accepted =
            offered.clone().rfind(|acceptance| acceptance.id.eq_ignore_ascii_case(&accept_id)).cloned();
        let lapsed = offered.next_back().filter(|_| accepted.is_none()).cloned();
        if accepted.is_some() {
            verdict = Verdict::Accepted;
        }
        if verdict == Verdict::Incomplete {
            // Half a run shows no regression, and no improvement either.
            let judged = scores.iter_mut().filter(|score| score.status != Status::Removed);
            judged.for_each(|score| score.status = Status::Unclear);
        }
        let differences = standings::of(&subjects, &results.statistics);
        Self {
            differences,
            results,
            baseline,
            ancestry,
            verdict,
            accept_id,
            accepted,
            lapsed,
            subjects,
            scores,
            rulings,
            concerns,
        }
    }
}

fn removed_scores<'a>(baseline: &Results, subjects: &[Subject<'a>]) -> Vec<Score> {
    let successor = |subject: &Subject<'a>| {
        Some((ptr::from_ref(subject.comparison.as_ref()?.partner.run), subject.metrics))
    };
    let successors: HashMap<*const Run, &[Metric]> = subjects.iter().filter_map(successor).collect();
    let mut scores = Vec::new();
    for task in &baseline.tasks {
        let metrics = task.scorers().unwrap_or_default();
        for run in &task.runs {
            let kept = successors.get(&ptr::from_ref(run)).copied().unwrap_or_default();
            let gone = metrics
                .iter()
                .enumerate()
                .filter(|(_, old)| kept.iter().all(|new| new.spec.label != old.spec.label));
            scores.extend(gone.map(|(at, metric)| Score::removed(task, run, at, metric)));
        }
    }
    scores
}
