use serde_json::json;

use super::{suite, values};
use crate::support::model::{Model, say};
use crate::support::project::assert_holds;

const ROWS: &str = r#"{"input": "A", "gold": "A", "choices": ["A", "B"], "kind": "good", "size": 1}
{"input": "The answer is B.", "gold": "B", "choices": ["A", "B"], "kind": "good", "size": 2}
{"input": "a", "gold": "A", "choices": ["A", "B"], "kind": "bad", "size": 3}
{"input": "B", "gold": "A", "choices": ["A", "B"], "kind": "bad", "size": 6}"#;

/// The target echoes. The judge calls an answer of one letter good, and rates it by its length.
fn model() -> Model {
    Model::start(|ask| {
        let answer = ask.user.lines().next().unwrap();
        match ask.body["model"].as_str().unwrap() {
            "m" => say(&ask.user),
            _ if ask.system == "Rate" => say(&json!({"score": answer.len().min(10)}).to_string()),
            _ => say(if answer.len() == 1 { "Good." } else { r#"{"label": "bad"}"# }),
        }
    })
}

#[test]
fn each_scorer_and_aggregate_gives_its_value() {
    let model = model();
    let judge = "model_key: judge, user_prompt: '{{ trace.get_last_assistant_text() }}'";
    let definition = format!(
        "scorers:
- {{type: string_equals, ground_truth: '{{{{ sample.gold }}}}'}}
- {{type: string_equals, key: upper, ground_truth: '{{{{ sample[\"gold\"] }}}}', value: '{{{{ solver_output.output | upper }}}}'}}
- {{type: string_equals_mcqa, ground_truth_choice: '{{{{ sample.gold }}}}', choices: '{{{{ sample.choices }}}}'}}
- {{type: bleu, ground_truth: '{{{{ trace.get_last_user_text() }}}}'}}
- {{type: model_as_a_judge_classifier, {judge}, correct_labels: [good], incorrect_labels: [bad], use_structured_outputs: false}}
- type: model_as_a_judge_scorer
  model_key: judge
  system_prompt: Rate
  user_prompt: '{{{{ trace.assistant_messages[-1].content }}}}'
  score_max: 10
  metrics: [{{type: mean}}, {{type: min}}, {{type: max}}, {{type: std_dev}}]
- type: labeler_via_model
  model_key: judge
  user_prompt: '{{{{ solver_output.output }}}}'
  valid_labels: [good, bad]
  metrics:
  - {{type: frequency}}
  - {{type: weighted_average, weights: {{good: 10, bad: 2}}}}
  - {{type: binary-classification, name: binary, field_gt: kind, field_pred: label, positive_answer: good}}
  - {{type: multiclass-classification, name: multi, field_gt: kind, field_pred: label}}"
    );
    let project = suite(&model, 0, &definition, "");
    project.write("data.jsonl", ROWS);
    let outcome = project.run("run --export html,xlsx,csv,xml,tex,yaml").expect(0, "no_baseline");
    assert_eq!(
        values(&outcome),
        [
            ("string_equals", 0.25),
            ("upper", 0.5),
            ("string_equals_mcqa", 0.75),
            ("bleu", 1.0),
            ("model_as_a_judge_classifier", 0.75),
            ("score_mean", 0.325),
            ("score_min", 0.1),
            ("score_max", 1.0),
            ("score_std_dev", 0.3897),
            ("label_frequency", 0.75),
            ("label_weighted_average", 8.0),
            ("binary", 0.4),
            ("multi", 0.2),
        ]
    );
    // Each judge is asked once a row, however many metrics it has.
    assert_eq!(model.take().len(), 4 * 4);
    project.run("run --baseline .eval/results.json --out again").expect(0, "passed");
    project.run("compare .eval/results.json again/results.json --out compared").expect(0, "passed");
    assert!(model.take().is_empty());
}

#[cfg(unix)]
#[test]
fn a_snippet_gives_any_fields_and_a_drop_in_one_fails_the_build() {
    let definition = "scorers:
- type: python
  compute_scores_snippet: |
    def compute_scores(sample, solver_output):
        answer = solver_output.trace.get_last_assistant_text()
        return {'is_short': len(answer) < 3, 'area': sample['size'] * 100 / len(solver_output.output)}
  metrics: [{type: mean, field: is_short}, {type: mean, field: area, name: area}]";
    let project = suite(&model(), 0, definition, "");
    project.write("data.jsonl", ROWS);
    assert_eq!(values(&project.run("run --out base")), [("is_short_mean", 0.75), ("area", 253.125)]);
    project.edit("eval.yaml", "{{ sample.input }}", "{{ sample.input }}!");
    project.against_baseline().expect(1, "failed").says(&["area fell 125: 4 rows broke"]);
    project.edit("eval.yaml", "field: area", "field: aera");
    project.run("run").expect(3, "incomplete").says(&["Did you mean `area`?"]);
}

#[test]
fn trials_are_aggregated_row_by_row() {
    // The first row is always right, and the second in one trial of four.
    let model = Model::start(|ask| say(if ask.user == "q0" || ask.nth == 0 { &ask.user } else { "no" }));
    let aggregators = ["pass@k, k: 2", "pass^k, k: 2", "min", "max", "mean"]
        .map(|how| format!("{{score_name: is_correct, aggregator: {{function: {how}}}}}"));
    let project = suite(
        &model,
        2,
        &format!("trials: {{num_trials: 4, score_aggregators: [{}]}}", aggregators.join(", ")),
        "",
    );
    let outcome = project.run("run");
    let expected = [("pass@2", 0.7188), ("pass^2", 0.5313), ("min", 0.5), ("max", 1.0), ("mean", 0.625)];
    assert_eq!(
        values(&outcome)
            .iter()
            .map(|(name, value)| (&name["string_equals ".len()..], *value))
            .collect::<Vec<_>>(),
        expected
    );
    assert_eq!(model.take().len(), 8);
}

#[test]
fn an_action_excludes_rows_and_answers_that_newly_escape_the_score_are_a_warning() {
    let model = Model::start(|ask| {
        say(if ask.user.ends_with("1!") { "I decline" } else { ask.user.trim_end_matches('!') })
    });
    let actions = "actions:
- {action: exclude_from_metrics, filter: {op: equals, expression: '{{ sample.input }}', value: q0}}
- {action: exclude_from_metrics, filter: {op: is_true, expression: \"'decline' in solver_output.output\"}}";
    let project = suite(&model, 20, actions, "");
    assert_eq!(project.run("run --out base").score()["rows"], 19);
    project.edit("eval.yaml", "content: '{{ sample.input }}", "content: '{{ sample.input }}!");
    assert_holds(&project.against_baseline().expect(0, "warning").markdown, &["2 rows no longer scored"]);
}
