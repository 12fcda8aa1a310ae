use super::suite;
use crate::support::model::Model;

#[test]
fn what_is_wrong_is_named_with_its_place_before_any_request() {
    let model = Model::echo();
    let endless =
        "{{ sample.input }}{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    for (old, new, words) in [
        (
            "task_key: t",
            "task_key: tt",
            &["eval.yaml: evaluation.task_specifications[0].task_key", "Did you mean `t`?"][..],
        ),
        ("model_key: m", "model_key: judg", &["no model has the key `judg`", "Did you mean `judge`?"]),
        ("dataset: {key: d}", "dataset: {key: dd}", &["tasks[0].definition.dataset.key", "`d`"]),
        ("key: judge", "key: m", &["models[1].key", "another model has the key `m`"]),
        ("sample.input", "sample.inptu", &["input_messages[0].content", "Did you mean `input`?"]),
        ("sample.input", "smaple.input", &["no variable `smaple`", "Did you mean `sample`?"]),
        ("sample.input", "sample.input.deep", &["row 1 of data.jsonl", "undefined"]),
        ("sample.input", "sample.input | shout", &["unknown filter"]),
        ("sample.expected_output", "sample.gold", &["scorers[0].ground_truth", "`sample.gold` is undefined"]),
        ("{{ sample.input }}", endless, &["runs too long"]),
        ("{{ sample.input }}", "Hello", &["same request"]),
        ("{{ sample.input }}", "<< config.tone >>", &["`config.tone` has no value"]),
        ("{{ sample.input }}", "<< secrets.KEY >>", &["only in an `api_key` or a header"]),
        ("{{ sample.input }}", "<< confg.tone >>", &["Did you mean `config`?"]),
        ("{{ sample.expected_output }}", "{expected_output}", &["Write {{ sample.expected_output }}"]),
        ("string_equals,", "string_equals, value: '{{ sample.input }}',", &["does not hold the answer"]),
        (
            "string_equals",
            "rag_checker",
            &["scorers[0].type", "we do not have `rag_checker`. Use `model_as_a_judge_scorer`"],
        ),
        ("type: local", "type: huggingface", &["Download the data"]),
        ("single_turn_solver", "single_turn", &["Did you mean `single_turn_solver`?"]),
        ("ground_truth", "groundtruth", &["unknown key `groundtruth`. Did you mean `ground_truth`?"]),
        (
            "string_equals,",
            "string_equals, metrics: [{type: mean, field: score}],",
            &["It gives `is_correct`"],
        ),
        (
            "id: openai/m, pinned: true",
            "config: {connection_type: langsmith_agent}",
            &["Use `custom_connection`"],
        ),
        (
            "id: openai/m, pinned: true",
            "config: {url: 'http://127.0.0.1', adapter: {key: gone}}",
            &["no adapter has the key `gone`"],
        ),
        ("- key: t", "- {$ref: eval.yaml}\n- key: t", &["refers to itself"]),
        ("- key: t", "- key: t\n  config_spec: [{key: n, type: int}]", &["task_config.n", "needs a value"]),
        (
            "source: {type: local, file_path: data.jsonl}}]",
            "generator_specification: {dataset_generator_key: g}}]\n\
             dataset_generators: [{key: g, definition: {dataset: {type: dataset_samples, key: d}}}]",
            &["is made from itself"],
        ),
    ] {
        let project = suite(&model, 2, "", "");
        project.edit("eval.yaml", old, new);
        project.run("run").refused(words);
    }
    assert!(model.take().is_empty());
}

#[test]
fn a_task_is_set_up_by_its_config_within_its_spec() {
    let model = Model::echo();
    let specifications = "config: {first: 2}\nevaluation: {task_specifications: [\
         {task_key: t, model_key: m, num_samples: << config.first >>}, \
         {key: loud, task_key: t, model_key: m, task_config: {tone: '!', times: 2}}]}";
    let project = suite(&model, 3, "trials: {num_trials: << config.times >>}", specifications);
    let spec = "config_spec: [{key: tone, type: categorical, allowed_values: ['', '!'], default_value: ''}, {key: times, type: int, max: 3, default_value: 1}]";
    project.edit("eval.yaml", "- key: t", &format!("- key: t\n  {spec}"));
    project.edit("eval.yaml", "{{ sample.input }}", "{{ sample.input }}<< config.tone >>");
    let scores = project.run("run").expect(0, "no_baseline").report["scores"].clone();
    assert_eq!(
        [0, 1].map(|at| format!("{} {} {}", scores[at]["task"], scores[at]["rows"], scores[at]["value"])),
        ["\"t/m\" 2 1.0", "\"loud\" 3 0.0"]
    );
    assert_eq!(model.take().len(), 2 + 6);
    for (old, new, problem) in [
        ("times: 2", "times: 4", "not between"),
        ("times: 4", "times: two", "type `int`"),
        ("tone: '!'", "tone: x", "not among"),
    ] {
        project.edit("eval.yaml", old, new);
        project.run("run").refused(&["task_specifications[1].task_config", problem]);
    }
}
