//! Makes [`Call`]s: reuse first, then pacing and retries, with every answer journalled as it arrives.

mod attempts;
mod growth;
mod journal;
mod lane;
mod pace;
mod pool;
mod retry;
#[cfg(test)]
mod simulation;
mod store;
mod survey;

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use serde::Serialize;
use tokio::sync::OnceCell;

pub use growth::STARTING_CONCURRENCY;
pub use journal::{Journal, Unfinished};
pub use lane::Lane;
pub use retry::RetrySettings;
pub use store::Store;

use crate::call::{Call, Fingerprint, Log, Outcome, Reply, Request, Target};
use crate::error::{Error, Result};
use crate::secrets::Scrubber;
use crate::sync::lock;
use attempts::Ending;
use lane::Account;
use pool::Pool;

/// How many requests a run made, and what they cost.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Requests {
    /// Requests that went to a target, each counted once however many attempts it took.
    pub sent: usize,
    /// Requests that an earlier answer made needless.
    pub reused: usize,
    /// What the sent ones cost in US dollars, unless a price is unknown.
    pub cost_usd: Option<f64>,
}

impl Default for Requests {
    fn default() -> Self {
        Self { sent: 0, reused: 0, cost_usd: Some(0.0) }
    }
}

/// Hears of a call.
pub type CallListener = Box<dyn Fn(&Arc<Call>) + Send + Sync>;

/// What is wrong with a reply's text, if it cannot be used.
pub type Objection<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// Makes up the reply to a request that would have been sent.
pub type Rehearsal = Box<dyn Fn(&Target, &Request, Fingerprint) -> Reply + Send + Sync>;

/// What a [`Runner`] works with.
pub struct Setup {
    /// When to try again.
    pub retry: RetrySettings,
    /// The most to spend, in US dollars.
    pub budget_usd: Option<f64>,
    /// Cleans replies and errors before anything sees them.
    pub scrubber: Scrubber,
    /// Earlier calls.
    pub store: Store,
    /// Where new calls are written down.
    pub journal: Option<Arc<Journal>>,
    /// Where a target's own log lines go.
    pub log: Log,
    /// Hears of each new call that is worth keeping.
    pub on_call: CallListener,
    /// If set, nothing is sent.
    pub rehearsal: Option<Rehearsal>,
}

impl Setup {
    /// A set-up that keeps nothing, and that no one watches.
    pub fn new(store: Store, scrubber: Scrubber) -> Self {
        Self {
            retry: RetrySettings::default(),
            budget_usd: None,
            scrubber,
            store,
            journal: None,
            log: Arc::new(|_| ()),
            on_call: Box::new(|_| ()),
            rehearsal: None,
        }
    }
}

/// Makes the calls of one run.
pub struct Runner {
    setup: Setup,
    /// The set-up's, behind the scrubber.
    log: Log,
    state: Mutex<State>,
    journal_error: Mutex<Option<Error>>,
    /// Why the whole run has stopped asking.
    stopped: OnceLock<String>,
}

#[derive(Default)]
struct State {
    /// This run's calls, so that equal requests are paid for once, even while in flight.
    made: HashMap<Fingerprint, Arc<Call>>,
    pending: HashMap<Fingerprint, Arc<OnceCell<Arc<Call>>>>,
    /// The requests that were sent, each with its retries.
    sent: HashMap<Fingerprint, u32>,
    accounts: HashMap<Fingerprint, Arc<Account>>,
    pools: HashMap<Fingerprint, Arc<Pool>>,
    requests: Requests,
    spent: f64,
    priced: usize,
    in_flight: usize,
}

impl Runner {
    /// A runner that has asked nothing yet.
    pub fn new(setup: Setup) -> Self {
        let (scrubber, log) = (setup.scrubber.clone(), setup.log.clone());
        Self {
            setup,
            log: Arc::new(move |line| log(&scrubber.clean(line))),
            state: Mutex::default(),
            journal_error: Mutex::default(),
            stopped: OnceLock::new(),
        }
    }

