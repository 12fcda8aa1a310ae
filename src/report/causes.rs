//! Why the verdict is what it is, in words for someone who knows no statistics. The worst cause is the headline.

use super::markup::{code, quoted, word};
use super::rows::Movement;
use super::scores::Spending;
use super::{Reporter, numbers};
use crate::metric::Scale;
use crate::results::{Trial, trials_of};
use crate::stats::EPSILON;
use crate::text::{count, some_of, thousands};
use crate::verdict::gate::{Method, Status};
use crate::verdict::{Concern, Score, Subject, Verdict, evidence};

const LONGEST_REASON: usize = 400;

/// What happened, and what the reader should make of it.
pub struct Cause {
    pub what: String,
    pub detail: Option<String>,
}

impl Cause {
    fn new(what: String, detail: impl Into<Option<String>>) -> Self {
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
        let relevant =
            concerns.filter(|concern| !self.is_incomplete() || concern.verdict() == Verdict::Incomplete);
        causes.extend(relevant.map(|concern| (concern.verdict(), self.concern(concern))));
        causes.sort_by_key(|(verdict, _)| *verdict);
        causes.into_iter().map(|(_, cause)| cause).collect()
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
            let verb = if score.scale == Scale::Share { "rose" } else { "fell" };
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

    /// The worst that happened to a metric: on must-pass rows, on all rows, or in a slice.
    fn drop_of(&self, whole: &Score) -> Option<(Verdict, Cause)> {
        let loss = |score: &Score| score.delta.unwrap_or(0.0) * score.shared_rows as f64;
        let worst_slice =
            self.slices_of(whole).min_by(|a, b| a.status.cmp(&b.status).then(loss(a).total_cmp(&loss(b))));
        let score = worst_slice.filter(|slice| slice.status < whole.status).unwrap_or(whole);
        let (subject, _) = score.place?;
        let subject = &self.assessment.subjects[subject];
        let name = self.name_of(score);
        let size = numbers::size_of_change(score.scale, score.delta?, score.baseline?);
        let fell = format!("{name} {} {size}", if score.scale == Scale::Share { "fell" } else { "rose" });
        let broke = self.broken_rows(score, None);
        let lost = &score.finding.as_ref()?.must_pass_lost;
        let what = match (&score.slice, worst_slice.filter(|slice| slice.status == Status::Regressed)) {
            _ if !lost.is_empty() => {
                let ids = some_of(lost.iter().map(|&row| code(&subject.task.dataset.records[row].id)), 3);
                format!("{} broke on {name}: {ids}", count(lost.len(), "must-pass row"))
            }
            _ if score.status > Status::Unclear => return None,
            _ if score.scale != Scale::Share => format!("{fell}{}", self.swap(score)),
            (Some(slice), _) => {
                format!(
                    "{fell} in {}: {} of its {} broke",
                    code(slice),
                    self.broken_rows(whole, Some(score)),
                    count(score.shared_rows, "row")
                )
            }
            _ if score.status == Status::Unclear && self.is_must_pass_in_doubt(score) => {
                format!("a must-pass row may have broken on {name}")
            }
            (None, Some(slice)) => {
                let share = match self.broken_rows(whole, Some(slice)) {
                    all if all >= broke => "all".to_owned(),
                    some => format!("{some} of them"),
                };
                let slice = code(slice.slice.as_deref().unwrap_or_default());
                format!("{fell}{}: {} broke, {share} in {slice}", self.swap(score), count(broke, "row"))
            }
            (None, None) => format!("{fell}{}: {} broke", self.swap(score), count(broke, "row")),
        };
        let was_retested = subject.comparison.as_ref()?.contest.rounds > 0;
        Some(match score.status {
            Status::Regressed => (Verdict::Failed, Cause::new(what, None)),
            Status::Slipped => {
                let detail = "The loss is real, but small or about evened out by rows that got better, so the build passes.";
                (Verdict::Warning, Cause::new(what, detail.to_owned()))
            }
            _ => {
                let why = if was_retested {
                    "Asking again did not rule that out"
                } else {
                    "These answers were not asked for again"
                };
                let detail = format!("{why}, so the build passes. More rows would tell.");
                (Verdict::Warning, Cause::new(format!("{what}, which may be luck"), detail))
            }
        })
    }

    fn is_must_pass_in_doubt(&self, score: &Score) -> bool {
        let is_must_pass = |listed: &super::rows::Listed| {
            self.assessment.subjects[listed.subject].task.dataset.records[listed.row].must_pass
        };
        let visible = score.finding.as_ref().map_or(0.0, |finding| finding.visible_drop);
        -score.delta.unwrap_or(0.0) < visible && self.movements.iter().any(|(_, listed)| is_must_pass(listed))
    }

    /// The rows that broke for good, or else all that scored worse.
    fn broken_rows(&self, whole: &Score, slice: Option<&Score>) -> usize {
        let rows = slice.and_then(|slice| {
            let dataset = &self.assessment.subjects[slice.place?.0].task.dataset;
            evidence::slices(dataset).swap_remove(slice.slice.as_ref()?)
        });
        let broken = self.movements.iter().filter(|(movement, listed)| {
            *movement == Movement::Broke
                && whole.place == listed.metric.map(|metric| (listed.subject, metric))
                && rows.as_ref().is_none_or(|rows| rows.binary_search(&listed.row).is_ok())
        });
        Some(broken.count()).filter(|&broken| broken > 0).or(slice.unwrap_or(whole).broke).unwrap_or(0)
    }

    /// ` with new in place of old, at 60% less cost`, where the model was swapped.
    fn swap(&self, score: &Score) -> String {
        let swap = || {
            let subject = &self.assessment.subjects[score.place?.0];
            let (new, old) = (&subject.run.target, &subject.comparison.as_ref()?.partner.run.target);
            let (new, old) = match new.model.as_ref().zip(old.model.as_ref()) {
                Some((new, old)) if new.name != old.name => (&new.name, &old.name),
                _ => Some((&new.label, &old.label)).filter(|(new, old)| new != old)?,
            };
            let cost = Spending::of(subject, Scale::Dollars)
                .filter(|_| score.scale == Scale::Share)
                .and_then(|cost| {
                    let (baseline, delta) = (cost.baseline?, cost.value - cost.baseline?);
                    let direction = if delta < 0.0 { "less" } else { "more" };
                    (delta.abs() > baseline / 100.0).then(|| {
                        format!(
                            ", at {} {direction} cost",
                            numbers::size_of_change(Scale::Dollars, delta, baseline)
                        )
                    })
                });
            Some(format!(" with {} in place of {}{}", code(new), code(old), cost.unwrap_or_default()))
        };
        swap().unwrap_or_default()
    }

    fn concern(&self, concern: &Concern) -> Cause {
        let (base, scores) = (&self.base, &self.assessment.scores);
        match concern {
            Concern::Stopped(reason) => Cause::new("the run did not finish".into(), format!("The cause: {}.", self.reason(Some(reason), LONGEST_REASON))),
            Concern::Unreached { subject, is_close_call } => {
                let (rows, reason) = self.troubled(*subject, Trial::unreached);
                let but = if *is_close_call { ", enough to change the verdict" } else { "" };
                Cause::new(format!("{rows} got no answer{but}"), format!("The cause: {reason}. This says nothing about the change itself."))
            }
            Concern::MostlyFailed { subject } => {
                let (rows, reason) = self.troubled(*subject, Trial::failure);
                Cause::new(format!("{rows} failed with an error"), format!("The cause: {reason}. So many errors may be an outage, so they are not scored."))
            }
            Concern::NothingScored { score } => {
                let detail = "Check that the target reports what the metric needs, such as its usage or cost.";
                Cause::new(format!("{} could score no row", self.name_of(&scores[*score])), detail.to_owned())
            }
            Concern::OutOfBounds { score, bound } => {
                let (score, value) = (&scores[*score], scores[*score].value.unwrap_or_default());
                let side = if value < *bound { "below its minimum" } else { "above its maximum" };
                let [value, bound] = [value, *bound].map(|number| numbers::value(score.scale, number));
                let unit = if score.scale == Scale::Dollars { " per 1,000 rows" } else { "" };
                Cause::new(format!("{} is {value}{unit}, {side} of {bound}", self.name_of(score)), None)
            }
            Concern::FewRowsPair { paired, of } => Cause::new(
                format!("only {} of the {} of {base} can be compared", thousands(*paired), count(*of, "row")),
                "The rest were removed, or their input changed. A score on other rows says little about this change.".to_owned(),
            ),
            Concern::RowsRemoved { rows, wrong } => Cause::new(
                match wrong {
                    0 => format!("{} removed from the data", count(*rows, "row")),
                    _ if wrong == rows => format!("{} removed from the data that {base} got wrong", count(*rows, "row")),
                    _ => format!("{} removed from the data, of which {base} got {wrong} wrong", count(*rows, "row")),
                },
                "Both sides are scored on the rows that remain, so removing rows does not count as a gain.".to_owned(),
            ),
            Concern::Removed { kind, name } => Cause::new(format!("the {kind} {} is no longer checked", code(name)), None),
            Concern::LooserGate(keys) => Cause::new(format!("the gate was loosened: {}", some_of(keys.iter().map(|key| code(key)), 5)), None),
            Concern::BelowStoredScore { score } => {
                let score = &scores[*score];
                let [value, stored] = [score.shared_value(), score.stored_baseline].map(|number| numbers::value(score.scale, number.unwrap_or_default()));
                Cause::new(
                    format!("{} is {value}, below the {stored} that {base} scored by its own rules", word(&score.metric)),
                    format!("Both the requests and the scoring changed, so the new scoring may be unfair to the answers of {base}."),
                )
            }
            Concern::OldBaseline(distance) => Cause::new(
                format!("the baseline is {} behind {base}", count(*distance, "commit")),
                "Those commits have no stored results, and what they changed is counted as part of this change.".to_owned(),
            ),
            Concern::NothingGated => Cause::new("answers were collected, but no metric checks them".into(), "Add one to `metrics`.".to_owned()),
        }
    }

    /// `12 of 150 rows`, and the commonest reason among them. Retests count where no first answer is in trouble.
    fn troubled(&self, subject: usize, reason_of: fn(&Trial) -> Option<&str>) -> (String, String) {
        let subject = &self.assessment.subjects[subject];
        let trials = &subject.run.trials;
        let in_retests = !trials.iter().any(|trial| trial.is_first() && reason_of(trial).is_some());
        let considered = || trials.iter().filter(|trial| trial.is_first() != in_retests);
        let mut reasons: Vec<&str> = considered().filter_map(reason_of).collect();
        reasons.sort_unstable();
        let commonest = reasons.chunk_by(|a, b| a == b).max_by_key(|equal| equal.len()).map(|equal| equal[0]);
        let noun = if in_retests {
            "retest"
        } else if subject.run.target.repeats > 1 {
            "request"
        } else {
            "row"
        };
        let rows = format!(
            "{} of {}{}",
            thousands(reasons.len()),
            count(considered().count(), noun),
            self.of_model(subject)
        );
        (rows, self.reason(commonest, LONGEST_REASON))
    }

    /// An error may quote a row, so only its first part shows where row text is to stay out.
    pub(super) fn reason(&self, reason: Option<&str>, most: usize) -> String {
        let reason = reason.unwrap_or_default();
        quoted(
            reason
                .split_once(": ")
                .filter(|_| !self.presentation.show_rows)
                .map_or(reason, |(start, _)| start),
            most,
        )
    }

    pub(super) fn cannot_see_drift(&self) -> bool {
        self.comparisons().any(|comparison| {
            comparison.contest.method == Method::CandidateOnly && comparison.contest.rounds > 0
        })
    }
}
