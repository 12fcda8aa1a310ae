//! One run on several machines. Shards collect first answers, and a run that is given them all does the rest.

use std::path::PathBuf;

use super::session::Session;
use super::start::Start;
use super::{Event, Options, prepare_for_storing};
use crate::config::{Plan, Task};
use crate::error::{Error, Result};
use crate::report::{Report, Text};
use crate::results::{Results, Shard, State, TaskResults};
use crate::text::some_of;
use crate::verdict::{Verdict, evidence};

/// Collects one shard's first answers. The baseline serves only to spare requests.
pub async fn run_shard(plan: &Plan, options: Options, shard: Shard) -> Result<Report> {
    let Start { runner, journal, earlier, scrubber } = Start::new(plan, &options)?;
    let (plan, generation) = super::generation::complete(plan, &runner).await;
    let plan = &*plan;
    let mut results = Results {
        generation,
        state: State::Partial,
        shard: Some(shard),
        ..Results::planned(plan, options.commit.clone())
    };
    (options.observer)(Event::Stage("Evaluating"));
    Session { runner: &runner, observer: &options.observer, plan }.first_answers(&mut results).await;
    let requests = runner.finish()?;

    let unreached =
        results.runs().find_map(|run| evidence::excess_unreached(run, &plan.gate)?.first().copied());
    let mut report = match runner.stopped().or(unreached) {
        Some(reason) => {
            Report::incomplete(Text::ours("Incomplete: this shard did not finish"), reason, scrubber)
        }
        None => Report::notice(
            Verdict::NoBaseline,
            Text::ours("This shard's answers are collected. `merge` gives the verdict"),
            scrubber,
        ),
    };
    report.requests = requests;
    prepare_for_storing(&mut results, earlier.iter());
    results.save(&options.out.results())?;
    options.out.write_report(&report)?;
    if report.verdict != Verdict::Incomplete {
        journal.clear()?;
    }
    Ok(report)
}

/// Reads the shards of one run of `plan`. A missing, doubled or foreign one is an error.
pub fn check_shards(plan: &Plan, files: &[PathBuf], commit: Option<&str>) -> Result<Vec<Results>> {
    let planned = Results::planned(plan, None);
    let mut shards: Vec<Results> = Vec::new();
    for file in files {
        let results = Results::load(file)?;
        let first = shards.first().unwrap_or(&results);
        let problem = match results.shard.zip(first.shard) {
            None => "this is no shard. Give the results of `run --shard`".to_owned(),
            Some((shard, other)) if shard.of != other.of => {
                format!("shard {shard} is not of the same run as shard {other}")
            }
            Some((shard, _)) if shards.iter().any(|other| other.shard == Some(shard)) => {
                format!("shard {shard} is given twice")
            }
            _ if !asks_the_same(&results.tasks, &planned.tasks, plan) => {
                "this shard was run with another config or other data, or another version of a script that it names. Run it again with these".to_owned()
            }
            _ if results
                .commit
                .as_deref()
                .zip(commit.or(first.commit.as_deref()))
                .is_some_and(|(own, other)| own != other) =>
            {
                "this shard was run on another commit. Run it again on this one".to_owned()
            }
            _ => {
                shards.push(results);
                continue;
            }
        };
        return Err(Error::Results(problem).at(file.display()));
    }
    let of = shards.iter().find_map(|results| results.shard).map(|shard| shard.of);
    let of = of.ok_or_else(|| Error::Results("no shard was found. Give each shard's results.json".into()))?;
    let all = (1..=of).map(|index| Shard { index, of });
    match some_of(all.filter(|shard| shards.iter().all(|results| results.shard != Some(*shard))), 10) {
        missing if missing.is_empty() => Ok(shards),
        missing => {
            Err(Error::Results(format!("shard {missing} is missing. Give every shard's results.json")))
        }
    }
}

fn asks_the_same(stored: &[TaskResults], planned: &[TaskResults], plan: &Plan) -> bool {
    fn essence<'a>((task, planned): (&'a TaskResults, &Task)) -> impl PartialEq + use<'a> {
        let targets: Vec<_> = task.runs.iter().map(|run| (run.target.identity, run.target.repeats)).collect();
        let rows: Vec<_> = task
            .dataset
            .records
            .iter()
            .filter(|_| planned.generated.is_none())
            .map(|record| &record.fields)
            .collect();
        (&task.key, serde_json::json!(task.prompt), targets, rows)
    }
    stored.len() == planned.len()
        && stored.iter().zip(&plan.tasks).map(essence).eq(planned.iter().zip(&plan.tasks).map(essence))
}
