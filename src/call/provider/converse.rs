//! Bedrock's Converse format, which serves the models of every maker there.

use serde_json::{Value, json};

use super::ChatModel;
use super::wire::{Answer, Structured, Wire, count, instructions, tokens, turns};
use crate::call::price::Cached;
use crate::call::{Finish, Request};

pub const WIRE: Wire = Wire {
    reserved: &["system"],
    places: &[
        ("temperature", "/inferenceConfig/temperature"),
        ("max_tokens", "/inferenceConfig/maxTokens"),
        ("top_p", "/inferenceConfig/topP"),
        ("stop", "/inferenceConfig/stopSequences"),
        ("reasoning_effort", "/outputConfig/effort"),
    ],
    body,
    structured: Some(Structured {
        place: "/outputConfig/textFormat",
        fields: |schema| {
            let structure = json!({"jsonSchema": {"name": "reply", "schema": schema.to_string()}});
            json!({"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}}})
        },
    }),
    read,
};

fn body(_: &ChatModel, request: &Request) -> Value {
    let turns = turns(request).into_iter();
    let messages: Vec<_> =
        turns.map(|(role, text)| json!({"role": role, "content": [{"text": text}]})).collect();
    json!({"system": instructions(request).map(|text| json!([{"text": text}])), "messages": messages})
}

fn read(body: &Value, _: &Request) -> Option<Answer> {
    let blocks = body["output"]["message"]["content"].as_array()?.iter();
    let finish = match body["stopReason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => Finish::CutOff,
        Some("guardrail_intervened" | "content_filtered" | "refusal") => Finish::Refused,
        _ => Finish::Stop,
    };
    let usage = &body["usage"];
    let cached = Cached::of(&usage["cacheReadInputTokens"], &usage["cacheWriteInputTokens"]);
    Some(Answer {
        text: blocks.filter_map(|block| block["text"].as_str()).collect(),
        finish,
        tokens: tokens(cached.plus(&usage["inputTokens"]), count(&usage["outputTokens"])),
        cached,
        ..Answer::default()
    })
}
