//! A provider that is slow, limited, picky or down.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::crowd::Crowd;
use crate::support::model::{Model, completion, refuse, say};
use crate::support::project::Project;
use crate::support::server::{Delivery, Response};

#[test]
fn a_bad_key_costs_at_most_eight_requests_and_is_never_a_score_or_a_baseline() {
    let model = Model::start(|_| refuse(401, "invalid_api_key", "Incorrect API key"));
    let project = Project::of_echoes(&model, 200);
    project.configure("openai/a, openai/b, openai/c", "concurrency: 64");
    let outcome = project
        .run("run --out base")
        .expect(3, "incomplete")
        .says(&["Incorrect API key", "Check the API key"]);
    assert!(outcome.score()["value"].is_null());
    assert!((1..=8).contains(&model.take().len()));
    project.against_baseline().refused(&["incomplete", "cannot be a baseline"]);
}

#[test]
fn a_missing_key_is_named_and_nothing_is_sent() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 3);
    project.configure("{id: openai/m, api_key: $TEAM_KEY}", "");
    let outcome = project.run("run").expect(3, "incomplete").says(&["TEAM_KEY is not set"]);
    assert!(outcome.report["requests"]["sent"] == 0 && model.take().is_empty());
}

#[test]
fn a_quota_or_a_days_wait_is_not_retried() {
    for response in [
        refuse(429, "insufficient_quota", "No credit"),
        refuse(429, "rate_limit_exceeded", "Later").with("retry-after", 86_400),
    ] {
        let model = Model::start(move |_| response.clone());
        Project::of_echoes(&model, 100).run("run").expect(3, "incomplete");
        assert!(model.take().len() <= 8);
    }
}

#[test]
fn every_kind_of_passing_fault_is_retried_until_each_row_is_scored() {
    let model = Model::start(|ask| match (ask.nth, ask.user[1..].parse::<usize>().unwrap() % 10) {
        (0..=6, 0) => refuse(503, "overloaded", "Busy"),
        (0, 1) => Response::bytes(502, "<html>Bad gateway</html>"),
        (0, 2) => say("wrong").delivered(Delivery::CutOff),
        (0, 3) => Response::json(200, json!({"error": {"message": "upstream failed", "code": 502}})),
        (0, 4) => Response::json(200, json!({"choices": []})),
        (6, _) | (7.., 0) | (_, 1..) => say(&ask.user),
    });
    // A row that outlasts its attempts gets another round, as the other rows got through.
    let outcome = Project::of_echoes(&model, 60).run("run").expect(0, "no_baseline");
    assert_eq!((&outcome.score()["value"], &outcome.score()["rows"]), (&json!(1.0), &json!(60)));
    assert_eq!(outcome.report["requests"]["sent"], 60);
}

#[test]
fn everyone_waits_out_a_retry_after() {
    let (limited_at, too_early) = (Mutex::new(None), std::sync::Arc::new(AtomicUsize::new(0)));
    let counter = too_early.clone();
    let model = Model::start(move |ask| {
        let mut limited_at = limited_at.lock().unwrap();
        if limited_at.is_some_and(|at: Instant| at.elapsed() < Duration::from_millis(400)) {
            counter.fetch_add(1, SeqCst);
        } else if ask.user == "q10" && ask.nth == 0 {
            *limited_at = Some(Instant::now());
        } else {
            return say(&ask.user);
        }
        refuse(429, "rate_limit_exceeded", "Slow down").with("retry-after", "0.4")
    });
    let project = Project::of_echoes(&model, 100);
    project.configure("openai/m", "concurrency: 2");
    assert_eq!(project.run("run").expect(0, "no_baseline").score()["rows"], 100);
    assert!(too_early.load(SeqCst) <= 4, "only those on their way may arrive early");
}

