//! Which target of the baseline each target is compared with.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::rows::pair_rows;
use crate::metric::Scale;
use crate::results::{Results, Run, TaskResults, firsts};

/// Each task that came is set against each that left, unless that makes more pairs than this.
const MOST_PAIRS: usize = 10_000;
/// How many it is then still set against, in each circle.
const FEWEST_RIVALS: usize = 24;

/// For each task and each of its targets, the position of a task of the baseline and its run.
///
/// The key of a task specification decides first. Then the label does, within the task that this one was.
pub fn of<'a>(baseline: &'a Results, results: &Results) -> Vec<Vec<Option<(usize, &'a Run)>>> {
    let runs =
        baseline.tasks.iter().enumerate().flat_map(|(at, task)| task.runs.iter().map(move |run| (at, run)));
    let specified: HashMap<&String, (usize, &Run)> =
        runs.filter_map(|(at, run)| Some((run.specification.as_ref()?, (at, run)))).collect();
    let by_specification = |run: &Run| specified.get(run.specification.as_ref()?).copied();
    let taken: HashSet<&String> = results.runs().filter_map(|run| run.specification.as_ref()).collect();
    let is_taken = |old: &Run| old.specification.as_ref().is_some_and(|key| taken.contains(key));
    let of_task = |(task, earlier): (&TaskResults, Option<usize>)| {
        let free: Vec<&Run> = task.runs.iter().filter(|run| by_specification(run).is_none()).collect();
        let within = earlier.map(|at| {
            let base = &baseline.tasks[at];
            let open: Vec<&Run> = base.runs.iter().filter(|old| !is_taken(old)).collect();
            (at, without_namesake(base, &open, &free), without_namesake(task, &free, &open), open)
        });
        // The best that came takes the place of the best that left, and so on down. Any extra one meets the best.
        let by_label = |run: &Run| {
            let (at, left, came, open) = within.as_ref()?;
            let partner = match came.iter().position(|other| std::ptr::eq(*other, run)) {
                Some(rank) => left.get(rank).or(left.first()),
                None => open.iter().find(|other| other.target.label == run.target.label),
            };
            Some((*at, *partner?))
        };
        task.runs.iter().map(|run| by_specification(run).or_else(|| by_label(run))).collect()
    };
    results.tasks.iter().zip(earlier_selves(baseline, results)).map(of_task).collect()
}

/// Each task's namesake in the baseline. One with a new key gets the likest that left and shares most of its rows.
fn earlier_selves(baseline: &Results, results: &Results) -> Vec<Option<usize>> {
    let positions: HashMap<&String, usize> = baseline.tasks.iter().map(|base| &base.key).zip(0..).collect();
    let mut selves: Vec<_> = results.tasks.iter().map(|task| positions.get(&task.key).copied()).collect();
    let mut taken: HashSet<usize> = selves.iter().flatten().copied().collect();
    let came: Vec<usize> = (0..selves.len()).filter(|&task| selves[task].is_none()).collect();
    let left: Vec<usize> = (0..baseline.tasks.len()).filter(|base| !taken.contains(base)).collect();
    let mut pairs = Vec::new();
    for (task, base) in shortlist(results, &came, baseline, &left) {
        pairs.extend(
            likeness(&results.tasks[task], &baseline.tasks[base]).map(|likeness| (likeness, task, base)),
        );
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, task, base) in pairs {
        if selves[task].is_none() && taken.insert(base) {
            selves[task] = Some(base);
        }
    }
    selves
}

/// For each task that came, those that left and are nearest to it in order, in three circles: all tasks, those on its
/// data file, and those with its prompt too.
fn shortlist(
    results: &Results,
    came: &[usize],
    baseline: &Results,
    left: &[usize],
) -> BTreeSet<(usize, usize)> {
    let circles: [fn(&TaskResults) -> Value; 3] =
        [|_| Value::Null, |task| json!(task.dataset.path), |task| json!([task.dataset.path, task.prompt])];
    let rivals = (MOST_PAIRS / came.len().max(1)).max(FEWEST_RIVALS);
    let mut pairs = BTreeSet::new();
    for circle in circles {
        let mut members: HashMap<Value, [Vec<usize>; 2]> = HashMap::new();
        for (side, (tasks, positions)) in
            [(&results.tasks, came), (&baseline.tasks, left)].into_iter().enumerate()
        {
            positions.iter().for_each(|&at| members.entry(circle(&tasks[at])).or_default()[side].push(at));
        }
        for [came, left] in members.values() {
            for (rank, &task) in came.iter().enumerate() {
                let first = (rank * left.len() / came.len())
                    .saturating_sub(rivals / 2)
                    .min(left.len().saturating_sub(rivals));
                pairs.extend(left[first..].iter().take(rivals).map(|&base| (task, base)));
            }
        }
    }
    pairs
}

/// None for tasks that share too few rows to be one. A prompt that has not changed at all counts for most.
fn likeness(task: &TaskResults, base: &TaskResults) -> Option<f64> {
    let shared = pair_rows(&base.dataset, &task.dataset).0.iter().flatten().count();
    let sizes = [task, base].map(|task| task.dataset.records.len());
    let [new, old] = [task, base].map(|task| json!(task.prompt).to_string());
    let alike = [
        shared as f64 / sizes[0].max(sizes[1]) as f64,
        2.0 * f64::from(new == old),
        strsim::sorensen_dice(&new, &old),
        f64::from(task.metrics == base.metrics),
        strsim::jaro_winkler(&task.key, &base.key),
    ];
    (2 * shared > sizes[0].min(sizes[1])).then(|| alike.iter().sum())
}

/// Those `runs` of `task` whose label `others` lack, best first.
fn without_namesake<'a>(task: &TaskResults, runs: &[&'a Run], others: &[&Run]) -> Vec<&'a Run> {
    let lacks = |run: &&&Run| others.iter().all(|other| other.target.label != run.target.label);
    let mut runs: Vec<(f64, &Run)> = runs.iter().filter(lacks).map(|run| (merit(task, run), *run)).collect();
    runs.sort_by(|a, b| b.0.total_cmp(&a.0));
    runs.into_iter().map(|(_, run)| run).collect()
}

/// A stored run's score on its first metric of quality.
fn merit(task: &TaskResults, run: &Run) -> f64 {
    let mut metrics = (0..task.metrics.len()).filter_map(|at| Some((at, task.scorer(at).ok()?)));
    let quality = metrics.find(|(_, metric)| metric.scale == Scale::Share);
    quality
        .and_then(|(at, metric)| {
            metric.aggregate(firsts(&run.trials).filter_map(|trial| trial.scores[at].as_ref()))
        })
        .unwrap_or(0.0)
}
