//! The metrics that need no request, in whole runs. The texts are made up.

use serde_json::{Value, json};

use crate::support::model::Model;
use crate::support::project::{Outcome, Project, assert_holds};

pub const EVERY_METRIC: &str = "exact_match, accuracy, f1, numeric, token_f1, rouge1, rouge2, rougeL, bleu, chrf, \
    edit_similarity, contains, regex, json_schema, json_match, sql_match";

/// An answer, and the valid ones.
pub type Row<'a> = (&'a str, &'a [&'a str]);

/// Scores recorded answers. Even and odd rows are its two slices.
pub fn project(metrics: &str, rows: &[Row]) -> Project {
    let project = Project::new(&Model::echo());
    write_rows(&project, rows);
    let mapping = "mapping: {input: input, expected: expected, slices: [half]}";
    project.configure("{outputs: answer}", &format!("{mapping}\nmetrics: [{metrics}]\n"));
    project
}

fn write_rows(project: &Project, rows: &[Row]) {
    let line = |(at, (answer, expected)): (usize, &Row)| {
        let half = ["even", "odd"][at % 2];
        format!(
            "{}\n",
            json!({"input": format!("q{at}"), "answer": answer, "expected": expected, "half": half})
        )
    };
    project.write("data.jsonl", rows.iter().enumerate().map(line).collect::<String>());
}

fn values(outcome: &Outcome, slice: Option<&str>) -> Vec<(Value, Value)> {
    let scores = outcome.report["scores"].as_array().unwrap().iter();
    let scores = scores.filter(|score| score["slice"].as_str() == slice);
    scores.map(|score| (score["metric"].clone(), score["value"].clone())).collect()
}

