//! A booktabs table of models by metrics, which pdfLaTeX compiles whatever the names hold.

mod escape;

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;

pub(super) use escape::escaped;

use super::digest::{Digest, Entry};
use super::write_text;
use crate::error::{Error, Result};
use crate::metric::Scale;
use crate::results::{Results, State};
use crate::stats::EPSILON;
use crate::text::{shorten, suggest};
use crate::verdict::Score;
use crate::verdict::standings::Difference;

/// TeX cannot measure a table that is several metres wide.
const LONGEST_NAME: usize = 60;
/// Percentages take two digits from behind the point, which other scores keep.
const DIGITS_OF_PERCENT: usize = 2;

/// How the table looks.
#[derive(Clone, Debug)]
pub struct LatexOptions {
    /// The labels of the metrics to show, in order. Empty shows all.
    pub metrics: Vec<String>,
    /// The caption, as plain text.
    pub caption: Option<String>,
    /// The name for `\ref`.
    pub label: Option<String>,
    /// Digits after the point. Beside percentages, scores of other kinds get two more.
    pub decimals: u8,
    /// Whether scores from 0 to 1 are shown as percentages.
    pub percent: bool,
    /// Whether each column's best scores are bold.
    pub bold_best: bool,
    /// Whether the table stands in a `table` environment, with its caption, label and notes.
    pub floating: bool,
    /// Whether each score has its interval beside it.
    pub intervals: bool,
}

impl Default for LatexOptions {
    fn default() -> Self {
        Self {
            metrics: Vec::new(),
            caption: None,
            label: Some("tab:results".into()),
            decimals: 1,
            percent: true,
            bold_best: true,
            floating: true,
            intervals: true,
        }
    }
}

/// The table. The document needs `\usepackage{booktabs}`.
pub fn latex_table(results: &Results, options: &LatexOptions) -> Result<String> {
    let digest = Digest::of(results)?;
    let significant = digest.differences.iter().filter(|pair| pair.significant);
    let differing = significant.flat_map(|Difference { task, metric, model, against, .. }| {
        [[task, metric, model, against], [task, metric, against, model]]
    });
    let table = Table {
        columns: columns(&digest, options)?,
        differing: differing.collect(),
        digest: &digest,
        options,
    };
    let tabular = table.tabular();
    let mut lines = vec!["% Needs \\usepackage{booktabs}".to_owned()];
    if options.floating {
        let caption = escaped(options.caption.as_deref().unwrap_or("Evaluation results."));
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || ":-_./".contains(letter);
        let label = options.label.as_ref().filter(|label| !label.is_empty());
        lines.extend(["\\begin{table}[t]".into(), "\\centering".into(), format!("\\caption{{{caption}}}")]);
        lines.extend(
            label.map(|label| format!("\\label{{{}}}", label.replace(|letter| !is_safe(letter), "-"))),
        );
        let notes = table.notes(&tabular);
        lines.extend(["\\smallskip".into(), tabular].into_iter().chain(notes).chain(["\\end{table}".into()]));
    } else {
        lines.push(tabular);
    }
    Ok(lines.join("\n") + "\n")
}

/// Writes [`latex_table`] to a file.
pub fn write_latex(results: &Results, path: &Path, options: &LatexOptions) -> Result<()> {
    write_text(path, &latex_table(results, options)?)
}

fn columns<'a>(digest: &'a Digest, options: &LatexOptions) -> Result<Vec<(&'a str, Scale)>> {
    let all: IndexMap<&str, Scale> = digest
        .tasks()
        .flat_map(|(_, metrics)| metrics)
        .map(|metric| (&*metric.spec.label, metric.scale))
        .collect();
    let chosen = |label: &String| {
        all.get_key_value(&**label).map(|(label, scale)| (*label, *scale)).ok_or_else(|| {
            Error::Config(format!(
                "these results have no metric `{label}`. {}",
                suggest(label, all.keys().copied())
            ))
        })
    };
    if options.metrics.is_empty() {
        Ok(all.into_iter().collect())
    } else {
        options.metrics.iter().map(chosen).collect()
    }
}

