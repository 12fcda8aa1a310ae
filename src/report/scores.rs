//! The table of scores, with cost and latency beside it.

use super::markup::{Cell, Text, code, word};
use super::view::{Fold, Table};
use super::{Reporter, numbers};
use crate::call::Target;
use crate::metric::Scale;
use crate::results::{Trial, firsts, trials_of};
use crate::stats::mean;
use crate::text::count;
use crate::verdict::gate::Status;
use crate::verdict::{Score, Subject, evidence};

/// How many of a metric's slices stand in the main table.
const MOST_SLICES_SHOWN: usize = 8;
const MOST_SCORES_IN_SUMMARY: usize = 4;
pub const SLICES_TITLE: &str = "Every slice";

/// A mean cost or time a row: this run's, and the base's on the same rows.
pub struct Spending {
    pub value: f64,
    pub baseline: Option<f64>,
}

impl Spending {
    pub fn of(subject: &Subject, scale: Scale) -> Option<Self> {
        let Subject { run, comparison, task, .. } = subject;
        let of_row = |trials: &[Trial], target: &Target| {
            let spends = firsts(trials).map(|trial| trial.spend(target));
            mean(
                spends
                    .filter_map(|spend| if scale == Scale::Dollars { spend.cost_usd } else { spend.seconds }),
            )
        };
        let rows = (0..task.dataset.records.len())
            .map(|row| (trials_of(&run.trials, row), trials_of(&run.base_trials, row)));
        let both = |(trials, base_trials): (&[Trial], &[Trial])| {
            let has_own_time = scale == Scale::Dollars || !evidence::is_reused(trials, base_trials);
            let base_target = comparison.as_ref().filter(|_| has_own_time)?.partner.priced_like(&run.target);
            of_row(trials, &run.target).zip(of_row(base_trials, base_target))
        };
        let (values, baselines): (Vec<f64>, Vec<f64>) = rows.clone().filter_map(both).unzip();
        let value =
            mean(values).or_else(|| mean(rows.filter_map(|(trials, _)| of_row(trials, &run.target))))?;
        Some(Self { value, baseline: mean(baselines) })
    }
}

