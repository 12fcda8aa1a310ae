use serde_json::json;

use super::{suite, values};
use crate::support::model::{Ask, Model, refuse, say};
use crate::support::project::assert_holds;

const MEMORY: &str = "solver:
  type: multi_turn_solver
  message_builders:
  - {type: chat_message, role: system, content: Be brief.}
  - {type: chat_message, role: user, content: 'Remember {{ sample.input }}'}
  - {type: generate}
  - type: loop
    max_iterations: 4
    message_builders:
    - type: generate_message
      model_key: judge
      extra_input_messages: [{role: system, content: 'Play a customer of {{ sample.input }}'}]
      terminate_if: {includes: BYE}
    - {type: generate}
  - {type: chat_message, role: user, content: What was it?}
  - {type: generate}";

fn turns(ask: &Ask) -> Vec<String> {
    let turn = |message: &serde_json::Value| {
        format!("{}: {}", message["role"].as_str().unwrap(), message["content"].as_str().unwrap())
    };
    ask.body["messages"].as_array().unwrap().iter().map(turn).collect()
}

/// The customer leaves at its third turn. The target remembers, unless it is told to be terse.
fn converse(ask: &Ask) -> crate::support::server::Response {
    let turns = turns(ask);
    match turns.last().unwrap().as_str() {
        _ if ask.body["model"] == "judge" => say(if turns.len() < 7 { "Nice weather" } else { "BYE" }),
        "user: What was it?" if !ask.system.contains("terse") => {
            say(ask.user.trim_start_matches("Remember "))
        }
        _ => say("Yes"),
    }
}

#[test]
fn a_conversation_with_a_simulated_user_is_held_reused_shown_and_retested() {
    let model = Model::start(converse);
    let project = suite(&model, 6, MEMORY, "");
    assert_eq!(values(&project.run("run --out base").expect(0, "no_baseline")), [("string_equals", 1.0)]);
    let asks: Vec<_> = model.take().iter().map(turns).filter(|turns| turns.concat().contains("q0")).collect();
    assert_eq!(asks.len(), 7);
    assert_eq!(asks[1], ["system: Play a customer of q0", "assistant: Remember q0", "user: Yes"]);
    assert_eq!(
        asks[6][3..],
        [
            "user: Nice weather",
            "assistant: Yes",
            "user: Nice weather",
            "assistant: Yes",
            "user: BYE",
            "user: What was it?"
        ]
    );

    project.against_baseline().expect(0, "passed").says(&["Nothing that the evaluation sees has changed"]);
    let shown = project.run("show 1").log.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_holds(
        &shown,
        &["user │ Remember q0 assistant │ Yes user │ Nice weather", "user │ What was it? assistant │ q0"],
    );
    assert!(model.take().is_empty());

    project.edit("eval.yaml", "Be brief.", "Be terse.");
    project
        .against_baseline()
        .expect(1, "failed")
        .says(&["6 rows broke", "| `q0` (5 of 5) | `Yes` (5 of 5) |"]);
    assert_eq!(project.against_baseline().expect(1, "failed").report["requests"]["sent"], 0);
}

#[test]
fn a_conversation_that_never_says_its_last_word_is_stopped() {
    let model = Model::start(|_| say("Go on"));
    suite(&model, 1, MEMORY, "").run("run").expect(0, "no_baseline");
    assert_eq!(model.take().len(), 1 + 4 * 2 + 1);
    suite(&model, 1, &MEMORY.replace("iterations: 4", "iterations: 900"), "")
        .run("run")
        .refused(&["over 1000 steps"]);
}

#[test]
fn a_simulated_user_that_is_down_scores_no_row() {
    let model = Model::start(|ask| {
        if ask.body["model"] == "judge" { refuse(404, "model_not_found", "Gone") } else { say("Yes") }
    });
    let outcome =
        suite(&model, 6, MEMORY, "").run("run").expect(3, "incomplete").says(&["the simulated user"]);
    assert!(outcome.score()["value"].is_null());
}

#[test]
fn shards_of_a_conversation_pay_for_each_turn_once() {
    let model = Model::start(converse);
    let project = suite(&model, 9, MEMORY, "");
    (1..=2)
        .for_each(|shard| assert_eq!(project.run(&format!("run --shard {shard}/2 --out {shard}")).code, 0));
    assert_eq!(
        project.run("merge 1/results.json 2/results.json").expect(0, "no_baseline").score()["value"],
        1.0
    );
    assert_eq!(model.take().len(), 9 * 7);
    assert_holds(&project.run("estimate --fresh").log, &["90 requests"]);
}

#[test]
fn a_generic_input_and_a_list_of_messages_are_sent_as_turns() {
    let model = Model::start(|ask| say(&turns(ask).join("|")));
    let project = suite(
        &model,
        0,
        r#"solver: {type: single_turn_solver, input_builder: {type: generic, template: '{"messages": {{ sample.input | tojson }}}'}}"#,
        "",
    );
    let input = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "Go"}]);
    project.write(
        "data.jsonl",
        json!({"input": input, "expected_output": "user: Hi|assistant: Yes?|user: Go"}).to_string(),
    );
    assert_eq!(project.run("run").score()["value"], 1.0);
    project.configure("openai/m", "input_serializer: messages");
    assert_eq!(project.run("run").score()["value"], 1.0);
}

#[test]
fn conversations_that_open_alike_are_each_their_own_evidence() {
    let model = Model::start(|ask| say(turns(ask).last().unwrap().trim_start_matches("user: ")));
    let said = ["Hello", "{{ sample.input }}"]
        .map(|text| format!("{{type: chat_message, role: user, content: '{text}'}}, {{type: generate}}"));
    let project = suite(
        &model,
        12,
        &format!("solver: {{type: multi_turn_solver, message_builders: [{}]}}", said.join(", ")),
        "",
    );
    project.store_baseline();
    project.edit("eval.yaml", "{{ sample.input }}", "{{ sample.input }}!");
    project.edit("eval.yaml", "tasks:", "gate: {alpha: 0.001}\ntasks:");
    project.against_baseline().expect(1, "failed");
}