struct Table<'a> {
    digest: &'a Digest<'a>,
    options: &'a LatexOptions,
    columns: Vec<(&'a str, Scale)>,
    /// The task, the metric and the two models of each significant difference, both ways round.
    differing: HashSet<[&'a String; 4]>,
}

const MARK: &str = "$^{\\dagger}$";
const BEFORE_INTERVAL: &str = " {\\scriptsize [";

impl Table<'_> {
    fn tabular(&self) -> String {
        let across = |text: String| {
            format!("\\multicolumn{{{}}}{{l}}{{\\textit{{{text}}}}} \\\\", self.columns.len() + 1)
        };
        let line = |first: String, cells: Vec<String>| [vec![first], cells].concat().join(" & ") + " \\\\";
        let title = |&(label, scale): &(&str, Scale)| {
            let unit = match scale {
                Scale::Share if self.options.percent => " (\\%)",
                Scale::Dollars => " (\\$ per 1,000 rows)",
                Scale::Seconds => " (s)",
                _ => "",
            };
            format!("{}{unit}{}", name(label), if scale.higher_is_better() { "" } else { " $\\downarrow$" })
        };
        let mut lines =
            vec![format!("\\begin{{tabular}}{{l{}}}", "l".repeat(self.columns.len())), "\\toprule".into()];
        lines.push(line("Model".into(), self.columns.iter().map(title).collect()));
        for (task, metrics) in self.digest.tasks() {
            lines.push("\\midrule".into());
            lines.extend(self.digest.has_several_tasks().then(|| across(name(&task.key))));
            let entries = || task.runs.iter().map(|run| Entry { task, metrics, run });
            let column = |&(label, _): &(&str, Scale)| {
                entries().map(|entry| self.digest.whole(entry, label)).collect()
            };
            let columns: Vec<Vec<Option<&Score>>> = self.columns.iter().map(column).collect();
            for (at, run) in task.runs.iter().enumerate() {
                let cell = |scores: &Vec<_>| self.cell(scores, at).unwrap_or_else(|| "--".into());
                lines.push(line(name(&run.target.label), columns.iter().map(cell).collect()));
            }
        }
        lines.push("\\bottomrule".into());
        let is_whole = self.digest.results.state == State::Complete && !self.digest.is_incomplete();
        lines.extend((!is_whole).then(|| across("This run was incomplete.".into())));
        lines.push("\\end{tabular}".into());
        lines.join("\n")
    }

    /// The score at `at`, among those of a task's models by one metric.
    fn cell(&self, scores: &[Option<&Score>], at: usize) -> Option<String> {
        let score = scores[at]?;
        let (value, shown) = (score.value?, |value| self.number(score.scale, value));
        let direction = if score.scale.higher_is_better() { 1.0 } else { -1.0 };
        let rivals: Vec<(&String, f64)> =
            scores.iter().flatten().filter_map(|other| Some((&other.model, other.value?))).collect();
        let &(leader, best) = rivals.iter().max_by(|a, b| (direction * a.1).total_cmp(&(direction * b.1)))?;
        let is_bold = self.options.bold_best && rivals.len() > 1 && (value - best).abs() < EPSILON;

        let reference = self.digest.results.statistics.baseline.as_ref().unwrap_or(leader);
        let is_marked = self.differing.contains(&[&score.task, &score.metric, &score.model, reference]);
        let interval = score.value_interval.filter(|_| self.options.intervals);
        Some(format!(
            "{}{}{}",
            if is_bold { format!("\\textbf{{{}}}", shown(value)) } else { shown(value) },
            if is_marked { MARK } else { "" },
            interval
                .map(|(low, high)| format!("{BEFORE_INTERVAL}{}, {}]}}", shown(low), shown(high)))
                .unwrap_or_default(),
        ))
    }

    fn number(&self, scale: Scale, value: f64) -> String {
        let decimals = usize::from(self.options.decimals);
        let finer = decimals + if self.options.percent { DIGITS_OF_PERCENT } else { 0 };
        let text = match scale {
            Scale::Share if self.options.percent => format!("{:.decimals$}", value * 100.0),
            Scale::Dollars => format!("{:.finer$}", value * 1000.0),
            _ => format!("{value:.finer$}"),
        };
        text.replace('-', "$-$")
    }

    /// Explains the signs that `tabular` uses.
    fn notes(&self, tabular: &str) -> Option<String> {
        let statistics = &self.digest.results.statistics;
        let reference = statistics.baseline.as_deref().map_or_else(|| "the best in its column".into(), name);
        let level = escaped(&statistics.level());
        let notes = [
            tabular.contains(BEFORE_INTERVAL).then(|| format!("Brackets hold {level} intervals.")),
            tabular.contains(MARK).then(|| {
                format!("{MARK}Differs from {reference} at the {level} level. {}", statistics.method())
            }),
        ];
        let notes = notes.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))?;
        Some(format!("\\par\\smallskip{{\\footnotesize {notes}\\par}}"))
    }
}

fn name(text: &str) -> String {
    escaped(&shorten(text, LONGEST_NAME))
}
