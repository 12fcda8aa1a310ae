//! Anthropic's Messages format, at Anthropic and at the clouds that resell it.

use serde_json::{Map, Value, json};

use super::ChatModel;
use super::wire::{Answer, Structured, Wire, count, instructions, text_of, tokens, turns};
use crate::call::price::Cached;
use crate::call::{Finish, Request};
use crate::json::json_text;

/// The later version takes no temperature for any model.
const VERSION: &str = "2023-06-01";
/// The format demands a limit. Thinking counts against it, so a small one would buy empty answers.
const DEFAULT_LIMIT: u32 = 8192;

pub const WIRE: Wire = Wire {
    reserved: &["system"],
    places: &[("stop", "/stop_sequences"), ("reasoning_effort", "/output_config/effort")],
    body,
    structured: Some(Structured {
        place: "/output_config/format",
        fields: |schema| json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}}),
    }),
    read,
};

/// The version of Anthropic's own API, which goes in a header and not in the body.
pub fn take_version(settings: &mut Map<String, Value>) -> String {
    settings.shift_remove("api_version").map_or(VERSION.into(), |version| json_text(&version))
}

fn body(model: &ChatModel, request: &Request) -> Value {
    // The clouds take the model in the address, and the version in the body.
    let (field, value) = match &*model.provider {
        "bedrock" => ("anthropic_version", "bedrock-2023-05-31"),
        "vertex_ai" => ("anthropic_version", "vertex-2023-10-16"),
        _ => ("model", &*model.name),
    };
    let turns = turns(request).into_iter();
    let messages: Vec<_> = turns.map(|(role, text)| json!({"role": role, "content": text})).collect();
    let thinking = model.settings.get("thinking").and_then(|thinking| count(&thinking["budget_tokens"]));
    let limit = DEFAULT_LIMIT.saturating_add(thinking.unwrap_or(0));
    json!({field: value, "system": instructions(request), "messages": messages, "max_tokens": limit})
}

fn read(body: &Value, _: &Request) -> Option<Answer> {
    let text = text_of(body["content"].as_array()?.iter(), "text", "text");
    let finish = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Finish::CutOff,
        Some("refusal") => Finish::Refused,
        _ => Finish::Stop,
    };
    let usage = &body["usage"];
    let cached = Cached::of(&usage["cache_read_input_tokens"], &usage["cache_creation_input_tokens"]);
    Some(Answer {
        text,
        finish,
        tokens: tokens(cached.plus(&usage["input_tokens"]), count(&usage["output_tokens"])),
        cached,
        cost_usd: None,
        model_version: body["model"].as_str().map(Into::into),
    })
}
