//! OpenAI's chat format, which most servers speak.

use serde_json::{Value, json};

use super::wire::{Answer, Structured, Wire, count, items, reported_cost, text_of, tokens};
use crate::call::price::Cached;
use crate::call::{Finish, Request};
use crate::json::is_said;

pub const WIRE: Wire = Wire {
    reserved: &[],
    places: &[],
    body: |model, request| json!({"model": model.name, "messages": request.messages}),
    structured: Some(Structured {
        place: "/response_format",
        fields: |schema| {
            let named = json!({"name": "reply", "schema": schema, "strict": true});
            json!({"response_format": {"type": "json_schema", "json_schema": named}})
        },
    }),
    read,
};

fn read(body: &Value, _: &Request) -> Option<Answer> {
    let choice = &body["choices"][0];
    let finish = match choice["finish_reason"].as_str() {
        _ if is_said(&choice["error"]) => return None,
        Some("error" | "insufficient_system_resource") => return None,
        Some("content_filter") => Finish::Refused,
        _ if !choice["message"].is_object() => return None,
        Some("length" | "model_length") => Finish::CutOff,
        _ => Finish::Stop,
    };
    // Content is text, nothing, or a list of parts among which some are thinking.
    let content = &choice["message"]["content"];
    let text = content.as_str().map_or_else(|| text_of(items(content), "text", "text"), str::to_owned);
    let (text, finish) = match choice["message"]["refusal"].as_str() {
        Some(refusal) if text.is_empty() && !refusal.is_empty() => (refusal.to_owned(), Finish::Refused),
        _ => (text, finish),
    };
    let usage = &body["usage"];
    let details = &usage["prompt_tokens_details"];
    let read = details.get("cached_tokens").unwrap_or(&usage["prompt_cache_hit_tokens"]);
    Some(Answer {
        text,
        finish,
        tokens: tokens(count(&usage["prompt_tokens"]), billed_output(usage)),
        cached: Cached::of(read, &details["cache_write_tokens"]),
        cost_usd: reported_cost(usage),
        model_version: body["model"].as_str().map(Into::into),
    })
}

/// xAI counts reasoning beside the completion, and others within it. The total tells which it is.
fn billed_output(usage: &Value) -> Option<u32> {
    let completion = count(&usage["completion_tokens"])?;
    let with_reasoning = || {
        let both = completion.checked_add(count(&usage["completion_tokens_details"]["reasoning_tokens"])?)?;
        (both.checked_add(count(&usage["prompt_tokens"])?)? == count(&usage["total_tokens"])?).then_some(both)
    };
    with_reasoning().or(Some(completion))
}
