//! The runner against simulated servers, on a paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::Semaphore;
use tokio::task::unconstrained;
use tokio::time::{Instant, sleep, timeout};

use super::{Runner, Setup, Store};
use crate::call::{
    Access, Answers, Attempt, Backend, Fault, FaultKind, Fingerprint, Message, Reply, Request, Role, Target,
    Trust,
};
use crate::secrets::Scrubber;

const ROUND_TRIP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
enum Limit {
    None,
    /// So much in so many seconds, coming back bit by bit.
    Bucket(f64, f64),
    /// So much in so many seconds, coming back all at once.
    Window(f64, f64),
    /// So many requests at once.
    AtOnce(usize),
}

#[derive(Clone, Copy)]
struct Case {
    rows: usize,
    /// The seconds that a row takes, and what it counts for against the limit.
    seconds: fn(usize) -> f64,
    weight: fn(usize) -> f64,
    workers: usize,
    limit: Limit,
    tells_wait: bool,
    concurrency: Option<usize>,
    requests_per_minute: Option<f64>,
}

const ROOMY: Case = Case {
    rows: 300,
    seconds: |_| 0.5,
    weight: |_| 1.0,
    workers: 1000,
    limit: Limit::None,
    tells_wait: true,
    concurrency: None,
    requests_per_minute: None,
};

#[derive(Clone, Debug, Default)]
struct Seen {
    seconds: f64,
    refusals: usize,
    timeouts: usize,
    at_once: usize,
    most_at_once: usize,
    mean_latency: f64,
    /// How much of the limit is used up, and when that was worked out.
    used: (f64, f64),
}

struct Server {
    case: Case,
    start: Instant,
    workers: Semaphore,
    seen: Mutex<Seen>,
}

impl Server {
    /// Admits a request, or else gives the seconds until it would.
    fn admit(&self, weight: f64) -> Result<(), f64> {
        let (mut seen, now) = (self.seen.lock().unwrap(), self.start.elapsed().as_secs_f64());
        let (used, then) = seen.used;
        let (most, used, wait) = match self.case.limit {
            Limit::None => return Ok(()),
            Limit::AtOnce(most) => (most as f64, seen.at_once as f64, 1.0),
            Limit::Bucket(most, span) => {
                let used = (used - (now - then) * most / span).max(0.0);
                (most, used, (used + weight - most) * span / most)
            }
            Limit::Window(most, span) => (
                most,
                if (now / span).floor() > (then / span).floor() { 0.0 } else { used },
                span - now % span,
            ),
        };
        if used + weight > most {
            seen.refusals += 1;
            return Err(wait);
        }
        seen.used = (used + weight, now);
        Ok(())
    }
}

#[async_trait]
impl Backend for Server {
    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let (row, start) = (request.text().parse().unwrap(), Instant::now());
        if let Err(wait) = self.admit((self.case.weight)(row)) {
            sleep(ROUND_TRIP).await;
            let wait = self.case.tells_wait.then(|| Duration::from_secs_f64(wait.ceil()));
            return Err(Fault { wait, ..FaultKind::Throttled.because("429") });
        }
        self.seen.lock().unwrap().at_once += 1;
        let work = async {
            let _worker = self.workers.acquire().await;
            sleep(Duration::from_secs_f64((self.case.seconds)(row))).await;
        };
        let (outcome, mut seen) = (timeout(attempt.timeout, work).await, self.seen.lock().unwrap());
        seen.most_at_once = seen.most_at_once.max(seen.at_once);
        seen.at_once -= 1;
        seen.timeouts += usize::from(outcome.is_err());
        seen.mean_latency += start.elapsed().as_secs_f64() / self.case.rows as f64;
        outcome.map(|()| Reply::default()).map_err(|_| FaultKind::Transient.because("no reply"))
    }
}

impl Case {
    /// Asks every row with the default settings. Each must be answered, with no second round.
    async fn run(self) -> Seen {
        let (start, workers) = (Instant::now(), Semaphore::new(self.workers));
        let server = Arc::new(Server { case: self, start, workers, seen: Mutex::default() });
        let Self { concurrency, requests_per_minute, .. } = self;
        let access = Access {
            concurrency,
            requests_per_minute,
            ..Access::new(server.clone(), Fingerprint::default())
        };
        let runner = Runner::new(Setup::new(Store::default(), Scrubber::default()));
        let lane =
            runner.lane(&Target::new("m", Fingerprint::default(), Trust::Opaque, Answers::Asked(access)));
        let ask = async |row: usize| {
            let request = vec![Message::new(Role::User, row.to_string())].into();
            assert_eq!(runner.call(&lane, &request, &[]).await.trouble(), None, "{:?}", self.limit);
        };
        // Unconstrained, or the runtime would shuffle the rows.
        unconstrained(stream::iter(0..self.rows).for_each_concurrent(None, ask)).await;
        Seen { seconds: start.elapsed().as_secs_f64(), ..server.seen.lock().unwrap().clone() }
    }

    /// The least time that the limit allows.
    fn best(&self) -> f64 {
        let weight: f64 = (0..self.rows).map(self.weight).sum();
        let last_start = match self.limit {
            Limit::None => 0.0,
            Limit::AtOnce(most) => (0..self.rows).map(self.seconds).sum::<f64>() / most as f64,
            Limit::Bucket(most, span) => (weight / most - 1.0) * span,
            Limit::Window(most, span) => ((weight / most).ceil() - 1.0) * span,
        };
        last_start + (self.seconds)(self.rows - 1)
    }
}

