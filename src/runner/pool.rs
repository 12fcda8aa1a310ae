//! How many requests one model gets at once, and how fast.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::sync::lock;

/// Where concurrency starts, and stays for a target that cannot be probed.
pub const STARTING_CONCURRENCY: usize = 4;
const MOST_CONCURRENCY: usize = 256;
/// Twice the slots must give this many times the throughput, or the server was only queueing.
const WORTHWHILE_GAIN: f64 = 1.4;
/// Epochs to sit out before trying more slots again.
const REST_EPOCHS: u32 = 8;

/// The slots and the pace that all targets on one model share.
pub struct Pool {
    slots: Semaphore,
    state: Mutex<State>,
}

struct State {
    limit: usize,
    /// The most slots that the user allows, if they said.
    ceiling: Option<usize>,
    /// Slots to take out of use as they come free.
    surplus: usize,
    spacing: Duration,
    next_start: Instant,
    /// An epoch is a stretch at one limit. Only requests that started in it say anything about that limit.
    epoch: u32,
    latencies: Vec<Duration>,
    growth: Growth,
}

enum Growth {
    /// Doubling, with the limit and the throughput before the last step.
    Probing(Option<(usize, f64)>),
    /// Holding for so many epochs.
    Resting(u32),
    /// After a 429, a slot an epoch.
    Creeping,
}

/// The right to make one attempt.
pub struct Slot<'a> {
    pool: &'a Pool,
    permit: Option<SemaphorePermit<'a>>,
    epoch: u32,
}

impl Pool {
    pub fn new() -> Self {
        let state = State {
            limit: STARTING_CONCURRENCY,
            ceiling: None,
            surplus: 0,
            spacing: Duration::ZERO,
            next_start: Instant::now(),
            epoch: 0,
            latencies: Vec::new(),
            growth: Growth::Probing(None),
        };
        Self { slots: Semaphore::new(state.limit), state: Mutex::new(state) }
    }

    /// Applies one target's limits. The strictest among the pool's targets holds.
    pub fn restrict(&self, concurrency: Option<usize>, requests_per_minute: Option<f64>) {
        let mut state = lock(&self.state);
        if let Some(rate) = requests_per_minute {
            state.spacing = state.spacing.max(Duration::from_secs_f64(60.0 / rate));
        }
        if let Some(ceiling) = concurrency.into_iter().chain(state.ceiling).min() {
            (state.ceiling, state.growth) = (Some(ceiling), Growth::Creeping);
            self.resize(&mut state, ceiling);
        }
    }

    /// Waits for a free slot.
    pub async fn slot(&self) -> Slot<'_> {
        let permit = self.slots.acquire().await.ok();
        Slot { pool: self, permit, epoch: lock(&self.state).epoch }
    }

    fn resize(&self, state: &mut State, limit: usize) {
        let limit = limit.clamp(1, state.ceiling.unwrap_or(MOST_CONCURRENCY));
        let existing = state.limit + state.surplus;
        self.slots.add_permits(limit.saturating_sub(existing));
        state.surplus = existing.saturating_sub(limit);
        state.surplus -= self.slots.forget_permits(state.surplus);
        state.limit = limit;
        state.epoch += 1;
        state.latencies.clear();
    }
}

impl Slot<'_> {
    /// Waits for this attempt's turn under the pace and any pause.
    pub async fn turn(&self) {
        loop {
            let next_start = {
                let (mut state, now) = (lock(&self.pool.state), Instant::now());
                if state.next_start <= now {
                    state.next_start = now + state.spacing;
                    return;
                }
                state.next_start
            };
            tokio::time::sleep_until(next_start).await;
        }
    }

    /// Notes an answer, and grows the pool if more slots still bring more answers a second.
    pub fn answered(&self, latency: Duration) {
        let mut state = lock(&self.pool.state);
        if state.epoch != self.epoch {
            return;
        }
        state.latencies.push(latency);
        let limit = state.limit;
        if state.latencies.len() < (limit / 2).max(STARTING_CONCURRENCY) {
            return;
        }
        // Little's law, on the later answers: the first ones of an epoch met the queue of the one before.
        let later = &state.latencies[state.latencies.len() / 2..];
        let throughput = (limit * later.len()) as f64 / later.iter().sum::<Duration>().as_secs_f64();
        let (growth, next_limit) = match state.growth {
            Growth::Creeping => (Growth::Creeping, limit + 1),
            Growth::Resting(epochs @ 1..) => (Growth::Resting(epochs - 1), limit),
            Growth::Probing(Some((smaller, before))) if throughput < before * WORTHWHILE_GAIN => {
                (Growth::Resting(REST_EPOCHS), smaller)
            }
            _ => (Growth::Probing(Some((limit, throughput))), limit * 2),
        };
        state.growth = growth;
        self.pool.resize(&mut state, next_limit);
    }

    /// Notes a 429: everyone pauses, and the pool halves, once for all that were in flight together.
    pub fn throttled(&self, pause: Duration) {
        let mut state = lock(&self.pool.state);
        state.next_start = state.next_start.max(Instant::now() + pause);
        if state.epoch == self.epoch {
            state.growth = Growth::Creeping;
            let half = state.limit / 2;
            self.pool.resize(&mut state, half);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        if state.surplus > 0
            && let Some(permit) = self.permit.take()
        {
            permit.forget();
            state.surplus -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that 300 requests of half a second take on a server with so many workers.
    async fn drive(pool: &Pool, workers: usize) -> (Duration, Duration) {
        let (server, start) = (Semaphore::new(workers), Instant::now());
        let request = |_| async {
            let slot = pool.slot().await;
            slot.turn().await;
            let sent = Instant::now();
            let _worker = server.acquire().await;
            tokio::time::sleep(Duration::from_millis(500)).await;
            slot.answered(sent.elapsed());
            sent.elapsed()
        };
        let slowest = futures_util::future::join_all((0..300).map(request)).await.into_iter().max().unwrap();
        (start.elapsed(), slowest)
    }

    #[tokio::test(start_paused = true)]
    async fn slots_grow_while_the_server_keeps_up() {
        let (took, _) = drive(&Pool::new(), 1000).await;
        assert!(took <= Duration::from_millis(5500), "{took:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_small_server_gets_no_long_queue() {
        let (_, slowest) = drive(&Pool::new(), 2).await;
        assert!(slowest <= Duration::from_secs(4), "{slowest:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn the_users_limits_hold() {
        let pool = Pool::new();
        pool.restrict(Some(2), None);
        assert_eq!(drive(&pool, 1000).await.0.as_secs(), 75);
        pool.restrict(None, Some(60.0));
        assert_eq!(drive(&pool, 1000).await.0.as_secs(), 299);
    }
}
