//! `init` and `remap`, and runs of what they write.

use serde_json::{Value, json};

use crate::support::model::Model;
use crate::support::project::{Outcome, Project, assert_holds};

const WORKFLOW: &str = ".github/workflows/eval.yml";
const SETTINGS: &str = "app/benchmarks/config.yaml";
const QUESTIONS: &str = "{\"question\": \"What is 2+2?\", \"answer\": \"four\"}\n";

fn project_with(name: &str, content: &str) -> (Model, Project) {
    let model = Model::echo();
    let project = Project::new(&model);
    project.write(name, content);
    (model, project)
}

#[track_caller]
fn succeeded(outcome: Outcome) -> String {
    assert_eq!(outcome.code, 0, "{}", outcome.log);
    outcome.log
}

fn yaml(project: &Project, name: &str) -> Value {
    serde_yaml::from_str(&project.read(name)).unwrap()
}

fn tickets() -> String {
    let row = |row: usize| {
        format!("T-{row};It is {0};{0};{1};x\n", ["refund", "no"][row % 2], ["en", "de"][row / 10])
    };
    format!(
        "Export, May\n\nTicket;Customer message;Category;Language;Notes\n{}",
        (0..20).map(row).collect::<String>()
    )
}

#[test]
fn a_spreadsheet_becomes_a_config_that_runs_and_the_readmes_workflow() {
    let (model, project) = project_with("data/tickets.csv", &tickets());
    let log = succeeded(project.run("init data/tickets.csv"));
    assert_holds(
        &log,
        &["20 rows", "classification", "Notes", "eval-action validate", "OPENAI_API_KEY", "push"],
    );
    assert!(project.read("eval.yaml").starts_with("# yaml-language-server: $schema=https://"));
    let config = yaml(&project, "eval.yaml");
    assert_eq!(
        config["mapping"],
        json!({"input": "Customer message", "expected": "Category", "id": "Ticket", "slices": ["Category", "Language"]})
    );
    assert_eq!(config["metrics"][0], json!({"name": "accuracy", "labels": ["no", "refund"]}));
    let readme = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md")).unwrap();
    assert_holds(&readme, &[&project.read(WORKFLOW)]);

    assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0);
    assert_holds(&model.take()[0].system, &["- no\n- refund"]);

    project.edit("data/tickets.csv", "refund;de", "Refund.;de");
    project.edit("data/tickets.csv", "T-1;It is no;no;en", "T-1;It is no;no;");
    succeeded(project.run("init data/tickets.csv --force"));
    assert_eq!(yaml(&project, "eval.yaml"), config);
}

#[test]
fn the_answers_tell_the_task_type_and_each_types_config_runs() {
    for (task_type, column, answer, metric) in [
        ("classification", "label", json!("spam"), "accuracy"),
        ("qa", "answer", json!("Madrid"), "exact_match"),
        ("math", "answer", json!(42), "numeric"),
        ("sql", "query", json!("SELECT a FROM t"), "sql_match"),
        ("translation", "translation", json!("the cat sat on the mat"), "chrf"),
        ("summarization", "summary", json!("the cat sat"), "rougeL"),
        ("extraction", "expected", json!({"city": "Madrid"}), "json_match"),
    ] {
        let question = answer.as_str().map_or_else(|| answer.to_string(), str::to_owned);
        let (model, project) = project_with(
            "app/benchmarks/a.jsonl",
            &json!({"question": question, column: answer}).to_string(),
        );
        assert_holds(&succeeded(project.run("init app")), &[task_type, "eval-action run app/eval.yaml"]);
        let outcome = project.run("run app/eval.yaml").expect(0, "no_baseline");
        assert_eq!((&outcome.score()["metric"], &outcome.score()["value"]), (&json!(metric), &json!(1.0)));
        assert_eq!(yaml(&project, SETTINGS)["system_prompt"], model.take()[0].system);

        project.write("words.csv", "input,expected\n1,1\n");
        succeeded(project.run(&format!("init words.csv --force --task-type {task_type}")));
        project.run("run").expect(0, "no_baseline");
    }
}

#[test]
fn a_structured_input_gets_its_serializer() {
    for (row, expected, serializer) in [
        (json!({"input": "a", "expected_output": "b"}), "expected_output", Value::Null),
        (json!({"input": {"schema": "s"}, "sql": "SELECT 1"}), "sql", json!("json_to_string")),
        (json!({"input": [{"role": "user", "content": "Hi"}], "ideal": "hola"}), "ideal", json!("messages")),
    ] {
        let (_, project) = project_with("app/benchmarks/a.jsonl", &row.to_string());
        succeeded(project.run("init app"));
        let settings = yaml(&project, SETTINGS);
        assert_eq!(settings["field_map"], json!({"input": "input", "expected_output": expected}));
        assert_eq!(settings["input_serializer"], serializer);
        project.run("run app/eval.yaml").expect(0, "no_baseline");
    }
}

