//! The results as Markdown. It says less than a run's own `report.md`, which could also see the baseline's file.

use std::path::Path;

use super::answers::{self, Answered, Change};
use super::digest::{Digest, Entry};
use super::write_text;
use crate::error::Result;
use crate::report::standings::{p_value, signed, with_interval};
use crate::report::{Cell, numbers};
use crate::results::{Results, Trial};
use crate::verdict::Score;
use crate::verdict::standings::Difference;

const LONGEST_TEXT: usize = 200;
const LONGEST_HEADLINE: usize = 600;
const MOST_ROWS: usize = 1000;

/// The verdict, the scores, the models against each other, and the rows that broke.
pub fn markdown(results: &Results) -> Result<String> {
    let digest = Digest::of(results)?;
    let headline = Cell::foreign(&digest.headline.replace(['`', '|'], ""), LONGEST_HEADLINE).markdown();
    let (level, method) = (results.statistics.level(), results.statistics.method());

    let titles = format!("task | model | metric | slice | rows | score ({level} interval)");
    let titles =
        titles + if digest.has_baseline() { " | baseline | change (95% interval) | status" } else { "" };
    let scores = section("Scores", &titles, digest.scores.iter().map(|score| score_line(&digest, score)));

    let titles = format!("task | metric | model | against | difference ({level} interval) | p");
    let heading = format!("The models against each other\n\n{method}");
    let differences = section(&heading, &titles, digest.differences.iter().map(difference_line));

    let all = digest.entries().flat_map(|entry| entry.answers().map(move |answered| (entry, answered)));
    let broken = all.filter(|(_, answered)| answered.worst_change() == Some(Change::Broke));
    let titles = "task | model | row | input | baseline | this run";
    let broken =
        section("Rows that broke", titles, broken.map(|(entry, answered)| row_line(entry, &answered)));
    Ok(format!("# Evaluation: {}\n\n{headline}\n{scores}{differences}{broken}", digest.verdict_name()))
}

/// Writes [`markdown`] to a file.
pub fn write_markdown(results: &Results, path: &Path) -> Result<()> {
    write_text(path, &markdown(results)?)
}

fn code(text: &str) -> String {
    Cell::foreign(text, LONGEST_TEXT).markdown()
}

fn section(heading: &str, titles: &str, mut lines: impl Iterator<Item = Vec<String>>) -> String {
    let shown: String =
        lines.by_ref().take(MOST_ROWS).map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    if shown.is_empty() {
        return shown;
    }
    let rule = "|---".repeat(titles.split('|').count());
    let rest =
        Some(lines.count()).filter(|&rest| rest > 0).map(|rest| format!("\n{rest} more not shown here.\n"));
    format!("\n## {heading}\n\n| {titles} |\n{rule}|\n{shown}{}", rest.unwrap_or_default())
}

fn score_line(digest: &Digest, score: &Score) -> Vec<String> {
    let value = |value| numbers::value(score.scale, value);
    let mut cells = Vec::from([&score.task, &score.model, &score.metric].map(|name| code(name)));
    cells.extend([
        score.slice.as_deref().map(code).unwrap_or_default(),
        score.rows.to_string(),
        score.value.map(|own| with_interval(own, score.value_interval, value)).unwrap_or_default(),
    ]);
    if digest.has_baseline() {
        let change = score.delta.zip(score.baseline).map(|(delta, baseline)| {
            with_interval(delta, score.interval, |delta| numbers::change(score.scale, delta, baseline))
        });
        cells.extend([
            score.baseline.map(value).unwrap_or_default(),
            change.unwrap_or_default(),
            digest.status(score),
        ]);
    }
    cells
}

fn difference_line(pair: &Difference) -> Vec<String> {
    let names = [&pair.task, &pair.metric, &pair.model, &pair.against].map(|name| code(name));
    let difference = with_interval(pair.difference, pair.interval, |number| signed(pair.scale, number));
    names.into_iter().chain([difference, p_value(pair.p_value)]).collect()
}

fn row_line(entry: Entry, answered: &Answered) -> Vec<String> {
    let answer = |trials: &[Trial]| {
        trials.first().map(|trial| answers::text(trial).map_or_else(|| answers::ending(trial).into(), code))
    };
    let record = answered.record;
    let names = [&entry.task.key, &entry.run.target.label, &record.id, &record.fields.join(" · ")]
        .map(|text| code(text));
    names
        .into_iter()
        .chain([answered.base_trials, answered.trials].map(|trials| answer(trials).unwrap_or_default()))
        .collect()
}
