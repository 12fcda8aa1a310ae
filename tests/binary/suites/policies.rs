use super::suite;
use crate::support::model::{Model, say};
use crate::support::project::assert_holds;

fn policy(definition: &str, scope: &str) -> String {
    format!("policies: [{{key: launch, rules: [{{key: r, definition: {{{definition}}}, scope: {scope}}}]}}]")
}

/// `m` is right on three rows of four, and `judge` on all.
fn model() -> Model {
    Model::start(|ask| say(if ask.user == "q0" && ask.body["model"] == "m" { "no" } else { &ask.user }))
}

#[test]
fn a_broken_rule_fails_the_build_with_no_baseline() {
    let model = model();
    for (operator, threshold, code) in
        [(">=", 0.75, 0), (">", 0.75, 1), ("=", 0.75, 0), ("<", 0.75, 1), ("<=", 0.7, 1), ("<", 0.8, 0)]
    {
        let rule =
            format!("type: threshold, metric: string_equals, operator: '{operator}', threshold: {threshold}");
        let outcome = suite(&model, 4, "", &policy(&rule, "all_latest")).run("run");
        assert_eq!(outcome.code, code, "{rule}");
        assert_holds(
            &outcome.markdown,
            &[["Policies: 1 rule, none broken", "string_equals is 75.0, and the rule `launch/r` wants"]
                [code as usize]],
        );
    }
    let project = suite(&model, 4, "", &policy("type: exists, metric: string_equal", "all_latest"));
    assert_holds(
        &project.run("run").expect(1, "failed").says(&["finds no value of string_equal"]).log,
        &["Did you mean `string_equals`?"],
    );
}

#[test]
fn every_score_in_scope_must_comply_and_no_other() {
    let model = model();
    let evaluation = "evaluation: {key: e, task_specifications: [{key: weak, task_key: t, model_key: m}, {key: strong, task_key: t, model_key: judge}]}";
    let rule = "type: threshold, metric: string_equals, operator: '>', threshold: 0.9";
    let run = |scope: &str, options: &str| {
        suite(&model, 4, "", &format!("{evaluation}\n{}", policy(rule, scope))).run(&format!("run {options}"))
    };
    run("all_latest", "").expect(1, "failed").says(&["string_equals of `m` is 75.0"]);
    run("{evaluation_keys: [e], scorer_keys: [string_equals]}", "").expect(1, "failed");
    run("{task_specification_keys: [strong]}", "").expect(0, "no_baseline");
    run("{task_specification_keys: [weak]}", "--only strong").expect(0, "no_baseline");
    run("{task_specification_keys: [strnog]}", "")
        .refused(&["scope.task_specification_keys[0]", "Did you mean `strong`?"]);
}

#[test]
fn a_rule_that_is_lowered_or_removed_is_a_warning_and_one_that_is_raised_is_not() {
    let rule = policy("type: threshold, metric: string_equals, operator: '>', threshold: 0.5", "all_latest");
    let project = suite(&model(), 4, "", &rule);
    project.store_baseline();
    project.edit("eval.yaml", "0.5}", "0.6}");
    project.against_baseline().expect(0, "passed");
    project.edit("eval.yaml", "0.6}", "0.4}");
    project.against_baseline().expect(0, "warning").says(&["loosened: `policies.launch/r`"]);
    project.edit("eval.yaml", &rule.replace("0.5", "0.4"), "");
    project.against_baseline().expect(0, "warning");
}
