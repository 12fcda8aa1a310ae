use serde_json::json;

use super::suite;
use crate::support::model::{Model, refuse, say};
use crate::support::project::{Project, assert_holds};

/// What the model was asked, in order.
fn asked(project: &Project, model: &Model) -> String {
    project.run("run --fresh").expect(0, "no_baseline");
    let mut asked: Vec<String> = model.take().into_iter().map(|ask| ask.user).collect();
    asked.sort();
    asked.join(",")
}

#[test]
fn each_filter_keeps_the_same_rows_of_a_spreadsheet_and_of_json() {
    let model = Model::echo();
    for (filter, kept) in [
        ("op: equals, expression: '{{ sample.n }}', value: 9", "b"),
        ("op: not_equals, expression: sample.input, value: b", "a,c"),
        ("op: greater_than, expression: sample.n, value: 9", "c"),
        ("op: greater_or_equal, expression: sample.n, value: 9", "b,c"),
        ("op: less_than, expression: sample.n, value: 9", "a"),
        ("op: less_or_equal, expression: sample.n, value: 9", "a,b"),
        ("op: in, expression: sample.n, values: [1, 10]", "a,c"),
        ("op: not_in, expression: sample.input, values: [a]", "b,c"),
        ("op: is_true, expression: sample.n > 9", "c"),
        ("op: exists, expression: sample.note", "a"),
        ("op: not_exists, expression: sample.note", "b,c"),
        ("op: is_true, expression: sample.hard", "c"),
        ("op: is_false, expression: sample.hard", "a,b"),
    ] {
        for file in ["rows.csv", "rows.jsonl"] {
            let project = suite(
                &model,
                0,
                "",
                &format!("datasets: [{{key: d, source: {{file_path: {file}}}, filters: [{{{filter}}}]}}]"),
            );
            project.write(
                "rows.csv",
                "input,expected_output,n,hard,note\na,a,1,FALSE,x\nb,b,9.0,no,\nc,c,10,TRUE,\n",
            );
            let row = |input, n| json!({"input": input, "expected_output": input, "n": n, "hard": n == 10});
            let mut first = row("a", 1);
            first["note"] = "x".into();
            project.write("rows.jsonl", format!("{first}\n{}\n{}", row("b", 9), row("c", 10)));
            assert_eq!(asked(&project, &model), kept, "{filter} on {file}");
        }
    }
}

#[test]
fn a_folder_gives_a_row_a_file() {
    let model = Model::echo();
    let project = suite(
        &model,
        0,
        "",
        "datasets: [{key: d, source: {type: folder, directory_path: pages, extension: md}}]",
    );
    project.edit("eval.yaml", "{{ sample.input }}", "{{ sample.file_name }}={{ sample.content }}");
    project.edit("eval.yaml", "sample.expected_output", "sample.content");
    [("a.md", "one\n"), ("deep/b.MD", "two"), ("c.txt", "no"), (".d.md", "no")]
        .iter()
        .for_each(|(name, text)| project.write(&format!("pages/{name}"), text));
    assert_eq!(asked(&project, &model), "a.md=one,deep/b.MD=two");
}

#[test]
fn a_template_makes_a_row_for_each_combination() {
    let model = Model::echo();
    let more = "datasets:
- {key: d, generator_specification: {dataset_generator_key: g, num_samples: 7, dataset_generator_config: {marks: ['?', '!']}}}
- {key: echoes, source: {file_path: data.jsonl}}
- {key: names, generator_specification: {dataset_generator_key: inline}}
dataset_generators:
- {key: inline, definition: {dataset: {type: inline_samples, samples: [{name: x}, {name: y}]}, synthesizers: [{type: empty}]}}
- key: g
  config_spec: [{key: marks, type: list}]
  definition:
    dataset: {type: dataset_sample_combinations, keys: [echoes, names]}
    synthesizers:
    - {type: template, template: '{{ source.input }} {{ source.name }}{mark}', fields: {mark: << config.marks >>}}
    - {type: drop_columns, columns: [input]}";
    let project = suite(&model, 2, "", more);
    project.run("run").refused(&["`sample.input` is undefined"]);
    project.edit("eval.yaml", "sample.input", "sample.text");
    assert_eq!(asked(&project, &model), "q0 x!,q0 x?,q0 y!,q0 y?,q1 x!,q1 x?,q1 y?");
}

