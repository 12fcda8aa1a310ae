//! What can be known to be wrong with a task before any request.

use super::Reader;
use super::node::Node;
use crate::call::{Target, Trust};
use crate::data::{Dataset, Issue, Level, validate};
use crate::error::{Error, Result};
use crate::metric::{Metric, Scale, suite};
use crate::text::some_of;

impl Reader<'_> {
    /// Fails on the data's errors, and notes its warnings.
    pub(super) fn check_rows(&mut self, dataset: &Dataset, metrics: &[Metric]) -> Result<()> {
        self.warnings.extend(check_data(dataset, metrics)?);
        Ok(())
    }

    /// Fails if a budget or one of `metrics` needs to know what the target at `node` costs, and cannot.
    pub(super) fn check_price(&self, node: &Node, target: &Target, metrics: &[Metric]) -> Result<()> {
        check_spend_is_known(target, metrics, self.budget_usd).map_err(|message| node.error_at("", message))
    }
}

pub fn check_distinct<'a>(
    nodes: &[Node],
    labels: impl Iterator<Item = &'a String>,
    remedy: &str,
) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match nodes.iter().zip(labels).find(|(_, label)| !seen.insert(*label)) {
        Some((node, label)) => {
            Err(node.error_at("", format!("two entries are called `{label}`. Give one {remedy}")))
        }
        None => Ok(()),
    }
}

/// Fails on the data's errors, and gives its warnings.
fn check_data(dataset: &Dataset, metrics: &[Metric]) -> Result<Vec<String>> {
    // A suite keeps columns for its templates among the answer keys, and those may well be empty.
    let is_for_templates = |column: &String| {
        metrics.iter().all(|metric| {
            metric.spec.name == suite::DEFINITION.name && metric.spec.common.expected.as_ref() != Some(column)
        }) && !metrics.is_empty()
    };
    let is_relevant = |issue: &Issue| {
        issue.code != "empty_expected" || !issue.column.as_ref().is_some_and(is_for_templates)
    };
    let (errors, warnings): (Vec<_>, Vec<_>) =
        validate(dataset).into_iter().filter(is_relevant).partition(|issue| issue.level == Level::Error);
    if !errors.is_empty() {
        return Err(Error::Data(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
            .at(&dataset.path));
    }
    let mut warnings: Vec<_> = warnings.iter().map(|issue| format!("{}: {issue}", dataset.path)).collect();
    for metric in metrics {
        let doubts: Vec<_> = dataset
            .records
            .iter()
            .filter_map(|record| Some((record.number, metric.doubt(record)?)))
            .collect();
        if let Some(&(_, (level, doubt))) = doubts.first() {
            let rows = some_of(doubts.iter().map(|(number, _)| number), 8);
            let message = format!("{}: row {rows}: for `{}`, {doubt}", dataset.path, metric.spec.label);
            if level == Level::Error {
                return Err(Error::Data(message));
            }
            warnings.push(message);
        }
        let labelled = || dataset.records.iter().filter(|record| !metric.expected(record).is_empty());
        let unusable: Vec<_> =
            labelled().filter(|record| !metric.applies_to(record)).map(|record| record.number).collect();
        let problem = format!("`{}` finds nothing to compare with in the expected answer", metric.spec.label);
        match unusable.len() {
            0 => {}
            all if all == labelled().count() => {
                let advice = "Check the metric, its `extract_expected` and `mapping.expected`";
                return Err(Error::Data(format!("{problem} of any row. {advice}")).at(&dataset.path));
            }
            _ => {
                warnings.push(format!("{}: {problem}, and skips row {}", dataset.path, some_of(unusable, 8)))
            }
        }
    }
    Ok(warnings)
}

pub fn is_gated(metrics: &[Metric], scale: Scale) -> bool {
    metrics.iter().any(|metric| metric.scale == scale && metric.spec.common.gate)
}

/// A limit on money or time that nothing measures would always pass.
fn check_spend_is_known(target: &Target, metrics: &[Metric], budget_usd: Option<f64>) -> Result<(), String> {
    let gated = |scale| is_gated(metrics, scale);
    let needs_price = gated(Scale::Dollars) || budget_usd.is_some();
    match &target.model {
        Some(model) if needs_price && target.price.is_none() && !model.has_listed_price() => Err(format!(
            "`cost` and `budget_usd` need a price, and the price table has none for `{}`. Add `price: \
             {{input: 0.10, output: 0.50}}`, in US dollars for a million tokens",
            model.name
        )),
        None if target.trust == Trust::Recorded && (gated(Scale::Dollars) || gated(Scale::Seconds)) => {
            Err("recorded answers have no cost or latency. Remove those metrics, or give them `gate: false`"
                .into())
        }
        _ => Ok(()),
    }
}
