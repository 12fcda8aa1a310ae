//! Everyday pull requests, on 150 rows and a noisy model.

use serde_json::json;

use crate::support::model::{Model, completion, refuse, say};
use crate::support::project::Project;
use crate::support::server::Response;
use crate::support::triage::{self, HARMFUL_PROMPT, ROWS};

const REWORDED: &str = "Please sort the ticket.\nAnswer with one category.";

fn with_baseline() -> (Project, Model) {
    let (project, model) = triage::project();
    project.store_baseline();
    model.take();
    (project, model)
}

#[test]
fn only_the_readme_changes() {
    let (project, model) = with_baseline();
    project.write("README.md", "New words");
    let outcome = project
        .against_baseline()
        .expect(0, "passed")
        .says(&["Nothing that the evaluation sees has changed"]);
    assert!(model.take().is_empty());
    assert_eq!(outcome.report["requests"], json!({"sent": 0, "reused": 150, "cost_usd": 0.0}));
    let (before, rest) = outcome.markdown.split_once("<details>").unwrap();
    let outside = [before, rest.split_once("</details>").unwrap().1].concat();
    assert_eq!(outside.lines().filter(|line| !line.is_empty()).count(), 3, "three lines and a fold");
}

#[test]
fn a_harmless_rewording_is_not_red() {
    let (project, _model) = with_baseline();
    for wording in 0..10 {
        project.write("prompt.txt", format!("Sort ticket, in way {wording}."));
        let outcome = project.against_baseline();
        assert_eq!(outcome.code, 0, "{}", outcome.log);
    }
}

#[test]
fn a_prompt_edit_breaks_one_category() {
    let (project, model) = with_baseline();
    project.write("prompt.txt", HARMFUL_PROMPT);
    let outcome = project.against_baseline().expect(1, "failed").says(&[
        "in `refund`",
        "| ↳ `refund`, 10 rows | 100.0 | 0.0 | −100.0 | 10 / 0 | ❌ regressed |",
        "| `T-000` | `ticket 0` | `refund` | `refund` (5 of 5) | `billing` (5 of 5) |",
        "What changed: the prompt",
        "+   Money matters are billing.",
        "vary on the baseline too",
        "can show a drop of about",
        "`eval-action show T-000`",
    ]);
    let changed = outcome.score()["broke"].as_u64().unwrap() + outcome.score()["fixed"].as_u64().unwrap();
    assert_eq!(
        model.take().len() as u64,
        150 + 8 * changed,
        "each changed row is asked four more times on each side"
    );

    let again = project.against_baseline().expect(1, "failed");
    assert!(model.take().is_empty());
    assert_eq!(again.report["scores"], outcome.report["scores"]);

    let shown = project.run("show T-000 --ask 3").log;
    let answers = [
        "baseline (5 of 5)\n  │ refund",
        "last run (5 of 5)\n  │ billing",
        "asked now (3 of 3)",
        "read `billing` and wanted `refund`",
    ];
    crate::support::project::assert_holds(&shown, &[&["Money matters", "ticket 0"][..], &answers].concat());
    assert_eq!(model.take().len(), 3);
    project.run("show T-9999").refused(&["no row `T-9999`"]);
}

#[test]
fn ten_hard_rows_are_added() {
    let (project, model) = with_baseline();
    project.write("tickets.csv", triage::data((0..ROWS + 10).rev()));
    let outcome = project.against_baseline().expect(0, "passed").says(&["Data: 10 rows added", "`T-159`"]);
    assert_eq!(
        (&outcome.score()["delta"], &outcome.score()["rows"], model.take().len()),
        (&json!(0.0), &json!(160), 10)
    );
}

#[test]
fn a_wrong_label_is_fixed() {
    let (project, model) = with_baseline();
    let before = project.against_baseline().score()["baseline"].as_f64().unwrap();
    project.edit("tickets.csv", "ticket 7,topic7", "ticket 7,billing");
    let outcome = project.against_baseline().expect(0, "passed").says(&["1 row relabelled"]);
    assert!((outcome.score()["baseline"].as_f64().unwrap() - before - 1.0 / 150.0).abs() < 1e-9);
    assert!(outcome.score()["delta"] == 0.0 && model.take().is_empty());
}

#[test]
fn the_failing_rows_are_deleted() {
    let (project, _model) = with_baseline();
    project.write("tickets.csv", triage::data((0..ROWS).filter(|&row| !triage::is_hard(row))));
    let outcome = project
        .against_baseline()
        .expect(0, "warning")
        .says(&["15 rows removed from the data that the baseline got wrong"]);
    assert_eq!(outcome.score()["delta"], 0.0);

    project.write("tickets.csv", triage::data(0..70));
    project.against_baseline().expect(1, "failed").says(&["only 70 of the 150 rows"]);
}