/// From a quarter to four times, the same for a row each time.
fn spread(row: usize) -> f64 {
    4f64.powf(ChaCha8Rng::seed_from_u64(row as u64).random_range(-1.0..1.0))
}

#[tokio::test(start_paused = true)]
async fn slots_grow_while_the_server_keeps_up() {
    let even = ROOMY.run().await;
    assert!(even.seconds <= 4.5, "{even:?}");
    let uneven = Case { rows: 5000, seconds: spread, ..ROOMY }.run().await;
    assert!(uneven.seconds <= 90.0, "{uneven:?}");
    let slowing = Case { rows: 5000, seconds: |row| if row < 1000 { 0.5 } else { 2.0 }, ..ROOMY }.run().await;
    assert!(slowing.seconds <= 50.0, "{slowing:?}");
}

#[tokio::test(start_paused = true)]
async fn a_two_slot_server_gets_no_long_queue() {
    let seen = Case { rows: 3000, seconds: spread, workers: 2, ..ROOMY }.run().await;
    let at_once = seen.mean_latency * 3000.0 / seen.seconds;
    assert!(at_once <= 5.5 && seen.most_at_once <= 16, "{at_once} {seen:?}");
}

#[tokio::test(start_paused = true)]
async fn a_slow_two_slot_server_sees_no_time_out() {
    let durations: [fn(usize) -> f64; 3] = [|row| 8.0 * spread(row), |_| 25.0, |_| 55.0];
    for seconds in durations {
        let seen = Case { seconds, workers: 2, ..ROOMY }.run().await;
        assert_eq!(seen.timeouts, 0, "{seen:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_too_slow_for_the_first_slots_gets_fewer() {
    let seen = Case { rows: 100, seconds: |_| 70.0, workers: 2, ..ROOMY }.run().await;
    assert!(seen.timeouts <= 4, "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_limit_is_followed() {
    let (quick, tokens) = (Case { rows: 1000, seconds: |_| 0.2, ..ROOMY }, |row| 500.0 * spread(row));
    for case in [
        Case { limit: Limit::Bucket(50.0, 1.0), ..quick },
        Case { limit: Limit::Bucket(2.0, 1.0), ..quick },
        Case { limit: Limit::Bucket(20.0, 60.0), ..quick },
        Case { limit: Limit::Bucket(60.0, 60.0), ..quick },
        Case { limit: Limit::Window(200.0, 60.0), rows: 2000, ..quick },
        Case { limit: Limit::Bucket(500.0, 60.0), rows: 3000, seconds: spread, ..quick },
        Case { limit: Limit::Window(500.0, 60.0), rows: 4800, seconds: spread, ..quick },
        Case { limit: Limit::Bucket(30_000.0, 60.0), weight: tokens, seconds: spread, ..quick },
        Case { limit: Limit::Window(60_000.0, 60.0), weight: tokens, seconds: spread, ..quick },
    ] {
        // A server that names no wait has to be asked whether it is over.
        for (tells_wait, most_refused) in [(true, 0.1), (false, 0.2)] {
            let (seen, best) = (Case { tells_wait, ..case }.run().await, case.best());
            let is_close =
                seen.seconds <= 1.1 * best && seen.refusals as f64 <= most_refused * case.rows as f64;
            assert!(is_close, "{:?}, {tells_wait}, {best}: {seen:?}", case.limit);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_a_pause_says_little_of_is_followed_less_closely() {
    let (quick, uneven) =
        (Case { rows: 5000, seconds: |_| 0.2, ..ROOMY }, Case { rows: 1000, seconds: spread, ..ROOMY });
    for (case, slowest) in [
        (Case { limit: Limit::Window(50.0, 1.0), ..quick }, 1.2),
        (Case { limit: Limit::Window(5.0, 1.0), ..uneven }, 1.7),
        (Case { limit: Limit::AtOnce(10), ..uneven }, 1.7),
        (Case { limit: Limit::AtOnce(10), concurrency: Some(10), ..uneven }, 1.1),
    ] {
        let (seen, best) = (case.run().await, case.best());
        assert!(
            seen.seconds <= slowest * best && seen.refusals <= case.rows / 10,
            "{:?}, {best}: {seen:?}",
            case.limit
        );
    }
}

#[tokio::test(start_paused = true)]
async fn slow_rows_leave_no_slot_idle() {
    // Twenty slow rows, of which the last starts last. One after another, they would take ten minutes.
    let case = Case { rows: 1000, seconds: |row| if row % 50 == 49 { 30.0 } else { 0.5 }, ..ROOMY };
    let seen = case.run().await;
    assert!(seen.seconds <= 30.0 + 8.0, "{seen:?}");
    let seen = Case { concurrency: Some(16), ..case }.run().await;
    assert!(seen.seconds <= (980.0 * 0.5 + 19.0 * 30.0) / 16.0 + 30.0, "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn the_users_limits_hold() {
    assert_eq!(Case { concurrency: Some(2), ..ROOMY }.run().await.seconds as u32, 75);
    assert_eq!(Case { requests_per_minute: Some(60.0), ..ROOMY }.run().await.seconds as u32, 299);
}
