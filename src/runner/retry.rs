//! When to try again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::FaultKind;

const DEFAULT_ATTEMPTS: u32 = 5;
/// OpenAI's own client gives up when told to wait longer than this.
const LONGEST_TOLD_WAIT: f64 = 120.0;

/// A config's `retry`. Times are in seconds.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RetrySettings {
    /// Attempts for each request. Unless it is set, unreached rows get more rounds while others get through.
    pub max_attempts: Option<u32>,
    /// The first wait, which then doubles.
    pub base_delay: f64,
    /// The longest wait.
    pub max_delay: f64,
    /// How long one attempt may take.
    pub timeout: f64,
}

impl Default for RetrySettings {
    fn default() -> Self {
        Self { max_attempts: None, base_delay: 2.0, max_delay: 60.0, timeout: 120.0 }
    }
}

impl RetrySettings {
    pub(super) fn attempts(&self) -> u32 {
        self.max_attempts.unwrap_or(DEFAULT_ATTEMPTS)
    }

    /// The wait after a request's nth failure, with jitter so that rows do not come back together.
    pub(super) fn delay(&self, failures: u32) -> Duration {
        self.full_delay(failures).mul_f64(rand::random_range(0.5..=1.0))
    }

    /// The pause for everyone after a 429 that names none. It is short at first, as time is lost once the limit is back.
    pub(super) fn pause(&self, silence: Duration) -> Duration {
        let first = self.full_delay(1);
        (silence / 2).clamp(first / 8, first * 2)
    }

    /// All the waits of one request. 429s are borne three times as long, which outlasts a limit by the minute.
    pub(super) fn patience(&self, kind: FaultKind) -> Duration {
        let waits: Duration = (1..self.attempts()).map(|failures| self.full_delay(failures)).sum();
        if kind == FaultKind::Throttled { waits * 3 } else { waits }
    }

    /// Whether a wait that the provider asks for is a pause, and not a quota that resets tomorrow.
    pub(super) fn will_wait(&self, wait: Duration) -> bool {
        wait.as_secs_f64() <= self.max_delay.max(LONGEST_TOLD_WAIT)
    }

    fn full_delay(&self, failures: u32) -> Duration {
        let doubled = self.base_delay * 2f64.powi(failures.clamp(1, 32) as i32 - 1);
        Duration::from_secs_f64(doubled.min(self.max_delay))
    }
}
