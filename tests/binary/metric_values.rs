//! The numbers that metrics give, through the library. The texts are made up.

use eval_action::config::{Plan, Task};
use eval_action::metric::{Answer, Metric, Tally};
use eval_action::secrets::Environment;
use eval_action::source::WorkingTree;

use crate::metrics::{EVERY_METRIC, Row, project};

const TRANSLATIONS: [Row; 7] = [
    (
        "The parcel left our depot on 3.5.2024, at 10-11 a.m.",
        &["Your parcel left the depot on 3.5.2024 at 10 a.m.", "The parcel has left our depot."],
    ),
    ("Le café coûte 2,50 € — «très cher» &amp; froid!", &["Le Café coûte 2,50€, c'est «très cher» & froid."]),
    ("Посылка уже в пути.", &["посылка уже давно в пути"]),
    ("包裹明天到达，请等待。", &["包裹将在明天到达。"]),
    ("พัสดุถึงพรุ่งนี้ ｶｰﾄﾞ", &["พัสดุจะถึงวันนี้ カード"]),
    ("पार्सल कल आएगा।", &["पार्सल आज आएगा।"]),
    ("", &["Nothing was said here."]),
];
const LABELS: [Row; 7] = [
    ("x", &["x"]),
    ("X.", &["x"]),
    ("y", &["x"]),
    ("?", &["x"]),
    ("y", &["y"]),
    ("x", &["y"]),
    ("z", &["z"]),
];

fn task(metrics: &str, rows: &[Row]) -> Task {
    let project = project(metrics, rows);
    let plan = Plan::load(&WorkingTree::default(), &project.path("eval.yaml"), &Environment::default());
    plan.unwrap().tasks.remove(0)
}

/// The metric, and its tally of each row.
fn scored(metric: &str, rows: &[Row]) -> (Metric, Vec<Tally>) {
    let mut task = task(&format!("{{name: {metric}}}"), rows);
    let (metric, records) = (task.metrics.remove(0), task.dataset.records.iter());
    let tallies =
        records.zip(rows).map(|(record, row)| metric.score(record, row.0.into(), None).unwrap()).collect();
    (metric, tallies)
}

#[track_caller]
fn assert_near(value: Option<f64>, expected: f64, what: &str) {
    assert!((value.unwrap() - expected).abs() < 1e-8, "{what}: {value:?} is not {expected}");
}

#[test]
fn text_scores_are_those_of_other_tools() {
    // The whole corpus, then its third row: by paperlab-space 1.0.0, and from 13a on by sacreBLEU 2.6.0.
    for (name, corpus, sentence) in [
        ("token_f1", 0.66108454, 0.88888889),
        ("token_f1, remove_articles: true", 0.65708853, 0.88888889),
        ("rouge1, ignore_case: false", 0.60406378, 0.66666667),
        ("rouge2", 0.39505570, 0.57142857),
        ("rougeL", 0.65009553, 0.88888889),
        ("rougeL, ignore_punctuation: false", 0.59982874, 0.88888889),
        ("bleu", 0.19382669, 0.14794016),
        ("bleu, tokenize: 13a", 0.25645799, 0.23643540),
        ("bleu, tokenize: intl, lowercase: true", 0.35751308, 0.30213754),
        ("bleu, tokenize: zh", 0.23016563, 0.23643540),
        ("bleu, tokenize: char", 0.58210151, 0.58003679),
        ("bleu, tokenize: none", 0.07312228, 0.14794016),
        ("bleu, tokenize: none, smooth_method: floor", 0.03888859, 0.07440996),
        ("bleu, tokenize: none, smooth_method: add-k", 0.12376820, 0.29588031),
        ("bleu, tokenize: none, smooth_method: none", 0.0, 0.0),
        ("chrf", 0.48555205, 0.52341251),
        ("chrf, word_order: 2", 0.44885055, 0.49957385),
        ("chrf, char_order: 3, beta: 1, lowercase: true", 0.67065626, 0.76187099),
    ] {
        let (metric, tallies) = scored(name, &TRANSLATIONS);
        assert_near(metric.aggregate(&tallies), corpus, name);
        assert_near(metric.row_score([&tallies[2]]), sentence, name);
    }
}

