//! A close look at one row.

use super::jobs::{self, Job, Respondent};
use super::marking::Marker;
use super::side::{Recorded, Side, Stored};
use super::start::runner;
use super::{Event, Observer};
use crate::call::Answers;
use crate::config::Plan;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::report::{Inspection, Shown};
use crate::results::{Draw, Results, Trial};
use crate::runner::{Runner, Setup, Store};
use crate::text::{one_line, suggest};
use crate::verdict::Lineup;

/// Gathers the row's answers from `baseline` and `last_run` in each task that has it, and asks each target `times`
/// more times.
pub async fn inspect<'a>(
    plan: &'a Plan,
    id: &str,
    (baseline, last_run): (Option<&Results>, Option<&Results>),
    times: u16,
    observer: &Observer,
) -> Result<Vec<Inspection<'a>>> {
    let planned = Results::planned(plan, None);
    let asking = runner(plan, &plan.scrubber, Store::default(), None, observer);
    let mut store = Store::default();
    store.adopt(baseline.into_iter().chain(last_run).flat_map(Results::calls));
    let recalling = Runner::new(Setup::new(store, plan.scrubber.clone()));

    let [in_baseline, in_last_run] = [baseline, last_run].map(|results| super::line_up(results, &planned));
    let mut inspections = Vec::new();
    for (at, task) in plan.tasks.iter().enumerate() {
        let ids = || task.dataset.records.iter().map(|record| &record.id);
        // A report prints an id on one line.
        let Some(row) = ids().position(|own| own == id).or_else(|| ids().position(|own| one_line(own) == id))
        else {
            continue;
        };
        let records = &planned.tasks[at].dataset.records;
        let unasked: Vec<Metric> = task.metrics.iter().map(without_live_judge).collect();
        let mut answers = Vec::new();
        for (position, target) in task.targets.iter().enumerate() {
            let marker = Marker::new(&recalling, records, &unasked, target);
            let mut add = |title: &str, shown: Vec<Shown>| {
                answers.extend((!shown.is_empty()).then(|| (format!("{}, {title}", target.label), shown)));
            };
            let last_run = Lineup::of_target(&in_last_run, at, position);
            let of_baseline = Lineup::of_target(&in_baseline, at, position)
                .map(|(lineup, base)| Stored::new(lineup, base.run));
            if let Some(base) =
                of_baseline.or_else(|| last_run.map(|(lineup, last)| Stored::of_its_base(lineup, last.run)))
            {
                add("baseline", recall(&base, row, &marker).await);
            }
            if let Answers::Recorded(answers) = &target.answers {
                let recorded = Recorded { answers, records, scrubber: &plan.scrubber };
                add("recorded", show(vec![Job::first(row)], &recorded, &marker, observer).await);
                continue;
            }
            let side = Side::new(&asking, target, &task.prompt, &task.dataset);
            if let Some(last) = last_run.map(|(lineup, last)| Stored::new(lineup, last.run)) {
                let asked = last.trials(row).first().map(|trial| trial.calls[0].fingerprint);
                let is_current = side.fingerprint(&Job::first(row)).is_none_or(|now| Some(now) == asked);
                let title = if is_current {
                    "last run"
                } else {
                    "last run, under another prompt, setting or version"
                };
                add(title, recall(&last, row, &marker).await);
            }
            observer(Event::Stage("Asking"));
            let jobs = (0..times).map(|repeat| Job::unsalted(row, Draw { retest: 0, repeat })).collect();
            add(
                "asked now",
                show(jobs, &side, &Marker::new(&asking, records, &task.metrics, target), observer).await,
            );
        }
        let record = &task.dataset.records[row];
        inspections.push(Inspection { task, record, request: task.opening(record), answers });
    }
    if inspections.is_empty() {
        let ids = plan.tasks.iter().flat_map(|task| &task.dataset.records).map(|record| &*record.id);
        return Err(Error::Data(format!("there is no row `{id}`. {}", suggest(id, ids))));
    }
    Ok(inspections)
}

/// Looking at stored answers costs nothing.
fn without_live_judge(metric: &Metric) -> Metric {
    let mut metric = metric.clone();
    metric.spec.common.gate = false;
    metric.spec.judge.iter_mut().for_each(|judge| judge.answers = Answers::Stored);
    metric
}

/// A retest's judge was asked on an occasion of its own, and one that gave no score left no reply. Those trials are taken as they are.
async fn recall(stored: &Stored<'_>, row: usize, marker: &Marker<'_>) -> Vec<Shown> {
    let trials = stored.trials(row);
    let jobs = trials.iter().map(|trial| Job::unsalted(row, trial.draw)).collect();
    let mut shown = show(jobs, stored, marker, &super::options::unobserved()).await;
    for (Shown { trial, .. }, before) in shown.iter_mut().zip(trials) {
        if (!before.is_first() || before.unjudged().is_some())
            && before.aides.is_some()
            && before.scores.len() == trial.scores.len()
        {
            *trial = Trial { row, ..before.clone() };
        }
    }
    shown
}

async fn show(
    jobs: Vec<Job>,
    respondent: &impl Respondent,
    marker: &Marker<'_>,
    observer: &Observer,
) -> Vec<Shown> {
    let shown =
        |trial: Trial| Shown { conversation: respondent.transcript(trial.row, &trial.exchange()), trial };
    jobs::make(jobs, respondent, marker, observer).await.into_iter().map(shown).collect()
}
