//! The steps of a run in order, shared by every command.

mod base;
mod blocking;
mod bout;
mod estimate;
mod generation;
mod inspect;
mod jobs;
mod marking;
mod options;
mod out;
mod scoring;
mod session;
mod shard;
mod side;
mod start;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

pub use base::evaluable;
pub use blocking::run_blocking;
pub use estimate::{Estimate, ModelEstimate, estimate};
pub use generation::restore_rows;
pub use inspect::inspect;
pub use options::{Baseline, Cached, Event, Observer, Options, Progress, Reuse};
pub use out::OutFolder;
pub use scoring::{MetricResult, rescore, scores};
pub use shard::{check_shards, run_shard};

use crate::call::Call;
use crate::config::Plan;
use crate::error::Result;
use crate::metric::Metric;
use crate::report::{Presentation, Report};
use crate::results::{Base, Results, State, Trial, trials_of};
use crate::runner::{Requests, Runner, Setup, Store};
use crate::secrets::Scrubber;
use crate::verdict::{Acceptance, Assessment, Circumstances, Lineup, Verdict, evidence};
use session::Session;
use start::Start;

/// Evaluates a plan, compares it with the baseline, and writes the results and the report.
///
/// Dropping the future loses no answer: each is in the output folder's journal from the moment it arrives.
pub async fn run(plan: &Plan, options: Options) -> Result<(Results, Report)> {
    let Options { out, observer, .. } = &options;
    let started = Instant::now();
    let (base_plan, left_out) = match &options.baseline {
        Baseline::Commit { sha, plan, left_out } => (Some((sha, &**plan)), &left_out[..]),
        _ => (None, &[][..]),
    };
    let Start { runner, journal, earlier, scrubber } = Start::new(plan, &options)?;
    let (plan, generation) = generation::complete(plan, &runner).await;
    let plan = &*plan;
    let session = Session { runner: &runner, observer, plan };

    let (mut evaluated, mut base_problem) = (None, None);
    if let Some((sha, base_plan)) = base_plan {
        observer(Event::Stage("Evaluating the base"));
        let (results, problem) = base::evaluate(&Session { plan: base_plan, ..session }, sha.clone()).await;
        (evaluated, base_problem) = (Some(results), problem);
    }
    observer(Event::Stage("Evaluating"));
    let mut results = Results { generation, ..Results::planned(plan, options.commit.clone()) };
    session.first_answers(&mut results).await;

    let baseline = options.baseline.stored().or(evaluated.as_ref());
    let metrics: Vec<&[Metric]> = plan.tasks.iter().map(|task| &*task.metrics).collect();
    let lineups = line_up(baseline, &results);
    observer(Event::Stage("Judging the baseline's answers"));
    let mut bouts = bout::bouts(&mut results, &metrics, &lineups, &runner, observer).await;
    // No retest can save a run that is incomplete already.
    if base_problem.is_none() && results.runs().all(|run| evidence::shortfall(run, &plan.gate).is_none()) {
        let plans: Vec<&Plan> = [plan].into_iter().chain(base_plan.map(|(_, plan)| plan)).collect();
        session.prepare(&mut bouts, &mut results, &plans).await;
    }
    let decided = loop {
        match bout::consult(&bouts, &results, &metrics) {
            Ok(decided) => break decided,
            Err(retests) => session.retest(&mut bouts, &mut results, retests).await,
        }
    };

    let requests = runner.finish()?;
    results.finished = Some(jiff::Timestamp::now());
    let circumstances = Circumstances {
        stopped: runner.stopped().map(str::to_owned).or(base_problem),
        ancestry: options.ancestry,
        left_out,
        head_commit: options.head_commit.as_deref(),
        acceptances: &options.acceptances,
    };
    let subjects = bout::subjects(&results, &metrics, &bouts, decided);
    let assessment = Assessment::new(&results, baseline, &lineups, subjects, circumstances);
    let report = Report::new(&assessment, requests, Some(started.elapsed()), &options.presentation, scrubber);

    let is_complete = report.verdict != Verdict::Incomplete;
    if is_complete && !plan.is_narrowed {
        results.state = State::Complete;
    }
    note_comparison(&mut results, &lineups, &report);
    let unneeded = if results.state == State::Complete { &[] } else { &earlier[..] };
    prepare_for_storing(&mut results, evaluated.iter().flat_map(Results::calls).chain(unneeded));
    results.save(&out.results())?;
    out.write_report(&report)?;
    crate::export::write_into(&results, &options.exports, &out.0)?;
    if is_complete {
        journal.clear()?;
    }
    Ok((results, report))
}