#[test]
fn it_stops_rather_than_guess_and_then_writes_nothing() {
    let changing = format!("{QUESTIONS}{{\"prompt\": \"a\", \"completion\": \"b\"}}");
    for (name, content, arguments, words) in [
        ("a.csv", "foo,bar\n1,2", "a.csv", &["`foo`, `bar`", "--input", "--expected"][..]),
        ("a.csv", "text,label,answer\n1,2,3", "a.csv", &["each of `label`, `answer`"]),
        ("a.csv", "foo,bar\n1,2", "a.csv --input fooo --expected bar", &["Did you mean `foo`?", "--input"]),
        ("a.csv", "text,label\n1,2", "a.csv --model nobody/m", &["nobody"]),
        ("a.csv", "text,label\n", "a.csv", &["no rows"]),
        ("a.csv", "", "b.csv", &["b.csv"]),
        ("a.csv", "", "", &["benchmarks/*.jsonl", "init FILE"]),
        ("benchmarks/a.jsonl", r#"{"foo": "1", "bar": "2"}"#, "--force", &["`foo`, `bar`", "mapping"]),
        ("benchmarks/a.jsonl", &changing, "", &["row 2", "`question`"]),
    ] {
        let (_, project) = project_with(name, content);
        project.run(&format!("init {arguments}")).refused(words);
        assert!(
            ["eval.yaml", ".github", "benchmarks/config.yaml"]
                .iter()
                .all(|name| !project.path(name).exists())
        );
    }
}

#[test]
fn only_force_overwrites() {
    let (_, project) =
        project_with("app/benchmarks/a.jsonl", r#"{"foo": "a", "bar": "b", "text": "c", "label": "d"}"#);
    let by_hand = "field_map: {input: foo, expected_output: bar}\nsystem_prompt: Edited\n";
    project.write(SETTINGS, by_hand);
    project.write("app/eval.yaml", "mine");
    project.run("init app").refused(&["app/eval.yaml", "--force"]);
    assert!(!project.path(".github").exists() && project.read("app/eval.yaml") == "mine");

    std::fs::remove_file(project.path("app/eval.yaml")).unwrap();
    assert_holds(&succeeded(project.run("init app")), &["foo"]);
    assert_eq!(project.read(SETTINGS), by_hand);
    succeeded(project.run("init app --force"));
    assert_holds(&project.read(SETTINGS), &["input: \"text\"", "Classify"]);
}

#[test]
fn any_column_name_and_label_survives() {
    for name in
        ["no", "12", "a: b # c", "{x}", "it's \"so\"", "*[&", "größe\u{7F}", "two\nlines", "$ref", "null"]
    {
        let row = json!({name: format!("{name}!"), format!("{name}?"): format!("{name}!")});
        let (_, project) = project_with("a.jsonl", &row.to_string());
        let mut init = project.command("init a.jsonl --task-type classification");
        init.args(["--input", name, "--expected", &format!("{name}?")]);
        succeeded(project.outcome(init.output().unwrap(), ".eval"));
        assert_eq!(yaml(&project, "eval.yaml")["mapping"]["input"], name);
        assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 1.0, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn an_own_app_gets_the_native_action_at_the_repositorys_root() {
    let (_, project) = project_with("evals/tickets.csv", &tickets());
    project.git("init -q -b master");
    let within = |arguments: &str, more: &[&str]| {
        let output = project.command(arguments).args(more).current_dir(project.path("evals")).output();
        project.outcome(output.unwrap(), "evals/.eval")
    };
    succeeded(within("init tickets.csv --command", &["sed 's/It is //'"]));
    assert_holds(&project.read(WORKFLOW), &["eval-action/native@v1", "config: evals/eval.yaml", "[master]"]);
    assert_eq!(within("run", &[]).expect(0, "no_baseline").score()["value"], 1.0);

    project.write("app/benchmarks/a.jsonl", QUESTIONS);
    succeeded(project.run("init app --model anthropic/claude-x"));
    assert_holds(
        &project.read(".github/workflows/eval-app.yml"),
        &["name: eval-app\n", "  eval-app:\n", "app/eval.yaml", "secrets.ANTHROPIC_API_KEY"],
    );
}

#[test]
fn remap_rewrites_the_mapping_and_keeps_the_rest() {
    let (_, project) = project_with("app/benchmarks/a.jsonl", r#"{"prompt": {"a": 1}, "completion": "b"}"#);
    let prompt = "\n# Ours.\nsystem_prompt: |  # edited\n  Be brief.\n  field_map: stays\n";
    project.write(
        SETTINGS,
        format!("# Top.\nfield_map:\n  input: question  # which\n  expected_output: answer\n{prompt}"),
    );
    succeeded(project.run("remap app"));
    let mapping = "# Top.\nfield_map:\n  input: \"prompt\"  # which\n  expected_output: \"completion\"\n";
    assert_eq!(project.read(SETTINGS), format!("{mapping}{prompt}input_serializer: \"json_to_string\"\n"));

    project.write("app/benchmarks/a.jsonl", r#"{"prompt": "a", "completion": "b"}"#);
    succeeded(project.run("remap app"));
    assert_eq!(project.read(SETTINGS), format!("{mapping}{prompt}"));

    project.write("app/benchmarks/a.jsonl", r#"{"foo": "a", "bar": "b"}"#);
    project.run("remap app").refused(&["`foo`, `bar`", "--input"]);
    assert_eq!(project.read(SETTINGS), format!("{mapping}{prompt}"));
}

#[test]
fn a_config_at_the_root_leaves_a_subfolders_workflow_alone() {
    let project = Project::new(&Model::echo());
    project.write("app/benchmarks/a.jsonl", QUESTIONS);
    project.write("rows.jsonl", QUESTIONS);
    ["init app", "init rows.jsonl"].into_iter().for_each(|init| _ = succeeded(project.run(init)));
    assert_holds(&project.read(WORKFLOW), &["app/eval.yaml"]);
    assert!(!project.read(".github/workflows/eval-root.yml").contains("config:"));
}
