//! What holds for any dataset, tried on a few seeded ones. `PROPTEST_CASES` asks for more.

use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};
use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::model::{Model, refuse, say};
use crate::support::project::{Outcome, Project, seeded};

const ANSWERS: [&str; 4] = ["red fox", "red hen", "blue", "a slow blue fox"];

/// A question, its answer and its group. Questions repeat, also with other answers.
type Row = (u8, usize, u8);

/// Questions from this number on may be too long for the model.
const FIRST_LONG: u8 = 60;

/// Only every fifth row is long, so never so many fail that a run is incomplete.
fn rows() -> impl Strategy<Value = Vec<Row>> {
    prop::collection::vec((0..FIRST_LONG, 0..ANSWERS.len(), 0..3_u8), 1..40).prop_map(|mut rows| {
        rows.iter_mut().skip(4).step_by(5).for_each(|row| row.0 += FIRST_LONG);
        rows
    })
}

/// It answers by the request alone, or also by luck if it is `noisy`.
fn model(is_noisy: bool) -> Model {
    Model::start(move |ask| {
        let mut hasher = DefaultHasher::new();
        (&ask.system, &ask.user, is_noisy.then_some(ask.nth)).hash(&mut hasher);
        let is_long = ask.user[1..].parse::<u8>().unwrap() >= FIRST_LONG;
        match hasher.finish() as usize {
            pick if is_long && pick.is_multiple_of(3) => refuse(400, "context_length_exceeded", "Too long"),
            _ if ask.system == "Harm" => say(ANSWERS[2]),
            pick => say(ANSWERS[pick % ANSWERS.len()]),
        }
    })
}

fn write(project: &Project, rows: &[Row], repeats: u8, system: &str) {
    let line = |&(question, answer, group): &Row| {
        format!("{}\n", json!({"q": format!("q{question}"), "a": ANSWERS[answer], "g": format!("g{group}")}))
    };
    project.write("data.jsonl", rows.iter().map(line).collect::<String>());
    let more = format!(
        "mapping: {{input: q, expected: a, slices: g}}\nprompt: {{system: {system}}}\nrepeats: {repeats}\n\
         metrics: [exact_match, f1, token_f1, bleu]"
    );
    project.configure("{id: hosted_vllm/m, base_url: $OPENAI_BASE_URL, pinned: true}", &more);
}

/// A project whose baseline is stored, and whose prompt has changed since.
fn changed(rows: &[Row], repeats: u8, system: &str) -> Project {
    let project = Project::new(&model(false));
    write(&project, rows, repeats, "Before");
    project.store_baseline();
    write(&project, rows, repeats, system);
    project
}

/// The outcome, which must be that of a comparison.
#[track_caller]
fn compared(outcome: Outcome) -> Outcome {
    assert!(outcome.code <= 1 && outcome.score()["shared_rows"].as_u64() > Some(0), "{}", outcome.log);
    outcome
}

/// The verdict and the scores, in an order of their own and without the last digits, which the order of a sum decides.
fn essence(outcome: &Outcome) -> (i32, Vec<String>) {
    fn rounded(value: &Value) -> Value {
        match value {
            Value::Number(number) => json!((number.as_f64().unwrap() * 1e8 + 0.123).floor()),
            Value::Array(items) => items.iter().map(rounded).collect(),
            Value::Object(fields) => fields.iter().map(|(key, field)| (key, rounded(field))).collect(),
            other => other.clone(),
        }
    }
    let mut scores: Vec<_> =
        outcome.report["scores"].as_array().unwrap().iter().map(|score| rounded(score).to_string()).collect();
    scores.sort();
    (outcome.code, scores)
}

/// The comment's markup, without what stands in code.
fn markup_around(text: &str) -> Vec<String> {
    let (project, github) = (Project::new(&Model::echo()), GitHub::start());
    let write = |answer: &str| {
        let row = |row| {
            json!({"id": format!("{text}{row}"), "q": format!("{row}{text}"), "a": text, "g": text, "o": answer}).to_string()
        };
        project.write("data.jsonl", (0..8).map(row).collect::<Vec<_>>().join("\n"));
    };
    project.configure("{outputs: o}", "mapping: {input: q, expected: a, id: id, slices: g}");
    write(text);
    github.push(&project).run().expect(0, "no_baseline");
    write(&format!("no {text}"));
    github.pull_request(&project).run().expect(1, "failed");
    let comment = github.comment();
    assert!(comment.matches("zq").count() >= 8, "{comment}");
    let kind = |event: Event| match event {
        Event::Code(_) => "code".to_owned(),
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
            format!("text {}", text.contains("zq"))
        }
        other => format!("{:?}", std::mem::discriminant(&other)),
    };
    Parser::new_ext(&comment, Options::all()).map(kind).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 20, ..seeded(4) })]

    #[test]
    fn shards_equal_one_run(rows in rows(), shards in 2..5_usize, repeats in 1..3_u8, system in "Harm|After") {
        let project = changed(&rows, repeats, &system);
        let whole = compared(project.run("run --baseline base/results.json --out whole"));
        let shard = |shard| {
            project.run(&format!("run --shard {shard}/{shards} --out s{shard}"));
            format!("s{shard}/results.json ")
        };
        let merged = project.run(&format!("merge {} --baseline base/results.json", (1..=shards).map(shard).collect::<String>()));
        for part in ["verdict", "headline", "scores", "accept_id"] {
            prop_assert_eq!(&merged.report[part], &whole.report[part], "{}", merged.log);
        }
    }

    #[test]
    fn the_order_of_rows_changes_no_score(
        (rows, shuffled) in rows().prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle())),
        repeats in 1..3_u8,
        system in "Harm|After",
    ) {
        let project = changed(&rows, repeats, &system);
        let in_order = compared(project.run("run --baseline base/results.json --out first"));
        write(&project, &shuffled, repeats, &system);
        prop_assert_eq!(essence(&project.against_baseline()), essence(&in_order));
    }

    #[test]
    fn a_run_against_itself_is_never_red(rows in rows(), repeats in 1..3_u8) {
        // A noisy model's answers are reused, and a steady one is asked afresh.
        for (is_noisy, option) in [(true, ""), (false, "--fresh")] {
            let project = Project::new(&model(is_noisy));
            write(&project, &rows, repeats, "Same");
            project.store_baseline();
            project.run(&format!("run --baseline base/results.json {option}")).expect(0, "passed");
            project.run("compare base/results.json base/results.json").expect(0, "passed");
        }
    }

    #[test]
    fn any_text_is_only_text_in_the_comment(
        text in r"(@ab|#1|`|```|\||\n\n|\r|<b>|</details>|<!--|-->|!\[x\]\(y\)|\x01|\x1b|\*|\\|\$|~~|\u{202e}|é){1,6}",
    ) {
        prop_assert_eq!(markup_around(&format!("zq{text}zq")), markup_around("zq@zq"));
    }
}
