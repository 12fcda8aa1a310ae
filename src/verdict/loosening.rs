//! Settings that let more through than the baseline's did. A pull request could otherwise turn itself green unseen.

use super::Lineup;
use super::gate::{LARGE_DROP, NOTICEABLE_DROP};
use crate::config::GateSettings;
use crate::data::same_name;
use crate::results::TaskResults;

/// The keys of `gate` that were loosened.
pub fn of_gate(old: &GateSettings, new: &GateSettings) -> Vec<String> {
    named(
        "gate",
        [
            ("alpha", new.alpha < old.alpha),
            ("tolerance", allows_more(old.tolerance, new.tolerance)),
            ("retest_budget", new.retest_budget(0) < old.retest_budget(0)),
            ("max_unreached", new.max_unreached > old.max_unreached),
            ("strict", old.strict && !new.strict),
        ],
    )
}

/// The keys of a task's mapping and metrics that were loosened.
pub fn of_task(
    lineup: &Lineup,
    task: &TaskResults,
    old_gate: &GateSettings,
    new_gate: &GateSettings,
) -> Vec<String> {
    let (old_slices, new_slices) = (&lineup.base.dataset.layout.slices, &task.dataset.layout.slices);
    let lost_slices = old_slices.len() > new_slices.len()
        && old_slices.iter().any(|old| !new_slices.iter().any(|new| same_name(old, new)));
    let lost_must_pass = lineup.records(&task.dataset).any(|(_, old, new)| old.must_pass && !new.must_pass)
        || lineup.removed.iter().any(|&row| lineup.base.dataset.records[row].must_pass);
    let mut keys = named("mapping", [("slices", lost_slices), ("must_pass", lost_must_pass)]);
    for metric in &task.metrics {
        let Some(old) = lineup.base.metrics.iter().find(|old| old.label == metric.label) else {
            continue;
        };
        let [was_rising, is_rising] =
            [old, metric].map(|spec| spec.options.get("higher_is_better").is_none_or(|value| value == true));
        let (old, new) = (&old.common, &metric.common);
        let tolerances = (old.tolerance.or(old_gate.tolerance), new.tolerance.or(new_gate.tolerance));
        keys.extend(named(
            &metric.label,
            [
                ("gate", old.gate && !new.gate),
                ("higher_is_better", was_rising != is_rising),
                ("count_failed", old.count_failed && !new.count_failed),
                ("tolerance", old.tolerance != new.tolerance && allows_more(tolerances.0, tolerances.1)),
                ("min", old.min.is_some_and(|old| new.min.is_none_or(|new| new < old))),
                ("max", old.max.is_some_and(|old| new.max.is_none_or(|new| new > old))),
            ],
        ));
    }
    keys
}

/// The default tolerance lets a drop of one point through always, and one of up to five sometimes.
fn allows_more(old: Option<f64>, new: Option<f64>) -> bool {
    old != new && new.unwrap_or(LARGE_DROP) > old.unwrap_or(NOTICEABLE_DROP)
}

fn named<const N: usize>(parent: &str, keys: [(&str, bool); N]) -> Vec<String> {
    keys.into_iter().filter(|(_, is_looser)| *is_looser).map(|(key, _)| format!("{parent}.{key}")).collect()
}
