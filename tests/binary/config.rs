//! Configs, right and wrong.

use serde_json::json;

use crate::support::model::Model;
use crate::support::project::{API_KEY, Project};

#[test]
fn a_wrong_config_names_the_place_and_the_fix_before_any_request() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 3);
    for (target, more, words) in [
        ("openai/m", "concurency: 2", &["eval.yaml: concurency", "Did you mean `concurrency`?"][..]),
        ("{id: openai/m, temprature: 1}", "", &["models[0].temprature", "`temperature`"]),
        ("openai/m", "gate: {tolerence: 0.1}", &["gate.tolerence", "`tolerance`"]),
        ("openai/m", "gate: {tolerance: 2}", &["gate.tolerance", "0.02 is two points"]),
        ("openai/m", "metrics: [acuracy]", &["metrics[0]", "Did you mean `accuracy`?"]),
        (
            "openai/m",
            "metrics: [{name: accuracy, params: {lables: [a]}}]",
            &["metrics[0].params.lables", "`labels`"],
        ),
        ("openai/m", "metrics: [{name: accuracy, extract: '('}]", &["metrics[0]", "regex"]),
        ("openai/m", "metrics: [accuracy, accuracy]", &["metrics[1]", "`label`"]),
        ("openai/m", "metrics: [cost]", &["models[0]", "price"]),
        ("openai/m", "budget_usd: 1", &["models[0]", "price"]),
        ("openai/m", "concurrency: many", &["concurrency", "a whole number"]),
        ("openai/m", "concurrency: 0", &["concurrency", "between 1"]),
        ("openai/m", "retry: {timeout: -1}", &["retry.timeout"]),
        ("openai/m", "prompt: '{question}'", &["prompt", "{question} is not a mapped column", "`input`"]),
        ("openai/m", "prompt: {input}", &["quotes"]),
        ("openai/m", "prompt: '{input} {expected_output}'", &["expected answer"]),
        ("openai/m", "prompt: Hello", &["no placeholder"]),
        ("openai/m", "prompt: !include gone.txt", &["eval.yaml: prompt", "gone.txt"]),
        ("openai/m", "prompt: {$ref: eval.yaml}", &["refers to itself"]),
        (
            "openai/m",
            "mapping: {input: question, expected: expected_output}",
            &["data.jsonl", "`question`", "`input`"],
        ),
        ("openai/m", "seed: [", &["not valid YAML", "line"]),
        ("gpt-4", "", &["openai/gpt-4"]),
        ("{id: openai/m, base_url: $NOWHERE}", "", &["models[0].base_url", "NOWHERE is not set"]),
        ("{id: openai/m, command: [cat]}", "", &["exactly one"]),
        ("{command: [cat], pinned: true}", "", &["depends_on"]),
        ("{command: [cat], depends_on: ['src/**']}", "", &["matches no file"]),
        ("", "", &["nothing to evaluate"]),
    ] {
        project.configure(target, more);
        project.run("run").refused(words);
    }
    project.run("run missing.yaml").refused(&["missing.yaml"]);
    assert!(model.take().is_empty());
}

#[test]
fn directives_resolve_beside_the_file_that_holds_them() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 1);
    project.write(
        "eval.yaml",
        "$ref: parts/shared.yaml\nmodels: [{$ref: parts/model.yaml, max_tokens: 1, top_p: 0.5}]\nseed: 7",
    );
    project.write(
        "parts/shared.yaml",
        "dataset: ../data.jsonl\nprompt: {system: !include system.txt}\nmetrics: [exact_match]",
    );
    project.write("parts/system.txt", "Costs $5.\r\nBe brief.\r\n");
    project.write("parts/model.yaml", "id: openai/a/b\nmax_tokens: 9\nparams: {stop: [x]}");
    project.run("run").expect(0, "no_baseline");
    let messages =
        json!([{"role": "system", "content": "Costs $5.\nBe brief."}, {"role": "user", "content": "q0"}]);
    let sent = json!({"model": "a/b", "messages": messages, "temperature": 0, "max_tokens": 9, "top_p": 0.5, "seed": 7, "stop": ["x"]});
    assert_eq!(model.take()[0].body, sent);

    project.edit("parts/model.yaml", "max_tokens", "max_token");
    project.run("run").refused(&["parts/model.yaml: models[0].max_token"]);
}

