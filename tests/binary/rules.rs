//! The rules of the verdict, one at a time.

use serde_json::json;

use crate::support::model::{Ask, Model, completion, refuse, say};
use crate::support::project::{Outcome, Project};
use crate::support::server::Response;

const PINNED: &str = "{id: openai/m, pinned: true}";

fn row(ask: &Ask) -> usize {
    ask.user[1..].parse().unwrap()
}

/// A baseline that is right on every row, and then a change that `behave` answers for.
fn change(rows: usize, settings: &str, behave: fn(&Ask) -> Option<Response>) -> (Outcome, Project, Model) {
    let model = Model::start(move |ask| {
        (ask.system == "new").then(|| behave(ask)).flatten().unwrap_or_else(|| say(&ask.user))
    });
    let project = Project::new(&model);
    let line = |row| {
        format!(
            "{}\n",
            json!({"input": format!("q{row}"), "expected_output": format!("q{row}"), "vital": row == 0})
        )
    };
    project.write("data.jsonl", (0..rows).map(line).collect::<String>());
    project.configure(PINNED, settings);
    project.run("run --out base");
    model.take();
    project.configure(PINNED, &format!("{settings}\nprompt: {{system: new}}"));
    (project.against_baseline(), project, model)
}

fn breaks<const ROWS: usize>(ask: &Ask) -> Option<Response> {
    (row(ask) < ROWS).then(|| say("wrong"))
}

#[test]
fn one_broken_row_among_many_is_steady_and_costs_no_retest() {
    let (outcome, _, model) = change(200, "", breaks::<1>);
    assert_eq!(outcome.expect(0, "passed").score()["status"], "steady");
    assert_eq!(model.take().len(), 200);
}

#[test]
fn a_small_real_loss_is_a_warning_unless_the_gate_is_strict() {
    assert_eq!(
        change(100, "", breaks::<2>).0.expect(0, "warning").says(&["`q1`"]).score()["status"],
        "slipped"
    );
    change(100, "gate: {strict: true}", breaks::<2>).0.expect(1, "warning").says(&["`gate.strict` is on"]);
    change(100, "", breaks::<3>).0.expect(1, "failed");
}

#[test]
fn a_tolerance_is_the_users_to_set() {
    change(100, "gate: {tolerance: 0.1}", breaks::<10>).0.expect(0, "passed");
    change(100, "gate: {tolerance: 0.1}", breaks::<11>).0.expect(1, "failed");
    change(200, "gate: {tolerance: 0.1}\nmetrics: [{name: exact_match, tolerance: 0}]", breaks::<2>)
        .0
        .expect(1, "failed");
    change(100, "metrics: [{name: exact_match, gate: false}, {name: accuracy, tolerance: 1}]", breaks::<50>)
        .0
        .expect(0, "passed")
        .says(&["not gated"]);
}

#[test]
fn rows_that_only_flicker_are_not_a_regression() {
    let flickers = |ask: &Ask| (row(ask) < 4 && ask.nth == 0).then(|| say("wrong"));
    assert_eq!(
        change(50, "", flickers).0.expect(0, "warning").says(&["may be luck", "(1 of 5)"]).score()["status"],
        "unclear"
    );
}

#[test]
fn a_must_pass_row_fails_the_build_once_its_loss_is_confirmed() {
    let mapping = "mapping: {input: input, expected: expected_output, must_pass: vital}";
    change(300, mapping, breaks::<1>)
        .0
        .expect(1, "failed")
        .says(&["1 must-pass row broke", "`1` (must pass)"]);
    change(100, mapping, breaks::<30>).0.says(&["30 rows broke, including 1 must-pass row (`1`)"]);
    change(300, mapping, |ask| (row(ask) == 0 && ask.nth == 0).then(|| say("wrong"))).0.expect(0, "passed");
    change(300, mapping, |ask| (row(ask) == 0).then(|| refuse(500, "error", "Down")))
        .0
        .expect(3, "incomplete");
}

