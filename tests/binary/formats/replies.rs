//! What each wire format makes of a reply. The replies are made up.

use std::time::Instant;

use eval_action::call::{self, Fault, Finish, Reply, Role, Tokens};
use serde_json::{Value, json};

use super::{IDS, ask, project, target};
use crate::support::providers::{Providers, answer, question};
use crate::support::server::Response;

/// The usual reply with some of its top fields replaced, as it is read.
async fn read(id: &str, fields: Value) -> Result<Reply, Fault> {
    let providers = Providers::start(move |request| {
        let mut reply = answer(request, "a");
        reply.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        Response::json(200, reply)
    });
    ask(&target(&project(&providers, 1, id, "")), &[(Role::User, "q0")], None).await
}

#[test]
fn in_each_format_reasoning_is_not_scored_and_an_answer_lost_to_it_is_wrong() {
    let providers = Providers::start(|request| {
        let reply = match &*question(request) {
            "q0" => answer(request, "<think>Not q1.</think>\nq0").to_string(),
            "q1" => answer(request, "Not q0.</think>q1").to_string(),
            question => answer(request, if question == "q2" { "" } else { "<think>q3" })
                .to_string()
                .replace(r#""stop""#, r#""length""#)
                .replace("completed", "incomplete")
                .replace("end_turn", "max_tokens")
                .replace("STOP", "MAX_TOKENS"),
        };
        Response::bytes(200, reply)
    });
    for id in IDS {
        let outcome = project(&providers, 4, id, "").run("run").expect(0, "no_baseline");
        assert_eq!(outcome.says(&["cut off in 2 answers"]).score()["value"], 0.5, "{id}");
    }
}

#[tokio::test]
async fn a_refusal_is_an_answer_and_a_failure_inside_a_200_is_not() {
    let [chat, responses, messages, gemini, converse] = IDS;
    for (id, fields) in [
        (chat, json!({"choices": [{"finish_reason": "content_filter"}]})),
        (
            responses,
            json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}),
        ),
        (responses, json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}})),
        (messages, json!({"stop_reason": "refusal", "content": []})),
        (gemini, json!({"candidates": null, "promptFeedback": {"blockReason": "SAFETY"}})),
        (gemini, json!({"candidates": [{"finishReason": "RECITATION"}]})),
        (converse, json!({"stopReason": "guardrail_intervened"})),
    ] {
        assert_eq!(read(id, fields.clone()).await.unwrap().finish, Finish::Refused, "{fields}");
    }
    for (id, fields) in [
        (chat, json!({"error": {"message": "Lost upstream"}})),
        (chat, json!({"choices": [{"finish_reason": "error", "message": {"content": "Half"}}]})),
        (responses, json!({"status": "failed"})),
        (messages, json!({"content": null})),
        (gemini, json!({"candidates": []})),
        (converse, json!({"output": {}})),
    ] {
        assert_eq!(read(id, fields.clone()).await.unwrap_err().kind, call::FaultKind::Transient, "{fields}");
    }
}

#[tokio::test]
async fn a_cost_is_the_reported_one_or_else_the_listed_one_or_else_unknown() {
    let cost = async |id, fields| read(id, fields).await.unwrap().cost_usd;
    let upstream = json!({"upstream_inference_cost": 0.5});
    assert_eq!(
        cost("openrouter/a/m", json!({"usage": {"cost": 0.25, "cost_details": upstream}})).await,
        Some(0.25)
    );
    let own_key = json!({"usage": {"cost": 0.25, "is_byok": true, "cost_details": upstream}});
    assert_eq!(cost("openrouter/a/m", own_key).await, Some(0.75));
    assert_eq!(cost("xai/m", json!({"usage": {"cost_in_usd_ticks": 25e8}})).await, Some(0.25));
    assert_eq!(cost("openai/gpt-4o", json!({"usage": null})).await, None);
    assert_eq!(cost("ollama/gpt-4o", json!({})).await, None);
    assert_eq!(cost("azure/ours", json!({"model": "gpt-4o"})).await, cost("openai/gpt-4o", json!({})).await);
    for id in [
        "openai/gpt-4o",
        "anthropic/claude-haiku-4-5",
        "gemini/gemini-2.5-flash",
        "vertex_ai/claude-haiku-4-5@20251001",
        "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "groq/llama-3.3-70b-versatile",
        "mistral/mistral-large-latest",
        "deepseek/deepseek-flash",
        "together_ai/meta-llama/Llama-3.3-70B-Instruct-Turbo",
        "xai/grok-4",
    ] {
        assert!(cost(id, json!({})).await.is_some_and(|cost| cost > 0.0), "{id}");
    }

    // At $1 for a million tokens of input, $0.10 read from the cache, $1.25 written to it and $5 of output.
    let usage = json!({
        "input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 400, "output_tokens": 10,
    });
    let reply = read("anthropic/claude-haiku-4-5", json!({"usage": usage})).await.unwrap();
    assert_eq!(reply.tokens, Some(Tokens { input: 1500, output: 10 }));
    assert!((reply.cost_usd.unwrap() - 750e-6).abs() < 1e-12);
}

#[tokio::test]
async fn reasoning_tokens_are_billed_once() {
    for (total, output) in [(110, 10), (114, 14)] {
        let details = json!({"reasoning_tokens": 4});
        let chat = json!({"usage": {
            "prompt_tokens": 100, "completion_tokens": 10, "completion_tokens_details": details, "total_tokens": total,
        }});
        let gemini = json!({"usageMetadata": {
            "promptTokenCount": 100, "candidatesTokenCount": 10, "thoughtsTokenCount": 4, "totalTokenCount": total,
        }});
        for (id, fields) in [("xai/m", chat), ("gemini/m", gemini)] {
            assert_eq!(read(id, fields).await.unwrap().tokens, Some(Tokens { input: 100, output }), "{id}");
        }
    }
}

#[test]
fn googles_minute_is_waited_out_and_its_day_is_not() {
    let limited = |quota: &str| {
        let details = json!([
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.3s"},
        ]);
        Response::json(429, json!([{"error": {"code": 429, "message": "Over quota", "details": details}}]))
    };
    let first = std::sync::OnceLock::new();
    let providers =
        Providers::start(move |request| match first.get_or_init(Instant::now).elapsed().as_millis() {
            ..300 => limited("RequestsPerMinute"),
            _ => Response::json(200, answer(request, "q0")),
        });
    project(&providers, 1, "gemini/m", "").run("run").expect(0, "no_baseline");
    assert_eq!(providers.take().len(), 2);

    let providers = Providers::start(move |_| limited("RequestsPerDayPerProject"));
    project(&providers, 100, "gemini/m", "")
        .run("run")
        .expect(3, "incomplete")
        .says(&["out of credit or quota"]);
    assert!(providers.take().len() <= 8);
}
