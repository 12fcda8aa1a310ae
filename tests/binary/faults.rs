//! A network that spoils 30% of all requests changes no score, for a model, a judge or a service.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::model::{Model, refuse, say};
use crate::support::project::Project;
use crate::support::server::{Delivery, Request, Response, serve};

const PAGE: &str = "<!DOCTYPE html><html><body><h1>Please try again later</h1></body></html>";

type Spoiler = fn(Response) -> Response;

/// Every seventh row is answered wrongly.
fn healthy(request: &Request) -> Response {
    let body = request.json();
    let said = body["messages"].as_array().map_or(&body["prompt"], |turns| &turns.last().unwrap()["content"]);
    let said = said.as_str().unwrap();
    if body["model"] == "judge" {
        return say(if said.contains("no idea") { "Score: 2" } else { "Score: 5" });
    }
    let answer = if said[1..].parse::<usize>().unwrap() % 7 == 0 { "no idea" } else { said };
    if request.path == "/ask" { Response::json(200, json!({"answer": answer})) } else { say(answer) }
}

/// Each request's luck depends only on itself and on how often it was sent. One row has bad luck six times running.
fn scores(rows: usize, retry: &str, spoil: Spoiler) -> Value {
    let sent = Mutex::new(HashMap::new());
    let mut project = Project::of_echoes(&Model::echo(), rows);
    let address = serve(move |request| {
        let nth: u32 =
            *sent.lock().unwrap().entry(request.body.clone()).and_modify(|nth| *nth += 1).or_default();
        let mut luck = DefaultHasher::new();
        (&request.body, nth).hash(&mut luck);
        let is_unlucky = nth < 6 && request.json()["prompt"] == "q100";
        if is_unlucky || luck.finish() % 10 < 3 { spoil(healthy(&request)) } else { healthy(&request) }
    });
    project.set("FLAKY", &address);
    project.configure(
        "{id: openai/m, base_url: $FLAKY}, {label: app, url: $FLAKY/ask, answer: /answer}",
        &format!(
            "metrics: [exact_match, {{name: llm_judge, model: {{id: openai/judge, base_url: $FLAKY}}}}]\n\
             concurrency: 16\nretry: {{base_delay: 0.005, max_delay: 0.02, {retry}}}"
        ),
    );
    project.run("run").expect(0, "no_baseline").report["scores"].take()
}

fn assert_harmless(rows: usize, retry: &str, spoilers: &[Spoiler]) {
    let expected = scores(rows, "", |response| response);
    assert!(expected.as_array().unwrap().iter().all(|score| score["rows"] == rows && score["value"] != 1.0));
    for (at, spoil) in spoilers.iter().enumerate() {
        assert_eq!(scores(rows, retry, *spoil), expected, "spoiler {at}");
    }
}

#[test]
fn errors_and_error_pages_change_no_score() {
    let spoilers: [Spoiler; 3] = [
        |_| refuse(500, "server_error", "Oops"),
        |_| Response::bytes(502, PAGE).with("content-type", "text/html"),
        |_| Response::bytes(200, PAGE).with("content-type", "text/html"),
    ];
    assert_harmless(120, "", &spoilers);
}

#[test]
fn dropped_connections_and_cut_off_bodies_change_no_score() {
    let spoilers: [Spoiler; 3] = [
        |response| response.delivered(Delivery::Dropped),
        |response| response.delivered(Delivery::CutOff),
        |response| response.delivered(Delivery::CutOffQuietly),
    ];
    assert_harmless(120, "", &spoilers);
}

#[test]
fn a_reply_that_trickles_for_ever_changes_no_score() {
    let trickle = |_| Response::bytes(200, " ").delivered(Delivery::Endless(Duration::from_millis(20)));
    // On a busy machine a healthy reply can time out too, which must cost no more than another attempt.
    assert_harmless(12, "timeout: 0.3, max_attempts: 1000", &[trickle]);
}
