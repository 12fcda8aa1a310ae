//! Each [`Concern`] in words.

use super::causes::Cause;
use super::markup::{code, quoted, word};
use super::{Reporter, numbers};
use crate::metric::Scale;
use crate::results::{Trial, firsts};
use crate::text::{count, some_of, thousands};
use crate::verdict::Concern;

const LONGEST_REASON: usize = 400;

impl Reporter<'_> {
    pub(super) fn concern(&self, concern: &Concern) -> Cause {
        let (base, scores) = (&self.base, &self.assessment.scores);
        match concern {
            Concern::Stopped(reason) => Cause::new(
                "the run did not finish".into(),
                format!("The cause: {}.", self.reason(Some(reason), LONGEST_REASON)),
            ),
            Concern::Unreached { subject, is_close_call } => {
                let (rows, reason) = self.troubled(*subject, Trial::unreached);
                let but = if *is_close_call { ", enough to change the verdict" } else { "" };
                let is_unjudged = self.assessment.subjects[*subject]
                    .run
                    .trials
                    .iter()
                    .any(|trial| trial.unjudged().is_some());
                Cause::new(
                    format!("{rows} got no {}{but}", if is_unjudged { "score" } else { "answer" }),
                    format!("The cause: {reason}. This says nothing about the change itself."),
                )
            }
            Concern::MostlyFailed { subject } => {
                let (rows, reason) = self.troubled(*subject, Trial::failure);
                Cause::new(
                    format!("{rows} failed with an error"),
                    format!("The cause: {reason}. So many errors may be an outage, so they are not scored."),
                )
            }
            Concern::NothingScored { score } => {
                let detail = "Check that its columns hold values, and that the target reports any usage or cost that it needs.";
                Cause::new(format!("{} could score no row", self.name_of(&scores[*score])), detail.to_owned())
            }
            Concern::OutOfBounds { score, bound } => {
                let (score, value) = (&scores[*score], scores[*score].value.unwrap_or_default());
                let side = if value < *bound { "below its minimum" } else { "above its maximum" };
                let [value, bound] = [value, *bound].map(|number| numbers::value(score.scale, number));
                let unit = if score.scale == Scale::Dollars { " per 1,000 rows" } else { "" };
                Cause::new(format!("{} is {value}{unit}, {side} of {bound}", self.name_of(score)), None)
            }
            Concern::BrokenRule(ruling) => self.broken_rule(ruling),
            Concern::NewlyUnscored { subject, rows } => Cause::new(
                format!(
                    "{}{} no longer scored",
                    count(*rows, "row"),
                    self.of_model(&self.assessment.subjects[*subject])
                ),
                format!("The answers of {base} got a score there, and these are excluded or get none."),
            ),
            Concern::FewRowsPair { task, paired, of } => Cause::new(
                format!(
                    "only {} of the {} of {base} are still in the data{}",
                    thousands(*paired),
                    count(*of, "row"),
                    self.on_task(*task)
                ),
                "The rest were removed, rewritten or left without a label, so the evaluation itself is a \
                 new one."
                    .to_owned(),
            ),
            Concern::RowsRemoved { task, rows, wrong } => Cause::new(
                match wrong {
                    0 => format!("{} removed from the data", count(*rows, "row") + &self.on_task(*task)),
                    _ if wrong == rows => {
                        format!(
                            "{} removed from the data that {base} got wrong",
                            count(*rows, "row") + &self.on_task(*task)
                        )
                    }
                    _ => format!(
                        "{} removed from the data, of which {base} got {wrong} wrong",
                        count(*rows, "row") + &self.on_task(*task)
                    ),
                },
                "A row counts as removed if its input was edited or its label emptied. Both sides are \
                 scored on the same rows, so this is no gain."
                    .to_owned(),
            ),
            Concern::Removed { kind, name, task } => {
                let task = task.map(|task| self.on_task(task)).unwrap_or_default();
                Cause::new(format!("the {kind} {} is no longer checked{task}", code(name)), None)
            }
            Concern::LooserGate(keys) => Cause::new(
                format!("the gate was loosened: {}", some_of(keys.iter().map(|key| code(key)), 5)),
                None,
            ),
            Concern::BelowStoredScore { score } => {
                let score = &scores[*score];
                let [value, stored] = [score.shared_value(), score.stored_baseline]
                    .map(|number| numbers::value(score.scale, number.unwrap_or_default()));
                Cause::new(
                    format!(
                        "{} is {value}, below the {stored} that {base} scored by its own rules",
                        word(&score.metric)
                    ),
                    format!(
                        "The scoring changed, and it may be mistaken, or unfair to the answers of {base}."
                    ),
                )
            }
            Concern::OldBaseline(distance) => Cause::new(
                format!("the baseline is {} behind {base}", count(*distance, "commit")),
                "Those commits have no stored results, and what they changed is counted as part of this \
                 change."
                    .to_owned(),
            ),
            Concern::NewMustPassWrong { subject, rows } => {
                let subject = &self.assessment.subjects[*subject];
                let ids = some_of(rows.iter().map(|&row| code(&subject.task.dataset.records[row].id)), 3);
                Cause::new(
                    format!(
                        "{} wrong{}: {ids}",
                        count(rows.len(), "new must-pass row"),
                        self.of_model(subject)
                    ),
                    format!("There is no answer from {base} to compare with, so it is only a warning."),
                )
            }
            Concern::UncountedFailures { subject, rows } => Cause::new(
                format!(
                    "{}{} newly failed with an error",
                    count(*rows, "row"),
                    self.of_model(&self.assessment.subjects[*subject])
                ),
                "`count_failed: false` leaves them out of the score.".to_owned(),
            ),
            Concern::BaseNotEvaluated(label) => Cause::new(
                format!("{} was not compared with {base}", code(label)),
                "It cannot be run at another commit, so it needs that commit's stored results.".to_owned(),
            ),
            Concern::NothingGated => Cause::new(
                "answers were collected, but no metric checks them".into(),
                "List one in `metrics`, without `gate: false`.".to_owned(),
            ),
        }
    }

    /// `12 of 150 rows`, and the commonest reason among them. Retests count where no first answer is in trouble.
    fn troubled(&self, subject: usize, reason_of: fn(&Trial) -> Option<&str>) -> (String, String) {
        let subject = &self.assessment.subjects[subject];
        let is_clear = |trials: &[Trial]| trials.iter().all(|trial| reason_of(trial).is_none());
        let trials =
            if is_clear(&subject.run.trials) { &subject.run.base_trials } else { &subject.run.trials };
        let in_retests = !firsts(trials).any(|trial| reason_of(trial).is_some());
        // Once a program has crashed often enough, its other rows are not tried.
        let was_tried = |trial: &Trial| reason_of(trial).is_some() || trial.unreached().is_none();
        let considered = || trials.iter().filter(|trial| trial.is_first() != in_retests && was_tried(trial));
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
}