#[test]
fn f1_is_that_of_scikit_learn() {
    for (name, f1, precision, recall) in [
        ("f1", 0.69047619, 0.72222222, 0.66666667),
        ("f1, average: micro", 0.61538462, 0.66666667, 0.57142857),
        ("f1, average: weighted", 0.61224490, 0.66666667, 0.57142857),
        ("f1, labels: [x, y, w]", 0.35714286, 0.38888889, 0.33333333),
    ] {
        let (metric, tallies) = scored(name, &LABELS);
        let (sum, trials) = metric.sum(&tallies);
        let extras = metric.aggregator().extras(&sum, trials);
        let extra = |wanted| extras.iter().find(|(name, _)| name == wanted).map(|(_, value)| *value);
        assert_near(metric.aggregate(&tallies), f1, name);
        assert_near(extra("precision"), precision, name);
        assert_near(extra("recall"), recall, name);
        assert_near(extra("f1[y]"), 0.5, name);
        let rows: Vec<_> = tallies.iter().map(|tally| metric.row_score([tally]).unwrap()).collect();
        assert_eq!(rows, [1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0]);
    }
}

#[test]
fn f1_numbers_classes_in_any_order_of_rows_and_scores_a_slice_on_its_own() {
    let (metric, tallies) = scored("f1, labels: [z, y, x]", &LABELS);
    let (_, backwards) = scored("f1", &LABELS.into_iter().rev().collect::<Vec<_>>());
    assert!(tallies.iter().eq(backwards.iter().rev()));
    assert_eq!(metric.aggregate(&tallies[..2]), Some(1.0));
}

