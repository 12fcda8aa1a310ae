//! The requests of one run, in order: first answers, the base's missing ones, then the retests that the gate asks for.

use futures_util::future::join_all;

use super::bout::Bout;
use super::jobs::{self, Job};
use super::marking::Marker;
use super::side::{Recorded, Side, Stored};
use super::{Event, Observer};
use crate::call::{Answers, Fingerprint, Target};
use crate::config::{Plan, Task};
use crate::results::{Results, Shard, TaskResults, Trial, trials_of};
use crate::runner::Runner;
use crate::verdict::evidence;
use crate::verdict::gate::{Method, Retest};

/// Makes the requests of a plan.
pub struct Session<'a> {
    pub runner: &'a Runner,
    pub observer: &'a Observer,
    pub plan: &'a Plan,
}

impl<'a> Session<'a> {
    /// Fills `results`, which were planned from this session's plan, with each row's first answers.
    pub async fn first_answers(&self, results: &mut Results) {
        let (shard, tasks) = (results.shard, self.plan.tasks.iter().zip(&mut results.tasks));
        join_all(tasks.flat_map(|(task, results)| self.answering(task, results, shard))).await;
    }

    /// For each target of a task, the work of getting its first answers. Its lanes exist before any of that starts,
    /// so that a pool knows the limits of each of its targets.
    pub fn answering<'w>(
        &'w self,
        task: &'a Task,
        TaskResults { dataset, runs, .. }: &'w mut TaskResults,
        shard: Option<Shard>,
    ) -> Vec<impl Future<Output = ()> + use<'a, 'w>> {
        let mut work = Vec::new();
        for (target, run) in task.targets.iter().zip(runs) {
            let side = self.candidate(task, target);
            let marker = Marker::new(self.runner, &dataset.records, &task.metrics, target);
            work.push(async move { run.trials = self.first_trials(target, side, &marker, shard).await });
        }
        work
    }

    async fn first_trials(
        &self,
        target: &Target,
        side: Option<Side<'_>>,
        marker: &Marker<'_>,
        shard: Option<Shard>,
    ) -> Vec<Trial> {
        let records = marker.records;
        let jobs = |fingerprint: &dyn Fn(&Job) -> Option<Fingerprint>| {
            let key =
                |job: &Job| fingerprint(job).unwrap_or_else(|| Fingerprint::of(&records[job.row].fields));
            let all =
                (0..records.len()).flat_map(|row| Job::repeated(row, 0, target, Fingerprint::default()));
            all.filter(|job| shard.is_none_or(|shard| shard.holds(key(job)))).collect()
        };
        match (&target.answers, side) {
            (Answers::Recorded(answers), _) => {
                let recorded = Recorded { answers, records, scrubber: &self.plan.scrubber };
                jobs::make(jobs(&|job| Some(recorded.fingerprint(job.row))), &recorded, marker, self.observer)
                    .await
            }
            (_, Some(side)) => {
                jobs::make(jobs(&|job| side.fingerprint(job)), &side, marker, self.observer).await
            }
            (_, None) => Vec::new(),
        }
    }

    /// Finds out who can be asked again, and asks a pinned base for the first answers that it lacks.
    pub async fn prepare(&self, bouts: &mut [Bout<'a>], results: &mut Results, plans: &[&Plan]) {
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
            let stored = Stored::new(bout.lineup, bout.partner.run);
            bout.base = Side::revived(self.runner, stored, &task.dataset, plans, &changed);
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
                let asks_same =
                    bout.base.as_ref().is_some_and(|base| base.fingerprint(&Job::first(row)) == first);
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
        target.access().map(|_| Side::new(self.runner, target, &task.prompt, &task.dataset))
    }

    async fn ask(&self, bout: &Bout<'a>, results: &Results, jobs: Vec<Job>, of_base: bool) -> Vec<Trial> {
        let task = &results.tasks[bout.task];
        let target = &task.runs[bout.run].target;
        let (side, target) =
            if of_base { (&bout.base, bout.partner.priced_like(target)) } else { (&bout.candidate, target) };
        let marker =
            Marker::new(self.runner, &task.dataset.records, &self.plan.tasks[bout.task].metrics, target);
        match side {
            Some(side) => jobs::make(jobs, side, &marker, self.observer).await,
            None => Vec::new(),
        }
    }
}

/// Adds trials in their place. One that is there already gives way.
fn merge(trials: &mut Vec<Trial>, mut more: Vec<Trial>) {
    more.append(trials);
    more.sort_by_key(|trial| (trial.row, trial.draw));
    more.dedup_by_key(|trial| (trial.row, trial.draw));
    *trials = more;
}