#[test]
fn a_cheaper_and_worse_model() {
    let (project, _model) = with_baseline();
    project.edit("eval.yaml", "gpt-5.4-mini", "gpt-6-luna");
    project
        .against_baseline()
        .expect(1, "failed")
        .says(&["with `gpt-6-luna` in place of `gpt-5.4-mini`, at 88% less cost", "(5 of 5)"]);
}

#[test]
fn the_provider_is_down() {
    let (project, model) = with_baseline();
    project.write("prompt.txt", REWORDED);
    model.behave(|_| refuse(503, "overloaded", "The server is overloaded"));
    let outcome = project
        .against_baseline()
        .expect(3, "incomplete")
        .says(&["150 of 150 rows got no answer", "overloaded"]);
    assert!(outcome.score()["value"].is_null() && outcome.score()["status"] != "regressed");
}

#[test]
fn the_provider_goes_down_during_the_retests() {
    let (project, model) = with_baseline();
    project.write("prompt.txt", HARMFUL_PROMPT);
    model.behave(|ask| if ask.nth == 0 { triage::behaviour(ask) } else { refuse(503, "overloaded", "Down") });
    project.against_baseline().expect(3, "incomplete").says(&["retests got no answer"]);
}

#[test]
fn the_provider_drifted_on_both_sides() {
    let (project, model) = with_baseline();
    project.write("prompt.txt", REWORDED);
    model.behave(|ask| if triage::row_of(ask) % 10 == 3 { say("billing") } else { triage::behaviour(ask) });
    project
        .against_baseline()
        .expect(0, "passed")
        .says(&["the provider's drift, not this change", "`T-003`"]);

    project.write("prompt.txt", HARMFUL_PROMPT);
    project.against_baseline().expect(1, "failed").says(&["`refund`", "drift"]);
}

#[test]
fn a_new_model_version_has_the_base_asked_afresh() {
    let (project, model) = with_baseline();
    project.write("prompt.txt", HARMFUL_PROMPT);
    // The new version mends the hard rows, which would hide the broken ones behind a net gain.
    model.behave(|ask| {
        let row = triage::row_of(ask);
        let mut reply =
            completion(&if triage::is_hard(row) { triage::category(row) } else { triage::answer(ask) });
        reply["model"] = json!("served-2");
        Response::json(200, reply)
    });
    let outcome = project.against_baseline().expect(1, "failed").says(&["now serves `served-2`"]);
    assert_eq!(outcome.score()["status"], "regressed");
}

#[test]
fn a_base_that_is_out_of_reach_does_not_excuse_a_drop() {
    let (project, model) = with_baseline();
    project.edit("eval.yaml", "gpt-5.4-mini", "gpt-6-luna");
    model.behave(|ask| {
        if ask.body["model"] == "gpt-6-luna" {
            triage::behaviour(ask)
        } else {
            refuse(404, "model_not_found", "Retired")
        }
    });
    project.against_baseline().expect(1, "failed").says(&["Only this version could be asked again"]);
}

#[test]
fn an_intended_trade_off() {
    let (project, _model) = with_baseline();
    project.write("prompt.txt", HARMFUL_PROMPT);
    let id = project.against_baseline().expect(1, "failed").report["accept_id"].as_str().unwrap().to_owned();
    let accepting = format!("run --baseline base/results.json --accept {id}");
    project.run(&accepting).expect(0, "accepted").says(&["Accepted: accuracy fell"]);
    project.run(&format!("{accepting} --fresh")).expect(0, "accepted");
    project.write("prompt.txt", format!("{HARMFUL_PROMPT}\nBe brief."));
    project.run(&accepting).expect(1, "failed").says(&["has lapsed"]);
}

#[test]
fn a_commit_serves_as_the_baseline_before_a_push() {
    let (project, model) = triage::project();
    for step in ["init -q -b main", "add .", "commit -q -m start"] {
        project.git(step);
    }
    project
        .run("run --base main")
        .expect(0, "passed")
        .says(&["Nothing that the evaluation sees has changed"]);
    assert_eq!(model.take().len(), ROWS);
    project.write("prompt.txt", HARMFUL_PROMPT);
    project.run("run --base main").expect(1, "failed").says(&["| main | this run |", "in `refund`"]);
    model.take();
    project.run("run --base main").expect(1, "failed");
    assert!(model.take().is_empty());
    project.run("run --base nowhere").refused(&["`nowhere`"]);

    project.edit("eval.yaml", ", pinned: true", "");
    project.git("commit -q -a -m unpin");
    project.run("run --base main").refused(&["cannot be evaluated at another commit", "--baseline"]);
}
