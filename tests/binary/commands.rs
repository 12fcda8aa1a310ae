//! The commands that send no request, and runs of a part.

use serde_json::{Value, json};

use crate::support::model::Model;
use crate::support::project::{Project, assert_holds};
use crate::support::triage;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn validate_shows_a_prompt_and_a_missing_key() {
    let (project, model) = triage::project();
    project.edit("eval.yaml", "pinned: true", "api_key: $TEAM_KEY");
    let outcome = project.run("validate");
    assert_eq!(outcome.code, 0);
    assert_holds(
        &outcome.log,
        &["150 rows", "Row T-000, expecting refund", "│ Sort the ticket.", "TEAM_KEY is not set"],
    );
    project.edit("eval.yaml", "{Message}", "{Mesage}");
    project.run("validate").refused(&["Did you mean `Message`?"]);
    assert!(model.take().is_empty() && !project.path(".eval").exists());
}

#[test]
fn an_estimate_counts_judges_and_leaves_out_what_is_reused() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 100);
    let target = "{id: openai/m, pinned: true, price: {input: 1000, output: 2000}}";
    let cells = |arguments: &str| {
        project.run(arguments).log.replace(['│', '┆'], "").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    // A row is 1 token and its message 8, and an answer is 1.5 times 1, plus 16.
    project.configure(target, "");
    assert_holds(&cells("estimate"), &["m 100 900 1,700 $4.30 75 s", "100 requests, 0 reused. Cost: $4.30"]);
    assert!(model.take().is_empty() && !project.path(".eval").exists());

    project.run("run --limit 40").expect(0, "no_baseline");
    model.take();
    project.configure(
        target,
        "metrics: [{name: llm_judge, model: {id: openai/unlisted, requests_per_minute: 10}}]",
    );
    assert_holds(
        &cells("estimate"),
        &["m 60 540", "unlisted 100", "160 requests, 40 reused. Cost: unknown. Time: 10 min"],
    );
    assert!(model.take().is_empty());
}

#[test]
fn a_part_keeps_the_other_answers_and_is_never_a_baseline() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 30);
    project.configure("{id: openai/a, pinned: true}, {id: openai/b, pinned: true}", "");
    project.store_baseline();
    project.run("run").expect(0, "no_baseline");
    model.take();

    let outcome = project
        .run("run --limit 5 --only b --baseline base/results.json")
        .expect(0, "passed")
        .says(&["only a part"]);
    let scores = outcome.report["scores"].as_array().unwrap();
    assert_eq!((scores.len(), &scores[0]["model"], &scores[0]["rows"]), (1, &json!("b"), &json!(5)));
    project.run("run --baseline .eval/results.json --out other").refused(&["only a part"]);
    project.run("run").expect(0, "no_baseline");
    assert!(model.take().is_empty());
    project.run("run --only c").refused(&["no task or model `c`"]);
}

#[test]
fn the_committed_schema_is_current_and_takes_every_example() {
    let printed = Project::new(&Model::echo()).run("schema").log;
    let committed = std::fs::read_to_string(format!("{ROOT}/schema/eval.schema.json")).unwrap();
    assert!(printed == committed, "run `cargo run -- schema > schema/eval.schema.json`");

    let validator = jsonschema::validator_for(&serde_json::from_str(&printed).unwrap()).unwrap();
    for example in std::fs::read_dir(format!("{ROOT}/examples")).unwrap() {
        let path = example.unwrap().path().join("eval.yaml");
        if let Ok(yaml) = std::fs::read_to_string(&path) {
            let config: Value = serde_yaml::from_str(&yaml.replace("!include", "")).unwrap();
            assert!(validator.is_valid(&config), "{}", path.display());
        }
    }
    for wrong in [
        json!({"modles": []}),
        json!({"metrics": [{"name": "numeric", "labels": []}]}),
        json!({"models": [{"id": "a", "seed": "x"}]}),
    ] {
        assert!(!validator.is_valid(&wrong), "{wrong}");
    }
}

