//! The parsers that we wrote, on seeded rubbish. `PROPTEST_CASES` makes these a fuzzer.

use std::path::{Path, PathBuf};

use eval_action::call::{Call, Fingerprint, Outcome};
use eval_action::runner::Unfinished;
use eval_action::source::Source;
use eval_action::{Environment, Error, Plan, Result};
use proptest::prelude::*;
use serde_json::json;

use crate::support::project::seeded;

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
    fn a_services_body_is_refused_or_read(body in text_of(OF_PROMPTS, 10)) {
        let config = json!({"dataset": "data.csv", "models": [{"url": "http://app.invalid", "body": {"q": body}}]});
        if let Err(error) = load(&[("eval.yaml", &config.to_string())]) {
            prop_assert!(error.to_string().contains("models[0].body"), "{error}");
        }
    }

    #[test]
    fn directives_are_resolved_or_refused_by_file(main in text_of(OF_YAML, 8), other in text_of(OF_YAML, 8)) {
        for start in ["", "$ref: a.yaml\n"] {
            let main = format!("dataset: data.csv\nmodels: [{{command: [cat]}}]\n{start}{main}");
            if let Err(error) = load(&[("eval.yaml", &main), ("a.yaml", &other)]) {
                prop_assert!(error.to_string().contains(".yaml"), "{error}");
            }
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
