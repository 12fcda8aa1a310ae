//! The lines of the table: each metric on each target, whole and by slice.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::evidence::{first_score, first_tallies};
use super::gate::{Finding, Status};
use super::{Comparison, Subject, evidence, standings};
use crate::config::StatisticsSettings;
use crate::metric::{Metric, Scale};
use crate::results::{Run, TaskResults, Trial, trials_of};
use crate::stats::{EPSILON, Moments};

const CONFIDENCE: f64 = 0.95;

/// One score, as `report.json` holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    /// The task's key.
    pub task: String,
    /// The target's label.
    pub model: String,
    /// The metric's label.
    pub metric: String,
    /// The slice's name, or none for all rows.
    pub slice: Option<String>,
    /// The score on this run's rows.
    pub value: Option<f64>,
    /// Its interval, for all rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_interval: Option<(f64, f64)>,
    /// How many rows this run scored.
    pub rows: usize,
    /// The baseline's score on the rows that both sides share.
    pub baseline: Option<f64>,
    /// The change on those rows.
    pub delta: Option<f64>,
    /// The 95% interval of the change.
    pub interval: Option<(f64, f64)>,
    /// How many rows both sides share.
    pub shared_rows: usize,
    /// How many of those scored worse at first.
    pub broke: Option<usize>,
    /// How many of those scored better at first.
    pub fixed: Option<usize>,
    /// What became of the score.
    pub status: Status,
    /// Whether it may fail the build.
    pub gated: bool,
    /// The baseline's own stored score, where the requests and the scoring have both changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_baseline: Option<f64>,
    /// What its numbers mean.
    pub scale: Scale,
    /// The positions of its subject and its metric, unless it was removed.
    #[serde(skip)]
    pub place: Option<(usize, usize)>,
    /// The gate's word on it.
    #[serde(skip)]
    pub finding: Option<Finding>,
}

impl Score {
    /// This run's score on the rows that both sides share, or else on all.
    pub fn shared_value(&self) -> Option<f64> {
        self.baseline.zip(self.delta).map(|(baseline, delta)| baseline + delta).or(self.value)
    }

    /// The order in which slices are listed.
    pub fn worst_first(&self, other: &Self) -> Ordering {
        let [own, other] = [self, other]
            .map(|score| (score.status.min(Status::Improved), score.delta.or(score.value).unwrap_or(0.0)));
        own.0.cmp(&other.0).then(own.1.total_cmp(&other.1))
    }

    fn alone(task: &TaskResults, run: &Run, at: usize, metric: &Metric, rows: &[usize]) -> Self {
        let is_scored = |row: &&usize| first_tallies(&run.trials, **row, at).next().is_some();
        Self {
            task: task.key.clone(),
            model: run.target.label.clone(),
            metric: metric.spec.label.clone(),
            slice: None,
            value: first_score(&run.trials, rows, at, metric),
            value_interval: None,
            rows: rows.iter().filter(is_scored).count(),
            baseline: None,
            delta: None,
            interval: None,
            shared_rows: 0,
            broke: None,
            fixed: None,
            status: Status::New,
            gated: metric.spec.common.gate,
            stored_baseline: None,
            scale: metric.scale,
            place: None,
            finding: None,
        }
    }

    /// A score of the baseline that this run does not have.
    pub(super) fn removed(task: &TaskResults, run: &Run, at: usize, metric: &Metric) -> Self {
        let stored = Self::alone(task, run, at, metric, &(0..task.dataset.records.len()).collect::<Vec<_>>());
        Self { value: None, rows: 0, baseline: stored.value, status: Status::Removed, ..stored }
    }

