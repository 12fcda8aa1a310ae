//! The steps of a run in order, shared by every command.

mod base;
mod inspect;
mod out;
mod session;
mod side;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use base::evaluable;
pub use inspect::{Inspection, inspect};
pub use out::OutFolder;

use crate::call::Call;
use crate::config::Plan;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::report::{Presentation, Report};
use crate::results::{Results, State, trials_of};
use crate::runner::{Journal, Requests, Runner, Setup, Store, Unfinished};
use crate::secrets::Scrubber;
use crate::verdict::{Acceptance, Assessment, Circumstances, Lineup, Verdict, evidence};
use session::Session;

/// Something that happened during a run.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A stage has begun.
    Stage(&'static str),
    /// The stage has this many more trials to make.
    Planned(usize),
    /// A trial has ended.
    Done,
    /// A target wrote this line for its own log. It holds no secret.
    Log(&'a str),
}

/// Hears of each [`Event`].
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// What a run is compared with.
#[derive(Default)]
pub enum Baseline {
    /// Nothing.
    #[default]
    None,
    /// A complete run's results.
    Stored(Box<Results>),
    /// A commit's plan, as [`evaluable`] left it.
    Commit {
        /// The commit's id.
        sha: String,
        /// Its plan.
        plan: Box<Plan>,
    },
}

/// Which earlier answers a run trusts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Reuse {
    /// Those of targets whose answers are reusable.
    #[default]
    Trusted,
    /// Those, and for every target the answers of an unfinished run: the one in this file, or else in the output folder.
    Resume(Option<PathBuf>),
    /// None.
    Fresh,
}

/// How to run a plan.
pub struct Options {
    /// Where the files go.
    pub out: OutFolder,
    /// What to compare with.
    pub baseline: Baseline,
    /// Which earlier answers to trust.
    pub reuse: Reuse,
    /// The commit under test.
    pub commit: Option<String>,
    /// The pull request's head commit.
    pub head_commit: Option<String>,
    /// The acceptances on offer, oldest first.
    pub acceptances: Vec<Acceptance>,
    /// How the report speaks.
    pub presentation: Presentation,
    /// Hears of progress.
    pub observer: Observer,
}

impl Options {
    /// A run into `out`, with no baseline and no one watching.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: OutFolder(out.into()),
            baseline: Baseline::None,
            reuse: Reuse::Trusted,
            commit: None,
            head_commit: None,
            acceptances: Vec::new(),
            presentation: Presentation::default(),
            observer: Arc::new(|_| ()),
        }
    }
}

/// Evaluates a plan, compares it with the baseline, and writes the results and the report.
///
/// Dropping the future loses no answer: each is in the output folder's journal from the moment it arrives.
pub async fn run(plan: &Plan, options: Options) -> Result<(Results, Report)> {
    let Options { out, observer, reuse, .. } = &options;
    let started = Instant::now();
    let (stored, base_plan) = match &options.baseline {
        Baseline::None => (None, None),
        Baseline::Stored(results) => (Some(&**results), None),
        Baseline::Commit { sha, plan } => (None, Some((sha, &**plan))),
    };
    stored.map_or(Ok(()), Results::check_complete)?;
    let resumed = match reuse {
        Reuse::Resume(Some(file)) => Some(calls_in(file)?),
        _ => None,
    };
    out.create()?;
    let (journal, unfinished) = Journal::open(&out.journal(), matches!(reuse, Reuse::Resume(_)))?;
    let journal = Arc::new(journal);
    let earlier: Vec<Arc<Call>> = out.earlier_results()?.iter().flat_map(Results::calls).cloned().collect();
    out.remove_report();

    let mut store = Store::default();
    if let Reuse::Resume(_) = reuse {
        store.resume(resumed.iter().flatten().chain(unfinished.latest.iter().rev()));
    }
    if *reuse != Reuse::Fresh {
        store.offer(stored.into_iter().flat_map(Results::calls));
        store.offer(unfinished.older.iter().chain(&unfinished.latest).rev().chain(&earlier));
    }
    let scrubber = base_plan.map_or(Ok(plan.scrubber.clone()), |(_, base)| plan.scrubber.and(&base.scrubber))?;
    let runner = runner(plan, &scrubber, store, Some(journal.clone()), observer);
    let session = Session { runner: &runner, observer, plan };

    let (mut evaluated, mut base_problem) = (None, None);
    let mut endpoints = plan.endpoints.clone();
    if let Some((sha, base_plan)) = base_plan {
        observer(Event::Stage("Evaluating the base"));
        let (results, problem) = base::evaluate(&Session { plan: base_plan, ..session }, sha.clone()).await;
        (evaluated, base_problem) = (Some(results), problem);
        endpoints.extend(base_plan.endpoints.iter().cloned());
    }
    observer(Event::Stage("Evaluating"));
    let mut results = Results::planned(plan, options.commit.clone());
    session.first_answers(&mut results).await;

    let baseline = stored.or(evaluated.as_ref());
    let metrics: Vec<&[Metric]> = plan.tasks.iter().map(|task| &*task.metrics).collect();
    let lineups = line_up(baseline, &results);
    let mut bouts = session::bouts(&mut results, &metrics, &lineups);
    // No retest can save a run that is incomplete already.
    if base_problem.is_none() && results.runs().all(|run| evidence::shortfall(run, &plan.gate).is_none()) {
        session.prepare(&mut bouts, &mut results, &endpoints).await;
    }
    let decided = loop {
        match session::consult(&bouts, &results, &metrics) {
            Ok(decided) => break decided,
            Err(retests) => session.retest(&mut bouts, &mut results, retests).await,
        }
    };

    let requests = runner.finish()?;
    let circumstances = Circumstances {
        stopped: runner.stopped().map(str::to_owned).or(base_problem),
        head_commit: options.head_commit.as_deref(),
        acceptances: &options.acceptances,
    };
    let subjects = session::subjects(&results, &metrics, &bouts, decided);
    let assessment = Assessment::new(&results, baseline, &lineups, subjects, circumstances);
    let report = Report::new(&assessment, requests, Some(started.elapsed()), &options.presentation, scrubber);

    let is_complete = report.verdict != Verdict::Incomplete;
    results.state = if is_complete { State::Complete } else { State::Incomplete };
    let unneeded = earlier.iter().filter(|_| !is_complete);
    prepare_for_storing(&mut results, evaluated.iter().flat_map(Results::calls).chain(unneeded));
    results.save(&out.results())?;
    out.write_report(&report)?;
    if is_complete {
        journal.clear()?;
    }
    Ok((results, report))
}