#[test]
fn concurrency_is_kept() {
    for (target, more, peak) in [
        ("{id: openai/m, concurrency: 3}", "", 3),
        // A gated latency stops the growth.
        ("openai/m", "metrics: [latency]", 4),
    ] {
        let crowd = Crowd::of(peak);
        let project = Project::of_echoes(&crowd.model, 30);
        project.configure(target, more);
        project.run("run").expect(0, "no_baseline");
        assert_eq!(crowd.peak(), peak, "{target}");
    }
}

#[test]
fn our_defaults_give_way_to_a_reasoning_model_and_the_users_settings_do_not() {
    let model = Model::start(|ask| match (ask.body.get("temperature"), ask.body.get("max_tokens")) {
        (Some(_), _) => refuse(400, "unsupported_value", "'temperature' does not support 0 with this model."),
        (_, Some(_)) => refuse(
            400,
            "unsupported_parameter",
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        ),
        _ => say(&format!("<think>Or maybe not.</think>\n{}", ask.user)),
    });
    let project = Project::of_echoes(&model, 40);
    project.configure("{id: openai/m, max_tokens: 50}", "");
    let outcome = project.run("run").expect(0, "no_baseline").says(&["refused the default temperature"]);
    assert_eq!(outcome.score()["value"], 1.0);
    let asks = model.take();
    assert!(asks.len() <= 48 && asks.last().unwrap().body["max_completion_tokens"] == 50);

    project.configure("{id: openai/m, temperature: 0}", "");
    project.run("run").expect(3, "incomplete").says(&["Change or remove `temperature`"]);
    assert!(model.take().len() <= 8);
}

#[test]
fn a_row_is_answered_or_failed_or_unreached() {
    let model = Model::start(|ask| {
        let mut reply = completion(&ask.user);
        match &*ask.user {
            "q0" => {
                reply["choices"][0] =
                    json!({"message": {"content": null, "refusal": "I cannot."}, "finish_reason": "stop"})
            }
            "q1" => reply["choices"][0] = json!({"message": {"content": ""}, "finish_reason": "length"}),
            "q2" => return refuse(400, "context_length_exceeded", "Too long"),
            "q3" => return refuse(500, "server_error", "Oops"),
            _ => {}
        }
        Response::json(200, reply)
    });
    let project = Project::of_echoes(&model, 100);
    project.configure(
        "openai/m",
        "metrics: [exact_match, {name: exact_match, label: lenient, count_failed: false}]",
    );
    let outcome = project.run("run").expect(0, "no_baseline");
    let outcome = outcome.says(&[
        "refused 1 request",
        "cut off in 1 answer",
        "1 row failed with an error",
        "1 row unreached",
    ]);
    assert_eq!(
        (&outcome.score()["value"], &outcome.report["scores"][1]["value"]),
        (&json!(96.0 / 99.0), &json!(96.0 / 98.0))
    );

    project.configure("openai/m", "gate: {max_unreached: 0}");
    project.run("run").expect(3, "incomplete").says(&["1 of 100 rows got no answer", "Oops"]);
}

#[test]
fn one_dead_target_is_not_hidden_by_a_perfect_one() {
    let model = Model::start(|ask| {
        if ask.body["model"] == "gone" {
            refuse(404, "model_not_found", "No such model")
        } else {
            say(&ask.user)
        }
    });
    let project = Project::of_echoes(&model, 20);
    project.configure("openai/m, openai/gone", "");
    project.run("run").expect(3, "incomplete").says(&["`gone`", "No such model"]);
}

#[test]
fn a_budget_stops_the_run_and_keeps_what_was_paid_for() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 100);
    let target = "{id: openai/m, pinned: true, price: {input: 90, output: 100}}";
    project.configure(target, "budget_usd: 0.195");
    let outcome = project.run("run").expect(3, "incomplete").says(&["budget_usd"]);
    assert_eq!(model.take().len(), 20);
    assert!((outcome.report["requests"]["cost_usd"].as_f64().unwrap() - 0.2).abs() < 1e-9);
    project.configure(target, "");
    project.run("run").expect(0, "no_baseline").says(&["cost per 1,000 rows | $10.00"]);
    assert_eq!(model.take().len(), 80);
}
