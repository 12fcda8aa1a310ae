//! What each wire format sends. The bodies are what the makers' Python SDKs sent for the same call.

mod replies;

use std::sync::Arc;
use std::time::Duration;

use eval_action::call::{self, Attempt, Fault, Message, Reply, Role, Target, Tokens};
use eval_action::config::Plan;
use eval_action::source::WorkingTree;
use serde_json::{Value, json};

use crate::support::model::{Model, completion};
use crate::support::project::Project;
use crate::support::providers::{Providers, answer, question};
use crate::support::server::{Request, Response};

const IDS: [&str; 5] = ["llamafile/m", "llamafile/responses/m", "anthropic/m", "gemini/m", "bedrock/m"];

fn project(providers: &Providers, rows: usize, id: &str, settings: &str) -> Project {
    providers.project(rows, &format!("{{id: '{id}', base_url: 'URL', {settings}}}"), "VERTEXAI_PROJECT=p")
}

/// The target of a project's config, for requests that only a judge or a conversation would make.
fn target(project: &Project) -> Target {
    let environment = project.variables.iter().cloned().collect();
    let plan = Plan::load(&WorkingTree::default(), &project.path("eval.yaml"), &environment).unwrap();
    plan.tasks[0].targets[0].clone()
}

async fn ask(target: &Target, turns: &[(Role, &str)], schema: Option<Value>) -> Result<Reply, Fault> {
    let messages = turns.iter().map(|&(role, text)| Message::new(role, text)).collect();
    let request = call::Request { messages, schema: schema.map(Arc::new), ..Default::default() };
    let attempt = Attempt { is_last: true, timeout: Duration::from_secs(60), log: Arc::new(|_| {}) };
    target.access().unwrap().backend.ask(&request, &attempt).await
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"], "additionalProperties": false})
}

fn refusal(message: &str) -> Response {
    Response::json(400, json!({"error": {"message": message}}))
}

fn holds(request: &Request, word: &str) -> bool {
    String::from_utf8_lossy(&request.body).contains(word)
}

#[test]
fn settings_are_sent_in_each_formats_own_words() {
    let chat = |limit: &str, seed: &str| {
        json!({
            "model": "m", "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "q0"}],
            "temperature": 0, limit: 9, "top_p": 0.5, seed: 7, "stop": ["END"], "reasoning_effort": "low",
        })
    };
    // Anthropic's SDK has moved to the version that takes no sampling, so those two fields are not from it.
    let messages = |field: &str, value: &str| {
        json!({
            field: value, "system": "Be brief.", "messages": [{"role": "user", "content": "q0"}], "max_tokens": 9,
            "stop_sequences": ["END"], "output_config": {"effort": "low"}, "temperature": 0, "top_p": 0.5,
        })
    };
    let responses = json!({
        "model": "m", "instructions": "Be brief.", "input": [{"type": "message", "role": "user", "content": "q0"}],
        "temperature": 0, "max_output_tokens": 9, "top_p": 0.5, "reasoning": {"effort": "low"}, "store": false,
    });
    let gemini = json!({
        "systemInstruction": {"role": "user", "parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts": [{"text": "q0"}]}],
        "generationConfig": {
            "temperature": 0, "maxOutputTokens": 9, "topP": 0.5, "seed": 7, "stopSequences": ["END"],
            "thinkingConfig": {"thinkingLevel": "low"},
        },
    });
    let converse = json!({
        "system": [{"text": "Be brief."}], "messages": [{"role": "user", "content": [{"text": "q0"}]}],
        "inferenceConfig": {"temperature": 0, "maxTokens": 9, "topP": 0.5, "stopSequences": ["END"]},
        "outputConfig": {"effort": "low"},
    });
    let providers = Providers::echo();
    for (id, body) in [
        ("azure/m", chat("max_completion_tokens", "seed")),
        ("groq/m", chat("max_completion_tokens", "seed")),
        ("mistral/m", chat("max_tokens", "random_seed")),
        ("ollama/m", chat("max_tokens", "seed")),
        ("openai/responses/m", responses),
        ("anthropic/m", messages("model", "m")),
        ("bedrock/invoke/m", messages("anthropic_version", "bedrock-2023-05-31")),
        ("vertex_ai/claude-m", messages("anthropic_version", "vertex-2023-10-16")),
        ("gemini/m", gemini.clone()),
        ("vertex_ai/m", gemini),
        ("bedrock/m", converse),
    ] {
        let stop = if id.contains("responses") { "" } else { "stop: END" };
        let project = project(
            &providers,
            1,
            id,
            &format!("max_tokens: 9, top_p: 0.5, params: {{reasoning_effort: low, {stop}}}"),
        );
        project.edit("eval.yaml", "metrics:", "seed: 7\nprompt: {system: Be brief.}\nmetrics:");
        assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0, "{id}");
        let request = providers.only_request();
        assert_eq!(request.json(), body, "{id}");
        assert_eq!(request.header("anthropic-version"), if id == "anthropic/m" { "2023-06-01" } else { "" });
    }
}

