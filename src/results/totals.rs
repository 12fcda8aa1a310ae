//! What a target's answers add up to, and one of them by name.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Run, TaskResults, Trial, firsts, trials_of};
use crate::call::{Call, Tokens};

/// What a target's first answers took. Retests and judges are not in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    /// Trials that the target failed.
    pub failed: usize,
    /// Trials for which it, or a judge, could not be reached.
    pub unreached: usize,
    /// Input tokens, if they are known for every reply.
    pub input_tokens: Option<f64>,
    /// Output tokens, likewise.
    pub output_tokens: Option<f64>,
    /// US dollars, likewise.
    pub cost_usd: Option<f64>,
}

impl Run {
    /// Its failures, tokens and cost.
    pub fn totals(&self) -> Totals {
        let firsts = || firsts(&self.trials);
        let answered = firsts().filter(|trial| trial.reply().is_some());
        Totals {
            failed: firsts().filter_map(Trial::failure).count(),
            unreached: firsts().filter_map(Trial::unreached).count(),
            input_tokens: tokens(firsts(), |tokens| tokens.input),
            output_tokens: tokens(firsts(), |tokens| tokens.output),
            cost_usd: answered.map(|trial| trial.spend(&self.target).cost_usd).sum(),
        }
    }

    /// The models that the provider says it used.
    pub fn model_versions(&self) -> BTreeSet<&str> {
        versions(self.trials.iter().flat_map(|trial| &trial.calls))
    }
}

impl TaskResults {
    /// The run of the target with this label.
    pub fn run(&self, model: &str) -> Option<&Run> {
        self.runs.iter().find(|run| run.target.label == model)
    }

    /// A target's first trial on the row with this id. To visit every row, use [`Run::trials`].
    pub fn output(&self, model: &str, row_id: &str) -> Option<&Trial> {
        let row = self.dataset.records.iter().position(|record| record.id == row_id)?;
        trials_of(&self.run(model)?.trials, row).first()
    }
}

/// The input or output tokens of some trials, if they are known for every reply.
pub fn tokens<'a>(trials: impl IntoIterator<Item = &'a Trial>, kind: fn(Tokens) -> u32) -> Option<f64> {
    let replies = trials.into_iter().flat_map(|trial| &trial.calls).filter_map(|call| call.reply());
    replies.map(|reply| reply.tokens.map(kind).map(f64::from)).reduce(|sum, more| Some(sum? + more?))?
}

/// The models that some calls were served by.
pub fn versions<'a>(calls: impl Iterator<Item = &'a Arc<Call>>) -> BTreeSet<&'a str> {
    calls.filter_map(|call| call.reply()?.model_version.as_deref()).collect()
}
