//! The page's plots: a line for each number, with a dot on its interval.

use indexmap::IndexMap;
use serde::Serialize;

use super::axis::{Axes, Axis, Estimate, Mark};
use super::{name_of, name_of_entry};
use crate::export::digest::Digest;
use crate::metric::Scale;
use crate::report::numbers;
use crate::report::standings::{p_value, signed};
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

#[derive(Serialize)]
pub struct Group<T> {
    metric: String,
    owner: String,
    is_compared: bool,
    lines: Vec<T>,
    left_out: usize,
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

fn axes_of_wholes<'a>(digest: &'a Digest, estimate: fn(&Score) -> Option<Estimate>) -> Axes<'a> {
    Axes::spanning(digest.wholes().filter_map(|score| Some((score.scale, &*score.metric, estimate(score)?))))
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

fn value_line<'a>(axes: &Axes<'a>, name: &str, score: &'a Score) -> Line {
    let axis = match score.scale {
        Scale::Share => Axis::OF_SHARES,
        _ => axes.of(score.scale, &score.metric),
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
    let axes = axes_of_wholes(digest, change_of);
    let line = |score: &Score| {
        let axis = axes.of(score.scale, &score.metric);
        let line = change_line(digest, &title(&score.metric, score.scale), score, axis);
        Line { owner: name_of(digest, &score.task, &score.model), ..line }
    };
    digest.wholes().filter(|_| digest.has_baseline()).map(line).collect()
}

/// Each whole score, with those of one metric together.
pub fn scores(digest: &Digest) -> Vec<Line> {
    let axes = axes_of_wholes(digest, value_of);
    let mut lines: IndexMap<_, Vec<Line>> = IndexMap::new();
    for score in digest.wholes().filter(|score| score.status != Status::Removed) {
        let line = value_line(&axes, &title(&score.metric, score.scale), score);
        let line = Line { owner: name_of(digest, &score.task, &score.model), ..line };
        lines.entry((&score.task, &score.metric)).or_default().push(line);
    }
    lines.into_values().flatten().collect()
}

/// The models against each other.
pub fn differences(digest: &Digest) -> Vec<Line> {
    let estimate = |pair: &Difference| (pair.difference, pair.interval);
    let axes =
        Axes::spanning(digest.differences.iter().map(|pair| (pair.scale, &*pair.metric, estimate(pair))));
    let line = |pair: &Difference| Line {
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
            Some(estimate(pair)),
            axes.of(pair.scale, &pair.metric).centred(),
            |number| signed(pair.scale, number),
        )
    };
    digest.differences.iter().filter(|_| !digest.is_incomplete()).map(line).collect()
}

/// Each score's slices, worst first.
pub fn slices(digest: &Digest) -> Vec<Group<Line>> {
    let axes = axes_of_wholes(digest, value_of);
    let mut groups: IndexMap<_, Vec<&Score>> = IndexMap::new();
    for score in digest.scores.iter().filter(|score| score.slice.is_some()) {
        groups.entry((&score.task, &score.model, &score.metric)).or_default().push(score);
    }
    let group = |((task, model, metric), mut slices): ((&String, &String, &String), Vec<&Score>)| {
        slices.sort_by(|a, b| a.worst_first(b));
        let is_compared = slices.iter().any(|slice| slice.delta.is_some());
        let axis = slices.iter().filter_map(|slice| change_of(slice)).fold(Axis::default(), Axis::widened);
        let line = |slice: &&Score| {
            let name = slice.slice.as_deref().unwrap_or_default();
            if is_compared { change_line(digest, name, slice, axis) } else { value_line(&axes, name, slice) }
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
