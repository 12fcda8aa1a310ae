//! A suite's `policies`, as rules about the scores of its plan.

use indexmap::IndexSet;

use super::entities::{self, Entities, check_entity, dangling};
use super::scorers::Names;
use crate::config::node::Node;
use crate::config::{Place, Rule};
use crate::error::Result;
use crate::metric::Scale;
use crate::text::suggest;

const DEFINITIONS: [(&str, &[&str]); 2] =
    [("exists", &["metric"]), ("threshold", &["metric", "operator", "threshold"])];
const SCOPES: [&str; 4] = ["evaluation_keys", "task_specification_keys", "scorer_keys", "metric_keys"];

/// A score of the plan, and all that a policy may call it.
pub struct Candidate {
    pub place: Place,
    pub scale: Scale,
    pub names: Names,
    pub evaluation: Option<String>,
    pub specification: String,
}

impl Candidate {
    /// Its key in each of [`SCOPES`].
    fn keys(&self) -> [Option<&String>; 4] {
        let Names { name, key, scorer } = &self.names;
        [self.evaluation.as_ref(), Some(&self.specification), scorer.as_ref(), key.as_ref().or(Some(name))]
    }

    /// Its place, if `metric` is its name, or its name with an extra such as `.precision`.
    fn called(&self, metric: &str) -> Option<Place> {
        let names = [Some(&self.names.name), self.names.key.as_ref(), Some(&self.place.metric)];
        names.into_iter().flatten().find_map(|name| match metric.strip_prefix(name)? {
            "" => Some(self.place.clone()),
            rest => Some(Place { extra: Some(rest.strip_prefix('.')?.to_owned()), ..self.place.clone() }),
        })
    }
}

/// Every rule of every policy. A rule that no score can meet gets a warning now, and fails the run.
pub fn read(root: &Node, candidates: &[Candidate], warnings: &mut Vec<String>) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for (policy_key, policy) in Entities::new("policy", root.list("policies"))?.entries {
        check_entity(&policy, &["rules"])?;
        let nodes = policy.required("rules")?.items();
        Entities::new("rule", nodes.iter().filter(|node| node.get("key").is_some()).cloned().collect())?;
        for (node, number) in nodes.iter().zip(1..) {
            check_entity(node, &["definition", "scope"])?;
            let definition = node.required("definition")?;
            let threshold = match entities::kind(&definition, ("type", None), &DEFINITIONS, &[])? {
                "exists" => None,
                _ => Some((
                    definition.required("operator")?.parse()?,
                    definition.required("threshold")?.parse::<f64>()?,
                )),
            };
            let (metric, in_scope): (String, _) =
                (definition.required("metric")?.parse()?, in_scope(node, candidates)?);
            let named: Vec<_> = in_scope
                .iter()
                .filter_map(|candidate| Some((candidate.called(&metric)?, candidate.scale)))
                .collect();
            if named.is_empty() {
                let hint = suggest(
                    &metric,
                    in_scope.iter().map(|candidate| &*candidate.names.name).collect::<IndexSet<_>>(),
                );
                warnings.push(
                    definition
                        .error_at(
                            "metric",
                            format!("no metric in scope is called `{metric}`, so this rule fails. {hint}"),
                        )
                        .to_string(),
                );
            } else if named.iter().all(|(_, scale)| *scale == Scale::Share) {
                definition.check_range(
                    "threshold",
                    0.0..=1.0,
                    ". This metric is a share: 0.8 is 80 points",
                )?;
            }
            let key = format!("{policy_key}/{}", node.optional("key")?.unwrap_or_else(|| number.to_string()));
            rules.push(Rule {
                key,
                metric,
                threshold,
                places: named.into_iter().map(|(place, _)| place).collect(),
            });
        }
    }
    Ok(rules)
}

fn in_scope<'c>(rule: &Node, candidates: &'c [Candidate]) -> Result<Vec<&'c Candidate>> {
    let mut chosen: Vec<&Candidate> = candidates.iter().collect();
    let Some(scope) = rule.get("scope").filter(|scope| scope.value != "all_latest") else {
        return Ok(chosen);
    };
    if !scope.value.is_object() {
        return Err(scope.error_at("", "write `all_latest`, or lists such as `task_specification_keys`"));
    }
    scope.check_keys(&SCOPES)?;
    for (at, list) in SCOPES.into_iter().enumerate() {
        let known: IndexSet<&String> =
            candidates.iter().filter_map(|candidate| candidate.keys()[at]).collect();
        let existing = |node: &Node| {
            let key: String = node.parse()?;
            let kind = list.trim_end_matches("_keys").replace('_', " ");
            known
                .get(&key)
                .copied()
                .ok_or_else(|| dangling(node, &kind, &key, known.iter().map(|key| key.as_str())))
        };
        let keys: Vec<&String> = scope.list(list).iter().map(existing).collect::<Result<_>>()?;
        chosen.retain(|candidate| {
            keys.is_empty() || candidate.keys()[at].is_some_and(|key| keys.contains(&key))
        });
    }
    Ok(chosen)
}