#[test]
fn a_key_that_yaml_reads_as_no_text_keeps_its_spelling() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 1);
    project.configure("{id: openai/m, params: {logit_bias: {7: 1, 0.5: 2, true: 3}}}", "");
    project.run("run").expect(0, "no_baseline");
    assert_eq!(model.take()[0].body["logit_bias"], json!({"7": 1, "0.5": 2, "true": 3}));
}

#[cfg(unix)]
#[test]
fn a_link_in_the_base_commit_is_followed() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 3);
    project.write("prompts/v1.txt", "Repeat it.");
    std::os::unix::fs::symlink("v1.txt", project.path("prompts/live.txt")).unwrap();
    std::os::unix::fs::symlink("prompts", project.path("current")).unwrap();
    project.write("prompts/rows.jsonl", project.read("data.jsonl"));
    project.configure("{id: openai/m, pinned: true}", "system_prompt: !include current/live.txt");
    project.edit("eval.yaml", "data.jsonl", "current");
    ["init -q", "add .", "commit -qm base"].into_iter().for_each(|git| project.git(git));
    project.run("run --base HEAD").expect(0, "passed");
    assert_eq!(model.take().iter().map(|ask| &*ask.system).collect::<Vec<_>>(), ["Repeat it."; 3]);
}

#[test]
fn an_edit_to_a_programs_own_file_is_never_hidden() {
    for (entry, options) in [
        ("command: [python3, app.py]", "--resume base/results.json"),
        ("command: [python3, -B, -m, app], depends_on: [data.jsonl]", ""),
        ("command: [python3, -B, app], depends_on: [data.jsonl]", ""),
        ("command: [sh, -c, 'exec python3 app.py'], depends_on: [data.jsonl]", ""),
        ("$ref: own/model.yaml, depends_on: [data.jsonl]", ""),
    ] {
        let project = Project::of_echoes(&Model::echo(), 4);
        let script = match entry {
            _ if entry.contains("$ref") => "own/app.py",
            _ if entry.contains("-B, app]") => "app",
            _ => "app.py",
        };
        project.write("own/model.yaml", "command: [python3, app.py]");
        project.write(script, "print(input())");
        project.configure(&format!("{{{entry}}}"), "gate: {retest_budget: 0}");
        project.store_baseline();
        let run = || project.run(&format!("run --baseline base/results.json {options}"));
        assert_eq!(run().expect(0, "passed").report["requests"]["sent"], 0);
        project.write(script, "print('no')");
        run().expect(1, "failed");
    }
}

#[test]
fn an_address_in_the_config_gets_only_the_key_beside_it() {
    let (usual, other) = (Model::echo(), Model::echo());
    let mut project = Project::of_echoes(&usual, 1);
    project.set("OTHER", "other-0123456789");
    let url = &other.url;
    project.configure(&format!("openai/a, {{id: openai/b, base_url: '{url}'}}, {{id: openai/c, base_url: '{url}', api_key: $OTHER}}"), "");
    project.run("run").expect(0, "no_baseline");
    let mut keys: Vec<_> = other.take().into_iter().map(|ask| ask.authorization).collect();
    keys.sort();
    assert_eq!(keys, ["", "Bearer other-0123456789"]);
    assert_eq!(usual.take()[0].authorization, format!("Bearer {API_KEY}"));
}

#[test]
fn with_no_metric_answers_are_only_collected() {
    let project = Project::of_echoes(&Model::echo(), 2);
    project.configure("openai/m", "metrics: []");
    project.run("run").expect(0, "warning").says(&["no metric"]);
}
