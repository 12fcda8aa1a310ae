//! Suites: several tasks, conversations, generators and policies.

mod bad_input;
mod conversations;
mod datasets;
mod models;
mod policies;
mod reports;
mod scorers;

use crate::support::model::Model;
use crate::support::project::{Project, QUICK_RETRY};

const MODELS: &str =
    "models: [{key: m, id: openai/m, pinned: true}, {key: judge, id: openai/judge, pinned: true}]";
const SOLVER: &str = "solver: {type: single_turn_solver, input_builder: {type: chat_completion, \
                      input_messages: [{role: user, content: '{{ sample.input }}'}]}}";
const EQUALS: &str = "scorers: [{type: string_equals, ground_truth: '{{ sample.expected_output }}'}]";

/// A suite of one task, `t`, on the rows of [`Project::of_echoes`] and the model `m`.
fn suite(model: &Model, rows: usize, definition: &str, more: &str) -> Project {
    let project = Project::of_echoes(model, rows);
    let lacking = |key: &str, default: &str| {
        if [definition, more].concat().contains(key) { String::new() } else { format!("{default}\n") }
    };
    let definition =
        [lacking("solver:", SOLVER), lacking("scorers:", EQUALS), definition.to_owned()].concat();
    let parts = [
        lacking("models:", MODELS),
        lacking("datasets:", "datasets: [{key: d, source: {type: local, file_path: data.jsonl}}]"),
        lacking(
            "evaluation:",
            "evaluation: {key: e, task_specifications: [{key: s, task_key: t, model_key: m}]}",
        ),
        format!("{QUICK_RETRY}{more}\ntasks:\n- key: t\n  definition:\n    dataset: {{key: d}}\n    "),
        definition.replace('\n', "\n    "),
    ];
    project.write("eval.yaml", parts.concat());
    project
}

/// Each whole score's name and value.
fn values(outcome: &crate::support::project::Outcome) -> Vec<(&str, f64)> {
    let scores = outcome.report["scores"].as_array().unwrap().iter();
    scores
        .map(|score| {
            (score["metric"].as_str().unwrap(), (score["value"].as_f64().unwrap() * 1e4).round() / 1e4)
        })
        .collect()
}
