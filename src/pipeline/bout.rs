//! Each target against its partner in the baseline, and what the gate makes of them.

use futures_util::future::join_all;

use super::marking::Marker;
use super::side::{Side, Stored};
use super::{Observer, jobs};
use crate::metric::Metric;
use crate::results::{Results, TaskResults};
use crate::runner::Runner;
use crate::verdict::gate::{self, Contest, Decision, Findings, Retest};
use crate::verdict::{Comparison, Lineup, Partner, Subject, evidence};

/// A target of this run against its partner in the baseline.
pub struct Bout<'a> {
    pub task: usize,
    pub run: usize,
    pub lineup: &'a Lineup<'a>,
    pub partner: Partner<'a>,
    pub candidate: Option<Side<'a>>,
    pub base: Option<Side<'a>>,
}

/// Pairs each target with its partner, and gives it the partner's answers, scored as its own are.
pub async fn bouts<'a>(
    results: &mut Results,
    metrics: &[&[Metric]],
    lineups: &'a [Lineup<'a>],
    runner: &Runner,
    observer: &Observer,
) -> Vec<Bout<'a>> {
    let (mut bouts, mut work) = (Vec::new(), Vec::new());
    for (task, TaskResults { dataset, runs, .. }) in results.tasks.iter_mut().enumerate() {
        for (position, run) in runs.iter_mut().enumerate() {
            let Some((lineup, partner)) = Lineup::of_target(lineups, task, position) else {
                continue;
            };
            let records = &dataset.records;
            work.push(async move {
                let marker = Marker::new(runner, records, metrics[task], partner.priced_like(&run.target));
                let stored = Stored::new(lineup, partner.run);
                run.base_trials = jobs::make(stored.first_jobs(), &stored, &marker, observer).await;
            });
            bouts.push(Bout { task, run: position, lineup, partner, candidate: None, base: None });
        }
    }
    join_all(work).await;
    bouts
}

/// Puts the evidence so far to the gate. Gives each bout's evidence and findings, or else the retests to make.
pub fn consult(
    bouts: &[Bout],
    results: &Results,
    metrics: &[&[Metric]],
) -> Result<Vec<(Contest, Vec<Findings>)>, Vec<Retest>> {
    let contest = |bout: &Bout| {
        let task = &results.tasks[bout.task];
        evidence::contest(
            &task.dataset,
            &task.runs[bout.run],
            metrics[bout.task],
            bout.partner.method,
            &results.gate,
        )
    };
    let contests: Vec<Contest> = bouts.iter().map(contest).collect();
    match gate::decide(&contests, &results.gate) {
        Decision::Ask(retests) => Err(retests),
        Decision::Decided(findings) => Ok(contests.into_iter().zip(findings).collect()),
    }
}

/// Each target on each task, with what the gate found for it.
pub fn subjects<'a>(
    results: &'a Results,
    metrics: &[&'a [Metric]],
    bouts: &[Bout<'a>],
    decided: Vec<(Contest, Vec<Findings>)>,
) -> Vec<Subject<'a>> {
    let mut judged = bouts.iter().zip(decided).peekable();
    let mut subjects = Vec::new();
    for (task_at, task) in results.tasks.iter().enumerate() {
        for (run_at, run) in task.runs.iter().enumerate() {
            let comparison = judged.next_if(|(bout, _)| (bout.task, bout.run) == (task_at, run_at)).map(
                |(bout, (contest, findings))| Comparison {
                    lineup: bout.lineup,
                    partner: bout.partner,
                    contest,
                    findings,
                },
            );
            subjects.push(Subject { task, metrics: metrics[task_at], run, comparison });
        }
    }
    subjects
}
