//! One target's way to its backend, and the signs that it is no use going on.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::pool::Pool;
use crate::call::{Access, Attempt, Backend, Fault, FaultKind, Reply, Request, Target};
use crate::sync::lock;

/// Requests in flight on a key that has yet to work, and so the most that a bad key costs.
const UNPROVEN_REQUESTS: usize = 8;
/// Failures in a row that mean an outage, once they have lasted as long as one request's retries.
const OUTAGE_STREAK: u32 = 32;

/// A key at an address.
pub struct Account {
    /// Closed by the first answer, after which it holds no one back.
    pub probation: Semaphore,
    pub stopped: OnceLock<String>,
}

impl Account {
    pub fn new() -> Self {
        Self { probation: Semaphore::new(UNPROVEN_REQUESTS), stopped: OnceLock::new() }
    }
}

/// A target that is ready to be asked.
pub struct Lane {
    pub(super) target: Target,
    pub(super) backend: Arc<dyn Backend>,
    pub(super) prepared: OnceCell<()>,
    pub(super) account: Arc<Account>,
    pub(super) pool: Arc<Pool>,
    pub(super) stopped: OnceLock<String>,
    pub(super) health: Mutex<Health>,
}

#[derive(Default)]
pub struct Health {
    answers: u64,
    unreadable: u32,
    /// How many attempts have failed since the last answer, and since when.
    streak: Option<(u32, Instant)>,
    outage: Option<String>,
    is_repeat: bool,
}

impl Lane {
    /// Why no more requests go to this target, if so.
    pub fn halted(&self) -> Option<String> {
        let for_good = self.account.stopped.get().or(self.stopped.get());
        let for_good = self.backend.obstacle().or(for_good.map(String::as_str));
        for_good.map(str::to_owned).or_else(|| lock(&self.health).outage.clone())
    }

    /// Whom it asks.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// How many of its requests have been answered in this run.
    pub fn answers(&self) -> u64 {
        lock(&self.health).answers
    }

    /// Forgets an outage, so that a new round of requests gets its chance. A repeat goes over trials that were made in part.
    pub fn begin_round(&self, is_repeat: bool) {
        let mut health = lock(&self.health);
        (health.streak, health.outage, health.is_repeat) = (None, None, is_repeat);
    }

    /// Whether a known reply spares a request. In a repeat it was counted already, as sent or as reused.
    pub(super) fn counts_reuse(&self) -> bool {
        !lock(&self.health).is_repeat
    }

    /// For how long every attempt has failed.
    pub(super) fn silence(&self) -> Duration {
        lock(&self.health).streak.map_or(Duration::ZERO, |(_, since)| since.elapsed())
    }

    pub(super) fn note_answer(&self) {
        let mut health = lock(&self.health);
        health.answers += 1;
        health.streak = None;
    }

    /// A judge that has never given a readable reply is not paid for every row.
    pub(super) fn note_unreadable(&self, reason: &str) {
        let mut health = lock(&self.health);
        health.unreadable += 1;
        if health.answers == 0 && health.unreadable >= OUTAGE_STREAK {
            self.stopped.get_or_init(|| reason.to_owned());
        }
    }

    pub(super) fn note_failure(&self, reason: &str, patience: Duration) {
        let mut health = lock(&self.health);
        let (failures, since) = health.streak.get_or_insert((0, Instant::now()));
        *failures += 1;
        if *failures >= OUTAGE_STREAK && since.elapsed() >= patience {
            health.outage = Some(reason.to_owned());
        }
    }
}

/// The way to a target that a results file names: only its stored answers can be had.
pub fn absent() -> Access {
    struct Absent;
    const REASON: &str =
        "no reply to this is stored, and this command sends no request. Use `run --baseline`";

    #[async_trait]
    impl Backend for Absent {
        fn obstacle(&self) -> Option<&str> {
            Some(REASON)
        }

        async fn ask(&self, _: &Request, _: &Attempt) -> Result<Reply, Fault> {
            Err(FaultKind::BadTarget.because(REASON))
        }
    }
    Access::new(Arc::new(Absent), Default::default())
}
