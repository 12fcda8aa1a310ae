//! The tables of rows, and the notes at their lines.

use std::collections::{BTreeSet, HashSet};

use super::markup::{Cell, Text, code, quoted};
use super::movements::{Listed, Movement};
use super::view::{Fold, Table};
use super::{Annotation, Reporter};
use crate::call::Finish;
use crate::data::Record;
use crate::metric::Metric;
use crate::results::{Trial, firsts, trials_of};
use crate::stats::EPSILON;
use crate::text::count;
use crate::verdict::gate::Method;
use crate::verdict::{Subject, Verdict, evidence};

const LONGEST_TEXT: usize = 100;
const LONGEST_READING: usize = 40;
/// More than any format has room for.
const MOST_ROWS: usize = 1000;
/// What one request for a check run may hold.
const MOST_ANNOTATIONS: usize = 50;
const ROWS_ABOVE_THE_FOLD: usize = 5;

impl Reporter<'_> {
    /// The rows that moved in one way, each once.
    pub(super) fn moved(&self, wanted: Movement) -> Vec<Listed> {
        let mut seen = HashSet::new();
        let rows =
            self.movements.iter().filter(|(movement, _)| *movement == wanted).map(|(_, listed)| *listed);
        rows.filter(|listed| seen.insert((listed.subject, listed.row))).collect()
    }

    /// The rows of each subject that pass a test.
    pub(super) fn rows_where<Rows: IntoIterator<Item = usize>>(
        &self,
        rows_of: impl Fn(&Subject) -> Rows,
    ) -> Vec<Listed> {
        let listed = |(at, subject): (usize, &Subject)| {
            let metric = subject.metrics.iter().position(|metric| !metric.scale.is_spend());
            rows_of(subject).into_iter().map(move |row| Listed { subject: at, metric, row })
        };
        self.assessment.subjects.iter().enumerate().flat_map(listed).collect()
    }

    /// The broken rows to show at once, and the folds of all other rows that moved or were not answered.
    pub(super) fn row_tables(&self, is_brief: bool) -> (Table, Vec<Fold>) {
        let broken = self.moved(Movement::Broke);
        let shown = if is_brief || self.is_incomplete() { 0 } else { broken.len().min(ROWS_ABOVE_THE_FOLD) };
        let with_first = |reason: fn(&Trial) -> Option<&str>| {
            self.rows_where(|subject| {
                let troubled = firsts(&subject.run.trials).filter(|trial| reason(trial).is_some());
                troubled.map(|trial| trial.row).collect::<BTreeSet<_>>()
            })
        };
        let base_failed = self.rows_where(|subject| {
            let rows = 0..subject.task.dataset.records.len();
            rows.filter(|&row| evidence::base_failed(trials_of(&subject.run.base_trials, row)))
                .collect::<Vec<_>>()
        });
        let base = &self.base;
        let can_ask_base =
            self.comparisons().all(|comparison| comparison.contest.method == Method::BothSides);
        let varying = if can_ask_base {
            format!("whose answers vary on {base} too")
        } else {
            "whose answers vary from run to run".into()
        };
        let groups = [
            (
                &broken[shown..],
                if shown > 0 { "more broken row" } else { "row" },
                if shown > 0 { "" } else { "scored worse" }.into(),
            ),
            (
                &self.moved(Movement::Drifted),
                "row",
                format!("that {base} now fails too: the provider's drift"),
            ),
            (&self.moved(Movement::Varies), "row", varying),
            (&self.moved(Movement::Fixed), "row", "scored better".into()),
            (&with_first(Trial::failure), "row", "failed with an error".into()),
            (&with_first(Trial::unreached), "row", "unreached, and left out on both sides".into()),
            (&base_failed, "row", format!("failed with an error on {base}, and left out of the comparison")),
        ];
        let fold = |(rows, noun, rest): (&[Listed], &str, String)| {
            let title = format!("{} {rest}", count(rows.len(), noun)).trim_end().to_owned();
            (!rows.is_empty()).then(|| Fold { title, table: self.row_table(rows), ..Fold::default() })
        };
        (self.row_table(&broken[..shown]), groups.into_iter().filter_map(fold).collect())
    }

    /// A note at the line of each broken row that is in a text file.
    pub(super) fn annotations(&self) -> Vec<Annotation> {
        let annotation = |Listed { subject, metric, row }| {
            let Subject { task, run, metrics, .. } = &self.assessment.subjects[subject];
            let (record, at) = (&task.dataset.records[row], metric?);
            let [base, candidate] = [&run.base_trials, &run.trials]
                .map(|trials| self.answer(trials_of(trials, row), Some((at, &metrics[at])), record));
            let (name, id) = (code(&metrics[at].spec.label), code(&record.id));
            let message = format!(
                "Row {id} broke on {name}. {}: {base}; {}: {candidate}",
                self.base_title(),
                self.presentation.candidate_name
            );
            Some(Annotation {
                path: task.dataset.path.clone(),
                line: record.line?,
                message: Text(message).plain(),
            })
        };
        let is_worth_it = matches!(self.assessment.verdict, Verdict::Failed | Verdict::Warning);
        self.moved(Movement::Broke)
            .into_iter()
            .filter(|_| is_worth_it)
            .filter_map(annotation)
            .take(MOST_ANNOTATIONS)
            .collect()
    }

    pub(super) fn row_table(&self, rows: &[Listed]) -> Table {
        let label = |listed: &Listed| {
            Some(&self.assessment.subjects[listed.subject].metrics[listed.metric?].spec.label)
        };
        let several_metrics = rows.iter().any(|listed| label(listed) != label(&rows[0]));
        let (has_text, has_base) = (self.presentation.show_rows, self.assessment.baseline.is_some());
        let is_shown = [
            true,
            self.is_suite(),
            self.has_several_models,
            several_metrics,
            has_text,
            has_text,
            has_base,
            true,
        ];
        let titles = [
            "row",
            "task",
            "model",
            "metric",
            "input",
            "expected",
            self.base_title(),
            &self.presentation.candidate_name,
        ];
        let mut table = Table::new(
            titles.into_iter().zip(is_shown).filter(|(_, shown)| *shown).map(|(title, _)| (title, false)),
        );
        table.left_out = rows.len().saturating_sub(MOST_ROWS);
        for &Listed { subject, metric, row } in rows.iter().take(MOST_ROWS) {
            let Subject { task, run, metrics, .. } = &self.assessment.subjects[subject];
            let (record, metric) = (&task.dataset.records[row], metric.map(|at| (at, &metrics[at])));
            let cells = [
                format!("{}{}", code(&record.id), if record.must_pass { " (must pass)" } else { "" }),
                code(&task.key),
                code(&run.target.label),
                metric.map(|(_, metric)| code(&metric.spec.label)).unwrap_or_default(),
                quoted(&record.fields[..task.dataset.layout.input.len()].join(" · "), LONGEST_TEXT),
                metric.map(|(_, metric)| expected(metric, record)).unwrap_or_default(),
                self.answer(trials_of(&run.base_trials, row), metric, record),
                self.answer(trials_of(&run.trials, row), metric, record),
            ];
            table.rows.push(
                cells
                    .into_iter()
                    .zip(is_shown)
                    .filter(|(_, shown)| *shown)
                    .map(|(cell, _)| Cell(cell))
                    .collect(),
            );
        }
        table
    }

    /// A side's first answer, and how many of its answers scored the same.
    fn answer(&self, trials: &[Trial], metric: Option<(usize, &Metric)>, record: &Record) -> String {
        let Some(first) = trials.first() else {
            return "–".into();
        };
        let score = |trial: &Trial| metric.and_then(|(at, metric)| metric.row_score(&trial.scores[at]));
        let mut text = match first.reply() {
            Some(reply) if self.presentation.show_rows => {
                let reading = || metric?.1.readings(record, &reply.text).0;
                let finish = match reply.finish {
                    Finish::Stop => "",
                    Finish::CutOff => ", cut off",
                    Finish::Refused => ", refused",
                };
                gist(&reply.text, reading) + finish
            }
            Some(_) => score(first).map_or_else(|| "answered".into(), |score| format!("scored {score:.2}")),
            None if first.failure().is_some() => {
                format!("error: {}", self.reason(first.failure(), LONGEST_TEXT))
            }
            None => format!("unreached: {}", self.reason(first.unreached(), LONGEST_TEXT)),
        };
        let scores: Vec<f64> = trials.iter().filter_map(score).collect();
        if let (Some(score), true) = (scores.first(), self.presentation.show_rows && first.reply().is_some())
            && score.fract() != 0.0
        {
            text += &format!(", scored {score:.2}");
        }
        text.extend(
            first
                .unjudged()
                .map(|reason| format!(", unreached: {}", self.reason(Some(reason), LONGEST_TEXT))),
        );
        if scores.len() > 1 {
            let alike = scores.iter().filter(|score| (*score - scores[0]).abs() <= EPSILON).count();
            text += &format!(" ({alike} of {})", scores.len());
        }
        text
    }
}

fn expected(metric: &Metric, record: &Record) -> String {
    gist(&metric.expected(record).join(" / "), || metric.readings(record, "").1.into_iter().next())
}

/// The text. Where it has to be cut, the part that was scored stands after it.
fn gist(text: &str, reading: impl FnOnce() -> Option<String>) -> String {
    let is_longer = |text: &str, most| text.chars().nth(most).is_some();
    match is_longer(text, LONGEST_TEXT)
        .then(reading)
        .flatten()
        .filter(|reading| !is_longer(reading, LONGEST_READING))
    {
        Some(reading) => format!("{} → {}", quoted(text, LONGEST_READING), quoted(&reading, LONGEST_READING)),
        None => quoted(text, LONGEST_TEXT),
    }
}