/// Compares two runs by their first answers, with no request.
pub fn compare(
    baseline: &Results,
    mut results: Results,
    acceptances: &[Acceptance],
    presentation: &Presentation,
    scrubber: Scrubber,
) -> Result<Report> {
    let scorers: Vec<Vec<Metric>> = results.tasks.iter().map(|task| task.scorers()).collect::<Result<_>>()?;
    let metrics: Vec<&[Metric]> = scorers.iter().map(Vec::as_slice).collect();
    for run in results.tasks.iter_mut().flat_map(|task| &mut task.runs) {
        run.trials.retain(|trial| trial.is_first());
        run.base_trials.clear();
    }
    let lineups = line_up(Some(baseline), &results);
    let bouts = session::bouts(&mut results, &metrics, &lineups);
    // No bout here can be asked again, so the gate decides at once.
    let decided = session::consult(&bouts, &results, &metrics).unwrap_or_default();
    let stopped = (results.state != State::Complete).then(|| "the run that wrote these results was incomplete".to_owned());
    let circumstances = Circumstances { stopped, head_commit: None, acceptances };
    let subjects = session::subjects(&results, &metrics, &bouts, decided);
    let assessment = Assessment::new(&results, Some(baseline), &lineups, subjects, circumstances);
    Ok(Report::new(&assessment, Requests::default(), None, presentation, scrubber))
}

fn runner(plan: &Plan, scrubber: &Scrubber, store: Store, journal: Option<Arc<Journal>>, observer: &Observer) -> Runner {
    let observer = observer.clone();
    let log = Arc::new(move |line: &str| observer(Event::Log(line)));
    Runner::new(Setup { retry: plan.retry, budget_usd: plan.budget_usd, scrubber: scrubber.clone(), store, journal, log })
}

fn line_up<'a>(baseline: Option<&'a Results>, results: &Results) -> Vec<Option<Lineup<'a>>> {
    results.tasks.iter().map(|task| Lineup::find(baseline?, task)).collect()
}

/// The calls in a results file or a journal.
fn calls_in(file: &std::path::Path) -> Result<Vec<Arc<Call>>> {
    let bytes = std::fs::read(file).map_err(Error::io("read", file))?;
    Results::parse(&bytes).map(|results| results.calls().cloned().collect()).or_else(|error| {
        let Unfinished { latest, .. } = Unfinished::parse(&bytes);
        if latest.is_empty() && !bytes.is_empty() { Err(error.at(file.display())) } else { Ok(latest) }
    })
}

/// Drops the base's trials that only repeat the candidate's, and keeps those of `paid_for` that no trial holds.
fn prepare_for_storing<'a>(results: &mut Results, paid_for: impl Iterator<Item = &'a Arc<Call>>) {
    for run in results.tasks.iter_mut().flat_map(|task| &mut task.runs) {
        let trials = &run.trials;
        run.base_trials.retain(|base| !trials_of(trials, base.row).iter().any(|trial| trial.calls == base.calls));
    }
    let mut paid_for = paid_for.filter(|call| call.is_reusable() && call.seconds.is_some()).peekable();
    if paid_for.peek().is_some() {
        let mut held: HashSet<_> = results.calls().filter(|call| call.is_reusable()).map(|call| call.fingerprint).collect();
        results.other_calls = paid_for.filter(|call| held.insert(call.fingerprint)).cloned().collect();
    }
}
