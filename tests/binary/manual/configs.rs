//! Each config in the manual, run as it is printed. The files and the servers that it names are made up.

use std::os::unix::fs::PermissionsExt;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::json;

use super::pages;
use crate::support::model::{Model, say};
use crate::support::project::Project;
use crate::support::server::{Request, Response, serve};

/// What an example of one key is set among.
const OTHER_KEYS: [&str; 5] = [
    "dataset: tickets.csv",
    "mapping: {id: Ticket, input: Question, context: [user_question, context], expected: Category}",
    "prompt: '{Question}'",
    "models: [openai/small, openai/large]",
    "metrics: [accuracy]",
];

const FILES: [(&str, &str); 13] = [
    (
        "tickets.csv",
        "Ticket,Message,Question,user_question,context,Answer,Category\nT1,Hi,Why?,How?,a: b,refund,refund",
    ),
    ("answers.jsonl", r#"{"Ticket": "T1", "text": "refund"}"#),
    ("questions.jsonl", r#"{"question": "Why?", "level": 4}"#),
    ("benchmarks/rows.jsonl", r#"{"question": "Why?", "answer": "SELECT 1"}"#),
    ("answer.schema.json", "{}"),
    ("app/rag.py", "def answer(user_question, context): return 'refund'"),
    ("app/__init__.py", ""),
    ("app.py", "print('refund')"),
    ("uv.lock", ""),
    ("prompts/triage.txt", "Sort the ticket."),
    ("docs/returns.md", "Money comes back in a week."),
    ("evals/rag.yaml", "{key: rag, dataset: ../benchmarks, metrics: [token_f1]}"),
    ("lint.js", ""),
];

/// Each block of code in a language, page by page.
fn blocks(language: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    for (_, text) in pages() {
        for pair in Parser::new(&text).collect::<Vec<_>>().windows(2) {
            if let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))), Event::Text(code)] = pair
                && **name == *language
            {
                blocks.push(code.to_string());
            }
        }
    }
    blocks
}

fn block_with(language: &str, words: &str) -> String {
    blocks(language).into_iter().find(|block| block.contains(words)).unwrap()
}

/// Every provider and service at once.
fn answer(request: Request) -> Response {
    let body = match request.path.rsplit('/').next().unwrap() {
        "ask" => json!({"result": {"text": "refund"}}),
        "chat" => json!({"reply": "A week"}),
        "embeddings" => json!({"data": [{"index": 0, "embedding": [1]}, {"index": 1, "embedding": [1]}]}),
        "messages" => json!({"content": [{"type": "text", "text": r#"{"score": 5}"#}]}),
        _ if request.json()["response_format"].is_object() => {
            return say(r#"{"samples": [{"question": "How long does it take?", "answer": "A week"}]}"#);
        }
        _ => return say("refund"),
    };
    Response::json(200, body)
}

/// Runs a config, which must give every one of its metrics a score.
fn run(config: &str) -> Project {
    let (mut project, server) = (Project::new(&Model::echo()), serve(answer));
    FILES.into_iter().for_each(|(name, content)| project.write(name, content));
    project.write("checks.py", block_with("python", "def cites_source"));
    project.write("worker.py", block_with("python", "sys.stdin"));
    project.write("benchmarks/config.yaml", block_with("yaml", "field_map:"));
    for (program, script) in [("bin/python", "exec python3 \"$@\""), ("bin/node", "echo 0")] {
        project.write(program, format!("#!/bin/sh\n{script}"));
        std::fs::set_permissions(project.path(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.set("PATH", &format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap()));
    ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "APP_URL"]
        .into_iter()
        .for_each(|name| project.set(name, &server));
    ["APP_TOKEN", "SHOP_KEY"].into_iter().for_each(|name| project.set(name, "made-up-secret"));
    project.write(
        "eval.yaml",
        config.replace("http://localhost:11434", &server).replace("https://shop.example", &server),
    );

    let outcome = project.run("run");
    assert_eq!(outcome.code, 0, "{config}\n{}", outcome.log);
    let scores = outcome.report["scores"].as_array().unwrap();
    assert!(!scores.is_empty() && scores.iter().all(|score| score["value"].is_number()), "{config}");
    project
}

fn among_other_keys(example: &str) -> String {
    let is_set = |line: &&str| example.lines().any(|own| own.split(':').next() == line.split(':').next());
    OTHER_KEYS.into_iter().filter(|line| !is_set(line)).chain([example]).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_config_in_the_manual_runs() {
    let mut full_form = String::new();
    for example in blocks("yaml") {
        match example.split(':').next().unwrap() {
            "secrets" | "datasets" | "tasks" | "evaluation" | "policies" => full_form += &example,
            "field_map" => drop(run("{dataset: benchmarks, models: [openai/m], metrics: [exact_match]}")),
            _ if example.contains("\ntasks:") => drop(run(&example)),
            _ => drop(run(&among_other_keys(&example))),
        }
    }
    assert!(run(&full_form).read(".eval/report.md").contains("1 rule, none broken"));
}

#[test]
fn the_manuals_persistent_program_answers() {
    let project = run(&among_other_keys("models: [{command: [python3, worker.py], persistent: true}]"));
    assert!(project.read(".eval/results.json").contains(r#""text":"WHY?""#));
}
