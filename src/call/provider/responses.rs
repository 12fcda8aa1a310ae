//! OpenAI's Responses format, the only one that some of its models speak.

use serde_json::{Value, json};

use super::ChatModel;
use super::wire::{Answer, Structured, Wire, count, instructions, items, reported_cost, text_of, tokens};
use crate::call::price::Cached;
use crate::call::{Finish, Request, Role};

pub const WIRE: Wire = Wire {
    reserved: &["input", "instructions", "background"],
    places: &[("max_tokens", "/max_output_tokens"), ("reasoning_effort", "/reasoning/effort")],
    body,
    structured: Some(Structured {
        place: "/text/format",
        fields: |schema| json!({"text": {"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": true}}}),
    }),
    read,
};

fn body(model: &ChatModel, request: &Request) -> Value {
    let turns = request.messages.iter().filter(|message| message.role != Role::System);
    let input: Vec<_> =
        turns.map(|turn| json!({"type": "message", "role": turn.role, "content": turn.content})).collect();
    // The provider keeps each request unless it is told not to.
    json!({"model": model.name, "instructions": instructions(request), "input": input, "store": false})
}

fn read(body: &Value, _: &Request) -> Option<Answer> {
    let finish = match (body["status"].as_str(), body["incomplete_details"]["reason"].as_str()) {
        (Some("incomplete"), Some("content_filter")) => Finish::Refused,
        (Some("incomplete"), _) => Finish::CutOff,
        (Some("completed") | None, _) => Finish::Stop,
        _ => return None,
    };
    let output = body["output"].as_array()?.iter();
    let said = output.filter(|item| item["type"] == "message" && item["phase"] != "commentary");
    let parts = said.flat_map(|message| items(&message["content"]));
    let (text, refusal) =
        (text_of(parts.clone(), "output_text", "text"), text_of(parts, "refusal", "refusal"));
    let (text, finish) =
        if text.is_empty() && !refusal.is_empty() { (refusal, Finish::Refused) } else { (text, finish) };
    let usage = &body["usage"];
    let details = &usage["input_tokens_details"];
    Some(Answer {
        text,
        finish,
        tokens: tokens(count(&usage["input_tokens"]), count(&usage["output_tokens"])),
        cached: Cached::of(&details["cached_tokens"], &details["cache_write_tokens"]),
        cost_usd: reported_cost(usage),
        model_version: body["model"].as_str().map(Into::into),
    })
}
