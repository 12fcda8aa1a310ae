//! How sure each score is, and how the models of one task stand against each other. The verdict uses none of it.

mod paired;

use serde::{Deserialize, Serialize};

use super::Subject;
use super::evidence::first_tallies;
use crate::config::{Correction, Significance, StatisticsSettings};
use crate::metric::{Metric, Scale, Tally};
use crate::results::{Run, TaskResults, Trial};
use crate::stats::{self, Moments};
use paired::{Paired, Row};

/// Two models of one task, on the rows that both were scored on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The task's key.
    pub task: String,
    /// The metric's label.
    pub metric: String,
    /// The one model's label.
    pub model: String,
    /// The other's: `statistics.baseline`, or else the one that the config lists first.
    pub against: String,
    /// How many rows they share.
    pub rows: usize,
    /// The one's score less the other's.
    pub difference: f64,
    /// Its interval, which is not corrected for the number of pairs.
    pub interval: Option<(f64, f64)>,
    /// The two-sided p-value, corrected over this metric's pairs.
    pub p_value: f64,
    /// The same before the correction.
    pub uncorrected_p_value: f64,
    /// Whether `p_value` is under 1 minus the confidence.
    pub significant: bool,
    /// What the numbers mean.
    pub scale: Scale,
}

impl Difference {
    /// The label of the better model, if the difference is significant.
    pub fn winner(&self) -> Option<&str> {
        let is_better = (self.difference > 0.0) == self.scale.higher_is_better();
        self.significant.then_some(if is_better { &self.model } else { &self.against })
    }
}

/// The interval of `value`, which is a run's score on all rows by the metric at `at`.
pub fn value_interval(
    run: &Run,
    at: usize,
    metric: &Metric,
    value: Option<f64>,
    settings: &StatisticsSettings,
) -> Option<(f64, f64)> {
    let value = value.filter(|_| settings.intervals && adds_up(metric))?;
    let by_row =
        run.trials.chunk_by(|a, b| a.row == b.row).map(|trials| first_tallies(trials, trials[0].row, at));
    let (spread, rows) = if is_mean(metric) {
        let spread: Moments = by_row.filter_map(|tallies| metric.row_score(tallies)).collect();
        (spread, spread.count)
    } else {
        let rows: Vec<Row<1>> = by_row.map(|tallies| [tallies.collect()]).filter(is_scored).collect();
        let count = rows.len();
        (
            Paired::new(metric.aggregator(), rows, settings.seed.unwrap_or(0))
                .pseudo_values()
                .into_iter()
                .collect(),
            count,
        )
    };
    if metric.scale == Scale::Share {
        let around =
            |score| stats::wilson(score, spread.standard_error().unwrap_or(0.0), rows, settings.confidence);
        // On few rows a class, macro F1 runs low. The mean of the jackknife's values makes up for that.
        let (own, unbiased) = (around(value), around(spread.mean()));
        return Some((own.0.min(unbiased.0), own.1.max(unbiased.1)));
    }
    let reach = spread.reach(settings.confidence)?;
    let least = if metric.scale.is_spend() { 0.0 } else { f64::MIN };
    Some(((value - reach).max(least), value + reach))
}

/// The differences between the models of each task.
pub(super) fn of(subjects: &[Subject], settings: &StatisticsSettings) -> Vec<Difference> {
    let tasks = subjects.chunk_by(|a, b| std::ptr::eq(a.task, b.task));
    tasks.flat_map(|subjects| differences(subjects[0].task, subjects[0].metrics, settings)).collect()
}

