//! When the next request to a model may start: the user's rate, the pause after a 429, and the rate that 429s reveal.

use std::time::Duration;

use tokio::time::Instant;

/// Requests to see admitted between pauses before their rate is believed.
const TELLING_REQUESTS: u32 = 4;
/// In case the limit has risen, its rate is given up, slowly at first, over so many requests or seconds' worth of them.
const FADING_REQUESTS: u32 = 32;
const FADING_SECONDS: f64 = 10.0;
/// Most of so short a pause may be rounding up, and is then no sign of the server's rate.
const SHORT_PAUSE: Duration = Duration::from_secs(1);
const PLATEAU_MARGIN: f64 = 1.08;
/// How many times as slowly a rate fades that is known to lie just under the limit.
const PLATEAU_PATIENCE: f64 = 8.0;

pub struct Pace {
    least_spacing: Duration,
    next_start: Instant,
    opened: Instant,
    /// Requests since the last 429.
    started: u32,
    pauses: Option<Pauses>,
}

/// A server's allowance is spent at each pause. So what it admits from one pause to another is its rate,
/// whether it counts requests or tokens, by the second or by the minute.
struct Pauses {
    first_end: Instant,
    last_end: Instant,
    /// Requests between those two that got no 429.
    admitted: u32,
    /// The spacing up to the first. It is too short, as it includes an allowance that had been saved up.
    first_guess: Duration,
    /// A little more than the spacing at which the last 429 came, if one short pause cured that.
    plateau: Option<Duration>,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { least_spacing: Duration::ZERO, next_start: now, opened: now, started: 0, pauses: None }
    }

    pub fn restrict(&mut self, requests_per_minute: f64) {
        self.least_spacing = self.least_spacing.max(Duration::from_secs_f64(60.0 / requests_per_minute));
    }

    /// Counts a request as started, or else says when to ask again.
    pub fn start(&mut self, now: Instant) -> Result<(), Instant> {
        if now < self.next_start {
            return Err(self.next_start);
        }
        self.started += 1;
        let revealed = self.pauses.as_ref().map_or(Duration::ZERO, |pauses| pauses.spacing(self.started));
        // From when this one was due, or late timers would slow the rate. The user's own is kept to the letter.
        self.next_start = (self.next_start + revealed).max(now + self.least_spacing.max(revealed / 2));
        Ok(())
    }

    /// Notes a 429 to a request that began at `start`, and holds all others back for `pause`.
    pub fn throttled(&mut self, start: Instant, pause: Duration) {
        let (end, started) = (Instant::now() + pause, std::mem::take(&mut self.started));
        self.next_start = self.next_start.max(end);
        let Some(pauses) = &mut self.pauses else {
            let first_guess =
                if started < FADING_REQUESTS { Duration::ZERO } else { (end - self.opened) / started };
            self.pauses =
                Some(Pauses { first_end: end, last_end: end, admitted: 0, first_guess, plateau: None });
            return;
        };
        if start >= pauses.last_end {
            let is_telling = started >= TELLING_REQUESTS && pause <= SHORT_PAUSE;
            pauses.plateau = is_telling.then(|| pauses.spacing(started).mul_f64(PLATEAU_MARGIN));
        }
        pauses.last_end = pauses.last_end.max(end);
        pauses.admitted = (pauses.admitted + started).saturating_sub(u32::from(start >= pauses.first_end));
    }
}

impl Pauses {
    /// The wait after the nth request since the last pause.
    fn spacing(&self, nth: u32) -> Duration {
        let full = match self.admitted {
            ..TELLING_REQUESTS => self.first_guess,
            admitted => (self.last_end - self.first_end) / admitted,
        };
        let (full, patience) = match self.plateau.filter(|plateau| (full / 2..full).contains(plateau)) {
            Some(plateau) => (plateau, PLATEAU_PATIENCE),
            None => (full, 1.0),
        };
        let fading = patience * (FADING_SECONDS / full.as_secs_f64()).max(FADING_REQUESTS.into());
        let faded = f64::from(nth) / fading;
        // A little spacing stays, so that the next 429 does not meet a whole wave of requests.
        full.mul_f64((1.0 - faded * faded).max(0.125 / faded.max(1.0)))
    }
}
