//! What bears on the verdict besides the gate's findings.

use super::evidence::{self, Shortfall};
use super::gate::{NOTICEABLE_DROP, Status};
use super::{Ruling, Score, Subject, Verdict};
use crate::config::GateSettings;
use crate::metric::Scale;
use crate::results::{Draw, Trial, trials_of};
use crate::stats::EPSILON;

/// A reason for a verdict. A `subject`, `score` or `task` is a position in the assessment's list of those.
#[derive(Clone, Debug, PartialEq)]
pub enum Concern {
    /// The run stopped early, for this reason.
    Stopped(String),
    /// Too many rows were unreached, or enough to change the verdict.
    Unreached {
        /// Whose rows.
        subject: usize,
        /// Whether they are few, but could change the verdict.
        is_close_call: bool,
    },
    /// Over half of a target's rows failed, which may be someone's outage.
    MostlyFailed {
        /// Whose rows.
        subject: usize,
    },
    /// A gated metric scored no row.
    NothingScored {
        /// Which one.
        score: usize,
    },
    /// A score is below its `min` or above its `max`.
    OutOfBounds {
        /// Which one.
        score: usize,
        /// The bound that it passed.
        bound: f64,
    },
    /// A policy's rule is not met.
    BrokenRule(Ruling),
    /// Under half of the baseline's rows pair up, so the comparison says little.
    FewRowsPair {
        /// Whose rows.
        task: usize,
        /// How many pair up.
        paired: usize,
        /// How many the baseline has.
        of: usize,
    },
    /// Rows of the baseline are gone, rewritten, or no longer scored.
    RowsRemoved {
        /// Whose rows.
        task: usize,
        /// How many.
        rows: usize,
        /// How many of those the baseline got wrong.
        wrong: usize,
    },
    /// A task, target or metric of the baseline is gone.
    Removed {
        /// Which of those it is.
        kind: &'static str,
        /// Its name.
        name: String,
        /// The task that it belonged to.
        task: Option<usize>,
    },
    /// These settings now let more through.
    LooserGate(Vec<String>),
    /// A score is below the baseline's own stored one.
    BelowStoredScore {
        /// Which one.
        score: usize,
    },
    /// The baseline is this many commits older than the base, and those commits may have changed the scores.
    OldBaseline(usize),
    /// The base's target of this label could not be evaluated, so nothing is compared with it.
    BaseNotEvaluated(String),
    /// Must-pass rows are wrong, and the baseline has no answer to them.
    NewMustPassWrong {
        /// Whose rows.
        subject: usize,
        /// Which ones.
        rows: Vec<usize>,
    },
    /// Rows that the baseline answered now fail, and no gated metric counts that.
    UncountedFailures {
        /// Whose rows.
        subject: usize,
        /// How many.
        rows: usize,
    },
    /// Answers get no score from a gated metric, on rows where the baseline's did.
    NewlyUnscored {
        /// Whose rows.
        subject: usize,
        /// How many.
        rows: usize,
    },
    /// Answers were collected, and nothing may fail the build.
    NothingGated,
}

impl Concern {
    /// The best verdict that a run with this concern can have.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Stopped(_)
            | Self::Unreached { .. }
            | Self::MostlyFailed { .. }
            | Self::NothingScored { .. } => Verdict::Incomplete,
            Self::OutOfBounds { .. } | Self::BrokenRule(_) | Self::FewRowsPair { .. } => Verdict::Failed,
            _ => Verdict::Warning,
        }
    }
}

/// Whether each target was reached often enough to be judged.
pub(super) fn about_reach(subjects: &[Subject], scores: &[Score], gate: &GateSettings) -> Vec<Concern> {
    let is_undecided = |score: &&Score| score.finding.as_ref().is_some_and(|finding| finding.undecided);
    let is_sure_to_fail =
        scores.iter().any(|score| score.gated && score.status == Status::Regressed && !is_undecided(&score));
    let mut positions = vec![Vec::new(); subjects.len()];
    for (at, score) in scores.iter().enumerate() {
        score.place.into_iter().for_each(|(subject, _)| positions[subject].push(at));
    }
    let mut concerns = Vec::new();
    for (subject, Subject { run, .. }) in subjects.iter().enumerate() {
        let own = || positions[subject].iter().map(|&at| (at, &scores[at]));
        let unreached = evidence::share_of_first(run, Trial::unreached);
        if let Some(shortfall) = evidence::shortfall(run, gate) {
            concerns.push(match shortfall {
                Shortfall::MostlyFailed => Concern::MostlyFailed { subject },
                Shortfall::Unreached => Concern::Unreached { subject, is_close_call: false },
            });
        } else if let Some(reason) = evidence::unjudged_base(run, gate) {
            concerns.push(Concern::Stopped(format!("the baseline's answers could not be scored: {reason}")));
        } else if !is_sure_to_fail
            && own().any(|(_, score)| is_undecided(&score) || straddles_bound(subjects, score, unreached))
        {
            concerns.push(Concern::Unreached { subject, is_close_call: true });
        } else {
            let unscored = own().filter(|(_, score)| score.gated && score.slice.is_none() && score.rows == 0);
            concerns.extend(unscored.map(|(score, _)| Concern::NothingScored { score }));
        }
    }
    concerns
}