#[test]
fn params_are_merged_into_the_body_and_overrule_our_defaults() {
    let providers = Providers::echo();
    let sent = |id, settings| {
        project(&providers, 1, id, settings).run("run").expect(0, "no_baseline");
        providers.only_request()
    };
    let gemini = sent("gemini/m", "max_tokens: 9, params: {generationConfig: {temperature: 1}}");
    assert_eq!(gemini.json()["generationConfig"], json!({"temperature": 1, "maxOutputTokens": 9}));
    let claude = sent(
        "anthropic/m",
        "temperature: null, params: {api_version: 2026-10-21, thinking: {budget_tokens: 9000}}",
    );
    assert_eq!(
        (claude.header("anthropic-version"), &claude.json()["max_tokens"]),
        ("2026-10-21", &json!(17_192))
    );
    assert!(!holds(&claude, "api_version") && !holds(&claude, "temperature"));
}

#[tokio::test]
async fn a_conversation_and_a_schema_are_sent_in_each_formats_own_shape() {
    use Role::*;
    let turns = [(System, "One."), (System, "Two."), (User, "q0"), (Assistant, "a"), (User, "b")];
    let named = json!({"name": "reply", "schema": schema(), "strict": true});
    let in_text = json!({"jsonSchema": {"name": "reply", "schema": schema().to_string()}});
    let expected = [
        json!({
            "/messages/1": {"role": "system", "content": "Two."}, "/messages/3": {"role": "assistant", "content": "a"},
            "/response_format": {"type": "json_schema", "json_schema": named},
        }),
        json!({
            "/instructions": "One.\n\nTwo.", "/input/1": {"type": "message", "role": "assistant", "content": "a"},
            "/text": {"format": {"type": "json_schema", "name": "reply", "schema": schema(), "strict": true}},
        }),
        json!({
            "/system": "One.\n\nTwo.", "/messages/1": {"role": "assistant", "content": "a"}, "/max_tokens": 8192,
            "/output_config": {"format": {"type": "json_schema", "schema": schema()}},
        }),
        json!({
            "/systemInstruction/parts": [{"text": "One.\n\nTwo."}], "/contents/1": {"role": "model", "parts": [{"text": "a"}]},
            "/generationConfig": {"temperature": 0, "responseMimeType": "application/json", "responseJsonSchema": schema()},
        }),
        json!({
            "/system": [{"text": "One.\n\nTwo."}], "/messages/1": {"role": "assistant", "content": [{"text": "a"}]},
            "/outputConfig": {"textFormat": {"type": "json_schema", "structure": in_text}},
        }),
    ];
    let providers = Providers::echo();
    for (id, expected) in IDS.into_iter().zip(expected) {
        let reply = ask(&target(&project(&providers, 1, id, "")), &turns, Some(schema())).await.unwrap();
        assert_eq!((&*reply.text, reply.tokens), ("q0", Some(Tokens { input: 100, output: 10 })), "{id}");
        let body = providers.only_request().json();
        for (place, value) in expected.as_object().unwrap() {
            assert_eq!(body.pointer(place), Some(value), "{id} {place}");
        }
    }
}

#[tokio::test]
async fn a_schema_gives_way_for_good_only_if_that_is_what_the_server_refused() {
    let providers = Providers::start(|request| match &*question(request) {
        "q1" => refusal("This row is odd"),
        _ if holds(request, "additionalProperties") => refusal("Not available"),
        question => Response::json(200, answer(request, question)),
    });
    for id in IDS {
        let target = target(&project(&providers, 1, id, ""));
        for (question, is_answered, requests) in [("q1", false, 2), ("q0", true, 2), ("q0", true, 1)] {
            let reply = ask(&target, &[(Role::User, question)], Some(schema())).await;
            assert_eq!((reply.is_ok(), providers.take().len()), (is_answered, requests), "{id} {question}");
        }
    }
}

#[test]
fn in_each_format_our_temperature_gives_way_and_the_users_settings_do_not() {
    let providers = Providers::start(|request| match request {
        _ if holds(request, "temperature") => refusal("`temperature` is deprecated for this model."),
        _ if holds(request, "top_p") || holds(request, "topP") => refusal("top_p: not permitted"),
        _ => Response::json(200, answer(request, &question(request))),
    });
    for id in IDS {
        let outcome = project(&providers, 20, id, "").run("run").expect(0, "no_baseline");
        assert_eq!(outcome.says(&["refused the default temperature"]).score()["value"], 1.0);
        assert!(providers.take().len() <= 28, "{id}");
        for setting in ["temperature", "top_p"] {
            let outcome = project(&providers, 20, id, &format!("{setting}: 0")).run("run");
            outcome.expect(3, "incomplete").says(&[&format!("Change or remove `{setting}`")]);
            assert!(providers.take().len() <= 16, "{id}");
        }
    }
}

#[test]
fn an_error_field_that_says_nothing_is_no_error() {
    let model = Model::start(|ask| {
        let mut reply = completion(&ask.user);
        (reply["error"], reply["choices"][0]["error"]) = (json!(false), json!(""));
        Response::json(200, reply)
    });
    assert_eq!(Project::of_echoes(&model, 2).run("run").expect(0, "no_baseline").score()["value"], 1.0);
}

#[test]
fn a_free_model_keeps_to_its_pace_unless_the_entry_gives_another() {
    let providers = Providers::echo();
    let pace =
        |id, settings| target(&project(&providers, 1, id, settings)).access().unwrap().requests_per_minute;
    assert_eq!(pace("openrouter/a/m:free", ""), Some(20.0));
    assert_eq!(pace("openrouter/a/m:free", "requests_per_minute: 5"), Some(5.0));
    assert_eq!(pace("openrouter/a/m", ""), None);
}