/// The differences between a task's models, metric by metric.
pub fn differences(task: &TaskResults, metrics: &[Metric], settings: &StatisticsSettings) -> Vec<Difference> {
    let runs = &task.runs;
    let baseline = runs.iter().position(|run| Some(&run.target.label) == settings.baseline.as_ref());
    let pairs: Vec<(usize, usize)> = match baseline {
        _ if settings.significance == Significance::None => Vec::new(),
        Some(against) => (0..runs.len()).filter(|&own| own != against).map(|own| (own, against)).collect(),
        None => (0..runs.len())
            .flat_map(|against| (against + 1..runs.len()).map(move |own| (own, against)))
            .collect(),
    };
    let of_metric = |(at, metric)| {
        let compared = |&(own, against): &(usize, usize)| {
            compare(task, [&runs[own], &runs[against]], at, metric, settings)
        };
        let mut family: Vec<Difference> = pairs.iter().filter_map(compared).collect();
        let p_values: Vec<f64> = family.iter().map(|difference| difference.p_value).collect();
        let corrected = match settings.correction {
            Correction::Holm => stats::holm(&p_values),
            Correction::Bonferroni => stats::bonferroni(&p_values),
            Correction::None => p_values,
        };
        for (difference, p_value) in family.iter_mut().zip(corrected) {
            (difference.p_value, difference.significant) = (p_value, p_value < 1.0 - settings.confidence);
        }
        family
    };
    metrics.iter().enumerate().filter(|(_, metric)| adds_up(metric)).flat_map(of_metric).collect()
}

fn compare(
    task: &TaskResults,
    runs: [&Run; 2],
    at: usize,
    metric: &Metric,
    settings: &StatisticsSettings,
) -> Option<Difference> {
    fn tallies(trials: &[Trial], row: usize, at: usize) -> Vec<&Tally> {
        first_tallies(trials, row, at).collect()
    }
    let both = |row| runs.map(|run| tallies(&run.trials, row, at));
    let rows: Vec<Row<2>> = (0..task.dataset.records.len()).map(both).filter(is_scored).collect();
    let score = |side: usize| metric.aggregate(rows.iter().flat_map(|row| row[side].iter().copied()));
    let (difference, count) = (score(0)? - score(1)?, rows.len());
    let gap = |[own, other]: &Row<2>| {
        Some(metric.row_score(own.iter().copied())? - metric.row_score(other.iter().copied())?)
    };
    let mut gaps: Vec<f64> = rows.iter().filter(|_| is_mean(metric)).filter_map(gap).collect();
    let paired = Paired::new(metric.aggregator(), rows, settings.seed.unwrap_or(0));
    if !is_mean(metric) {
        gaps = paired.pseudo_values();
    }
    gaps.sort_unstable_by(f64::total_cmp);
    let p_value = match settings.significance {
        // One row drawn again and again shows no luck at all.
        _ if count < 2 => 1.0,
        Significance::Bootstrap => paired.bootstrap_test(settings.resamples),
        _ if is_mean(metric) => stats::two_sided_p_value(&gaps),
        _ => paired.permutation_test(settings.resamples),
    };
    let reach = |gaps: &[f64]| match metric.scale {
        Scale::Share => stats::reach_of_gaps(gaps, count, settings.confidence),
        _ => gaps.iter().copied().collect::<Moments>().reach(settings.confidence),
    };
    let bounded = |end: f64| if metric.scale == Scale::Share { end.clamp(-1.0, 1.0) } else { end };
    Some(Difference {
        task: task.key.clone(),
        metric: metric.spec.label.clone(),
        model: runs[0].target.label.clone(),
        against: runs[1].target.label.clone(),
        rows: count,
        difference,
        interval: reach(&gaps).map(|reach| (bounded(difference - reach), bounded(difference + reach))),
        p_value,
        uncorrected_p_value: p_value,
        significant: false,
        scale: metric.scale,
    })
}

/// Resampling says nothing of a score such as a maximum.
fn adds_up(metric: &Metric) -> bool {
    metric.aggregator().adds_up()
}

/// A mean needs no resampling.
fn is_mean(metric: &Metric) -> bool {
    metric.scorer().aggregate().is_none()
}

fn is_scored<const SIDES: usize>(row: &Row<SIDES>) -> bool {
    row.iter().all(|tallies| !tallies.is_empty())
}
