//! A baseline that is a commit's config, evaluated now.

use super::session::Session;
use super::{Baseline, generation};
use crate::call::{Target, Trust};
use crate::config::Plan;
use crate::error::{Error, Result};
use crate::results::Results;
use crate::text::count;
use crate::verdict::evidence;

/// The part of a base commit's plan that can be evaluated without that commit's code.
///
/// That is its pinned models, its recorded answers, and targets whose declared files are the same in `candidate`.
pub fn evaluable(sha: &str, mut base: Plan, candidate: &Plan) -> Result<Baseline> {
    let unchanged = |target: &Target| {
        let mut present = candidate.tasks.iter().flat_map(|task| &task.targets);
        present.find(|other| other.trust == Trust::DeclaredFiles && other.identity == target.identity)
    };
    base.narrow_like(candidate)?;
    let mut left_out = Vec::new();
    for task in &mut base.tasks {
        task.targets.retain_mut(|target| match (target.trust, unchanged(target)) {
            (Trust::Pinned | Trust::Recorded, _) => true,
            (_, Some(present)) => {
                target.answers = present.answers.clone();
                true
            }
            (_, None) => {
                left_out.push(target.label.clone());
                false
            }
        });
    }
    base.tasks.retain(|task| !task.targets.is_empty());
    match left_out.first() {
        Some(label) if base.tasks.is_empty() => Err(Error::Config(format!(
            "`{label}` cannot be evaluated at another commit, as that would run today's code or server. Run \
             it on that commit with `--out base`, then here with `--baseline base/results.json`. If it is a \
             model whose behaviour never changes, give it `pinned: true`"
        ))),
        _ => Ok(Baseline::Commit { sha: sha.to_owned(), plan: Box::new(base), left_out }),
    }
}

/// The base's results, and why they cannot be trusted, if so.
pub(super) async fn evaluate(session: &Session<'_>, commit: String) -> (Results, Option<String>) {
    let (plan, generation) = generation::complete(session.plan, session.runner).await;
    let mut results = Results { generation, ..Results::planned(&plan, Some(commit)) };
    Session { plan: &plan, ..*session }.first_answers(&mut results).await;
    let problem = results.runs().find_map(|run| {
        let reasons = evidence::excess_unreached(run, &session.plan.gate)?;
        let reason = reasons.first()?;
        Some(format!(
            "the base could not be evaluated, with {} unreached: {reason}",
            count(reasons.len(), "row")
        ))
    });
    (results, problem)
}
