//! Why the verdict is what it is, in words for someone who knows no statistics. The worst cause is the headline.

use super::{Reporter, numbers};
use crate::results::trials_of;
use crate::stats::EPSILON;
use crate::verdict::gate::{Method, Status};
use crate::verdict::{Concern, Score, Subject, Verdict, evidence};

/// What happened, and what the reader should make of it.
pub struct Cause {
    pub what: String,
    pub detail: Option<String>,
}

impl Cause {
    pub fn new(what: String, detail: impl Into<Option<String>>) -> Self {
        Self { what, detail: detail.into() }
    }
}

impl Reporter<'_> {
    /// Worst first. An incomplete run has only the causes of that.
    pub(super) fn causes(&self) -> Vec<Cause> {
        let mut causes: Vec<(Verdict, Cause)> = Vec::new();
        let mut gated: Vec<&Score> =
            self.wholes().filter(|score| score.gated && !self.is_incomplete()).collect();
        gated.sort_by(|a, b| a.delta.unwrap_or(0.0).total_cmp(&b.delta.unwrap_or(0.0)));
        causes.extend(gated.into_iter().filter_map(|score| self.drop_of(score)));
        let concerns = self.assessment.concerns.iter();
        let has_stopped = concerns.clone().any(|concern| matches!(concern, Concern::Stopped(_)));
        let relevant = concerns.filter(|concern| match concern {
            Concern::Unreached { .. } => !has_stopped,
            _ => !self.is_incomplete() || concern.verdict() == Verdict::Incomplete,
        });
        causes.extend(relevant.map(|concern| (concern.verdict(), self.concern(concern))));
        causes.sort_by_key(|(verdict, _)| *verdict);
        let is_inherited = self.assessment.verdict == Verdict::Warning
            && causes.first().is_some_and(|(verdict, _)| *verdict == Verdict::Failed);
        let inherited = is_inherited.then(|| {
            Cause::new(
                format!("the drop comes from earlier commits on {}", self.base),
                "This change touches nothing that the evaluation reads.".to_owned(),
            )
        });
        inherited.into_iter().chain(causes.into_iter().map(|(_, cause)| cause)).collect()
    }

    /// The headline of a run with nothing to act on.
    pub(super) fn all_clear(&self, data_changes: Option<&str>) -> String {
        let gated = || self.wholes().filter(|score| score.gated);
        let size = |score: &Score| {
            numbers::size_of_change(score.scale, score.delta.unwrap_or(0.0), score.baseline.unwrap_or(0.0))
        };
        let has_drifted =
            |score: &&Score| score.finding.as_ref().is_some_and(|finding| finding.is_mostly_drift);
        let headline = if self.assessment.verdict == Verdict::NoBaseline {
            "No baseline yet, so nothing was compared".to_owned()
        } else if let Some(score) = gated().find(has_drifted) {
            format!(
                "{} moved {}, but so has {}: that is the provider's drift, not this change",
                self.name_of(score),
                size(score),
                self.base
            )
        } else if let Some(score) = gated().find(|score| score.status == Status::Improved) {
            let verb = if score.scale.higher_is_better() { "rose" } else { "fell" };
            format!("{} {verb} {}{}", self.name_of(score), size(score), self.swap(score))
        } else if data_changes.is_none() && self.is_unchanged() {
            "Nothing that the evaluation sees has changed".to_owned()
        } else {
            format!("No drop found{}", gated().next().map(|score| self.swap(score)).unwrap_or_default())
        };
        data_changes.map_or(headline.clone(), |changes| format!("{headline}; {changes}"))
    }

    fn is_unchanged(&self) -> bool {
        let is_same = |subject: &Subject| {
            let Subject { run, task, comparison, .. } = subject;
            let is_reused = |row| {
                let (trials, base) = (trials_of(&run.trials, row), trials_of(&run.base_trials, row));
                let is_recorded_alike = || {
                    trials
                        .iter()
                        .zip(base)
                        .all(|(new, old)| new.calls[0].seconds.is_none() && new.asks_same_as(old))
                };
                evidence::is_reused(trials, base) || (!base.is_empty() && is_recorded_alike())
            };
            comparison.as_ref().is_some_and(|comparison| comparison.lineup.base.metrics == task.metrics)
                && (0..task.dataset.records.len()).all(is_reused)
        };
        self.assessment.subjects.iter().all(is_same)
            && self.wholes().all(|score| score.delta.unwrap_or(0.0).abs() <= EPSILON)
    }

    pub(super) fn cannot_see_drift(&self) -> bool {
        self.comparisons().any(|comparison| {
            comparison.contest.method == Method::CandidateOnly && comparison.contest.rounds > 0
        })
    }
}
