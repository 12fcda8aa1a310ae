//! A task's `score_aggregators`, which make one score of a row's trials.

use super::entities::{self, check_entity};
use crate::config::node::Node;
use crate::error::Result;
use crate::metric::OverRepeats;

const FUNCTIONS: [(&str, &[&str]); 5] =
    [("mean", &[]), ("min", &[]), ("max", &[]), ("pass@k", &["k"]), ("pass^k", &["k"])];

/// An entry of `score_aggregators`.
pub struct Aggregator<'n> {
    pub node: Node<'n>,
    pub field: String,
    /// The name of the score that it makes.
    alias: Option<String>,
    /// Such as `pass@3`.
    pub title: String,
    pub rule: Option<OverRepeats>,
}

pub fn aggregator(node: Node) -> Result<Aggregator> {
    check_entity(&node, &["score_name", "aggregator"])?;
    let how = node.required("aggregator")?;
    let function = entities::kind(&how, ("function", None), &FUNCTIONS, &["score_name"])?;
    how.check_range("k", 1.0..=1000.0, "")?;
    let k = || how.required("k")?.parse::<u16>();
    let (rule, title) = match function {
        "pass@k" => (Some(OverRepeats::AnyOf(k()?)), format!("pass@{}", k()?)),
        "pass^k" => (Some(OverRepeats::AllOf(k()?)), format!("pass^{}", k()?)),
        "min" => (Some(OverRepeats::Min), function.into()),
        "max" => (Some(OverRepeats::Max), function.into()),
        _ => (None, function.into()),
    };
    Ok(Aggregator {
        field: node.required("score_name")?.parse()?,
        alias: how.optional("score_name")?,
        node,
        title,
        rule,
    })
}

/// The positions of those that make the score which a metric names, or else of those that are applied to it.
pub fn aggregators_of(aggregators: &[Aggregator], field: Option<&str>) -> Vec<usize> {
    let all = || 0..aggregators.len();
    let makers: Vec<_> =
        all().filter(|&at| field.is_some() && aggregators[at].alias.as_deref() == field).collect();
    let is_of_field = |&at: &usize| field.is_none_or(|field| aggregators[at].field == field);
    if makers.is_empty() { all().filter(is_of_field).collect() } else { makers }
}
