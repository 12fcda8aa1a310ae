//! The fold that sets the models of a task against each other.

use super::markup::{Cell, Text, code, word};
use super::view::{Fold, Table};
use super::{Reporter, numbers};
use crate::metric::Scale;
use crate::verdict::standings::Difference;

/// A difference with its sign, in the unit of its score.
pub fn signed(scale: Scale, difference: f64) -> String {
    numbers::change(scale, difference, 0.0)
}

/// `84.0 (77.3 to 89.0)`.
pub fn with_interval(number: f64, interval: Option<(f64, f64)>, shown: impl Fn(f64) -> String) -> String {
    let interval = interval.map(|(low, high)| format!(" ({} to {})", shown(low), shown(high)));
    shown(number) + &interval.unwrap_or_default()
}

/// A p-value to three decimals.
pub fn p_value(p_value: f64) -> String {
    if p_value < 0.001 { "< 0.001".into() } else { format!("{p_value:.3}") }
}

pub const TITLE: &str = "The models against each other";

impl Reporter<'_> {
    pub(super) fn standings_fold(&self) -> Option<Fold> {
        let (results, differences) = (self.assessment.results, &self.assessment.differences);
        if differences.is_empty() || self.is_incomplete() {
            return None;
        }
        let title = format!("difference ({} interval)", results.statistics.level());
        let mut table = Table::new([
            ("metric", false),
            ("model", false),
            ("against", false),
            (&*title, true),
            ("p", true),
            ("better", false),
        ]);
        let line = |pair: &Difference| {
            let task =
                if results.tasks.len() > 1 { format!(" in {}", code(&pair.task)) } else { String::new() };
            let cells = [
                word(&pair.metric) + &task,
                code(&pair.model),
                code(&pair.against),
                with_interval(pair.difference, pair.interval, |number| signed(pair.scale, number)),
                p_value(pair.p_value),
                pair.winner().map_or_else(|| "too close to call".into(), code),
            ];
            cells.map(Cell).into()
        };
        table.rows = differences.iter().map(line).collect();
        let lines = vec![Text(results.statistics.method() + " They do not change the verdict.")];
        Some(Fold { title: TITLE.into(), lines, table, ..Fold::default() })
    }
}
