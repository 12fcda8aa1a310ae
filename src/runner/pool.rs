//! The slots and the pace that all targets on one model share.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::growth::Growth;
use super::pace::Pace;
use super::survey::Survey;
use crate::sync::lock;

pub struct Pool {
    slots: Semaphore,
    state: Mutex<State>,
}

struct State {
    growth: Growth,
    pace: Pace,
    /// Slots that are free or in use. Those over the limit are taken out of use as they come free.
    existing: usize,
    /// An epoch is a stretch at one limit. Only requests that started in it say anything about that limit.
    epoch: u64,
    survey: Survey,
}

/// The right to make attempts, one at a time.
pub struct Slot<'a> {
    pool: &'a Pool,
    permit: Option<SemaphorePermit<'a>>,
    /// When the latest attempt started, and in which epoch.
    start: Instant,
    epoch: u64,
    is_surveyed: bool,
}

impl Pool {
    pub fn new() -> Self {
        let growth = Growth::new();
        let (existing, survey) = (growth.limit, Survey::new(growth.sample_size()));
        let state = State { growth, pace: Pace::new(), existing, epoch: 0, survey };
        Self { slots: Semaphore::new(existing), state: Mutex::new(state) }
    }

    /// Applies one target's limits. The strictest among the pool's targets holds.
    pub fn restrict(&self, concurrency: Option<usize>, requests_per_minute: Option<f64>) {
        let mut state = lock(&self.state);
        if let Some(rate) = requests_per_minute {
            state.pace.restrict(rate);
        }
        if let Some(concurrency) = concurrency {
            state.growth.restrict(concurrency);
            self.begin_epoch(&mut state);
        }
    }

    /// Waits for a free slot.
    pub async fn slot(&self) -> Slot<'_> {
        let permit = self.slots.acquire().await.ok();
        Slot { pool: self, permit, start: Instant::now(), epoch: 0, is_surveyed: false }
    }

    fn begin_epoch(&self, state: &mut State) {
        let limit = state.growth.limit;
        self.slots.add_permits(limit.saturating_sub(state.existing));
        state.existing =
            state.existing.max(limit) - self.slots.forget_permits(state.existing.saturating_sub(limit));
        state.epoch += 1;
        state.survey = Survey::new(state.growth.sample_size());
    }
}

impl Slot<'_> {
    /// Waits for an attempt's turn under the pace and any pause.
    pub async fn turn(&mut self) {
        while let Err(later) = self.try_start() {
            tokio::time::sleep_until(later).await;
        }
    }

    /// Notes an answer, which may move the limit.
    pub fn answered(&mut self, timeout: Duration) {
        let mut state = lock(&self.pool.state);
        self.leave_survey(&mut state, true);
        if let Some(latency) = state.survey.latency() {
            state.growth.measured(latency, timeout);
            self.pool.begin_epoch(&mut state);
        }
    }

    /// Notes a 429: everyone pauses, and the pool shrinks.
    pub fn throttled(&self, pause: Duration) {
        lock(&self.pool.state).pace.throttled(self.start, pause);
        self.shrink(Growth::throttled);
    }

    /// Notes that no answer came in time.
    pub fn timed_out(&self) {
        self.shrink(Growth::timed_out);
    }

    fn try_start(&mut self) -> Result<(), Instant> {
        let (mut state, now) = (lock(&self.pool.state), Instant::now());
        state.pace.start(now)?;
        (self.start, self.epoch, self.is_surveyed) = (now, state.epoch, state.survey.start(now));
        Ok(())
    }

    /// Once for all that were in flight together.
    fn shrink(&self, how: fn(&mut Growth)) {
        let mut state = lock(&self.pool.state);
        if state.epoch == self.epoch {
            how(&mut state.growth);
            self.pool.begin_epoch(&mut state);
        }
    }

    fn leave_survey(&mut self, state: &mut State, is_answered: bool) {
        if std::mem::take(&mut self.is_surveyed) && state.epoch == self.epoch {
            state.survey.end(self.start, is_answered);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        self.leave_survey(&mut state, false);
        if state.existing > state.growth.limit
            && let Some(permit) = self.permit.take()
        {
            permit.forget();
            state.existing -= 1;
        }
    }
}
