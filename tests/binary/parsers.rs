//! The parsers that we wrote, on seeded rubbish. `PROPTEST_CASES` makes these a fuzzer.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use eval_action::call::{Call, Fingerprint, Outcome};
use eval_action::runner::Unfinished;
use eval_action::source::Source;
use eval_action::{
    Attempt, Backend, Environment, Error, Fault, Options, Plan, Reply, Request, Result, Results, RunConfig,
    Supplied, async_trait,
};
use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::project::seeded;
use crate::support::server::{Response, serve};

struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Source for Files<'_> {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let files = [self.0, &[("data.csv", "input,expected_output\nVALUE,b")]].concat();
        let found =
            files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.as_bytes().into());
        found.ok_or(Error::Io {
            action: "read",
            path: path.display().to_string(),
            source: std::io::ErrorKind::NotFound.into(),
        })
    }

    fn files_under(&self, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

fn load(files: &[(&str, &str)]) -> Result<Plan> {
    let environment: Environment = [("A".to_owned(), "the-value-of-a".to_owned())].into_iter().collect();
    Plan::load(&Files(files), "eval.yaml".as_ref(), &environment)
}

fn run(plan: &Plan) -> Results {
    eval_action::run_blocking(plan, Options::new(tempfile::tempdir().unwrap().path())).unwrap().0
}

/// A service whose answer is the body that it was sent.
static MIRROR: LazyLock<String> = LazyLock::new(|| serve(|request| Response::bytes(200, request.body)));

/// A suite of one task, which asks `model` about the row and then says `prompt`.
fn suite(model: Value, prompt: &str, scorer: Value) -> String {
    let message = json!({"role": "user", "content": format!("{{{{ sample.input }}}}{prompt}")});
    let solver = json!({"type": "single_turn_solver", "input_builder": {"type": "chat_completion", "input_messages": [message]}});
    json!({
        "config": {"a": "filled"},
        "secrets": {"A": "$A", "L": "a-literal-secret"},
        "models": [model],
        "datasets": [{"key": "d", "source": {"file_path": "data.csv"}}],
        "tasks": [{"key": "t", "definition": {"dataset": {"key": "d"}, "solver": solver, "scorers": [scorer]}}],
        "evaluation": {"task_specifications": [{"task_key": "t", "model_key": "m"}]},
    })
    .to_string()
}

fn with_directives(header: &str, prompt: &str) -> Result<Plan> {
    let model = json!({"key": "m", "config": {"url": *MIRROR, "model_key": "m", "custom_headers": {"X-Tenant": header}}});
    load(&[("eval.yaml", &suite(model, prompt, json!({"type": "string_equals", "ground_truth": "b"})))])
}

struct Says(String);

#[async_trait]
impl Backend for Says {
    async fn ask(&self, _: &Request, _: &Attempt) -> Result<Reply, Fault> {
        Ok(self.0.clone().into())
    }
}

/// The score that a judge gives with this reply: 1 for `good`, and 0 for `bad`.
fn judged(reply: String) -> Option<f64> {
    let scorer = json!({
        "type": "model_as_a_judge_classifier", "model_key": "m", "user_prompt": "Judge {{ solver_output.output }}",
        "correct_labels": ["good"], "incorrect_labels": ["bad"],
    });
    let judge = Arc::new(Says(reply));
    let supplied = Supplied { backend: Some(Arc::new(move |_, _| judge.clone())), ..Supplied::default() };
    let config = RunConfig::from_yaml(&suite(json!({"key": "m", "id": "own/m"}), "", scorer)).unwrap();
    let plan = config.plan(&Files(&[]), &Environment::default(), &supplied).unwrap();
    eval_action::scores(&run(&plan)).unwrap()[0].per_row[0]
}

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

const OF_PROMPTS: &[&str] = &[
    "{",
    "}",
    "{{",
    "}}",
    "{input}",
    "input",
    "expected_output",
    " ",
    "\"",
    ":",
    "\n",
    "é",
    "\u{301}",
    "\\",
    "%",
    "#",
];
const OF_YAML: &[&str] = &[
    "$ref: ",
    "!include ",
    "a.yaml",
    "eval.yaml",
    "./a.yaml",
    "../",
    "#/",
    "\n",
    "  ",
    "- ",
    "prompt: ",
    "metrics: ",
    "gate: ",
    "repeats: 2\n",
    "{",
    "}",
    "[",
    "]",
    ", ",
    "&x ",
    "*x",
    "<<: ",
    "? ",
    ": ",
    "!",
    "!!binary ",
    "~",
    "1e999",
    "'",
    "\"",
    "|",
    "---\n",
    "é",
    "\u{feff}",
    "\0",
];
const OF_HEADERS: &[&str] =
    &["$", "${", "}", "A", "$A", "${A}", "B", " ", "é", "_", "=", ";", "\t", "\n", "<<", "://", "@", ":"];
const OF_DIRECTIVES: &[&str] = &[
    "<< config.a >>",
    "<<secrets.A>>",
    "<< secrets.L >>",
    "<<",
    ">>",
    "<",
    " ",
    "config.",
    "secrets.",
    "confg.",
    "a",
    "é",
];
const OF_LABELS: &[&str] = &[
    "good",
    "bad",
    "Good.",
    "not ",
    "Label: ",
    r#"{"label": "good"}"#,
    "{",
    "}",
    "\"",
    "```",
    "**",
    "\n",
    " ",
    "é",
];

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_prompt_is_refused_or_holds_the_row_and_never_its_answer(prompt in text_of(OF_PROMPTS, 10)) {
        let config = json!({"dataset": "data.csv", "prompt": prompt, "models": [{"command": ["cat"]}], "metrics": ["exact_match"]});
        match load(&[("eval.yaml", &config.to_string())]) {
            Ok(Plan { tasks, .. }) => {
                let sent = tasks[0].opening(&tasks[0].dataset.records[0]).unwrap().text();
                prop_assert!(sent.contains("VALUE") && !sent.contains('b'), "{sent}");
            }
            Err(error) => prop_assert!(error.to_string().contains("prompt"), "{error}"),
        }
    }

    #[test]
    fn a_services_body_is_refused_or_sent_as_json_with_the_row_and_never_its_answer(body in text_of(OF_PROMPTS, 10)) {
        let config = json!({"dataset": "data.csv", "models": [{"url": *MIRROR, "body": {"q": body}}]});
        match load(&[("eval.yaml", &config.to_string())]) {
            Ok(plan) => {
                let calls: Vec<_> = run(&plan).calls().cloned().collect();
                let Outcome::Answered(reply) = &calls[0].outcome else { panic!("{calls:?}") };
                let sent = serde_json::from_str::<Value>(&reply.text).unwrap()["q"].to_string();
                prop_assert!(sent.contains("VALUE") && !sent.contains('b'), "{sent}");
            }
            Err(error) => prop_assert!(error.to_string().contains("models[0].body"), "{error}"),
        }
    }

    #[test]
    fn directives_are_resolved_or_refused_by_file(main in text_of(OF_YAML, 8), other in text_of(OF_YAML, 8)) {
        // Two texts of rubbish are seldom both valid, so each is also tried alone.
        for (start, main, other) in [("", &*main, &*other), ("$ref: a.yaml\n", &main, &other), ("$ref: a.yaml\n", "", &other)] {
            let main = format!("dataset: data.csv\nmodels: [{{command: [cat]}}]\n{start}{main}");
            match load(&[("eval.yaml", &main), ("a.yaml", other)]) {
                Ok(plan) => {
                    prop_assert!(plan.config.get("$ref").is_none() && plan.config["dataset"] == "data.csv");
                    if !start.is_empty() && other.starts_with("repeats: 2\n") {
                        prop_assert_eq!(&plan.config["repeats"], 2);
                    }
                }
                Err(error) => prop_assert!(error.to_string().contains(".yaml"), "{error}"),
            }
        }
    }

    #[test]
    fn a_prompt_is_refused_or_gets_its_values_and_never_a_secret(text in text_of(OF_DIRECTIVES, 6)) {
        let (value, secret) = (Regex::new(r"<< *config\.a *>>").unwrap(), Regex::new(r"<< *secrets\.[AL] *>>").unwrap());
        match with_directives("plain", &format!("{text}!")) {
            Ok(Plan { tasks, .. }) => {
                prop_assert!(!secret.is_match(&text));
                let sent = tasks[0].opening(&tasks[0].dataset.records[0]).unwrap().text();
                prop_assert_eq!(sent, format!("VALUE{}!", value.replace_all(&text, "filled")));
            }
            Err(error) => {
                prop_assert!(text.contains("<<<") || value.replace_all(&text, "").contains("<<"), "{error}");
                prop_assert!(error.to_string().contains("input_messages[0].content"), "{error}");
            }
        }
    }

    #[test]
    fn a_header_is_refused_or_its_secrets_are_scrubbed_and_never_stored(text in text_of(OF_DIRECTIVES, 6)) {
        match with_directives(&text, "") {
            Ok(plan) => {
                for (directive, secret) in [("<<secrets.A>>", "the-value-of-a"), ("<< secrets.L >>", "a-literal-secret")] {
                    prop_assert!(!plan.config.to_string().contains(secret));
                    prop_assert!(!text.contains(directive) || plan.scrubber.finds(secret));
                }
            }
            Err(error) => prop_assert!(error.to_string().contains("custom_headers.X-Tenant"), "{error}"),
        }
    }

    #[test]
    fn a_header_never_stores_its_variables_value(value in text_of(OF_HEADERS, 8), name in "X-Tenant|Authorization") {
        let config = json!({"dataset": "data.csv", "models": [{"url": "http://app.invalid", "headers": {name: value}}]});
        let plan = load(&[("eval.yaml", &config.to_string())]).unwrap();
        prop_assert!(!plan.config.to_string().contains("the-value-of-a"));
        if value.starts_with("${A}") || value.trim() == "$A" {
            prop_assert!(plan.scrubber.finds("the-value-of-a"));
        }
    }

    #[test]
    fn a_torn_line_of_the_journal_costs_only_its_own_call(
        lines in prop::collection::vec((any::<String>(), prop::option::of(any::<prop::sample::Index>()), any::<Vec<u8>>()), 0..6),
    ) {
        let (mut journal, mut whole) = (Vec::new(), Vec::new());
        for (text, tear, rubbish) in lines {
            let call = Call::new(Fingerprint::of([&text]), Outcome::Answered(format!("{text}\n\"new run\"\n").into()), None);
            let line = serde_json::to_vec(&call).unwrap();
            journal.extend([&line[..tear.map_or(line.len(), |tear| tear.index(line.len()))], b"\n", &rubbish, b"\n"].concat());
            whole.extend(tear.is_none().then(|| call.into()));
        }
        prop_assert_eq!(Unfinished::parse(&journal).latest, whole);
    }
}

proptest! {
    // Each case is four whole runs.
    #![proptest_config(seeded(24))]

    #[test]
    fn a_judges_label_counts_only_where_it_is_stated(text in text_of(OF_LABELS, 6)) {
        if let Some(score) = judged(text.clone()) {
            let label = if score == 1.0 { "good" } else { "bad" };
            prop_assert!(text.to_lowercase().contains(label), "{score}");
        }
        prop_assert_eq!(judged(json!({"reasoning": text, "label": "bad"}).to_string()), Some(0.0));
        prop_assert_eq!(judged(format!("{text}\nLabel: bad")), Some(0.0));
        prop_assert_eq!(judged(format!("It is not {}", text.replace('\n', " "))), None);
    }
}
