//! Trials to the numbers that the gate reads.

use std::sync::Arc;

use indexmap::IndexMap;

use super::gate::{Contest, Method, Row};
use super::series;
use crate::call::Fingerprint;
use crate::config::GateSettings;
use crate::data::Dataset;
use crate::metric::{Metric, Scale, Tally};
use crate::results::{Run, Trial, firsts, trials_of};
use crate::stats::{EPSILON, mean};

/// The share of retests that may be unreached before the rest no longer count as a full check.
const MOST_LOST_RETESTS: f64 = 0.1;

/// A dataset's slices by name, in order of first appearance.
pub fn slices(dataset: &Dataset) -> IndexMap<String, Vec<usize>> {
    let columns = &dataset.layout.slices;
    let mut slices: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (at, column) in columns.iter().enumerate() {
        // `Refund` and `refund` in one column are the same slice, typed twice.
        let mut by_value: IndexMap<String, (&String, Vec<usize>)> = IndexMap::new();
        for (row, record) in dataset.records.iter().enumerate() {
            for value in &record.slices[at] {
                let (_, rows) = by_value.entry(value.to_lowercase()).or_insert((value, Vec::new()));
                if rows.last() != Some(&row) {
                    rows.push(row);
                }
            }
        }
        let name =
            |value: &String| if columns.len() == 1 { value.clone() } else { format!("{column}: {value}") };
        slices.extend(by_value.into_values().map(|(value, rows)| (name(value), rows)));
    }
    slices
}

/// Why a run's first answers are too few to judge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortfall {
    /// Over half failed, which may be someone's outage.
    MostlyFailed,
    /// More were unreached than the gate allows.
    Unreached,
}

/// The share of a run's first answers for which `reason` gives one.
pub fn share_of_first(run: &Run, reason: fn(&Trial) -> Option<&str>) -> f64 {
    share(firsts(&run.trials), reason)
}

fn share<'a>(trials: impl Iterator<Item = &'a Trial>, reason: fn(&Trial) -> Option<&str>) -> f64 {
    mean(trials.map(|trial| f64::from(reason(trial).is_some()))).unwrap_or(0.0)
}

/// Why a run's rows were unreached, a reason each, if they are more than the gate allows.
pub fn excess_unreached<'a>(run: &'a Run, gate: &GateSettings) -> Option<Vec<&'a str>> {
    let reasons = || run.trials.iter().filter_map(Trial::unreached).collect();
    (share_of_first(run, Trial::unreached) > gate.max_unreached).then(reasons)
}

/// Why the baseline's answers have no score, if a judge left more of them without one than the gate allows.
pub fn unjudged_base<'a>(run: &'a Run, gate: &GateSettings) -> Option<&'a str> {
    let is_excess = share(firsts(&run.base_trials), Trial::unjudged) > gate.max_unreached;
    firsts(&run.base_trials).find_map(Trial::unjudged).filter(|_| is_excess)
}

/// Whether a run is incomplete, whatever it is compared with.
pub fn shortfall(run: &Run, gate: &GateSettings) -> Option<Shortfall> {
    let (failed, unreached) = (share_of_first(run, Trial::failure), share_of_first(run, Trial::unreached));
    let has_no_answer = failed + unreached >= 1.0 - EPSILON;
    if failed > 0.5 || (failed > 0.0 && has_no_answer) {
        return Some(Shortfall::MostlyFailed);
    }
    (unreached > gate.max_unreached + EPSILON || has_no_answer).then_some(Shortfall::Unreached)
}

/// Whether too many of these trials' retests were unreached.
pub fn lost_retests(trials: &[Trial]) -> bool {
    share(trials.iter().filter(|trial| !trial.is_first()), Trial::unreached) > MOST_LOST_RETESTS
}

/// Whether a row's first answers are the very calls that the baseline stored.
pub fn is_reused(trials: &[Trial], base_trials: &[Trial]) -> bool {
    let same = |(trial, base): (&Trial, &Trial)| {
        trial.calls.iter().zip(&base.calls).all(|(call, base)| Arc::ptr_eq(call, base) || call == base)
    };
    !base_trials.is_empty() && firsts(trials).zip(base_trials).all(same)
}

/// Whether the base failed a row, which is then listed apart: its crash may have been someone's outage.
pub fn base_failed(base_trials: &[Trial]) -> bool {
    let mut firsts = firsts(base_trials).peekable();
    firsts.peek().is_some() && firsts.all(|trial| trial.failure().is_some())
}

/// The tallies of a row's first answers, by the metric at `at`.
pub fn first_tallies(trials: &[Trial], row: usize, at: usize) -> impl Iterator<Item = &Tally> {
    firsts(trials_of(trials, row)).filter_map(move |trial| trial.scores[at].as_ref())
}

/// The score of some rows' first answers, by the metric at `at`.
pub fn first_score(trials: &[Trial], rows: &[usize], at: usize, metric: &Metric) -> Option<f64> {
    metric.aggregate(rows.iter().flat_map(|&row| first_tallies(trials, row, at)))
}

/// The further numbers of a metric on a dataset of so many rows, such as precision beside F1.
pub fn first_extras(trials: &[Trial], rows: usize, at: usize, metric: &Metric) -> Vec<(String, f64)> {
    let (sum, scored) = metric.sum((0..rows).flat_map(|row| first_tallies(trials, row, at)));
    if scored > 0.0 { metric.aggregator().extras(&sum, scored) } else { Vec::new() }
}

/// Whether a row's first answers are more wrong than right, by the metric at `at`.
pub fn is_wrong(trials: &[Trial], row: usize, at: usize, metric: &Metric) -> bool {
    metric.scale == Scale::Share
        && metric.row_score(first_tallies(trials, row, at)).is_some_and(|score| score < 0.5)
}

/// The hash of a row's first requests on both sides.
pub fn unit(run: &Run, row: usize) -> Fingerprint {
    // Conversations that open alike may go on differently, so every turn counts.
    let turns = |trials| trials_of(trials, row).first().into_iter().flat_map(|trial| &trial.calls);
    Fingerprint::of(turns(&run.base_trials).chain(turns(&run.trials)).map(|call| call.fingerprint))
}

/// The evidence on one run, from its trials and the base's.
pub fn contest(
    dataset: &Dataset,
    run: &Run,
    metrics: &[Metric],
    method: Method,
    gate: &GateSettings,
) -> Contest {
    let rows = 0..dataset.records.len();
    let series = |(at, metric)| series::of(run, rows.len(), at, metric, gate);
    let row = |row: usize| Row { unit: unit(run, row).number(), must_pass: dataset.records[row].must_pass };
    let repeats =
        run.trials.iter().chain(&run.base_trials).map(|trial| usize::from(trial.draw.repeat) + 1).max();
    Contest {
        method,
        rows: rows.clone().map(row).collect(),
        slices: slices(dataset).into_values().collect(),
        series: metrics.iter().enumerate().map(series).collect(),
        rounds: run.trials.iter().map(|trial| trial.draw.retest).max().unwrap_or(0),
        repeats: repeats.unwrap_or(1),
        lost_retests: lost_retests(&run.trials),
    }
}
