//! The requests of one run, in order: first answers, the base's missing ones, then the retests that the gate asks for.

use futures_util::future::join_all;

use super::side::{self, Job, Side};
use super::{Event, Observer};
use crate::call::{Answers, Endpoint, Fingerprint, Target};
use crate::config::{Plan, Task};
use crate::metric::Metric;
use crate::results::{Results, Scoring, TaskResults, Trial, trials_of};
use crate::runner::Runner;
use crate::verdict::gate::{self, Contest, Decision, Findings, Method, Retest};
use crate::verdict::{Comparison, Lineup, Partner, Subject, evidence};

/// Makes the requests of a plan.
pub struct Session<'a> {
    pub runner: &'a Runner,
    pub observer: &'a Observer,
    pub plan: &'a Plan,
}

/// A target of this run against its partner in the baseline.
pub struct Bout<'a> {
    task: usize,
    run: usize,
    lineup: &'a Lineup<'a>,
    partner: Partner<'a>,
    candidate: Option<Side<'a>>,
    base: Option<Side<'a>>,
}

impl<'a> Session<'a> {
    /// Fills `results`, which were planned from this session's plan, with each row's first answers.
    pub async fn first_answers(&self, results: &mut Results) {
        let shard = results.shard;
        let mut work = Vec::new();
        for (task, TaskResults { dataset, runs, .. }) in self.plan.tasks.iter().zip(&mut results.tasks) {
            let records = &dataset.records;
            // All sides exist before any request starts, so that a pool knows each of its targets' limits.
            let sides = task.targets.iter().map(|target| (target, self.candidate(task, target)));
            work.extend(sides.zip(runs).map(|((target, side), run)| async move {
                let scoring = Scoring { records, metrics: &task.metrics, target };
                let rows = 0..records.len();
                run.trials = match (&target.answers, side) {
                    (Answers::Recorded(answers), _) => rows
                        .map(|row| {
                            side::recorded(row, answers[row].as_deref(), &scoring, &self.plan.scrubber)
                        })
                        .collect(),
                    (_, Some(side)) => {
                        let jobs = rows.flat_map(|row| Job::repeated(row, 0, target, Fingerprint::default()));
                        let is_ours = |job: &Job| {
                            shard.is_none_or(|shard| {
                                side.fingerprint(target, job).is_some_and(|request| shard.holds(request))
                            })
                        };
                        side.ask(jobs.filter(is_ours).collect(), self.runner, &scoring, self.observer).await
                    }
                    (_, None) => Vec::new(),
                };
            }));
        }
        join_all(work).await;
    }

