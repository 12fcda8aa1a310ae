//! How many requests a model should get at once, going by how long it takes to answer them.

use std::time::Duration;

/// Where concurrency starts, and stays for a target that cannot be probed.
pub const STARTING_CONCURRENCY: usize = 4;
const MOST_CONCURRENCY: usize = 256;
const SMALLEST_SAMPLE: usize = 8;
const MOST_CARE: usize = 8;
/// Answers that take this many times as long as they once did may be standing in a queue.
const SUSPECT_SLOWDOWN: f64 = 1.5;
const SAFE_SHARE_OF_TIMEOUT: f64 = 2.0 / 3.0;

pub struct Growth {
    pub limit: usize,
    /// The most slots that the user allows, if they said.
    ceiling: Option<usize>,
    phase: Phase,
    /// Doubles with each trial that comes to nothing, and makes samples larger and rests longer.
    care: usize,
    /// The seconds that an answer takes with no queue of ours, as far as that is known.
    unqueued: f64,
}

#[derive(Clone, Copy)]
enum Phase {
    Resting,
    /// Trying another limit than this one.
    Trying(Level),
    /// Growing in small steps, after a 429 or up to the user's number.
    Creeping,
}

#[derive(Clone, Copy)]
struct Level {
    limit: usize,
    seconds: f64,
}

impl Level {
    /// The most slots that would cause no time-out, even if they only made a queue.
    fn safe_limit(self, timeout: Duration) -> usize {
        (self.limit as f64 * SAFE_SHARE_OF_TIMEOUT * timeout.as_secs_f64() / self.seconds) as usize
    }

    /// A server that only queues takes twice as long for twice the slots, and one with room no longer. This is halfway.
    fn is_worth_more_than(self, smaller: Self) -> bool {
        self.seconds <= smaller.seconds * (self.limit as f64 / smaller.limit as f64).sqrt()
    }
}

impl Growth {
    pub fn new() -> Self {
        let (limit, phase) = (STARTING_CONCURRENCY, Phase::Resting);
        Self { limit, ceiling: None, phase, care: 1, unqueued: f64::INFINITY }
    }

    /// Goes straight to the user's number, or to the least of several.
    pub fn restrict(&mut self, concurrency: usize) {
        self.limit = self.ceiling.map_or(concurrency, |ceiling| ceiling.min(concurrency));
        (self.ceiling, self.phase) = (Some(self.limit), Phase::Creeping);
    }

    /// How many requests to time at this limit.
    pub fn sample_size(&self) -> usize {
        let samples = if matches!(self.phase, Phase::Resting) { self.care } else { 1 };
        (self.limit / 2).max(SMALLEST_SAMPLE * self.care) * samples
    }

    /// Chooses the next limit, from the time that answers took at this one.
    pub fn measured(&mut self, latency: Duration, timeout: Duration) {
        let here = Level { limit: self.limit, seconds: latency.as_secs_f64() };
        self.unqueued = self.unqueued.min(here.seconds);
        // The last step may have looked good by luck, so it too must find the next one safe.
        let before = if let Phase::Trying(from) = self.phase { from } else { here };
        let safe = here.safe_limit(timeout).min(before.safe_limit(timeout));
        let most = self.ceiling.unwrap_or(safe.clamp(here.limit, MOST_CONCURRENCY));
        let (more, fewer) = ((here.limit * 2).min(most), (here.limit / 2).max(STARTING_CONCURRENCY));
        let may_be_queued = fewer < here.limit && here.seconds > self.unqueued * SUSPECT_SLOWDOWN;
        match self.phase {
            Phase::Creeping => self.limit = (here.limit + here.limit.div_ceil(4)).min(most),
            Phase::Resting => self.try_out(if may_be_queued { fewer } else { more }, here),
            Phase::Trying(from) if from.limit < here.limit => match here.is_worth_more_than(from) {
                true => self.try_out(more, here),
                false => self.rest_at(from.limit),
            },
            Phase::Trying(from) if from.is_worth_more_than(here) => {
                // It was the rows that got slower.
                self.unqueued = from.seconds;
                self.rest_at(from.limit);
            }
            Phase::Trying(_) => self.try_out(fewer.min(here.limit), here),
        }
    }

    pub fn throttled(&mut self) {
        (self.limit, self.phase, self.care) = (self.limit.div_ceil(2), Phase::Creeping, 1);
    }

    /// A request may have spent its time in a queue of ours. A number that the user set is left alone.
    pub fn timed_out(&mut self) {
        if self.ceiling.is_none() {
            self.rest_at(self.limit.div_ceil(2));
        }
    }

    fn try_out(&mut self, limit: usize, from: Level) {
        self.phase = if limit == from.limit { Phase::Resting } else { Phase::Trying(from) };
        self.limit = limit;
    }

    fn rest_at(&mut self, limit: usize) {
        (self.limit, self.phase, self.care) = (limit, Phase::Resting, (self.care * 2).min(MOST_CARE));
    }
}
