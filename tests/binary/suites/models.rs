use std::sync::{Arc, Mutex};

use serde_json::json;

use super::suite;
use crate::support::model::Model;
use crate::support::server::{Response, serve};

const SECRET: &str = "marked-0123456789";

#[test]
fn a_providers_model_has_a_key_made_from_its_id() {
    let model = Model::echo();
    for entry in
        ["{$provider: openai/GPT-4.1-nano}", "'$provider: openai/GPT-4.1-nano'", "openai/GPT-4.1-nano"]
    {
        let evaluation = "evaluation: {task_specifications: [{task_key: t, model_key: openai$gpt-4-1-nano, task_config: {spare: []}}]}";
        let outcome = suite(&model, 1, "", &format!("models: [{entry}]\n{evaluation}"))
            .run("run")
            .expect(0, "no_baseline");
        assert!(outcome.log.contains("task_config.spare: no `config_spec` declares this"), "{}", outcome.log);
        assert_eq!(model.take()[0].body["model"], "GPT-4.1-nano");
    }
}

#[test]
fn each_connection_is_asked_as_it_says() {
    let model = Model::echo();
    let custom =
        format!("url: '{}/chat/completions', model_key: own, api_key: << secrets.PASS >>", model.url);
    for (config, name, key) in [
        (
            "connection_type: provider_connection, provider_id: openai, model_key: hosted".to_owned(),
            "hosted",
            "sk-test-0123456789",
        ),
        (custom.clone(), "own", SECRET),
        (format!("{custom}, adapter: {{key: latticeflow$openai_chat_completion}}"), "own", SECRET),
    ] {
        let mut project = suite(
            &model,
            1,
            "",
            &format!(
                "secrets: {{PASS: $PASS}}\nmodels: [{{key: m, rate_limit: 600, max_concurrent_requests: 1, config: {{{config}}}}}]"
            ),
        );
        project.set("PASS", SECRET);
        assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0);
        let ask = model.take().pop().unwrap();
        assert_eq!((&ask.body["model"], ask.authorization), (&json!(name), format!("Bearer {key}")));
    }
    let project = suite(&model, 2, "", "models: [{key: m, config: {connection_type: placeholder}}]");
    assert_eq!(project.run("run").says(&["2 empty answers"]).score()["value"], 0.0);
}

#[test]
fn an_adapter_gets_its_own_fields_back_in_later_turns_and_leaks_no_secret() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let url = serve(move |request| {
        log.lock().unwrap().push(request.clone());
        let text = format!("{} {}", request.header("authorization"), request.header("x-tenant"));
        Response::json(200, json!({"say": text, "thread": format!("T {text}"), "used": 3}))
    });
    let more = format!(
        "secrets: {{PASS: $PASS, TENANT: literal-0123456789}}
models:
- key: m
  price: {{input: 1000000, output: 0}}
  config:
    url: {url}/talk
    model_key: own
    api_key: << secrets.PASS >>
    custom_headers: {{X-Tenant: 'id=<< secrets.TENANT >>'}}
    adapter: {{key: threads}}
model_adapters:
- key: threads
  process_input:
    language: jinja
    source_code: |
      {{% set earlier = input.messages | selectattr('role', 'eq', 'assistant') | list %}}
      {{\"to\": \"{{{{ model_info.model_key }}}}\", \"text\": \"{{{{ input.messages[-1].content | json_escape }}}}\",
       \"thread\": {{{{ (earlier[-1].thread if earlier else none) | tojson }}}}}}
  process_output:
    language: jinja
    source_code: |
      {{% set reply = body | fromjson %}}
      {{\"choices\": [{{\"message\": {{{{ {{'role': 'assistant', 'content': reply.say}} | merge({{'thread': reply.thread}}) | tojson }}}}}}],
       \"usage\": {{\"num_prompt_tokens\": {{{{ reply.used }}}}, \"num_completion_tokens\": 1}}}}"
    );
    let turn = "{type: chat_message, role: user, content: '\"{{ sample.input }}\"'}, {type: generate}";
    let mut project = suite(
        &Model::echo(),
        1,
        &format!("solver: {{type: multi_turn_solver, message_builders: [{turn}, {turn}]}}"),
        &more,
    );
    project.set("PASS", SECRET);
    let outcome = project.run("run --export html,csv,yaml,xml").expect(0, "no_baseline");
    assert_eq!(outcome.report["requests"]["cost_usd"], 6.0);
    let requests = seen.lock().unwrap();
    assert_eq!(
        (requests[0].header("authorization"), requests[0].header("x-tenant")),
        (&*format!("Bearer {SECRET}"), "id=literal-0123456789")
    );
    assert_eq!(requests[0].json(), json!({"to": "own", "text": "\"q0\"", "thread": null}));
    assert_eq!(requests[1].json()["thread"], "T Bearer [secret] id=[secret]");
    let files = std::fs::read_dir(project.path(".eval"))
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert!(!(files.collect::<String>() + &outcome.log + &project.run("show 1").log).contains("-0123456789"));
}

#[test]
fn the_identity_adapter_passes_both_ways_and_an_error_fails_its_row() {
    let url = serve(|request| match request.json()["messages"][0]["content"].clone() {
        text if text == "q1" => Response::json(200, json!({"error": "no can do"})),
        text => {
            Response::json(200, json!({"choices": [{"message": {"role": "assistant", "content": text}}]}))
        }
    });
    let models =
        format!("models: [{{key: m, config: {{url: '{url}', adapter: {{key: latticeflow$identity}}}}}}]");
    assert_eq!(suite(&Model::echo(), 4, "", &models).run("run").says(&["no can do"]).score()["value"], 0.75);
}