    /// The lane for a target, sharing limits with others on the same model and key.
    pub fn lane(&self, target: &Target) -> Lane {
        let access = target.access().cloned().unwrap_or_else(lane::absent);
        let mut state = lock(&self.state);
        let account =
            state.accounts.entry(access.account).or_insert_with(|| Arc::new(Account::new())).clone();
        let pool = state.pools.entry(access.pool).or_insert_with(|| Arc::new(Pool::new())).clone();
        pool.restrict(access.concurrency, access.requests_per_minute);
        Lane {
            target: target.clone(),
            backend: access.backend,
            prepared: OnceCell::new(),
            account,
            pool,
            stopped: OnceLock::new(),
            health: Mutex::default(),
        }
    }

    /// The call for a request on one occasion: an earlier one where that can be trusted, else a new one.
    pub async fn call(&self, lane: &Lane, request: &Request, occasion: &[u8]) -> Arc<Call> {
        self.call_for_use(lane, request, occasion, &|_| None).await
    }

    /// The same, for a reply that has to be readable. One that is not is unreached, and so is never stored.
    pub async fn call_for_use(
        &self,
        lane: &Lane,
        request: &Request,
        occasion: &[u8],
        objection: Objection<'_>,
    ) -> Arc<Call> {
        let fingerprint = request.fingerprint(lane.target.identity, occasion);
        let pending = {
            let mut state = lock(&self.state);
            let is_usable =
                |call: &&Arc<Call>| call.reply().is_none_or(|reply| objection(&reply.text).is_none());
            let stored = || self.setup.store.find(fingerprint, lane.target.trust).filter(is_usable);
            let known = state.made.get(&fingerprint).or_else(stored).cloned();
            let is_spared = known.is_some() || state.pending.contains_key(&fingerprint);
            state.requests.reused += usize::from(is_spared && lane.counts_reuse());
            if let Some(call) = known {
                return call;
            }
            state.pending.entry(fingerprint).or_default().clone()
        };
        // Boxed, so that the many requests which are reused do not each carry the state of a retry loop.
        pending.get_or_init(|| Box::pin(self.make(lane, request, fingerprint, objection))).await.clone()
    }

    /// Whether rows that are still unreached may have another round of attempts.
    pub fn allows_more_rounds(&self) -> bool {
        self.setup.retry.max_attempts.is_none() && self.stopped.get().is_none()
    }

    /// Sends no more requests.
    pub fn stop(&self, reason: String) {
        self.stopped.get_or_init(|| reason);
    }

    /// Why the run stopped asking before it was done, if it did.
    pub fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str)
    }

    /// The requests so far, unless the journal could not be written.
    pub fn finish(&self) -> Result<Requests> {
        lock(&self.journal_error).take().map_or(Ok(lock(&self.state).requests), Err)
    }

    async fn make(
        &self,
        lane: &Lane,
        request: &Request,
        fingerprint: Fingerprint,
        objection: Objection<'_>,
    ) -> Arc<Call> {
        let Ending { outcome, took, is_final } = match &self.setup.rehearsal {
            Some(guess) => Ending {
                outcome: Outcome::Answered(guess(&lane.target, request, fingerprint)),
                took: None,
                is_final: true,
            },
            None => self.persist(lane, request, fingerprint, objection).await,
        };
        let retries = lock(&self.state).sent.get(&fingerprint).copied().unwrap_or(0);
        let call = Arc::new(Call { retries, ..Call::new(fingerprint, outcome, took) });
        if call.is_reusable() {
            self.keep(&call);
        }
        let mut state = lock(&self.state);
        state.pending.remove(&fingerprint);
        if is_final {
            state.made.insert(fingerprint, call.clone());
        }
        call
    }

    fn keep(&self, call: &Arc<Call>) {
        (self.setup.on_call)(call);
        if let Some(Err(error)) = self.setup.journal.as_ref().map(|journal| journal.append(call)) {
            // Answers that cannot be kept would be paid for twice.
            self.stopped.get_or_init(|| error.to_string());
            *lock(&self.journal_error) = Some(error);
        }
    }
}