#[test]
fn the_manual_and_the_metrics_command_list_every_metric_and_option() {
    let project = Project::new(&Model::echo());
    let (listed, manual) =
        (project.run("metrics").log, std::fs::read_to_string(format!("{ROOT}/docs/metrics.md")).unwrap());
    for metric in eval_action::metric::available() {
        assert_holds(&listed, &[metric.name]);
        let explained = project.run(&format!("metrics {}", metric.name)).log;
        for option in eval_action::config::options_schema(&metric)["properties"].as_object().unwrap().keys() {
            assert_holds(&explained, &[option]);
            assert_holds(&manual, &[&format!("`{}`", metric.name), &format!("`{option}`")]);
        }
    }
    project.run("metrics blue").refused(&["Did you mean `bleu`?"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_a_command() {
    let project = Project::new(&Model::echo());
    project.write("completions", project.run("completions bash").log);
    let script = "source completions; COMP_WORDS=(eval-action esti); COMP_CWORD=1; \
                  $(complete -p eval-action | grep -o '_eval[a-z_-]*') eval-action esti eval-action; echo $COMPREPLY";
    let output = std::process::Command::new("bash")
        .args(["-c", script])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "estimate");
}

#[test]
fn a_reproducibility_file_runs_where_it_was_written_and_notices_other_data() {
    let (project, model) = triage::project();
    project.write("evals/data/source.yaml", "path: ../../tickets.csv");
    project.write(
        "evals/eval.yaml",
        project
            .read("eval.yaml")
            .replace("tickets.csv", "{$ref: data/source.yaml}")
            .replace("prompt.txt", "../prompt.txt"),
    );
    project.run("run evals/eval.yaml --out kept/base --export yaml").expect(0, "no_baseline");
    model.take();
    let outcome =
        project.run("run kept/base/report.yaml --baseline kept/base/results.json").expect(0, "passed");
    assert!(model.take().is_empty() && !outcome.log.contains("warning"), "{}", outcome.log);
    project.write("tickets.csv", triage::data(0..151));
    assert_holds(&project.run("run kept/base/report.yaml").log, &["warning: tickets.csv differs"]);

    project.run("run --export yaml");
    ["tickets.csv", ".eval/report.yaml"].iter().for_each(|name| {
        project.write(&format!("x/y/{}", name.trim_start_matches(".eval/")), project.read(name))
    });
    assert_holds(&project.run("validate x/y/report.yaml").log, &["rows of x/y/tickets.csv"]);
}

#[test]
fn show_finds_an_id_as_a_report_prints_it() {
    let project = Project::of_echoes(&Model::echo(), 0);
    project.write("data.jsonl", r#"{"id": "a  b", "input": "q", "expected_output": "q"}"#);
    project.configure("{outputs: input}", "mapping: {id: id, input: input, expected: expected_output}");
    assert!(project.command("show").arg("a b").output().unwrap().status.success());
}

#[test]
fn an_export_spares_the_config() {
    let project = Project::of_echoes(&Model::echo(), 2);
    let config = project.read("eval.yaml");
    project.run("run").expect(0, "no_baseline");
    project.run("export .eval/results.json ./eval.yaml").refused(&["holds the evaluation's config"]);
    std::fs::create_dir(project.path("elsewhere")).unwrap();
    let mut export = project.command("export ../.eval/results.json ../eval.yaml");
    assert_eq!(export.current_dir(project.path("elsewhere")).output().unwrap().status.code(), Some(2));
    assert_eq!(project.read("eval.yaml"), config);
}

#[test]
fn compare_spares_a_folder_that_a_run_holds() {
    let project = Project::of_echoes(&Model::echo(), 2);
    project.run("run --export csv").expect(0, "no_baseline");
    let journal = std::fs::File::open(project.path(".eval/journal.jsonl")).unwrap();
    journal.lock().unwrap();
    for command in ["compare .eval/results.json .eval/results.json", "run"] {
        project.run(command).refused(&["another run is writing"]).expect(2, "no_baseline");
        assert!(project.path(".eval/report.csv").exists());
    }
}

#[test]
fn init_names_a_workbooks_sheets_and_takes_one_by_its_position() {
    let project = Project::new(&Model::echo());
    project.write("tickets.xlsx", std::fs::read(format!("{ROOT}/examples/workbook/tickets.xlsx")).unwrap());
    project.run("init tickets.xlsx").refused(&["chooses among About, Tickets"]);
    project.run("init tickets.xlsx --sheet 1").refused(&["sheet `Tickets`", "--expected"]);
}
