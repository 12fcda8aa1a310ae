//! Models against each other, and the exports.

use calamine::{Reader, Xlsx};
use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::model::{Model, refuse, say};
use crate::support::project::{API_KEY, Project, assert_holds};

/// Twenty made-up rows. `good` misses the first, `twin` the second, and `poor` the first twelve.
fn three_models(model: &Model, more: &str) -> Project {
    let project = Project::new(model);
    let line = |row: usize| {
        let answer = |is_wrong: bool| if is_wrong { "no" } else { "yes" };
        format!("q{row},yes,{},{},{}\n", answer(row == 0), answer(row == 1), answer(row < 12))
    };
    project.write(
        "data.csv",
        "input,expected_output,good,twin,poor\n".to_owned() + &(0..20).map(line).collect::<String>(),
    );
    let models =
        ["good", "twin", "poor"].map(|name| format!("{{label: {name}, outputs: {name}}}")).join(", ");
    project
        .write("eval.yaml", format!("dataset: data.csv\nmodels: [{models}]\nmetrics: [exact_match]\n{more}"));
    project
}

/// Forty echoes that were right in the baseline, of which the model now gets eleven wrong.
fn regression(model: &Model) -> Project {
    let project = Project::of_echoes(model, 40);
    project.store_baseline();
    project.configure("{id: openai/m, pinned: true}", "prompt: {system: new, user: '{input}'}\n");
    model.behave(|ask| {
        say(if ask.system == "new" && ask.user.starts_with("q1") { "a mistake" } else { &ask.user })
    });
    project
}

fn is_near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() - expected).abs() < 1e-6
}

#[test]
fn every_pair_of_models_is_compared_and_the_verdict_stays() {
    let outcome = three_models(&Model::echo(), "").run("run").expect(0, "no_baseline");
    let outcome =
        outcome.says(&["The models against each other", "| `poor` | `good` | −55.0 (", "too close to call"]);
    let pairs = outcome.report["differences"].as_array().unwrap();
    let names: Vec<_> =
        pairs.iter().map(|pair| json!([pair["model"], pair["against"], pair["significant"]])).collect();
    assert_eq!(
        json!(names),
        json!([["twin", "good", false], ["poor", "good", true], ["poor", "twin", true]])
    );
    // Eleven rows differ, all one way. Holm's method triples the least of three p-values.
    assert!(
        is_near(&pairs[1]["uncorrected_p_value"], 2.0 / 2048.0)
            && is_near(&pairs[1]["p_value"], 6.0 / 2048.0)
    );
    // scipy.stats.binomtest(19, 20).proportion_ci(method="wilson")
    assert!(is_near(&outcome.score()["value_interval"][0], 0.763_868_8), "{}", outcome.score());
}

#[test]
fn the_settings_choose_the_pairs_and_the_test() {
    let report =
        |settings: &str| three_models(&Model::echo(), &format!("statistics: {settings}")).run("run").report;
    let bootstrap =
        report("{baseline: poor, significance: bootstrap, correction: bonferroni, resamples: 199, seed: 3}");
    let pairs = bootstrap["differences"].as_array().unwrap();
    assert!(
        pairs.len() == 2
            && pairs.iter().all(|pair| pair["against"] == "poor" && is_near(&pair["p_value"], 0.01))
    );
    let bare = report("{intervals: false, significance: none}");
    assert!(
        bare["scores"][0]["value"] == 0.95
            && bare["scores"][0]["value_interval"].is_null()
            && bare["differences"].is_null()
    );
}

#[test]
fn bad_settings_and_formats_are_refused_before_any_request() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 3);
    project.run("run --export html,xlxs").refused(&["`xlxs` is no export format", "Did you mean `xlsx`"]);
    project.run("export none.json a.pdf").refused(&["the extension of a.pdf"]);
    for (settings, words) in [
        ("{confidence: 95}", ["statistics.confidence", "0.95"]),
        ("{baseline: other}", ["statistics.baseline", "`m`"]),
        ("{resamples: 5}", ["statistics.resamples", "100"]),
        ("{corection: holm}", ["statistics.corection", "`correction`"]),
    ] {
        project.configure("openai/m", &format!("statistics: {settings}\n"));
        project.run("run").refused(&words);
    }
    assert_eq!(model.received(), 0);
}

