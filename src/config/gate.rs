//! A config's `gate`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::error::Result;

pub const AS_A_SHARE: &str = ". Write it as a share: 0.02 is two points";

/// How sure, and how strict, the verdict is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    /// The chance that luck alone fails the build, over the whole report.
    pub alpha: f64,
    /// The drop to put up with in any score from 0 to 1. The default allows for a reshuffle.
    pub tolerance: Option<f64>,
    /// The most requests that retests may take.
    pub retest_budget: Option<usize>,
    /// The share of rows that may be unreached.
    pub max_unreached: f64,
    /// Whether `warning` and `no_baseline` fail the build.
    pub strict: bool,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self { alpha: 0.01, tolerance: None, retest_budget: None, max_unreached: 0.02, strict: false }
    }
}

impl GateSettings {
    pub(super) fn read(node: &Node) -> Result<Self> {
        node.check_range("alpha", 0.000_001..=0.5, "")?;
        node.check_range("tolerance", 0.0..=1.0, AS_A_SHARE)?;
        node.check_range("max_unreached", 0.0..=1.0, ". Write it as a share: 0.02 is 2% of the rows")?;
        node.parse()
    }

    /// The most requests that retests may take in a run of so many rows.
    pub fn retest_budget(&self, rows: usize) -> usize {
        self.retest_budget.unwrap_or((2 * rows).max(1000))
    }
}
