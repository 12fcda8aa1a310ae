//! The user's HTTP service as a target.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::model::Model;
use crate::support::project::Project;
use crate::support::server::{Request, Response, serve};

fn echo(request: &Request) -> Response {
    Response::json(200, json!({"result": {"text": request.json()["q"]}}))
}

fn project(rows: usize, handle: impl Fn(Request) -> Response + Send + Sync + 'static) -> Project {
    let mut project = Project::of_echoes(&Model::echo(), rows);
    project.set("APP", &serve(handle));
    project.configure("{label: app, url: $APP/ask, body: {q: '{input}'}, answer: /result/text}", "");
    project
}

#[test]
fn every_form_of_template_keeps_a_row_as_text() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let mut project = project(1, move |request| {
        log.lock().unwrap().push(request.clone());
        echo(&request)
    });
    let text = "say \"hi\", \\ {input} {{ 1 }}\nand go";
    project.write("data.jsonl", json!({"input": text, "expected_output": text}).to_string());
    project.set("APP_PASS", "letmein-12345");
    for templates in [
        "body: {q: '{prompt}', n: 1}, answer: /result/text",
        "body: {q: '{{ input }}', n: '{{ messages | length }}'}, answer: '{{ json.result.text }}'",
        r#"body: '{"q": "{input}", "n": 1}', answer: '{{ (body | fromjson).result.text }}'"#,
        r#"body: '{"q": {{ prompt | tojson }}, "n": 1}', answer: /result/text"#,
    ] {
        project.configure(
            &format!("{{url: $APP/ask, headers: {{Authorization: Bearer $APP_PASS}}, {templates}}}"),
            "",
        );
        assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0);
        let request = seen.lock().unwrap().pop().unwrap();
        assert_eq!((&*request.path, request.header("authorization")), ("/ask", "Bearer letmein-12345"));
        assert_eq!(request.json(), json!({"q": text, "n": 1}));
    }
}

#[test]
fn a_row_that_keeps_getting_5xx_fails_while_others_get_through() {
    let project =
        project(
            20,
            |request| {
                if request.json()["q"] == "q19" { Response::bytes(500, "Oops") } else { echo(&request) }
            },
        );
    let outcome =
        project.run("run").expect(0, "no_baseline").says(&["1 row failed with an error", "HTTP 500"]);
    assert_eq!((&outcome.score()["value"], &outcome.score()["rows"]), (&json!(0.95), &json!(20)));
}

#[test]
fn an_outage_that_starts_halfway_fails_no_row() {
    let requests = AtomicUsize::new(0);
    let project = project(20, move |request| {
        if requests.fetch_add(1, SeqCst) < 15 { echo(&request) } else { Response::bytes(503, "Down") }
    });
    let outcome = project.run("run").expect(3, "incomplete").says(&["5 of 20 rows got no answer"]);
    assert_eq!(outcome.score()["value"], 1.0);
}

#[test]
fn a_pinned_service_is_reused_and_asked_again_as_the_base() {
    let project = project(20, |request| match request.json()["q"].as_str().unwrap().strip_prefix("Harm ") {
        Some(row) => Response::json(200, json!({"result": {"text": row.replace('1', "?")}})),
        None => echo(&request),
    });
    project.edit("eval.yaml", "body: {q: '{input}'}", "pinned: true, body: {q: '{prompt}'}");
    project.store_baseline();
    assert_eq!(project.against_baseline().expect(0, "passed").report["requests"]["sent"], 0);
    project.edit("eval.yaml", "models:", "prompt: 'Harm {input}'\nmodels:");
    let outcome = project.against_baseline().expect(1, "failed");
    assert_eq!(outcome.report["requests"]["sent"], 20 + 11 * 8);
}

#[test]
fn a_wrong_template_is_refused_before_any_request() {
    let project = project(2, |_| unreachable!());
    for (templates, words) in [
        ("body: {q: '{inptu}'}", "Did you mean `input`?"),
        ("body: {q: '{expected_output}'}", "must not see"),
        ("body: {q: '{{ expected_output }}'}", "no variable `expected_output`"),
        ("body: {q: {input}}", "no placeholder"),
        ("answer: text", "JSON pointer"),
        ("answer: '{{ jsno.text }}'", "Did you mean `json`?"),
    ] {
        project.configure(&format!("{{url: $APP, {templates}}}"), "");
        project.run("run").refused(&["models[0]", words]);
    }
}

#[test]
fn a_404_or_403_for_one_row_fails_that_row_alone() {
    for status in [403, 404] {
        let project = project(20, move |request| {
            if request.json()["q"] == "q15" { Response::bytes(status, "No") } else { echo(&request) }
        });
        assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 0.95);
    }
}

#[test]
fn an_error_inside_a_200_is_tried_again() {
    let seen = Mutex::new(std::collections::HashSet::new());
    let project = project(20, move |request| {
        if seen.lock().unwrap().insert(request.json()["q"].to_string()) {
            Response::json(200, json!({"error": {"message": "overloaded"}}))
        } else {
            echo(&request)
        }
    });
    assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0);
}

#[test]
fn an_outage_that_says_200_is_no_answer_unless_the_config_asks_for_the_body() {
    for body in ["<!DOCTYPE html><p>Back soon", r#"{"error": "overloaded"}"#] {
        let project = project(3, move |_| Response::bytes(200, body));
        project.configure("{url: $APP}", "");
        project.run("run").expect(3, "incomplete");
        project.configure("{url: $APP, answer: '{{ body }}'}", "");
        project.run("run").expect(0, "no_baseline");
    }
}