#[test]
fn unreached_rows_are_left_out_unless_they_could_change_the_verdict() {
    let outcome =
        change(200, "", |ask| (row(ask) < 2).then(|| refuse(500, "error", "Down"))).0.expect(0, "passed");
    assert_eq!((&outcome.score()["rows"], &outcome.score()["delta"]), (&json!(198), &json!(0.0)));
    let outcome = change(200, "", |ask| (row(ask) < 4).then(|| refuse(500, "error", "Down"))).0;
    outcome.expect(3, "incomplete").says(&["enough to change the verdict"]);
    change(
        200,
        "",
        |ask| if row(ask) > 195 { Some(refuse(500, "error", "Down")) } else { breaks::<40>(ask) },
    )
    .0
    .expect(1, "failed");
}

#[test]
fn retests_stay_within_their_budget() {
    let (outcome, _, model) = change(200, "gate: {retest_budget: 100}", breaks::<80>);
    outcome.expect(1, "failed");
    assert_eq!(model.take().len(), 200 + 96);
}

#[test]
fn bounds_need_no_baseline() {
    let project =
        Project::of_echoes(&Model::start(|ask| breaks::<2>(ask).unwrap_or_else(|| say(&ask.user))), 10);
    project.configure(PINNED, "metrics: [{name: exact_match, min: 0.8}]");
    project.run("run").expect(0, "no_baseline");
    project.configure(PINNED, "metrics: [{name: exact_match, min: 0.8}]\ngate: {strict: true}");
    project.run("run").expect(1, "no_baseline");
    project.configure(PINNED, "metrics: [{name: exact_match, min: 0.9}]");
    project.run("run").expect(1, "failed").says(&["exact_match is 80.0, below its minimum of 90.0"]);
}

#[test]
fn cost_is_shown_always_and_gated_when_listed() {
    let wordy = |ask: &Ask| {
        let mut reply = completion(&ask.user);
        reply["usage"]["cost"] = json!(0.000_15);
        Some(Response::json(200, reply))
    };
    let model =
        Model::start(move |ask| wordy(ask).filter(|_| ask.system == "new").unwrap_or_else(|| say(&ask.user)));
    let project = Project::of_echoes(&model, 20);
    // 100 tokens in and 10 out, at $0.10 and $0.50 a million.
    let luna = "{id: openai/gpt-6-luna, pinned: true}";
    project.configure(luna, "");
    project.store_baseline();
    project.configure(luna, "prompt: {system: new}");
    project
        .against_baseline()
        .expect(0, "passed")
        .says(&["| cost per 1,000 rows | $0.015 | $0.15 | +900% |", "latency per row"]);
    project.configure(luna, "prompt: {system: new}\nmetrics: [exact_match, cost]");
    project.against_baseline().expect(1, "failed").says(&["cost rose 900%"]);
}

#[test]
fn a_slower_answer_fails_a_listed_latency_and_a_reused_one_is_not_compared() {
    let slow = |_: &Ask| {
        std::thread::sleep(std::time::Duration::from_millis(250));
        None
    };
    let (outcome, project, _) = change(12, "metrics: [latency]\nconcurrency: 16", slow);
    outcome.expect(1, "failed").says(&["latency rose"]);
    project.configure(PINNED, "metrics: [latency]");
    assert!(project.against_baseline().expect(0, "passed").score()["delta"].is_null());
}