/// Texts that are a number, JSON, SQL and a regex at once.
const MIXED: [Row; 8] = [
    (r#""a b c d 1""#, &[r#""a b c d 1""#]),
    (r#""a b c d 1""#, &[r#""e f g h i 2""#]),
    (r#""e f g x 2""#, &[r#""e f g h i 2""#, "3"]),
    ("3", &["3"]),
    ("no", &["3"]),
    (r#""e f g h i 2""#, &[r#""e f g h i 2""#]),
    ("4.0", &["4"]),
    ("it is 4", &[r#""a b c d 1""#]),
];

#[test]
fn every_metric_scores_shards_and_slices_as_it_scores_one_run() {
    let split = project(EVERY_METRIC, &MIXED);
    let whole = split.run("run --out whole").expect(0, "no_baseline");
    for (metric, value) in values(&whole, None) {
        assert!((0.1..0.9).contains(&value.as_f64().unwrap()), "{metric} is {value}");
    }
    for shard in 1..=3 {
        assert_eq!(split.run(&format!("run --shard {shard}/3 --out s{shard}")).code, 0);
    }
    let merged = split.run("merge s2/results.json s3/results.json s1/results.json").expect(0, "no_baseline");
    assert_eq!(merged.report["scores"], whole.report["scores"]);

    let odd: Vec<_> = MIXED.into_iter().skip(1).step_by(2).collect();
    let alone = values(&project(EVERY_METRIC, &odd).run("run"), None);
    assert_eq!((alone.len(), values(&whole, Some("odd"))), (EVERY_METRIC.split(',').count(), alone));
}

#[test]
fn a_new_class_changes_no_score_of_the_shared_rows() {
    let rows: [Row; 4] = [("x", &["x"]), ("x", &["y"]), ("z", &["z"]), ("a", &["a"])];
    let project = project("f1", &rows[..3]);
    project.store_baseline();
    write_rows(&project, &rows);
    let outcome = project.against_baseline();
    assert_eq!((outcome.code, outcome.score()["delta"].as_f64()), (0, Some(0.0)), "{}", outcome.log);
}

#[test]
fn a_wrong_option_or_reference_is_refused() {
    for (metric, words) in [
        ("f1, average: mean", &["`average`", "macro"][..]),
        ("f1, labels: [a, '']", &["`labels`", "not empty"]),
        ("bleu, tokenize: moses", &["`tokenize`", "13a"]),
        ("chrf, char_order: 0", &["not both 0"]),
        ("chrf, beta: -1", &["`beta`"]),
        ("contains, value: ' '", &["`value`", "not empty"]),
        ("contains, value: []", &["empty list"]),
        ("regex, pattern: '(?=a)'", &["`(?=a)`", "look-around"]),
        ("regex", &["the expected answer `it's (`", "unclosed group"]),
        ("json_schema, schema: {properties: {a: {type: text}}}", &["`schema/properties/a/type`"]),
        ("json_schema, schema: {title: t, x-note: n, items: {requried: [a]}}", &["`requried`"]),
        ("json_schema, schema: {format: guid, items: {format: emial}}", &["`format: emial`", "`email`"]),
        ("json_schema, schema: schema.json", &["!include"]),
        ("json_match", &["row 1", "no JSON"]),
        ("sql_match", &["row 1", "no SQL"]),
    ] {
        project(&format!("{{name: {metric}}}"), &[("a", &["it's ("])]).run("run").refused(words);
    }
}

#[test]
fn work_that_would_grow_with_a_square_is_refused_past_its_limit() {
    let long = "word ".repeat(50_001);
    for metric in ["edit_similarity", "rougeL"] {
        project(metric, &[("a", &[&long])]).run("run").refused(&["row 1", "250,000 characters", "`chrf`"]);
    }
    project("rouge2", &[("a", &[&long])]).run("run").expect(0, "no_baseline");

    let classes: Vec<String> = (0..20_001).map(|class| format!("c{class}")).collect();
    let classes: Vec<&str> = classes.iter().map(String::as_str).collect();
    project("f1", &[("a", &classes)]).run("run").refused(&["20,000 classes", "`token_f1`"]);
    project("f1", &[("a", &classes[1..])]).run("run").expect(0, "no_baseline");
}

#[test]
fn a_schema_refers_only_to_itself() {
    let project =
        project("{name: json_schema, schema: !include schema.json }", &[("1", &["-"]), ("[]", &["-"])]);
    project.write("schema.json", r##"{"$ref": "#/$defs/n", "$defs": {"n": {"type": "number"}}}"##);
    assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 0.5);

    let server = Model::echo();
    project.write("other.json", "{}");
    for address in [format!("file://{}", project.path("other.json").display()), server.url.clone()] {
        project.write("schema.json", json!({"$ref": address}).to_string());
        project.run("run").refused(&["all that it refers to"]);
    }
    assert!(server.take().is_empty());
}

#[test]
fn a_metric_with_its_own_needle_needs_no_answer_key() {
    let project = Project::new(&Model::echo());
    project.write("data.jsonl", r#"{"input": "q", "answer": "[1]"}"#);
    let metrics = "metrics: [{name: contains, value: 1}, {name: regex, pattern: '1]$'}, json_schema]";
    project.configure("{outputs: answer}", metrics);
    let outcome = project.run("run").expect(0, "no_baseline");
    assert_eq!(values(&outcome, None).iter().filter(|(_, value)| *value == 1.0).count(), 3);
}

#[test]
fn bleu_warns_of_references_too_short_to_score() {
    assert_holds(&project("bleu", &[("yes", &["yes"])]).run("run").log, &["four words", "chrf"]);
}

#[test]
fn deep_answers_are_only_wrong() {
    let deep = [
        "[".repeat(20_000),
        format!("select {}1", "(".repeat(20_000)),
        format!("select {}1", "1+".repeat(20_000)),
    ];
    let rows: Vec<Row> = deep.iter().map(|answer| (&**answer, &["2"][..])).collect();
    let outcome = project("json_schema, json_match, sql_match", &rows).run("run").expect(0, "no_baseline");
    assert_eq!(values(&outcome, None).iter().filter(|(_, value)| *value == 0.0).count(), 3);
}
