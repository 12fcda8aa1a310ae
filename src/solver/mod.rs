//! Turns a row into a conversation with a target.

mod prompt;

use std::sync::Arc;

pub use prompt::{Prompt, PromptSpec};

use crate::call::Call;
use crate::data::Record;
use crate::runner::{Lane, Runner};

/// The calls that answer one row, in order. A prompt is a conversation of one turn.
pub async fn solve(
    prompt: &Prompt,
    record: &Record,
    runner: &Runner,
    lane: &Lane,
    occasion: &[u8],
) -> Vec<Arc<Call>> {
    vec![runner.call(lane, &prompt.request(record), occasion).await]
}
