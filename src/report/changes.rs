//! What differs from the baseline: the config and the data.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::Reporter;
use super::markup::{Text, code};
use super::movements::Listed;
use super::view::Fold;
use crate::call::Trust;
use crate::text::{count, shorten, some_of};
use crate::verdict::evidence;

const CONTEXT_LINES: usize = 2;
const LONGEST_LINE: usize = 300;
const MOST_IDS: usize = 30;

impl Reporter<'_> {
    pub(super) fn config_fold(&self) -> Option<Fold> {
        let (old, new) = (&self.assessment.baseline?.config, &self.assessment.results.config);
        let mut keys: Vec<&str> = Vec::new();
        for key in [
            "prompt",
            "system_prompt",
            "tasks",
            "models",
            "metrics",
            "gate",
            "policies",
            "mapping",
            "dataset",
            "datasets",
            "evaluation",
        ] {
            keys.extend((old.get(key) != new.get(key)).then_some(key));
        }
        let mut lines = Vec::new();
        for subject in &self.assessment.subjects {
            let (target, partner) =
                (&subject.run.target, subject.comparison.as_ref().map(|comparison| comparison.partner));
            if target.trust == Trust::DeclaredFiles
                && old.get("models") == new.get("models")
                && partner.is_some_and(|partner| partner.run.target.identity != target.identity)
            {
                keys.push("code");
                lines.push(Text(format!("The files that {} depends on have changed.", code(&target.label))));
            }
        }
        keys.dedup();
        lines.sort_by(|a, b| a.0.cmp(&b.0));
        lines.dedup();
        let what = if keys.is_empty() { "settings".to_owned() } else { keys.join(", the ") };
        (old != new || !lines.is_empty()).then(|| Fold {
            title: format!("What changed: the {what}"),
            lines,
            diff: diff(old, new),
            ..Fold::default()
        })
    }

    /// `10 rows added, 1 relabelled`, and the fold that lists them.
    pub(super) fn data_changes(&self) -> Option<(String, Fold)> {
        let (mut added, mut removed, mut relabelled) = (Vec::new(), Vec::new(), Vec::new());
        for subjects in self.assessment.subjects.chunk_by(|a, b| a.task.key == b.task.key) {
            let Some(lineup) = subjects.iter().find_map(|subject| Some(subject.comparison.as_ref()?.lineup))
            else {
                continue;
            };
            let dataset = &subjects[0].task.dataset;
            added.extend(lineup.added().map(|row| &dataset.records[row].id));
            removed.extend(lineup.removed.iter().map(|&row| &lineup.base.dataset.records[row].id));
            relabelled.extend(lineup.relabelled(dataset).into_iter().map(|row| &dataset.records[row].id));
        }
        let groups = [
            ("added", &added, String::new()),
            ("removed", &removed, " A row whose input was edited counts as removed and added.".into()),
            (
                "relabelled",
                &relabelled,
                format!(" The answers of {} are scored by the new labels too.", self.base),
            ),
        ];
        let (mut counts, mut lines) = (Vec::new(), Vec::new());
        for (verb, ids, remark) in groups.into_iter().filter(|(_, ids, _)| !ids.is_empty()) {
            counts.push(format!("{} {verb}", count(ids.len(), "row")));
            lines.push(Text(format!(
                "Rows {verb}: {}.{remark}",
                some_of(
                    ids.iter().collect::<indexmap::IndexSet<_>>().into_iter().map(|id| code(id)),
                    MOST_IDS
                )
            )));
        }
        let new_rows = self.rows_where(|subject| {
            subject.comparison.iter().flat_map(|comparison| comparison.lineup.added()).collect::<Vec<_>>()
        });
        let is_wrong = |listed: &&Listed| {
            let subject = &self.assessment.subjects[listed.subject];
            listed.metric.is_some_and(|metric| {
                evidence::is_wrong(&subject.run.trials, listed.row, metric, &subject.metrics[metric])
            })
        };
        let wrong: HashSet<usize> = new_rows.iter().filter(is_wrong).map(|listed| listed.row).collect();
        if let Some(added) = counts.first_mut().filter(|_| !wrong.is_empty()) {
            *added += &format!(" ({} answered wrongly)", wrong.len());
        }
        let counts = counts.join(", ");
        let fold = Fold {
            title: format!("Data: {counts}"),
            lines,
            table: self.row_table(&new_rows),
            ..Fold::default()
        };
        (!counts.is_empty()).then_some((counts, fold))
    }
}

/// The lines that differ, each group under the key that holds it.
fn diff(old: &Value, new: &Value) -> Vec<String> {
    let (mut old_lines, mut new_lines) = (Vec::new(), Vec::new());
    flatten(old, "", &mut old_lines);
    flatten(new, "", &mut new_lines);
    let [old_lines, new_lines] =
        [&old_lines, &new_lines].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old_lines, &new_lines);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let start = group.first().map_or(0, |operation| operation.new_range().start);
        if new_lines.get(start).is_some_and(|line| line.starts_with(' ')) {
            lines.extend(
                new_lines[..start].iter().rfind(|line| !line.starts_with(' ')).map(|key| format!("@@ {key}")),
            );
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign} {}", shorten(change.value(), LONGEST_LINE)));
        }
    }
    lines
}

/// A line a setting, whatever the order of the keys, with a long text broken into lines under its key.
fn flatten(value: &Value, path: &str, lines: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            for (key, value) in fields {
                flatten(value, format!("{path}.{key}").trim_start_matches('.'), lines);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            // By key where there is one, so that a new task does not renumber those after it.
            let name = |at: usize, item: &Value| item["key"].as_str().map_or(at.to_string(), str::to_owned);
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| flatten(item, &format!("{path}[{}]", name(at, item)), lines));
        }
        Value::String(text) if text.contains('\n') || text.len() > LONGEST_LINE / 2 => {
            lines.push(format!("{path}:"));
            // A long paragraph goes a sentence at a time, or its one change could be past the cut.
            let sentences = |line| {
                str::split_inclusive(line, if str::len(line) > LONGEST_LINE / 2 { ". " } else { "\n" })
            };
            lines.extend(text.lines().flat_map(sentences).map(|line| format!("  {line}")));
        }
        Value::String(text) => lines.push(format!("{path}: {text}")),
        other => lines.push(format!("{path}: {other}")),
    }
}