impl Reporter<'_> {
    /// A score's name, with its target's and its task's where the report has several.
    pub(super) fn name_of(&self, score: &Score) -> String {
        format!("{}{}", word(&score.metric), self.whose(&score.task, &score.model))
    }

    pub(super) fn slices_of<'s>(&'s self, whole: &'s Score) -> impl Iterator<Item = &'s Score> {
        // Slices come last, in order of place.
        let scores = &self.assessment.scores;
        let first = scores.partition_point(|score| score.slice.is_none() || score.place < whole.place);
        scores[first..].iter().take_while(|score| score.place == whole.place)
    }

    pub(super) fn wholes(&self) -> impl Iterator<Item = &Score> + Clone {
        self.assessment.scores.iter().take_while(|score| score.slice.is_none())
    }

    pub(super) fn score_table(&self) -> Table {
        let mut table = self.empty_score_table();
        for whole in self.wholes() {
            table.rows.push(self.line(format!("{}{}", self.name_of(whole), unit(whole)), whole));
            let notable = self.slices_by_change(whole).into_iter().filter(|slice| self.stands_out(slice));
            table.rows.extend(
                notable
                    .take(MOST_SLICES_SHOWN)
                    .map(|slice| self.line(format!("↳ {}", slice_name(slice)), slice)),
            );
        }
        for subject in &self.assessment.subjects {
            for (scale, name, unit) in
                [(Scale::Dollars, "cost", "per 1,000 rows"), (Scale::Seconds, "latency", "per row")]
            {
                let is_listed = subject.metrics.iter().any(|metric| metric.scale == scale);
                if let Some(Spending { value, baseline }) =
                    Spending::of(subject, scale).filter(|_| !is_listed)
                {
                    let change = baseline.map(|baseline| numbers::change(scale, value - baseline, baseline));
                    table.rows.push(self.cells([
                        format!("{name}{} {unit}", self.of_model(subject)),
                        baseline.map(|baseline| numbers::value(scale, baseline)).unwrap_or_default(),
                        numbers::value(scale, value),
                        change.unwrap_or_default(),
                        String::new(),
                        String::new(),
                    ]));
                }
            }
        }
        table
    }

    pub(super) fn slices_fold(&self) -> Option<Fold> {
        let mut table = self.empty_score_table();
        let is_one_score = self.wholes().filter(|whole| self.slices_of(whole).next().is_some()).count() == 1;
        for slice in self.wholes().flat_map(|whole| self.slices_by_change(whole)) {
            let metric = if is_one_score { String::new() } else { format!("{}, ", self.name_of(slice)) };
            table.rows.push(self.line(format!("{metric}{}", slice_name(slice)), slice));
        }
        (!table.rows.is_empty()).then(|| Fold { title: SLICES_TITLE.into(), table, ..Fold::default() })
    }

    /// The scores in one line, and what these rows can show.
    pub(super) fn summary(&self) -> Text {
        let quality = || self.wholes().filter(|score| !score.scale.is_spend());
        let parts = quality().filter_map(|score| {
            let value = numbers::value(score.scale, score.shared_value()?);
            let change = score.delta.map(|delta| format!(" ({})", numbers::change(score.scale, delta, 0.0)));
            Some(format!(
                "{} {value}{} on {}",
                self.name_of(score),
                change.unwrap_or_default(),
                count(shown_rows(score), "row")
            ))
        });
        let scores = match self.assessment.results.tasks.len() {
            1 => {
                Some(crate::text::some_of(parts, MOST_SCORES_IN_SUMMARY)).filter(|scores| !scores.is_empty())
            }
            tasks => Some(format!("{} in {}", count(quality().count(), "score"), count(tasks, "task"))),
        };
        let trials = self.assessment.results.runs().flat_map(|run| firsts(&run.trials));
        let errors = Some(trials.filter_map(Trial::failure).count()).filter(|&errors| errors > 0);
        let errors = errors.map(|errors| format!("{} failed with an error.", count(errors, "request")));
        let sentences = scores.map(|scores| scores + ".").into_iter().chain(errors).chain(self.sensitivity());
        Text(sentences.collect::<Vec<_>>().join(" "))
    }

    pub(super) fn sensitivity(&self) -> Option<String> {
        let compared =
            self.wholes().filter(|score| score.gated && score.scale == Scale::Share && score.shared_rows > 0);
        let drop =
            compared.filter_map(|score| Some(score.finding.as_ref()?.visible_drop)).reduce(f64::max)?;
        Some(format!(
            "These rows can show a drop of about {} or more.",
            numbers::size_of_change(Scale::Share, drop, 0.0)
        ))
    }

    fn stands_out(&self, slice: &Score) -> bool {
        !self.is_incomplete() && !matches!(slice.status, Status::Steady | Status::New)
    }

    fn slices_by_change<'s>(&'s self, whole: &'s Score) -> Vec<&'s Score> {
        let mut slices: Vec<_> = self.slices_of(whole).collect();
        slices.sort_by(|a, b| a.worst_first(b));
        slices
    }

    pub(super) fn empty_score_table(&self) -> Table {
        let titles = [
            "",
            self.base_title(),
            &self.presentation.candidate_name,
            "change (95% interval)",
            "broke / fixed",
            "",
        ];
        let columns = titles.into_iter().map(|title| (title, !title.is_empty()));
        Table::new(columns.enumerate().filter(|(at, _)| self.has_column(*at)).map(|(_, column)| column))
    }

    /// Without a baseline there is only a name and a value.
    fn has_column(&self, at: usize) -> bool {
        self.assessment.baseline.is_some() || matches!(at, 0 | 2)
    }

    fn cells(&self, cells: [String; 6]) -> Vec<Cell> {
        cells
            .into_iter()
            .enumerate()
            .filter(|(at, _)| self.has_column(*at))
            .map(|(_, cell)| Cell(cell))
            .collect()
    }

    pub(super) fn line(&self, name: String, score: &Score) -> Vec<Cell> {
        let value =
            |value: Option<f64>| value.map_or_else(|| "–".into(), |value| numbers::value(score.scale, value));
        let change = score.delta.zip(score.baseline).map(|(delta, baseline)| {
            let signed = |delta| numbers::change(score.scale, delta, baseline);
            match score.interval.filter(|(low, high)| score.slice.is_none() && signed(*low) != signed(*high))
            {
                Some((low, high)) => format!("{} ({} to {})", signed(delta), signed(low), signed(high)),
                None => signed(delta),
            }
        });
        let moved = score.broke.zip(score.fixed).map(|(broke, fixed)| format!("{broke} / {fixed}"));
        let is_drift = score.finding.as_ref().is_some_and(|finding| finding.is_mostly_drift);
        let status = match score.status {
            _ if self.is_incomplete() => "",
            Status::Removed => "⚠️ removed",
            Status::New => "new",
            _ if !score.gated => "not gated",
            Status::Regressed => "❌ regressed",
            Status::Slipped => "⚠️ slipped",
            Status::Unclear => "⚠️ unclear",
            Status::Improved => "✅ improved",
            Status::Steady if is_drift => "drift",
            Status::Steady => "steady",
        };
        let stored = score.stored_baseline.map(|stored| format!(" ({} as stored)", value(Some(stored))));
        let baseline = value(score.baseline) + &stored.unwrap_or_default();
        self.cells([
            name,
            baseline,
            value(score.shared_value()),
            change.unwrap_or_default(),
            moved.unwrap_or_default(),
            status.into(),
        ])
    }
}

/// What follows a score's name in a table.
pub fn unit(whole: &Score) -> String {
    match whole.scale {
        Scale::Dollars => " per 1,000 rows".into(),
        Scale::Seconds => " per row".into(),
        _ if whole.place.is_none() => String::new(),
        _ => format!(", {}", count(shown_rows(whole), "row")),
    }
}

fn shown_rows(score: &Score) -> usize {
    if score.shared_rows > 0 { score.shared_rows } else { score.rows }
}

fn slice_name(slice: &Score) -> String {
    format!("{}, {}", code(slice.slice.as_deref().unwrap_or_default()), count(shown_rows(slice), "row"))
}