/// Compares two runs by their first answers, with no request.
pub async fn compare(
    baseline: &Results,
    mut results: Results,
    acceptances: &[Acceptance],
    presentation: &Presentation,
    scrubber: Scrubber,
) -> Result<(Results, Report)> {
    baseline.check_complete()?;
    if results.state == State::Partial {
        results.check_complete()?;
    }
    let scorers: Vec<Vec<Metric>> = results.tasks.iter().map(|task| task.scorers()).collect::<Result<_>>()?;
    let metrics: Vec<&[Metric]> = scorers.iter().map(Vec::as_slice).collect();
    // A judge's opinions can only be looked up. Those in `results` come last, and so prevail.
    let mut store = Store::default();
    if scorers.iter().flatten().any(|metric| metric.spec.judge.is_some()) {
        store.adopt(baseline.calls().chain(results.calls()));
    }
    let runner = Runner::new(Setup::new(store, Scrubber::default()));
    for run in results.tasks.iter_mut().flat_map(|task| &mut task.runs) {
        run.trials.retain(|trial| trial.is_first());
        run.base_trials.clear();
    }
    let lineups = line_up(Some(baseline), &results);
    let bouts = bout::bouts(&mut results, &metrics, &lineups, &runner, &options::unobserved()).await;
    // No bout here can be asked again, so the gate decides at once.
    let decided = bout::consult(&bouts, &results, &metrics).unwrap_or_default();
    let stopped = (results.state != State::Complete)
        .then(|| "the run that wrote these results was incomplete".to_owned());
    let circumstances = Circumstances { stopped, acceptances, ..Circumstances::default() };
    let subjects = bout::subjects(&results, &metrics, &bouts, decided);
    let assessment = Assessment::new(&results, Some(baseline), &lineups, subjects, circumstances);
    let report = Report::new(&assessment, Requests::default(), None, presentation, scrubber);
    note_comparison(&mut results, &lineups, &report);
    Ok((results, report))
}

fn line_up<'a>(baseline: Option<&'a Results>, results: &Results) -> Vec<Lineup<'a>> {
    baseline.map(|baseline| Lineup::all(baseline, results)).unwrap_or_default()
}

/// Keeps with the results what an export says of the comparison.
fn note_comparison(results: &mut Results, lineups: &[Lineup], report: &Report) {
    results.report = serde_json::value::to_raw_value(report).ok();
    for (position, task) in results.tasks.iter_mut().enumerate() {
        for (at, run) in task.runs.iter_mut().enumerate() {
            let lacks = |&row: &usize| trials_of(&run.base_trials, row).is_empty();
            run.base = Lineup::of_target(lineups, position, at).map(|(_, partner)| Base {
                label: partner.run.target.label.clone(),
                lacks: (0..task.dataset.records.len()).filter(lacks).collect(),
            });
        }
    }
}

/// Drops the base's trials that only repeat the candidate's, and keeps those of `paid_for` that no trial holds.
fn prepare_for_storing<'a>(results: &mut Results, paid_for: impl Iterator<Item = &'a Arc<Call>>) {
    for run in results.tasks.iter_mut().flat_map(|task| &mut task.runs) {
        let trials = &run.trials;
        let repeats_candidate = |base: &[Trial]| {
            let own = trials_of(trials, base[0].row);
            own.len() == base.len()
                && own.iter().zip(base).all(|(own, base)| own.calls == base.calls && own.aides == base.aides)
        };
        let rows = run.base_trials.chunk_by(|a, b| a.row == b.row);
        run.base_trials = rows.filter(|base| !repeats_candidate(base)).flatten().cloned().collect();
    }
    let mut paid_for = paid_for.filter(|call| call.is_reusable() && call.seconds.is_some()).peekable();
    if paid_for.peek().is_some() {
        let mut held: HashSet<_> =
            results.calls().filter(|call| call.is_reusable()).map(|call| call.fingerprint).collect();
        results.other_calls = paid_for.filter(|call| held.insert(call.fingerprint)).cloned().collect();
    }
}
