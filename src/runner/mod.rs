//! Makes [`Call`]s: reuse first, then pacing and retries, with every answer journalled as it arrives.

mod journal;
mod lane;
mod pool;
mod retry;
mod store;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub use journal::{Journal, Unfinished};
pub use lane::Lane;
pub use pool::STARTING_CONCURRENCY;
pub use retry::RetrySettings;
pub use store::Store;

use crate::call::{Access, Attempt, Call, Fault, FaultKind, Fingerprint, Log, Outcome, Request, Target};
use crate::error::{Error, Result};
use crate::secrets::Scrubber;
use crate::sync::lock;
use crate::text::{one_line, shorten};
use lane::Account;
use pool::Pool;

const LONGEST_REASON: usize = 500;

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
}

/// Makes the calls of one run.
pub struct Runner {
    setup: Setup,
    attempt: Attempt,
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
    sent: HashSet<Fingerprint>,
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
        let attempt = Attempt {
            timeout: Duration::from_secs_f64(setup.retry.timeout),
            log: Arc::new(move |line| log(&scrubber.clean(line))),
        };
        Self {
            setup,
            attempt,
            state: Mutex::default(),
            journal_error: Mutex::default(),
            stopped: OnceLock::new(),
        }
    }

    /// The lane for a target, sharing limits with others on the same model and key.
    pub fn lane(&self, target: &Target, access: &Access) -> Lane {
        let mut state = lock(&self.state);
        let account =
            state.accounts.entry(access.account).or_insert_with(|| Arc::new(Account::new())).clone();
        let pool = state.pools.entry(access.pool).or_insert_with(|| Arc::new(Pool::new())).clone();
        pool.restrict(access.concurrency, access.requests_per_minute);
        let backend = access.backend.clone();
        Lane {
            target: target.clone(),
            backend,
            account,
            pool,
            stopped: OnceLock::new(),
            health: Mutex::default(),
        }
    }

    /// The call for a request on one occasion: an earlier one where that can be trusted, else a new one.
    pub async fn call(&self, lane: &Lane, request: &Request, occasion: &[u8]) -> Arc<Call> {
        let fingerprint = request.fingerprint(lane.target.identity, occasion);
        let pending = {
            let mut state = lock(&self.state);
            let known =
                state.made.get(&fingerprint).or(self.setup.store.find(fingerprint, lane.target.trust));
            if let Some(call) = known.cloned() {
                state.requests.reused += 1;
                return call;
            }
            state.requests.reused += usize::from(state.pending.contains_key(&fingerprint));
            state.pending.entry(fingerprint).or_default().clone()
        };
        // Boxed, so that the many requests which are reused do not each carry the state of a retry loop.
        pending.get_or_init(|| Box::pin(self.make(lane, request, fingerprint))).await.clone()
    }

    /// Whether rows that are still unreached may have another round of attempts.
    pub fn allows_more_rounds(&self) -> bool {
        self.setup.retry.max_attempts.is_none() && self.stopped.get().is_none()
    }

    /// Why the run stopped asking before it was done, if it did.
    pub fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str)
    }

    /// The requests so far, unless the journal could not be written.
    pub fn finish(&self) -> Result<Requests> {
        lock(&self.journal_error).take().map_or(Ok(lock(&self.state).requests), Err)
    }

    async fn make(&self, lane: &Lane, request: &Request, fingerprint: Fingerprint) -> Arc<Call> {
        let (outcome, took) = self.persist(lane, request, fingerprint).await;
        let call = Arc::new(Call::new(fingerprint, outcome, took));
        if call.is_reusable() {
            self.keep(&call);
        }
        let mut state = lock(&self.state);
        state.pending.remove(&fingerprint);
        if !matches!(call.outcome, Outcome::Unreached(_)) {
            state.made.insert(fingerprint, call.clone());
        }
        if let Some(cost) = call.reply().map(|reply| lane.target.cost_of(reply)) {
            state.requests.cost_usd = state.requests.cost_usd.zip(cost).map(|(so_far, cost)| so_far + cost);
            state.spent += cost.unwrap_or(0.0);
            state.priced += usize::from(cost.is_some());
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

    /// Attempts a request until it has an outcome. A request that waits to retry holds no slot.
    async fn persist(
        &self,
        lane: &Lane,
        request: &Request,
        fingerprint: Fingerprint,
    ) -> (Outcome, Option<Duration>) {
        let retry = &self.setup.retry;
        let (mut failures, mut answers_seen) = (0, lane.answers());
        loop {
            let slot = lane.pool.slot().await;
            if lane.halted().is_none() && self.stopped().is_none() {
                slot.turn().await;
            }
            let probation = lane.account.probation.acquire().await;
            if let Some(reason) = lane.halted().or_else(|| self.depart(fingerprint)) {
                return (Outcome::Unreached(reason), None);
            }
            let start = Instant::now();
            let result = lane.backend.ask(request, &self.attempt).await;
            let took = start.elapsed();
            lock(&self.state).in_flight -= 1;
            let Fault { kind, reason, wait } = match result {
                Ok(mut reply) => {
                    lane.note_answer();
                    slot.answered(took);
                    self.setup.scrubber.scrub(&mut reply.text);
                    reply.model_version.take_if(|version| self.setup.scrubber.finds(version));
                    return (Outcome::Answered(reply), Some(took));
                }
                Err(fault) => fault,
            };
            let reason = shorten(&one_line(&self.setup.scrubber.clean(&reason)), LONGEST_REASON);
            let stop = |scope: &OnceLock<String>, reason| {
                (Outcome::Unreached(scope.get_or_init(|| reason).clone()), None)
            };
            // A program that crashes on some rows is up. One that has never answered may not be.
            if kind != FaultKind::Rejected && (kind != FaultKind::Failed || lane.answers() == 0) {
                lane.note_failure(&reason, retry.patience());
            }
            match (kind, wait) {
                (FaultKind::Rejected, _) => return (Outcome::Rejected(reason), Some(took)),
                (FaultKind::Failed, _) => return (Outcome::Failed(reason), Some(took)),
                (FaultKind::Unreached, _) => return (Outcome::Unreached(reason), None),
                (FaultKind::BadTarget, _) => return stop(&lane.stopped, reason),
                (FaultKind::BadAccount, _) => return stop(&lane.account.stopped, reason),
                (_, Some(wait)) if !retry.will_wait(wait) => {
                    return stop(
                        &lane.stopped,
                        format!("{reason}. The provider asks for a wait of {} s", wait.as_secs()),
                    );
                }
                (FaultKind::Transient | FaultKind::Throttled, _) => {}
            }
            let others_get_through = std::mem::replace(&mut answers_seen, lane.answers()) < lane.answers();
            failures += u32::from(kind != FaultKind::Throttled || !others_get_through);
            let delay = wait.unwrap_or_else(|| retry.delay(failures));
            if kind == FaultKind::Throttled {
                slot.throttled(delay);
            }
            if failures >= retry.attempts() {
                return (Outcome::Unreached(reason), None);
            }
            drop((slot, probation));
            tokio::time::sleep(delay).await;
        }
    }

    /// Counts an attempt as on its way, or gives the reason why it may not go.
    fn depart(&self, fingerprint: Fingerprint) -> Option<String> {
        let mut state = lock(&self.state);
        if let Some(budget) = self.setup.budget_usd {
            let promised = state.in_flight as f64 * state.spent / state.priced.max(1) as f64;
            if state.spent + promised >= budget {
                self.stopped.get_or_init(|| format!("the run reached its `budget_usd` of ${budget}"));
            }
        }
        if self.stopped.get().is_none() {
            state.in_flight += 1;
            state.requests.sent += usize::from(state.sent.insert(fingerprint));
        }
        self.stopped.get().cloned()
    }
}
