//! The page's plots: a line for each number, with a dot on its interval.

use indexmap::IndexMap;
use serde::Serialize;

use super::{name_of, name_of_entry};
use crate::export::digest::Digest;
use crate::metric::Scale;
use crate::report::numbers;
use crate::report::standings::{p_value, signed};
use crate::stats::EPSILON;
use crate::text::thousands;
use crate::verdict::Score;
use crate::verdict::gate::Status;
use crate::verdict::standings::Difference;

const MOST_SLICES: usize = 200;

/// One line of a plot.
#[derive(Serialize)]
pub struct Line {
    name: String,
    /// Whose it is, where the page has several models.
    owner: String,
    /// The texts left of the plot.
    before: Vec<String>,
    mark: Option<Mark>,
    /// The number that the dot stands for, and its interval.
    figure: String,
    interval: String,
    /// The texts right of the plot.
    after: Vec<String>,
    status: String,
    /// `bad`, `doubtful`, `good` or `plain`.
    tone: &'static str,
}

/// Positions across the plot, in percent.
#[derive(Serialize)]
struct Mark {
    zero: f64,
    low: f64,
    dot: f64,
    high: f64,
}

#[derive(Serialize)]
pub struct Group<T> {
    metric: String,
    owner: String,
    is_compared: bool,
    lines: Vec<T>,
    left_out: usize,
}

/// A number and its interval.
type Estimate = (f64, Option<(f64, f64)>);

/// The range that a plot spans.
#[derive(Clone, Copy)]
struct Axis(f64, f64);

impl Axis {
    /// From 0, or below it, to the highest.
    fn spanning(estimates: impl Iterator<Item = Estimate>) -> Self {
        let ends = estimates.flat_map(|(value, interval)| {
            [value].into_iter().chain(interval.into_iter().flat_map(<[f64; 2]>::from))
        });
        ends.fold(Self(0.0, EPSILON), |Self(low, high), end| Self(low.min(end), high.max(end)))
    }

    fn centred(self) -> Self {
        let reach = self.1.max(-self.0);
        Self(-reach, reach)
    }

    fn mark(self, (value, interval): Estimate) -> Mark {
        let place =
            |number: f64| (1000.0 * (number - self.0) / (self.1 - self.0)).round().clamp(0.0, 1000.0) / 10.0;
        let (low, high) = interval.unwrap_or((value, value));
        Mark { zero: place(0.0), low: place(low), dot: place(value), high: place(high) }
    }
}

impl Line {
    fn new(name: &str, estimate: Option<Estimate>, axis: Axis, shown: impl Fn(f64) -> String) -> Self {
        let interval = estimate.and_then(|(_, interval)| interval);
        Self {
            name: name.to_owned(),
            owner: String::new(),
            before: Vec::new(),
            mark: estimate.map(|estimate| axis.mark(estimate)),
            figure: estimate.map_or_else(|| "–".into(), |(value, _)| shown(value)),
            interval: interval
                .map(|(low, high)| format!("{} to {}", shown(low), shown(high)))
                .unwrap_or_default(),
            after: Vec::new(),
            status: String::new(),
            tone: "plain",
        }
    }
}

/// Scores from 0 to 1 share an axis. Any other shares one only with the same metric's.
fn is_alike((scale, metric): (Scale, &str), other: (Scale, &str)) -> bool {
    scale == other.0 && (scale == Scale::Share || metric == other.1)
}

fn peers<'a>(digest: &'a Digest, score: &'a Score) -> impl Iterator<Item = &'a Score> {
    digest.wholes().filter(|other| is_alike((score.scale, &score.metric), (other.scale, &other.metric)))
}

fn change_of(score: &Score) -> Option<Estimate> {
    Some((score.delta?, score.interval))
}

fn value_of(score: &Score) -> Option<Estimate> {
    Some((score.value?, score.value_interval))
}

fn change_line(digest: &Digest, name: &str, score: &Score, axis: Axis) -> Line {
    let value =
        |value: Option<f64>| value.map_or_else(|| "–".into(), |value| numbers::value(score.scale, value));
    let moved = score
        .broke
        .zip(score.fixed)
        .map(|(broke, fixed)| format!("{} / {}", thousands(broke), thousands(fixed)));
    let tone = match score.status {
        _ if digest.is_incomplete() || !score.gated => "plain",
        Status::Regressed => "bad",
        Status::Slipped | Status::Unclear | Status::Removed => "doubtful",
        Status::Improved => "good",
        Status::New | Status::Steady => "plain",
    };
    let shown = |delta| numbers::change(score.scale, delta, score.baseline.unwrap_or_default());
    Line {
        before: vec![thousands(score.shared_rows), value(score.baseline), value(score.shared_value())],
        after: vec![moved.unwrap_or_default()],
        status: digest.status(score),
        tone,
        ..Line::new(name, change_of(score), axis.centred(), shown)
    }
}

