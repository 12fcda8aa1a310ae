//! Which labels a model takes for which.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::name_of_entry;
use crate::export::answers::{self, Answered};
use crate::export::digest::{Digest, Entry};
use crate::metric::{Metric, Scale};
use crate::report::numbers;

/// Past this many labels a grid is mostly empty, and a list of each label's mistakes reads better.
const MOST_LABELS_IN_GRID: usize = 10;
const MOST_MISTAKES: usize = 4;
const SHADES: f64 = 4.0;

#[derive(Serialize)]
pub struct Confusion {
    /// The position of its model in the page's data.
    entry: usize,
    metric: String,
    owner: String,
    is_grid: bool,
    lines: Vec<Line>,
}

/// The rows of one expected label.
#[derive(Serialize)]
struct Line {
    label: String,
    rows: usize,
    right: String,
    /// In a grid, every answer. Else the commonest wrong ones.
    cells: Vec<Cell>,
    /// How many wrong rows the cells leave out.
    left_out: usize,
}

#[derive(Serialize)]
struct Cell {
    /// None for an answer that is no label.
    answer: Option<String>,
    rows: usize,
    shade: u8,
}

/// Each row's expected label and its first answer's, by the first metric that reads labels.
pub struct Labels<'a> {
    metric: &'a Metric,
    /// By row.
    pub pairs: BTreeMap<usize, (String, Option<String>)>,
}

impl<'a> Labels<'a> {
    pub fn of(entry: Entry<'a>) -> Option<Self> {
        let (at, metric) =
            entry.metrics.iter().enumerate().find(|(_, metric)| metric.scorer().reads_labels())?;
        let pair = |answered: Answered| {
            let first = answered.trials.get(..1)?;
            answered.score(first, at)?;
            let (answer, references) =
                metric.readings(answered.record, answers::text(&first[0]).unwrap_or_default());
            // Of several valid labels, the one that was given counts.
            let expected =
                references.iter().find(|label| Some(*label) == answer.as_ref()).or(references.first())?;
            Some((answered.row, (expected.clone(), answer)))
        };
        let mut pairs: BTreeMap<_, _> = entry.answers().filter_map(pair).collect();
        let known: std::collections::HashSet<String> =
            pairs.values().map(|(expected, _)| expected.clone()).collect();
        pairs.values_mut().for_each(|(_, answer)| drop(answer.take_if(|answer| !known.contains(answer))));
        // Where most rows have an answer of their own, those are no labels.
        (known.len() <= MOST_LABELS_IN_GRID.max(pairs.len() / 2) && !known.is_empty())
            .then_some(Self { metric, pairs })
    }
}

pub fn of(digest: &Digest, at: usize, entry: Entry) -> Option<Confusion> {
    let Labels { metric, pairs } = Labels::of(entry)?;
    let mut counts: BTreeMap<&String, BTreeMap<Option<&String>, usize>> = BTreeMap::new();
    for (expected, answer) in pairs.values() {
        *counts.entry(expected).or_default().entry(answer.as_ref()).or_default() += 1;
    }
    let is_grid = counts.len() <= MOST_LABELS_IN_GRID;
    let line = |(&label, answers): (&&String, &BTreeMap<Option<&String>, usize>)| {
        let (rows, right): (usize, _) =
            (answers.values().sum(), answers.get(&Some(label)).copied().unwrap_or(0));
        let cell = |answer: Option<&String>| {
            let own = answers.get(&answer).copied().unwrap_or(0);
            Cell {
                answer: answer.cloned(),
                rows: own,
                shade: (SHADES * own as f64 / rows as f64).ceil() as u8,
            }
        };
        let mut cells: Vec<Cell>;
        if is_grid {
            cells = counts.keys().map(|&label| Some(label)).chain([None]).map(cell).collect();
        } else {
            cells = answers.keys().copied().filter(|answer| *answer != Some(label)).map(cell).collect();
            cells.sort_by_key(|cell| Reverse(cell.rows));
            cells.truncate(MOST_MISTAKES);
        }
        let left_out = (rows - right).saturating_sub(cells.iter().map(|cell| cell.rows).sum());
        let share = numbers::value(Scale::Share, right as f64 / rows as f64);
        (rows - right, Line { label: label.clone(), rows, right: share, cells, left_out })
    };
    let mut lines: Vec<(usize, Line)> = counts.iter().map(line).collect();
    if !is_grid {
        lines.sort_by_key(|(wrong, _)| Reverse(*wrong));
    }
    let lines = lines.into_iter().map(|(_, line)| line).collect();
    Some(Confusion {
        entry: at,
        metric: metric.spec.label.clone(),
        owner: name_of_entry(digest, entry),
        is_grid,
        lines,
    })
}
