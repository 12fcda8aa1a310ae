//! A close look at one row.

use super::side::{self, Job, Side};
use super::start::runner;
use super::{Event, Observer};
use crate::call::{Answers, Fingerprint};
use crate::config::{Plan, Task};
use crate::error::{Error, Result};
use crate::report::Inspection;
use crate::results::{Draw, Results, Scoring, Trial, trials_of};
use crate::runner::Store;
use crate::solver::Prompt;
use crate::text::suggest;
use crate::verdict::Lineup;

/// Gathers the row's answers from `baseline` and `last_run`, and asks each target `times` more times.
pub async fn inspect<'a>(
    plan: &'a Plan,
    id: &str,
    (baseline, last_run): (Option<&Results>, Option<&Results>),
    times: u16,
    observer: &Observer,
) -> Result<Inspection<'a>> {
    let position = |task: &Task| task.dataset.records.iter().position(|record| record.id == id);
    let mut tasks = plan.tasks.iter().zip(Results::planned(plan, None).tasks);
    let (row, task, planned) =
        tasks.find_map(|(task, planned)| Some((position(task)?, task, planned))).ok_or_else(|| {
            let ids = plan.tasks.iter().flat_map(|task| &task.dataset.records).map(|record| &*record.id);
            Error::Data(format!("there is no row `{id}`. {}", suggest(id, ids)))
        })?;
    let record = &task.dataset.records[row];
    let runner = runner(plan, &plan.scrubber, Store::default(), None, observer);
    let [in_baseline, in_last_run] = [baseline, last_run].map(|results| Lineup::find(results?, &planned));

    let mut answers = Vec::new();
    for (at, target) in task.targets.iter().enumerate() {
        let scoring = Scoring { records: &planned.dataset.records, metrics: &task.metrics, target };
        let stored = |lineup: &Option<Lineup>, of_its_base: bool| {
            let lineup = lineup.as_ref()?;
            let run = lineup.partners[at]?.run;
            let trials =
                trials_of(if of_its_base { &run.base_trials } else { &run.trials }, lineup.base_rows[row]?);
            Some(
                trials
                    .iter()
                    .map(|trial| Trial::scored(row, trial.draw, trial.calls.clone(), &scoring))
                    .collect::<Vec<_>>(),
            )
        };
        let mut add = |title: &str, trials: Option<Vec<Trial>>| {
            answers.extend(
                trials
                    .filter(|trials| !trials.is_empty())
                    .map(|trials| (format!("{}, {title}", target.label), trials)),
            );
        };
        add("baseline", stored(&in_baseline, false).or_else(|| stored(&in_last_run, true)));
        match &target.answers {
            Answers::Recorded(recorded) => {
                add(
                    "recorded",
                    Some(vec![side::recorded(row, recorded[row].as_deref(), &scoring, &plan.scrubber)]),
                );
            }
            Answers::Asked(access) => {
                let side = Side::new(&runner, target, access, &task.prompt, &task.dataset);
                let trials = stored(&in_last_run, false);
                let asked = trials.iter().flatten().next().map(|trial| trial.calls[0].fingerprint);
                let is_current = asked == side.fingerprint(target, &Job::first(row));
                add(
                    if is_current {
                        "last run"
                    } else {
                        "last run, under another prompt, setting or version"
                    },
                    trials,
                );
                observer(Event::Stage("Asking"));
                let job =
                    |repeat| Job { row, draw: Draw { retest: 0, repeat }, salt: Fingerprint::default() };
                add(
                    "asked now",
                    Some(side.ask((0..times).map(job).collect(), &runner, &scoring, observer).await),
                );
            }
            Answers::Stored => {}
        }
    }
    let is_asked = task.targets.iter().any(|target| target.access().is_some());
    let request = Prompt::new(&task.prompt, &task.dataset.layout)
        .ok()
        .filter(|_| is_asked)
        .map(|prompt| prompt.request(record));
    Ok(Inspection { task, record, request, answers })
}
