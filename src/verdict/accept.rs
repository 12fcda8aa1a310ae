//! Accepting a drop that was intended.

use serde::Serialize;

use crate::call::{Fingerprint, Trust};
use crate::results::{Results, Trial, firsts};

const ID_LENGTH: usize = 6;

/// Someone's word that a failure is intended.
#[derive(Clone, Debug, Serialize)]
pub struct Acceptance {
    /// The id of the behaviour that they accepted.
    pub id: String,
    /// Who they are, where that is known.
    pub by: Option<String>,
    /// Why.
    pub reason: Option<String>,
}

/// A short hash of the candidate's behaviour: its requests, its scoring and its gate.
///
/// Requests do not decide what an opaque target does, so there the pull request's head commit joins in, or
/// else the first answers.
pub fn accept_id(results: &Results, head_commit: Option<&str>) -> String {
    let mut parts = vec![Fingerprint::of_json(serde_json::json!(results.gate))];
    parts.extend(results.policies.iter().map(|rule| Fingerprint::of_json(serde_json::json!(rule))));
    for task in &results.tasks {
        parts.push(Fingerprint::of_json(serde_json::json!([task.key, task.metrics])));
        for run in &task.runs {
            let is_opaque = run.target.trust == Trust::Opaque;
            // Later requests depend on replies, so a conversation is known by its script and its rows.
            let is_conversation = run.trials.iter().any(Trial::is_conversation);
            let script = || Fingerprint::of_json(serde_json::json!([task.prompt, run.target.identity]));
            parts.extend(is_conversation.then(script));
            parts.extend(head_commit.filter(|_| is_opaque).map(|commit| Fingerprint::of([commit])));
            for trial in firsts(&run.trials) {
                let requests = trial
                    .calls
                    .iter()
                    .take(1)
                    .filter(|_| !is_conversation)
                    .map(|call| call.fingerprint.as_ref());
                let fields = task.dataset.records[trial.row]
                    .fields
                    .iter()
                    .filter(|_| is_conversation)
                    .map(String::as_bytes);
                let expected =
                    task.dataset.records[trial.row].expected.iter().flatten().map(String::as_bytes);
                let answer = trial.reply().filter(|_| is_opaque && head_commit.is_none());
                parts.push(Fingerprint::of(
                    requests.chain(fields).chain(expected).chain(answer.map(|reply| reply.text.as_bytes())),
                ));
            }
        }
    }
    // The order of the rows is no behaviour.
    parts.sort_unstable();
    Fingerprint::of(parts).to_string()[..ID_LENGTH].to_owned()
}
