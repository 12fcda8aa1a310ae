//! The sheets that sum a run up.

use indexmap::IndexSet;
use serde_json::Value;

use super::digest::{Digest, Entry};
use super::repro;
use super::sheet::{Cell, Sheet};
use crate::json::json_text;
use crate::metric::Scale;
use crate::verdict::Score;
use crate::verdict::standings::Difference;

/// A line for each model, and a column for each metric.
pub fn summary<'a>(digest: &'a Digest) -> Sheet<'a> {
    let labels: IndexSet<&str> =
        digest.tasks().flat_map(|(task, _)| &task.metrics).map(|spec| &*spec.label).collect();
    let statistics = &digest.results.statistics;
    let ends: &[&str] = if statistics.intervals { &["low", "high"] } else { &[] };
    let mut titles = vec!["task".to_owned(), "model".into()];
    for label in &labels {
        titles.push((*label).into());
        titles.extend(ends.iter().map(|end| format!("{label} {} {end}", statistics.level())));
    }
    let rest =
        ["rows", "failed", "unreached", "input tokens", "output tokens", "cost (USD)", "verdict of the run"];
    titles.extend(rest.map(String::from));

    let line = move |entry: Entry<'a>| {
        let mut cells = vec![Cell::from(&entry.task.key), Cell::from(&entry.run.target.label)];
        for score in labels.iter().map(|label| digest.whole(entry, label)) {
            let scale = score.map_or(Scale::Share, |score| score.scale);
            cells.push(Cell::score(scale, score.and_then(|score| score.value)));
            cells.extend(
                Cell::interval(scale, score.and_then(|score| score.value_interval))
                    .into_iter()
                    .take(ends.len()),
            );
        }
        let totals = entry.run.totals();
        cells.extend([
            entry.answers().count().into(),
            totals.failed.into(),
            totals.unreached.into(),
            totals.input_tokens.into(),
            totals.output_tokens.into(),
            Cell::score(Scale::Dollars, totals.cost_usd),
            digest.verdict_name().into(),
        ]);
        cells
    };
    Sheet::new("Summary", titles, digest.entries().map(line))
}

fn names(score: &Score) -> [Cell<'_>; 4] {
    [
        Cell::from(&score.task),
        Cell::from(&score.model),
        Cell::from(&score.metric),
        score.slice.as_ref().into(),
    ]
}

/// Each score against the baseline's, on the rows that they share.
pub fn changes<'a>(digest: &'a Digest) -> Sheet<'a> {
    let titles = [
        "task", "model", "metric", "slice", "baseline", "this run", "change", "95% low", "95% high", "rows",
        "broke", "fixed", "status",
    ];
    let line = |score: &'a Score| {
        let values =
            [score.baseline, score.shared_value(), score.delta].map(|value| Cell::score(score.scale, value));
        let rest =
            [score.shared_rows.into(), score.broke.into(), score.fixed.into(), digest.status(score).into()];
        names(score)
            .into_iter()
            .chain(values)
            .chain(Cell::interval(score.scale, score.interval))
            .chain(rest)
            .collect()
    };
    Sheet::new("Changes", titles, digest.scores.iter().filter(|_| digest.has_baseline()).map(line))
}

/// The models against each other.
pub fn significance<'a>(digest: &'a Digest) -> Sheet<'a> {
    let [low, high] = ["low", "high"].map(|end| format!("{} {end}", digest.results.statistics.level()));
    let titles = [
        "task",
        "metric",
        "model",
        "against",
        "difference",
        &low,
        &high,
        "p",
        "p, uncorrected",
        "rows",
        "better",
    ];
    let line = |pair: &'a Difference| {
        let mut cells = Vec::from([&pair.task, &pair.metric, &pair.model, &pair.against].map(Cell::from));
        cells.push(Cell::score(pair.scale, Some(pair.difference)));
        cells.extend(Cell::interval(pair.scale, pair.interval));
        cells.extend(
            [pair.p_value, pair.uncorrected_p_value].map(|p_value| Cell::Score(Scale::Loss, p_value)),
        );
        cells.extend([pair.rows.into(), pair.winner().into()]);
        cells
    };
    Sheet::new("Significance", titles, digest.differences.iter().map(line))
}

/// The scores of slices, and the metrics' further numbers.
pub fn details<'a>(digest: &'a Digest) -> Sheet<'a> {
    let of_slice = |score: &'a Score| {
        names(score)
            .into_iter()
            .chain([Cell::Empty, Cell::score(score.scale, score.value), score.rows.into()])
            .collect()
    };
    let extras = |entry: Entry<'a>| {
        entry.metrics.iter().enumerate().flat_map(move |(at, metric)| {
            entry.extras(at).into_iter().map(move |(name, value)| {
                let names = [&entry.task.key, &entry.run.target.label, &metric.spec.label].map(Cell::from);
                names
                    .into_iter()
                    .chain([Cell::Empty, name.into(), Cell::score(Scale::Gain, Some(value))])
                    .collect()
            })
        })
    };
    let slices = digest.scores.iter().filter(|score| score.slice.is_some()).map(of_slice);
    let titles = ["task", "model", "metric", "slice", "detail", "value", "rows"];
    Sheet::new("Details", titles, slices.chain(digest.entries().flat_map(extras)))
}

/// The reproducibility file, with a line for each value.
pub fn config<'a>(digest: &Digest) -> Sheet<'a> {
    fn flatten(path: &str, value: &Value, lines: &mut Vec<Vec<Cell>>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| flatten(&format!("{path}.{key}"), value, lines))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| flatten(&format!("{path}[{at}]"), item, lines))
            }
            Value::Null => {}
            _ => lines.push(vec![path.trim_start_matches('.').to_owned().into(), json_text(value).into()]),
        }
    }
    let mut lines = vec![vec!["headline".into(), digest.headline.clone().into()]];
    flatten("", &repro::of(digest), &mut lines);
    Sheet::new("Config", ["setting", "value"], lines.into_iter())
}
