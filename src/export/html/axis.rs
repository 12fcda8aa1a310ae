//! The range that a plot spans, and where a number falls in it.

use std::collections::HashMap;

use serde::Serialize;

use crate::metric::Scale;
use crate::stats::EPSILON;

/// A number and its interval.
pub type Estimate = (f64, Option<(f64, f64)>);

/// Positions across the plot, in percent.
#[derive(Serialize)]
pub struct Mark {
    zero: f64,
    low: f64,
    dot: f64,
    high: f64,
}

/// The lowest and the highest number. It always holds 0.
#[derive(Clone, Copy)]
pub struct Axis(f64, f64);

impl Default for Axis {
    fn default() -> Self {
        Self(0.0, EPSILON)
    }
}

impl Axis {
    pub const OF_SHARES: Self = Self(0.0, 1.0);

    pub fn widened(self, (value, interval): Estimate) -> Self {
        let (low, high) = interval.unwrap_or((value, value));
        Self(self.0.min(value).min(low), self.1.max(value).max(high))
    }

    pub fn centred(self) -> Self {
        let reach = self.1.max(-self.0);
        Self(-reach, reach)
    }

    pub fn mark(self, (value, interval): Estimate) -> Mark {
        let place =
            |number: f64| (1000.0 * (number - self.0) / (self.1 - self.0)).round().clamp(0.0, 1000.0) / 10.0;
        let (low, high) = interval.unwrap_or((value, value));
        Mark { zero: place(0.0), low: place(low), dot: place(value), high: place(high) }
    }
}

/// Scores from 0 to 1 share an axis. Any other shares one only with the same metric's.
pub struct Axes<'a>(HashMap<Option<&'a str>, Axis>);

impl<'a> Axes<'a> {
    pub fn spanning(estimates: impl Iterator<Item = (Scale, &'a str, Estimate)>) -> Self {
        let mut axes: HashMap<_, Axis> = HashMap::new();
        for (scale, metric, estimate) in estimates {
            let axis = axes.entry(family(scale, metric)).or_default();
            *axis = axis.widened(estimate);
        }
        Self(axes)
    }

    pub fn of(&self, scale: Scale, metric: &'a str) -> Axis {
        self.0.get(&family(scale, metric)).copied().unwrap_or_default()
    }
}

fn family(scale: Scale, metric: &str) -> Option<&str> {
    (scale != Scale::Share).then_some(metric)
}