    fn compare(
        &mut self,
        run: &Run,
        comparison: &Comparison,
        at: usize,
        metric: &Metric,
        rows: &[usize],
        finding: &Finding,
    ) {
        let series = &comparison.contest.series[at];
        let pairs = &series.pairs;
        let answered = |row: &usize| pairs[*row].as_ref().filter(|pair| pair.candidate.is_some());
        let shared: Vec<usize> = rows.iter().copied().filter(|row| answered(row).is_some()).collect();
        self.finding = Some(finding.clone());
        if shared.is_empty() {
            // Every answer was reused, so there is no new time to compare.
            self.status = if metric.scale == Scale::Seconds { Status::Steady } else { Status::New };
            return;
        }
        let gaps = || shared.iter().filter_map(answered).map(|pair| pair.gap());
        let is_share = metric.scale == Scale::Share;
        let weighed = shared.iter().filter_map(|&row| series.pairs_for(self.slice.is_some())[row].as_ref());
        let changes: Moments = weighed.map(|pair| -pair.gap() * series.unit).collect();
        let is_scored = |row: &&usize| first_tallies(&run.trials, **row, at).next().is_some();
        let scored: Vec<usize> = shared.iter().filter(is_scored).copied().collect();
        self.baseline = first_score(&run.base_trials, &scored, at, metric);
        self.delta = first_score(&run.trials, &shared, at, metric)
            .zip(self.baseline)
            .map(|(value, baseline)| value - baseline);
        let bounded = |end: f64| if is_share { end.clamp(-1.0, 1.0) } else { end };
        // The rows' changes add up to the change of a score that is no mean only roughly, and in a slice not at all.
        let has_interval =
            metric.scorer().aggregate().is_none() || (series.weighed.is_some() && self.slice.is_none());
        let has_interval = has_interval && scored.len() == shared.len();
        let shift =
            self.delta.filter(|_| series.weighed.is_some()).map_or(0.0, |delta| delta - changes.mean());
        let interval = changes.interval(CONFIDENCE).filter(|_| has_interval);
        self.interval = interval.map(|(low, high)| (bounded(low + shift), bounded(high + shift)));
        self.shared_rows = shared.len();
        let has_rows = !series.is_spend && metric.aggregator().adds_up();
        self.broke = has_rows.then(|| gaps().filter(|&gap| gap > EPSILON).count());
        self.fixed = has_rows.then(|| gaps().filter(|&gap| gap < -EPSILON).count());
        self.status = finding.status;
        if is_share && self.slice.is_none() {
            self.stored_baseline = stored_baseline(run, comparison, at, metric, &shared);
        }
    }
}

/// A subject's scores: for each metric the whole, then its slices.
pub(crate) fn of(position: usize, subject: &Subject, statistics: &StatisticsSettings) -> Vec<Score> {
    let Subject { task, run, .. } = subject;
    let all_rows: Vec<usize> = (0..task.dataset.records.len()).collect();
    let slices = evidence::slices(&task.dataset);
    let mut scores = Vec::new();
    for (at, metric) in subject.metrics.iter().enumerate() {
        let sliced = slices.iter().enumerate().filter(|_| !metric.scale.is_spend());
        let parts = sliced.map(|(index, (name, rows))| (Some((index, name)), rows));
        for (slice, rows) in [(None, &all_rows)].into_iter().chain(parts) {
            let mut score = Score::alone(task, run, at, metric, rows);
            (score.slice, score.place) = (slice.map(|(_, name)| name.clone()), Some((position, at)));
            let whole = score.value.filter(|_| slice.is_none());
            score.value_interval = standings::value_interval(run, at, metric, whole, statistics);
            if let Some(comparison) = &subject.comparison {
                let findings = &comparison.findings[at];
                let finding = slice.map_or(&findings.whole, |(index, _)| &findings.slices[index]);
                score.compare(run, comparison, at, metric, rows, finding);
            }
            scores.push(score);
        }
    }
    scores
}

/// When a change asks for a new form of answer and scores that form, the old answers may score 0 unfairly, which
/// would hide any drop. So the baseline's own scores get a say.
fn stored_baseline<'a>(
    run: &'a Run,
    comparison: &Comparison,
    at: usize,
    metric: &Metric,
    shared: &[usize],
) -> Option<f64> {
    let Comparison { lineup, partner, .. } = comparison;
    let stored_at = lineup.base.metrics.iter().position(|spec| spec.label == metric.spec.label)?;
    let stored_metric = lineup.base.scorer(stored_at).ok()?;
    let stored = |base_rows: &[usize]| first_score(&partner.run.trials, base_rows, stored_at, &stored_metric);
    let is_marked_down = |&row: &usize| {
        let (trial, base) = (trials_of(&run.trials, row).first()?, trials_of(&run.base_trials, row).first()?);
        let text = |trial: &'a Trial| trial.reply().map(|reply| &reply.text);
        let base_row = lineup.base_rows[row]?;
        // A base that was asked afresh can score lower with the scoring unchanged.
        let is_stored = trials_of(&partner.run.trials, base_row).first()?.asks_same_as(base);
        let has_changed = is_stored && partner.may_differ(trial, base) && text(trial) != text(base);
        Some(
            has_changed
                && stored(&[base_row])? > first_score(&run.base_trials, &[row], at, metric)? + EPSILON,
        )
    };
    // Scoring that gives every answer nothing is more likely a mistake than a correction.
    let is_blind = first_score(&run.base_trials, shared, at, metric) == Some(0.0)
        && lineup.base.metrics[stored_at] != metric.spec;
    shared.iter().find(|row| is_blind || is_marked_down(row) == Some(true))?;
    stored(&shared.iter().filter_map(|&row| lineup.base_rows[row]).collect::<Vec<_>>())
}