/// The absolute rules, and the baseline's own stored scores.
pub(super) fn about_scores(subjects: &[Subject], scores: &[Score], gate: &GateSettings) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (position, score) in
        scores.iter().enumerate().filter(|(_, score)| score.gated && score.slice.is_none())
    {
        if let Some(bound) = score.value.and_then(|value| broken_bound(subjects, score, value)) {
            concerns.push(Concern::OutOfBounds { score: position, bound });
        }
        let own_tolerance =
            score.place.and_then(|(subject, at)| subjects[subject].metrics[at].spec.common.tolerance);
        let tolerance = own_tolerance.or(gate.tolerance).unwrap_or(NOTICEABLE_DROP);
        if score
            .stored_baseline
            .zip(score.shared_value())
            .is_some_and(|(stored, value)| stored - value > tolerance + EPSILON)
        {
            concerns.push(Concern::BelowStoredScore { score: position });
        }
    }
    if !scores.iter().any(|score| score.gated && score.place.is_some()) {
        concerns.push(Concern::NothingGated);
    }
    concerns
}

/// Trouble on rows that no comparison covers.
pub(super) fn about_uncompared_rows(subjects: &[Subject]) -> Vec<Concern> {
    let mut concerns = Vec::new();
    let compared = subjects.iter().enumerate().filter(|(_, subject)| subject.comparison.is_some());
    for (subject, Subject { task, run, metrics, .. }) in compared {
        let gated = || {
            metrics
                .iter()
                .enumerate()
                .filter(|(_, metric)| metric.spec.common.gate && metric.scale == Scale::Share)
        };
        let base_answered =
            |row| trials_of(&run.base_trials, row).iter().any(|trial| trial.reply().is_some());
        let must_pass = (0..task.dataset.records.len()).filter(|&row| task.dataset.records[row].must_pass);
        let new = must_pass.filter(|&row| trials_of(&run.base_trials, row).is_empty());
        let rows: Vec<usize> = new
            .filter(|&row| gated().any(|(at, metric)| evidence::is_wrong(&run.trials, row, at, metric)))
            .collect();
        concerns.extend((!rows.is_empty()).then_some(Concern::NewMustPassWrong { subject, rows }));

        let has_score = |trials, row, at| evidence::first_tallies(trials, row, at).next().is_some();
        let is_judged = |row: &usize| {
            trials_of(&run.trials, *row)
                .iter()
                .all(|trial| trial.reply().is_some() && trial.unjudged().is_none())
        };
        let quality = || {
            metrics
                .iter()
                .enumerate()
                .filter(|(_, metric)| metric.spec.common.gate && !metric.scale.is_spend())
        };
        let lost_score = |&row: &usize| {
            quality().any(|(at, _)| !has_score(&run.trials, row, at) && has_score(&run.base_trials, row, at))
        };
        let rows = (0..task.dataset.records.len()).filter(lost_score).filter(is_judged).count();
        concerns.extend((rows > 0).then_some(Concern::NewlyUnscored { subject, rows }));

        if !quality().any(|(_, metric)| metric.spec.common.count_failed) {
            let failed =
                run.trials.iter().filter(|trial| trial.draw == Draw::default() && trial.failure().is_some());
            let rows = failed.filter(|trial| base_answered(trial.row)).count();
            concerns.extend((rows > 0).then_some(Concern::UncountedFailures { subject, rows }));
        }
    }
    concerns
}

fn broken_bound(subjects: &[Subject], score: &Score, value: f64) -> Option<f64> {
    let (subject, at) = score.place?;
    subjects[subject].metrics[at].spec.common.broken_bound(value)
}

/// Whether the unreached share of rows, all right or all wrong, would put a score on either side of a bound.
fn straddles_bound(subjects: &[Subject], score: &Score, unreached: f64) -> bool {
    let is_out = |rest: f64| {
        score
            .value
            .and_then(|value| broken_bound(subjects, score, value * (1.0 - unreached) + rest))
            .is_some()
    };
    score.gated && score.slice.is_none() && score.scale == Scale::Share && is_out(0.0) != is_out(unreached)
}