#[test]
fn a_regression_shows_in_every_export_and_the_key_in_none() {
    let model = Model::echo();
    let project = regression(&model);
    let outcome = project.run("run --baseline base/results.json --export xlsx,tex,html,md,xml,csv,yaml");
    outcome.expect(1, "failed").says(&["eval-action show"]);
    assert_eq!(project.run("export .eval/results.json new/a.md new/a.csv").code, 0);
    assert_eq!(project.read("new/a.csv"), project.read(".eval/report.csv"));
    for (file, words) in [
        ("new/a.md", &["# Evaluation: failed", "−27.5 (", "| `q1` | `q1` | `a mistake` |"][..]),
        (".eval/report.csv", &["\"m\",2,\"q1\",\"q1\",\"a mistake\",0,\"broke\",\"q1\",1,\"answered\""]),
        (".eval/report.xml", &["tests=\"2\" failures=\"2\" errors=\"0\"", "−27.5 from 100.0, regressed"]),
        (".eval/report.tex", &["exact\\_match (\\%)", "m & 72.5 {\\scriptsize [57.2, 83.9]}"]),
        (".eval/report.html", &["fell 27.5 points", "a mistake", "default-src 'none'"]),
        (".eval/report.yaml", &["served-1", "verdict: failed", "system: new"]),
    ] {
        assert_holds(&project.read(file), words);
        assert!(!project.read(file).contains(API_KEY));
    }
    let repro: Value = serde_yaml::from_str(&project.read(".eval/report.yaml")).unwrap();
    let digest = crate::support::storage::digest(project.read("data.jsonl").as_bytes());
    assert_eq!(repro["data"][0]["sha256"].as_str(), digest.strip_prefix("sha256:"));

    let mut workbook: Xlsx<_> = calamine::open_workbook(project.path(".eval/report.xlsx")).unwrap();
    assert_eq!(workbook.sheet_names(), ["Summary", "Changes", "Outputs", "Config"]);
    assert_eq!(workbook.worksheet_range("Summary").unwrap()[(1, 2)], 0.725);
    assert_eq!(workbook.worksheet_range("Outputs").unwrap().height(), 41);
}

#[test]
fn junit_agrees_with_the_verdict() {
    let model = Model::echo();
    let project = regression(&model);
    let totals = |arguments: &str, code, verdict, totals: &str| {
        let report = project.run(&format!("{arguments} --export xml")).expect(code, verdict).report;
        assert_holds(project.read(".eval/report.xml").lines().nth(1).unwrap(), &[totals]);
        report
    };
    let compare = "compare base/results.json new/results.json";
    project.run("run --out new");
    let id = totals(compare, 1, "failed", "failures=\"2\" errors=\"0\"")["accept_id"].clone();
    totals(
        &format!("{compare} --accept {}", id.as_str().unwrap()),
        0,
        "accepted",
        "failures=\"0\" errors=\"0\"",
    );
    totals("run --limit 5", 0, "no_baseline", "failures=\"0\" errors=\"0\"");
    project.configure("openai/m", "gate: {strict: true}\n");
    totals("run", 1, "no_baseline", "failures=\"1\" errors=\"0\"");
    model.behave(|_| refuse(401, "invalid_api_key", "no"));
    totals("run", 3, "incomplete", "failures=\"0\" errors=\"1\" skipped=\"1\"");
}

#[test]
fn a_shard_and_a_file_with_no_report_export_and_are_not_green() {
    let project = Project::of_echoes(&Model::echo(), 10);
    project.write("old.json", include_str!("../../examples/triage/baseline.json"));
    project.run("run --shard 1/2");
    for (results, ending) in
        [("old.json", "<skipped message=\"no verdict"), (".eval/results.json", "<error message=\"incomplete")]
    {
        let outcome = project.run(&format!("export {results} a.xlsx a.tex a.html a.md a.xml a.csv a.yaml"));
        assert_eq!(outcome.code, 0, "{}", outcome.log);
        assert_holds(&project.read("a.xml"), &[ending]);
    }
    assert_holds(&project.read("a.tex"), &["This run was incomplete", "100.0"]);
}

#[test]
fn a_run_removes_earlier_exports_and_no_file_of_the_users() {
    let project = three_models(&Model::echo(), "");
    project.write("out/report.csv", "mine");
    project.run("run --out out --export xml,html");
    project.run("run --out out --export html");
    assert!(!project.path("out/report.xml").exists() && project.path("out/report.html").exists());
    project.run("run --out out");
    assert!(!project.path("out/report.html").exists() && project.read("out/report.csv") == "mine");
    project.run("export out/results.json ./data.csv").refused(&["holds the evaluation's data"]);
}