#[test]
fn checks_pass_what_is_right_and_no_more() {
    let shape = "json_schema, schema: {required: [a], properties: {a: {type: integer}, b: {format: date}}}";
    type Texts = &'static [&'static str];
    // A metric, the references, right answers and wrong ones.
    let table: &[(&str, Texts, Texts, Texts)] = &[
        ("contains", &["New  York", "NYC"], &["in new\nyork.", "ｎｙｃ"], &["York", ""]),
        ("contains, require: all", &["a", "b"], &["ba"], &["a"]),
        ("contains, value: [C++, 5]", &["-"], &["c++ 15"], &["c 5", "C++"]),
        ("contains, value: [a, b], require: any, ignore_case: false", &["-"], &["b"], &["A B"]),
        ("contains, value: [sorry, cannot], negate: true", &["-"], &["Done"], &["Sorry!"]),
        ("contains, whole_word: true", &["5", "кот", "猫"], &["5.", "кот!", "a猫b"], &["15", "5.5", "котёл"]),
        (r"regex, pattern: '^\d+$'", &["-"], &["12\n"], &["12\nand", "a12"]),
        ("regex, pattern: [a, b], negate: true, ignore_case: true", &["-"], &["c"], &["B"]),
        ("regex", &["colou?r", "hue"], &["color", "a hue"], &["Color"]),
        (
            "json_schema",
            &["-"],
            &["[1]", "Here:\n```json\n{}\n```"],
            &["", "{\"a\": {}", "{} or so", "{'a': 1}"],
        ),
        ("json_schema, allow_fence: false", &["-"], &[" {}\n"], &["```\n{}\n```"]),
        ("json_schema, negate: true", &["-"], &["Hello"], &["{}"]),
        (shape, &["-"], &[r#"{"a": 1.0}"#], &[r#"{"a": "1"}"#, "{}", r#"{"a": 1, "b": "today"}"#]),
        (
            "json_match",
            &[r#"{"a": [1, 0], "b": "é"}"#],
            &["```json\n{\"b\":\"\\u00e9\",\"a\":[1.0,-0.0]}\n```"],
            &[
                r#"{"a": [0, 1], "b": "é"}"#,
                r#"{"a": ["1", 0], "b": "é"}"#,
                r#"{"a": [1, 0], "b": "É"}"#,
                "{}",
            ],
        ),
        (
            "json_match",
            &["9007199254740993"],
            &["9007199254740993"],
            &["9007199254740992", "9007199254740992.0"],
        ),
        ("json_match, ignore_order: true", &["[1, [2, 3], 1]"], &["[[3, 2], 1, 1]"], &["[1, [2, 3]]"]),
        (
            "sql_match",
            &["SELECT a FROM t WHERE b = 'X'"],
            &["```sql\nselect \"A\" from t where b='X';\n```"],
            &["select a from t where b = 'x'", "'", ""],
        ),
        ("edit_similarity", &["Kitten"], &["kitten."], &["", "xyz"]),
        ("token_f1", &["👍"], &["👍"], &["👎", ""]),
    ];
    for (name, references, right, wrong) in table {
        for (answers, expected) in [(right, 1.0), (wrong, 0.0)] {
            let (metric, tallies) =
                scored(name, &answers.iter().map(|answer| (*answer, *references)).collect::<Vec<_>>());
            for (answer, tally) in answers.iter().zip(&tallies) {
                assert_eq!(metric.row_score([tally]), Some(expected), "{name}: {answer}");
            }
        }
    }
    let (metric, tallies) = scored("edit_similarity", &[("kitten", &["dog", "sitting"])]);
    assert_near(metric.aggregate(&tallies), 4.0 / 7.0, "three edits");
}

#[test]
fn a_failed_row_scores_nothing_even_under_negate() {
    let negated = ["contains", "regex", "json_schema"]
        .map(|name| format!("{{name: {name}, label: not {name}, negate: true}}"));
    let task = task(&format!("{EVERY_METRIC}, {}", negated.join(", ")), &[("", &["1"])]);
    for metric in &task.metrics {
        let tally = metric.score(&task.dataset.records[0], Answer::default(), None).unwrap();
        let scores = [metric.row_score([&tally]), metric.aggregate([&tally])];
        assert_eq!(scores, [Some(0.0); 2], "{}", metric.spec.label);
    }
}

#[test]
fn scores_stay_between_0_and_1_under_any_weights() {
    let bleus = ["exp", "floor", "add-k", "none"].map(|method| format!("bleu, smooth_method: {method}"));
    for name in bleus.iter().map(String::as_str).chain([
        "chrf, beta: 0",
        "f1",
        "f1, average: micro",
        "f1, average: weighted",
    ]) {
        let (metric, tallies) = scored(name, &[&TRANSLATIONS[..], &LABELS].concat());
        let (aggregator, mut sum) = (metric.aggregator(), Vec::new());
        assert_eq!(aggregator.score(&sum, 0.0), 0.0);
        for sign in [1.0, -1.0] {
            for (tally, weight) in
                tallies.iter().rev().zip([1e-300, 1e-7, 0.1, 1.0 / 3.0, 700.0].iter().cycle())
            {
                aggregator.add(&mut sum, tally, sign * weight);
                let extras = aggregator.extras(&sum, 1.0).into_iter().map(|(_, value)| value);
                assert!(
                    extras.chain([aggregator.score(&sum, 1.0)]).all(|value| (0.0..=1.0).contains(&value)),
                    "{name}"
                );
            }
        }
        assert_eq!(aggregator.score(&sum, 0.0), 0.0, "{name}: all was taken out again");
    }
}

#[test]
fn every_option_shows_its_meaning_and_default() {
    for name in EVERY_METRIC.split(", ") {
        let schema = eval_action::metric::find(name).unwrap().schema();
        for (key, option) in schema["properties"].as_object().unwrap() {
            assert!(
                option["description"].is_string() && option.get("default").is_some(),
                "{name}.{key}: {option}"
            );
        }
    }
}
