//! What the baseline checked and this run does not.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::{Concern, Lineup, evidence, loosening, policy};
use crate::metric::Scale;
use crate::results::{Results, Run, TaskResults};

pub(super) fn concerns(results: &Results, baseline: &Results, lineups: &[Lineup]) -> Vec<Concern> {
    let partners = lineups.iter().flat_map(|lineup| lineup.partners.iter().flatten());
    let compared: HashSet<*const Run> = partners.map(|partner| ptr::from_ref(partner.run)).collect();
    let successors: HashMap<&String, usize> =
        lineups.iter().rev().map(|lineup| (&lineup.base.key, lineup.task)).collect();
    let mut concerns = Vec::new();
    for base in &baseline.tasks {
        let gone = base.runs.iter().filter(|run| !compared.contains(&ptr::from_ref(*run)));
        let removed = |kind, name: &String, task| Concern::Removed { kind, name: name.clone(), task };
        match successors.get(&base.key) {
            Some(&task) => concerns.extend(gone.map(|run| removed("model", &run.target.label, Some(task)))),
            None => concerns.push(removed("task", &base.key, None)),
        }
    }
    let mut loosened = loosening::of_gate(&baseline.gate, &results.gate);
    for lineup in lineups {
        let task = &results.tasks[lineup.task];
        concerns.extend(about_rows(task, lineup));
        let metrics =
            lineup.base.metrics.iter().filter(|old| task.metrics.iter().all(|new| new.label != old.label));
        concerns.extend(metrics.map(|old| Concern::Removed {
            kind: "metric",
            name: old.label.clone(),
            task: Some(lineup.task),
        }));
        let keys = loosening::of_task(lineup, task, &baseline.gate, &results.gate);
        loosened.extend(
            keys.into_iter()
                .map(|key| if results.tasks.len() > 1 { format!("{}.{key}", task.key) } else { key }),
        );
    }
    loosened.extend(policy::loosened(baseline, results));
    concerns.extend((!loosened.is_empty()).then_some(Concern::LooserGate(loosened)));
    concerns
}

fn about_rows(task: &TaskResults, lineup: &Lineup) -> Option<Concern> {
    let is_labelled =
        |record: &crate::data::Record| record.expected.iter().any(|answers| !answers.is_empty());
    // Emptying a row's expected answer takes it out of the score as surely as deleting it does.
    let unlabelled =
        lineup.records(&task.dataset).filter(|(_, old, new)| is_labelled(old) && !is_labelled(new));
    let unlabelled = unlabelled.filter(|_| !task.dataset.layout.answer_keys.is_empty());
    let lost: Vec<usize> = unlabelled
        .filter_map(|(row, ..)| lineup.base_rows[row])
        .chain(lineup.removed.iter().copied())
        .collect();
    let of = lineup.base.dataset.records.len();
    if 2 * lost.len() > of {
        return Some(Concern::FewRowsPair { task: lineup.task, paired: of - lost.len(), of });
    }
    let metrics = lineup.base.scorers().unwrap_or_default();
    let quality = metrics.iter().enumerate().find(|(_, metric)| metric.scale == Scale::Share);
    let was_wrong = |&&row: &&usize| {
        let mut runs = lineup.base.runs.iter();
        quality.is_some_and(|(at, metric)| runs.any(|run| evidence::is_wrong(&run.trials, row, at, metric)))
    };
    (!lost.is_empty()).then(|| Concern::RowsRemoved {
        task: lineup.task,
        rows: lost.len(),
        wrong: lost.iter().filter(was_wrong).count(),
    })
}