fn value_line(digest: &Digest, name: &str, score: &Score) -> Line {
    let axis = match score.scale {
        Scale::Share => Axis(0.0, 1.0),
        _ => Axis::spanning(peers(digest, score).filter_map(value_of)),
    };
    let line = Line::new(name, value_of(score), axis, |value| numbers::value(score.scale, value));
    Line { before: vec![thousands(score.rows)], ..line }
}

fn title(metric: &str, scale: Scale) -> String {
    match scale {
        Scale::Dollars => format!("{metric} per 1,000 rows"),
        Scale::Seconds => format!("{metric} per row"),
        Scale::Loss => format!("{metric} (lower is better)"),
        _ => metric.to_owned(),
    }
}

/// Each whole score against the baseline's.
pub fn changes(digest: &Digest) -> Vec<Line> {
    let line = |score: &Score| {
        let axis = Axis::spanning(peers(digest, score).filter_map(change_of));
        let line = change_line(digest, &title(&score.metric, score.scale), score, axis);
        Line { owner: name_of(digest, &score.task, &score.model), ..line }
    };
    digest.wholes().filter(|_| digest.has_baseline()).map(line).collect()
}

/// Each whole score, with those of one metric together.
pub fn scores(digest: &Digest) -> Vec<Line> {
    let mut lines: IndexMap<_, Vec<Line>> = IndexMap::new();
    for score in digest.wholes().filter(|score| score.status != Status::Removed) {
        let line = value_line(digest, &title(&score.metric, score.scale), score);
        let line = Line { owner: name_of(digest, &score.task, &score.model), ..line };
        lines.entry((&score.task, &score.metric)).or_default().push(line);
    }
    lines.into_values().flatten().collect()
}

/// The models against each other.
pub fn differences(digest: &Digest) -> Vec<Line> {
    let mut axes: IndexMap<&str, Axis> = IndexMap::new();
    let line = |pair: &'_ Difference, axis: Axis| Line {
        owner: name_of(digest, &pair.task, &format!("{} against {}", pair.model, pair.against)),
        before: vec![thousands(pair.rows)],
        after: vec![p_value(pair.p_value)],
        status: pair
            .winner()
            .map_or("too close", |winner| if winner == pair.model { "better" } else { "worse" })
            .into(),
        tone: pair.winner().map_or("plain", |winner| if winner == pair.model { "good" } else { "bad" }),
        ..Line::new(
            &title(&pair.metric, pair.scale),
            Some((pair.difference, pair.interval)),
            axis,
            |number| signed(pair.scale, number),
        )
    };
    let pairs = digest.differences.iter().filter(|_| !digest.is_incomplete());
    let lines = pairs.map(|pair| {
        let alike = digest
            .differences
            .iter()
            .filter(|other| is_alike((pair.scale, &pair.metric), (other.scale, &other.metric)));
        let spanning = || Axis::spanning(alike.map(|other| (other.difference, other.interval))).centred();
        line(pair, *axes.entry(&pair.metric).or_insert_with(spanning))
    });
    lines.collect()
}

/// Each score's slices, worst first.
pub fn slices(digest: &Digest) -> Vec<Group<Line>> {
    let mut groups: IndexMap<_, Vec<&Score>> = IndexMap::new();
    for score in digest.scores.iter().filter(|score| score.slice.is_some()) {
        groups.entry((&score.task, &score.model, &score.metric)).or_default().push(score);
    }
    let group = |((task, model, metric), mut slices): ((&String, &String, &String), Vec<&Score>)| {
        let rank =
            |slice: &Score| (slice.status.min(Status::Improved), slice.delta.or(slice.value).unwrap_or(0.0));
        slices.sort_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        let is_compared = slices.iter().any(|slice| slice.delta.is_some());
        let axis = Axis::spanning(slices.iter().filter_map(|slice| change_of(slice)));
        let line = |slice: &&Score| {
            let name = slice.slice.as_deref().unwrap_or_default();
            if is_compared { change_line(digest, name, slice, axis) } else { value_line(digest, name, slice) }
        };
        Group {
            metric: metric.clone(),
            owner: name_of(digest, task, model),
            is_compared,
            lines: slices.iter().take(MOST_SLICES).map(line).collect(),
            left_out: slices.len().saturating_sub(MOST_SLICES),
        }
    };
    groups.into_iter().map(group).collect()
}

/// Each metric's further numbers, by name.
pub fn extras(digest: &Digest) -> Vec<Group<(String, String)>> {
    let metrics = digest.entries().flat_map(|entry| (0..entry.metrics.len()).map(move |at| (entry, at)));
    let groups = metrics.map(|(entry, at)| {
        let extras = entry.extras(at);
        Group {
            metric: entry.metrics[at].spec.label.clone(),
            owner: name_of_entry(digest, entry),
            is_compared: false,
            left_out: 0,
            lines: extras
                .into_iter()
                .map(|(name, value)| (name, numbers::value(Scale::Gain, value)))
                .collect(),
        }
    });
    groups.filter(|group| !group.lines.is_empty()).collect()
}
