//! Turns a row into a conversation with a target.

mod placeholders;
mod play;
mod prompt;
mod spec;
mod variables;

use std::sync::Arc;

pub(crate) use placeholders::Placeholders;
pub use play::{Exchange, Turn};
pub use prompt::Prompt;
pub use spec::{Action, Line, PromptSpec, Step};
pub(crate) use variables::{VARIABLES, all_columns, columns, variables};

use crate::call::{Call, Fingerprint, Outcome};
use crate::data::Record;
use crate::runner::{Lane, Runner};

/// Who takes part in a conversation.
pub struct Cast {
    /// The target.
    pub target: Lane,
    /// In the order of [`PromptSpec::simulators`].
    pub simulators: Vec<Lane>,
}

/// Holds the conversation about one row. A prompt is a conversation of one turn.
pub async fn solve(
    prompt: &Prompt,
    record: &Record,
    runner: &Runner,
    cast: &Cast,
    occasion: &[u8],
) -> Exchange {
    let mut exchange = Exchange::default();
    let ending = loop {
        let Turn { simulator, request, is_last } = match prompt.next_turn(record, &exchange) {
            Ok(Some(turn)) => turn,
            Ok(None) if exchange.calls.is_empty() => {
                break Outcome::Unreached("the conversation ended before the model was asked".into());
            }
            Ok(None) => return exchange,
            // Templates were tried on each row before the run, so it is a reply that this one cannot read.
            Err(error) if exchange.calls.is_empty() => break Outcome::Unreached(error.to_string()),
            Err(error) => break Outcome::Failed(format!("the conversation cannot go on: {error}")),
        };
        let call =
            runner.call(simulator.map_or(&cast.target, |at| &cast.simulators[at]), &request, occasion).await;
        match (simulator, call.trouble()) {
            (Some(_), Some(reason)) => break Outcome::Unreached(format!("the simulated user: {reason}")),
            (Some(_), None) => exchange.simulated.push(call),
            (None, trouble) => {
                let is_over = is_last || trouble.is_some();
                exchange.calls.reserve_exact(1);
                exchange.calls.push(call);
                if is_over {
                    return exchange;
                }
            }
        }
    };
    exchange.calls.push(Arc::new(Call::new(Fingerprint::of(&record.fields), ending, None)));
    exchange
}