    /// Finds out who can be asked again, and asks a pinned base for the first answers that it lacks.
    pub async fn prepare(&self, bouts: &mut [Bout<'a>], results: &mut Results, endpoints: &[Endpoint]) {
        for bout in bouts {
            let task = &self.plan.tasks[bout.task];
            let (target, run) = (&task.targets[bout.run], &results.tasks[bout.task].runs[bout.run]);
            let is_reused =
                |row| evidence::is_reused(trials_of(&run.trials, row), trials_of(&run.base_trials, row));
            let changed: Vec<usize> =
                (0..task.dataset.records.len()).filter(|&row| !is_reused(row)).collect();
            bout.candidate = self.candidate(task, target);
            if bout.candidate.is_none() {
                continue;
            }
            bout.base = Side::revived(
                self.runner,
                bout.partner.run,
                bout.lineup,
                &task.dataset,
                endpoints,
                target.access(),
            );
            bout.partner.method = if bout.base.is_some() { Method::BothSides } else { Method::CandidateOnly };

            let new_version = bout.partner.new_model_version(run);
            let salt = new_version.map(|version| Fingerprint::of([version])).unwrap_or_default();
            let is_lacking = |&row: &usize| {
                let has_answer =
                    |trials| trials_of(trials, row).iter().any(|trial| trial.unreached().is_none());
                has_answer(&run.trials) && (new_version.is_some() || !has_answer(&run.base_trials))
            };
            let jobs = changed.into_iter().filter(is_lacking).flat_map(|row| {
                // Where both sides ask the same, the candidate's answer serves both.
                let first = trials_of(&run.trials, row).first().map(|trial| trial.calls[0].fingerprint);
                let asks_same = bout.base.as_ref().is_some_and(|base| {
                    base.fingerprint(&bout.partner.run.target, &Job::first(row)) == first
                });
                Job::repeated(
                    row,
                    0,
                    &bout.partner.run.target,
                    if asks_same { Fingerprint::default() } else { salt },
                )
            });
            let jobs: Vec<Job> = jobs.collect();
            if bout.base.is_some() && !jobs.is_empty() {
                (self.observer)(Event::Stage("Asking the base"));
                let mut trials = self.ask(bout, results, jobs, true).await;
                trials.retain(|trial| trial.unreached().is_none());
                merge(&mut results.tasks[bout.task].runs[bout.run].base_trials, trials);
            }
        }
    }

    /// Makes the retests that the gate has asked for.
    pub async fn retest(&self, bouts: &mut [Bout<'a>], results: &mut Results, retests: Vec<Retest>) {
        (self.observer)(Event::Stage("Retesting"));
        let (shared_bouts, shared_results) = (&*bouts, &*results);
        let work = retests.iter().map(|retest| async move {
            let bout = &shared_bouts[retest.contest];
            let run = &shared_results.tasks[bout.task].runs[bout.run];
            let ask = |of_base: bool, target: &Target| {
                let rows = retest.rows.iter().filter(|_| retest.both_sides || !of_base);
                // Retests belong to one comparison. Reused in another, they would hide drift.
                let salted = rows.map(|&row| {
                    (row, Fingerprint::of([evidence::unit(run, row).as_ref(), &[of_base.into()]]))
                });
                let jobs = salted.flat_map(|(row, salt)| {
                    retest.rounds.clone().flat_map(move |round| Job::repeated(row, round, target, salt))
                });
                self.ask(bout, shared_results, jobs.collect(), of_base)
            };
            tokio::join!(ask(false, &run.target), ask(true, &bout.partner.run.target))
        });
        let answers = join_all(work).await;
        for (retest, (trials, base_trials)) in retests.iter().zip(answers) {
            let bout = &mut bouts[retest.contest];
            if evidence::lost_retests(&base_trials) {
                // The candidate's retests are not lost: the passes that follow reuse them.
                bout.partner.method = Method::CandidateOnly;
                continue;
            }
            let run = &mut results.tasks[bout.task].runs[bout.run];
            merge(&mut run.trials, trials);
            merge(&mut run.base_trials, base_trials);
        }
    }

    fn candidate(&self, task: &'a Task, target: &Target) -> Option<Side<'a>> {
        target.access().map(|access| Side::new(self.runner, target, access, &task.prompt, &task.dataset))
    }

    async fn ask(&self, bout: &Bout<'a>, results: &Results, jobs: Vec<Job>, of_base: bool) -> Vec<Trial> {
        let task = &results.tasks[bout.task];
        let target = &task.runs[bout.run].target;
        let (side, target) =
            if of_base { (&bout.base, bout.partner.priced_like(target)) } else { (&bout.candidate, target) };
        let scoring =
            Scoring { records: &task.dataset.records, metrics: &self.plan.tasks[bout.task].metrics, target };
        match side {
            Some(side) => side.ask(jobs, self.runner, &scoring, self.observer).await,
            None => Vec::new(),
        }
    }
}

/// Pairs each target with its partner, and gives it the partner's answers, scored as its own are.
pub fn bouts<'a>(
    results: &mut Results,
    metrics: &[&[Metric]],
    lineups: &'a [Option<Lineup<'a>>],
) -> Vec<Bout<'a>> {
    let mut bouts = Vec::new();
    for (task, (TaskResults { dataset, runs, .. }, lineup)) in
        results.tasks.iter_mut().zip(lineups).enumerate()
    {
        for (position, run) in runs.iter_mut().enumerate() {
            let Some((lineup, partner)) =
                lineup.as_ref().and_then(|lineup| Some((lineup, lineup.partners[position]?)))
            else {
                continue;
            };
            let scoring = Scoring {
                records: &dataset.records,
                metrics: metrics[task],
                target: partner.priced_like(&run.target),
            };
            run.base_trials = lineup.rescored(partner.run, &scoring);
            bouts.push(Bout { task, run: position, lineup, partner, candidate: None, base: None });
        }
    }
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

/// Adds trials in their place. One that is there already gives way.
fn merge(trials: &mut Vec<Trial>, mut more: Vec<Trial>) {
    more.append(trials);
    more.sort_by_key(|trial| (trial.row, trial.draw));
    more.dedup_by_key(|trial| (trial.row, trial.draw));
    *trials = more;
}