const WRITTEN: &str =
    "datasets: [{key: d, generator_specification: {dataset_generator_key: g, num_samples: 10}}]
dataset_generators:
- key: g
  definition:
    dataset: {type: inline_samples, samples: [{topic: tea}, {topic: jam}]}
    synthesizers:
    - type: llm
      model_key: judge
      user_prompt_template: 'Write about {{ source.topic }}'
      sample_properties: {input: {type: string}, expected_output: {type: string}}";

/// It writes three new rows whenever it is asked.
fn writer() -> Model {
    let written = std::sync::atomic::AtomicUsize::new(0);
    Model::start(move |ask| {
        let row = |_| {
            let text = format!("row {}", written.fetch_add(1, std::sync::atomic::Ordering::SeqCst));
            json!({"input": text, "expected_output": text})
        };
        if ask.body["model"] == "judge" {
            say(&json!({"samples": ([0; 3].map(row))}).to_string())
        } else {
            say(&ask.user)
        }
    })
}

#[test]
fn rows_that_a_model_wrote_are_the_same_on_both_sides_whatever_their_age() {
    let model = writer();
    let project = suite(&model, 0, "", WRITTEN);
    project.edit("eval.yaml", "openai/judge, pinned: true", "openai/judge");
    assert_holds(&project.run("validate").log, &["<input 1>"]);
    assert!(model.take().is_empty());
    let outcome = project.run("run --out base").expect(0, "no_baseline");
    assert_eq!(
        (&outcome.score()["rows"], &outcome.score()["value"], model.take().len()),
        (&json!(10), &json!(1.0), 14)
    );

    project.edit("base/results.json", "\"at\":1", "\"at\":-1");
    let outcome = project.run("run --fresh --baseline base/results.json").expect(0, "passed");
    assert_eq!((&outcome.score()["shared_rows"], model.take().len()), (&json!(10), 10));
    assert_holds(&project.run("show 1").log, &["│ row "]);

    project.edit("eval.yaml", "num_samples: 10", "num_samples: 14");
    project.against_baseline().expect(0, "passed").says(&["4 rows added"]);
}

#[test]
fn a_generator_that_fails_is_incomplete_and_no_stand_in_is_asked() {
    for response in
        [say("Sorry"), say(r#"{"samples": [{"input": "a"}]}"#), refuse(401, "invalid_api_key", "No")]
    {
        let model = Model::start(move |_| response.clone());
        suite(&model, 0, "", WRITTEN).run("run").expect(3, "incomplete").says(&["could not be generated"]);
        assert!(model.take().iter().all(|ask| ask.body["model"] == "judge"));
    }
}

#[test]
fn a_random_sample_hardly_changes_when_a_row_is_added() {
    let model = Model::echo();
    let sample = |rows, how| {
        asked(
            &suite(&model, rows, "", &format!("run_config: {{num_samples: 5, subsampling: {how}}}")),
            &model,
        )
    };
    assert_eq!(sample(50, "head"), "q0,q1,q2,q3,q4");
    let (before, after) = (sample(50, "random"), sample(51, "random"));
    assert!(
        before != sample(50, "head")
            && before.split(',').filter(|row| after.split(',').any(|other| other == *row)).count() >= 4
    );

    let project = suite(&model, 3, "", "run_config: {cache_policy: no-cache}");
    assert_eq!([0; 2].map(|_| project.run("run").report["requests"]["sent"].clone()), [3, 3]);
}
