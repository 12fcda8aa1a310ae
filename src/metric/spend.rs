//! `cost` and `latency`: what an answered row took.

use super::registry::Definition;
use super::{Sample, Scale, Scorer, Spend, Tally};

pub const COST: Definition = Definition {
    name: "cost",
    scale: Scale::Dollars,
    options: &[],
    build: |_| Ok(Box::new(Measure(|spend| spend.cost_usd))),
};

pub const LATENCY: Definition = Definition {
    name: "latency",
    scale: Scale::Seconds,
    options: &[],
    build: |_| Ok(Box::new(Measure(|spend| spend.seconds))),
};

struct Measure(fn(Spend) -> Option<f64>);

impl Scorer for Measure {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        Some(Box::new([self.0(sample.spend)?]))
    }
}