#[test]
fn repeats_get_a_line_each_and_a_corpus_score_its_further_numbers() {
    let project = Project::of_echoes(&Model::echo(), 3);
    project.configure("openai/a, openai/b", "repeats: 2\nmetrics: [f1, latency]\n");
    let outcome = project.run("run --export csv,html,tex,xlsx").expect(0, "no_baseline");
    // Six perfect answers are still three rows. scipy.stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert!(is_near(&outcome.score()["value_interval"][0], 0.438_503), "{}", outcome.score());
    assert_eq!(outcome.report["differences"][0]["p_value"], 1.0);
    assert_eq!(project.read(".eval/report.csv").lines().count(), 13);
    assert_holds(&project.read(".eval/report.csv"), &["\"b\",3,2,\"q2\""]);
    assert_holds(&project.read(".eval/report.html"), &["<dt>precision</dt>", "data-expected=\"q1\""]);
    assert_holds(&project.read(".eval/report.tex"), &["latency (s) $\\downarrow$"]);
}

#[test]
fn tasks_with_different_columns_and_metrics_share_one_table() {
    let project = three_models(&Model::echo(), "");
    project.run("run");
    let mut results: Value = serde_json::from_str(&project.read(".eval/results.json")).unwrap();
    let mut other = results["tasks"][0].clone();
    (other["key"], other["metrics"][0]["label"]) = (json!("other"), json!("same"));
    other["dataset"]["layout"]["input"] = json!(["model"]);
    results["tasks"].as_array_mut().unwrap().push(other);
    results["report"] = Value::Null;
    project.write("two.json", results.to_string());
    assert_eq!(project.run("export two.json a.csv a.tex a.html a.xlsx a.xml a.md --no-intervals").code, 0);
    let header = "\"task\",\"model\",\"id\",\"input\",\"expected_output\",\"model_2\",\"output\",\"exact_match\",\"same\"";
    assert_holds(
        &project.read("a.csv"),
        &[header, "\"other\",\"poor\",1,\"\",\"yes\",\"q0\",\"no\",\"\",0,"],
    );
    assert_holds(&project.read("a.tex"), &["\\textit{other}", "poor & -- & 40.0$"]);
    assert_holds(&project.read("a.html"), &["other · poor against good"]);
}

#[test]
fn the_latex_table_follows_its_options() {
    let project = three_models(&Model::echo(), "");
    project.run("run --export tex");
    let words = [
        "\\label{tab:results}",
        "good & \\textbf{95.0} {",
        "twin & \\textbf{95.0} {",
        "poor & 40.0$^{\\dagger}$",
    ];
    assert_holds(&project.read(".eval/report.tex"), &words);
    project.run("export .eval/results.json a.tex --caption 5% --label tab:x");
    assert_holds(&project.read("a.tex"), &["\\caption{5\\%}", "\\label{tab:x}"]);
    project.run("export .eval/results.json a.tex --decimals 3 --no-percent --no-bold-best --no-floating --no-intervals");
    assert!(
        project.read("a.tex").contains("good & 0.950 \\\\") && !project.read("a.tex").contains("{table}")
    );
    project.run("export .eval/results.json a.tex --metrics exact").refused(&["Did you mean `exact_match`"]);
}

#[test]
fn the_action_links_its_page_and_survives_a_failed_upload() {
    let (github, model) = (GitHub::start(), Model::start(|_| say("a private answer")));
    let project = Project::of_echoes(&model, 3);
    let page = || {
        let state = github.state();
        let zip = state.storage.blobs[&format!("artifact-{}", state.storage.artifacts.len())].clone();
        std::io::read_to_string(
            zip::ZipArchive::new(std::io::Cursor::new(zip)).unwrap().by_name("report.html").unwrap(),
        )
        .unwrap()
    };
    let comment = || github.state().comments[0]["body"].as_str().unwrap().to_owned();
    github.pull_request(&project).run().expect(0, "passed");
    assert_holds(&comment(), &["/actions/runs/1/artifacts/1)"]);
    assert_holds(&page(), &["a private answer", "\"q2\""]);

    github.pull_request(&project).input("rows", "false").run();
    assert!(
        page().contains("exact_match") && !page().contains("a private answer") && !page().contains("\"q2\"")
    );

    let outcome = github.pull_request(&project).with("ACTIONS_RUNTIME_TOKEN", "").run().expect(0, "passed");
    assert_holds(&outcome.log, &["::warning title=eval-action::the page of results was not uploaded"]);
    assert_holds(&comment(), &["/actions/runs/3)"]);
}
