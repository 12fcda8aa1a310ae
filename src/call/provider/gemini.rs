//! Google's generateContent format, at the Gemini API and at Vertex.

use serde_json::{Value, json};

use super::ChatModel;
use super::wire::{Answer, Structured, Wire, count, instructions, items, turns};
use crate::call::price::Cached;
use crate::call::{Finish, Request, Role, Tokens};

pub const WIRE: Wire = Wire {
    reserved: &["contents", "systemInstruction"],
    places: &[
        ("temperature", "/generationConfig/temperature"),
        ("max_tokens", "/generationConfig/maxOutputTokens"),
        ("top_p", "/generationConfig/topP"),
        ("top_k", "/generationConfig/topK"),
        ("seed", "/generationConfig/seed"),
        ("stop", "/generationConfig/stopSequences"),
        ("reasoning_effort", "/generationConfig/thinkingConfig/thinkingLevel"),
    ],
    body,
    structured: Some(Structured {
        place: "/generationConfig/responseMimeType",
        fields: |schema| json!({"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": schema}}),
    }),
    read,
};

fn body(_: &ChatModel, request: &Request) -> Value {
    let content = |(role, text): (Role, String)| json!({"role": if role == Role::Assistant { "model" } else { "user" }, "parts": [{"text": text}]});
    let contents: Vec<_> = turns(request).into_iter().map(content).collect();
    let system = instructions(request).map(|text| content((Role::System, text)));
    json!({"systemInstruction": system, "contents": contents})
}

fn read(body: &Value, _: &Request) -> Option<Answer> {
    let candidate = &body["candidates"][0];
    let parts = items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true);
    let text: String = parts.filter_map(|part| part["text"].as_str()).collect();
    let finish = match candidate["finishReason"].as_str() {
        _ if body["promptFeedback"]["blockReason"].is_string() => Finish::Refused,
        Some("MAX_TOKENS" | "CONTINUATION") => Finish::CutOff,
        Some(
            "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR"
            | "LANGUAGE",
        ) => Finish::Refused,
        Some("OTHER" | "MALFORMED_RESPONSE") | None if text.is_empty() => return None,
        _ => Finish::Stop,
    };
    let usage = &body["usageMetadata"];
    Some(Answer {
        text,
        finish,
        tokens: billed(usage),
        cached: Cached::of(&usage["cachedContentTokenCount"], &Value::Null),
        cost_usd: None,
        model_version: body["modelVersion"].as_str().map(Into::into),
    })
}

/// Google leaves out a count of zero. Thoughts are billed as output, and only some models count them in it.
fn billed(usage: &Value) -> Option<Tokens> {
    let part = |name: &str| count(&usage[name]).unwrap_or(0);
    let input = count(&usage["promptTokenCount"])?.checked_add(part("toolUsePromptTokenCount"))?;
    let answer = part("candidatesTokenCount");
    let holds_thoughts = input.checked_add(answer)? == part("totalTokenCount");
    let output = if holds_thoughts { answer } else { answer.checked_add(part("thoughtsTokenCount"))? };
    Some(Tokens { input, output })
}
