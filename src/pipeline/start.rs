//! Before the first request: the output folder, and every earlier answer that may be reused.

use std::path::Path;
use std::sync::Arc;

use super::{Baseline, Event, Observer, Options, Reuse};
use crate::call::Call;
use crate::config::Plan;
use crate::error::Result;
use crate::results::{Results, Trial};
use crate::runner::{Journal, Runner, Setup, Store, Unfinished};
use crate::secrets::Scrubber;

pub struct Start {
    pub runner: Runner,
    pub journal: Arc<Journal>,
    /// The calls of the results that this run will replace.
    pub earlier: Vec<Arc<Call>>,
    pub scrubber: Scrubber,
}

impl Start {
    pub fn new(plan: &Plan, options: &Options) -> Result<Self> {
        let Options { out, reuse, .. } = options;
        let scrubber = match &options.baseline {
            Baseline::Commit { plan: base, .. } => plan.scrubber.and(&base.scrubber)?,
            _ => plan.scrubber.clone(),
        };
        options.baseline.stored().map_or(Ok(()), Results::check_complete)?;
        out.create()?;
        out.check_writable()?;
        let (journal, unfinished) = Journal::open(&out.journal(), matches!(reuse, Reuse::Resume(_)))?;
        let journal = Arc::new(journal);
        let earlier = out.earlier_calls()?;
        let store = store(plan, options, &unfinished, &earlier)?;
        out.remove_report();

        let runner = runner(plan, &scrubber, store, Some(journal.clone()), &options.observer);
        Ok(Self { runner, journal, earlier, scrubber })
    }
}

/// The earlier calls that a run with these options may use.
pub fn store(
    plan: &Plan,
    options: &Options,
    unfinished: &Unfinished,
    earlier: &[Arc<Call>],
) -> Result<Store> {
    let (Options { reuse, cached, .. }, stored) = (options, options.baseline.stored());
    let resumed = match reuse {
        Reuse::Resume(Some(file)) => calls_in(file)?,
        _ => Vec::new(),
    };
    let mut store = Store::default();
    store.adopt(
        options.shards.iter().flat_map(Results::runs).flat_map(|run| &run.trials).flat_map(Trial::all_calls),
    );
    // Whatever else is asked afresh, both sides of a comparison get the same generated rows.
    store.resume(stored.into_iter().chain(&options.shards).flat_map(|results| &results.generation));
    if let Reuse::Resume(_) = reuse {
        store.resume(resumed.iter().chain(unfinished.latest.iter().rev()));
    }
    if *reuse != Reuse::Fresh && !plan.is_fresh {
        let now = jiff::Timestamp::now().as_second();
        let is_young =
            |call: &&Arc<Call>| options.max_age.is_none_or(|age| now.abs_diff(call.at) <= age.as_secs());
        store.resume(cached.same_code.iter().filter(is_young));
        // The baseline's answer comes first, so that a request which has not changed cannot move a score.
        let journalled = unfinished.older.iter().chain(&unfinished.latest).rev();
        let others = journalled.chain(&cached.earlier).chain(earlier);
        store.offer(stored.into_iter().flat_map(Results::calls).chain(others).filter(is_young));
    }
    Ok(store)
}

pub fn runner(
    plan: &Plan,
    scrubber: &Scrubber,
    store: Store,
    journal: Option<Arc<Journal>>,
    observer: &Observer,
) -> Runner {
    let (of_logs, of_calls) = (observer.clone(), observer.clone());
    Runner::new(Setup {
        retry: plan.retry,
        budget_usd: plan.budget_usd,
        scrubber: scrubber.clone(),
        store,
        journal,
        log: Arc::new(move |line| of_logs(Event::Log(line))),
        on_call: Box::new(move |call| of_calls(Event::Paid(call))),
        rehearsal: None,
    })
}

/// The calls in a results file or a journal.
fn calls_in(file: &Path) -> Result<Vec<Arc<Call>>> {
    let bytes = Results::read(file)?;
    Results::parse(&bytes).map(|results| results.calls().cloned().collect()).or_else(|error| {
        let Unfinished { latest, .. } = Unfinished::parse(&bytes);
        if latest.is_empty() && !bytes.is_empty() { Err(error.at(file.display())) } else { Ok(latest) }
    })
}