#[test]
fn a_weaker_check_is_a_warning_and_a_new_metric_has_a_baseline_at_once() {
    let project = Project::of_echoes(&Model::echo(), 10);
    project.configure(PINNED, "metrics: [{name: exact_match, min: 0.5}]");
    project.store_baseline();
    for (settings, words) in [
        ("metrics: [exact_match]", "loosened: `exact_match.min`"),
        ("metrics: [{name: exact_match, min: 0.5}]\ngate: {tolerance: 0.2}", "loosened: `gate.tolerance`"),
        ("metrics: [accuracy]", "the metric `exact_match` is no longer checked"),
    ] {
        project.configure(PINNED, settings);
        project.against_baseline().expect(0, "warning").says(&[words]);
    }
    let scores = &project.against_baseline().report["scores"];
    assert_eq!((&scores[0]["baseline"], &scores[1]["status"]), (&json!(1.0), &json!("removed")));

    project.configure(PINNED, "metrics: [{name: exact_match, min: 0.5}]");
    project.edit("data.jsonl", r#""expected_output": "q3""#, r#""expected_output": """#);
    project.against_baseline().expect(0, "warning").says(&["1 row removed"]);
}

#[test]
fn a_new_form_of_answer_cannot_hide_a_drop_behind_unfair_zeros() {
    let as_json = |ask: &Ask| {
        Some(say(&json!({"answer": if row(ask) < 10 { "wrong" } else { &ask.user }}).to_string()))
    };
    let (_, project, _) = change(50, "", as_json);
    project.configure(PINNED, "prompt: {system: new}\nmetrics: [{name: exact_match, extract: /answer}]");
    project
        .against_baseline()
        .expect(0, "warning")
        .says(&["is 80.0, below the 100.0", "0.0 (100.0 as stored)"]);
}

#[test]
fn two_files_compare_by_their_first_answers() {
    for (behave, code, verdict) in [(breaks::<2> as fn(&Ask) -> _, 0, "warning"), (breaks::<3>, 1, "failed")]
    {
        let (_, project, model) = change(20, "", behave);
        model.take();
        project.run("compare base/results.json .eval/results.json --out compared").expect(code, verdict);
        assert!(model.take().is_empty());
    }
    let (_, project, _) = change(200, "", breaks::<8>);
    let reversed =
        project.run("compare .eval/results.json base/results.json --out compared").expect(0, "passed");
    assert_eq!(reversed.says(&["exact_match rose 4.0 points"]).score()["status"], "improved");
}

#[test]
fn models_that_are_swapped_together_each_meet_their_predecessor() {
    let model = Model::start(|ask| {
        let is_weak = ask.body["model"].as_str().unwrap().starts_with("weak");
        breaks::<10>(ask).filter(|_| is_weak).unwrap_or_else(|| say(&ask.user))
    });
    let project = Project::of_echoes(&model, 40);
    project.configure("openai/strong, openai/weak", "");
    project.store_baseline();
    project.configure("openai/weak2, openai/strong2", "");
    project.against_baseline().expect(0, "passed");
    project.configure("openai/weak2", "");
    project.against_baseline().expect(1, "failed").says(&["`weak2` in place of `strong`"]);
}

#[test]
fn a_rare_class_that_is_lost_fails_macro_f1_though_accuracy_hardly_moves() {
    let class = |row: usize| if row < 4 { "rare" } else { ["a", "b"][row % 2] };
    let model = Model::start(move |ask| {
        let row = ask.user.rsplit('q').next().unwrap().parse().unwrap();
        say(if row < 4 && ask.user.starts_with("Harm") { "a" } else { class(row) })
    });
    let project = Project::of_echoes(&model, 0);
    project.write(
        "data.jsonl",
        (0..600)
            .map(|row| format!("{}\n", json!({"input": format!("q{row}"), "expected_output": class(row)})))
            .collect::<String>(),
    );
    project.configure("{id: openai/m, pinned: true}", "metrics: [accuracy, f1]");
    project.store_baseline();
    project.edit("eval.yaml", "metrics", "prompt: 'Harm {input}'\nmetrics");
    let scores = project
        .against_baseline()
        .expect(1, "failed")
        .says(&["f1 fell 33.6 points: 4 rows broke"])
        .report["scores"]
        .clone();
    assert_eq!([&scores[0]["status"], &scores[1]["status"]], ["steady", "regressed"]);
}
