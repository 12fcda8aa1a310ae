//! A marked secret, given in each way and repeated by everyone, is in nothing that we write.

use std::io::{Cursor, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::github::{GitHub, TOKEN};
use crate::support::model::{Model, refuse, say};
use crate::support::project::{Project, assert_holds};
use crate::support::server::{Request, Response, serve};

/// In each secret, and made only of what no encoding changes.
const MARK: &str = "zq7zq7";
const LOGIN: &str = "user:zq7zq7@login";
const NUMBER: &str = "7070707070707070707";
const NAMED: &str = "zq7zq7-named-variable";

/// Where a long text is cut: at how many characters, and after which words of ours.
type Cut = (usize, &'static str);
const OF_REFUSAL: Cut = (500, "HTTP 413: ");
const OF_UNREAD_REPLY: Cut = (500, "the reply could not be read: it has nothing at /answer. It was: ");
const OF_JUDGES_REPLY: Cut = (120, "");

/// So much that a cut leaves the first seven characters of what follows, and so a secret's mark.
fn padding((length, start): Cut) -> String {
    "x".repeat(length - start.len() - 7)
}

/// All that a request holds, both as it was sent and as a server understands it.
fn everything_in(request: &Request) -> String {
    let basic = request.header("authorization").strip_prefix("Basic ").unwrap_or_default();
    let login = String::from_utf8(BASE64_STANDARD.decode(basic).unwrap()).unwrap();
    let cookies: Vec<_> =
        request.header("cookie").split("; ").filter_map(|pair| pair.split_once('=')).collect();
    let mut body = request.json();
    body.as_object_mut().unwrap().retain(|key, _| key != "messages" && key != "response_format");
    let mut headers: Vec<_> = request.headers.iter().filter(|(_, value)| value.len() > 12).collect();
    headers.retain(|(name, _)| !["content-type", "user-agent", "host"].contains(&name.as_str()));
    // PHP writes a slash in JSON so.
    json!([login, request.query, cookies, headers, body]).to_string().replace('/', "\\/")
}

/// It also says `known`, a secret that no request holds.
fn repeat(request: Request, known: &str) -> Response {
    let (all, body) = (format!("{known} {}", everything_in(&request)), request.json());
    let asked = String::from_utf8_lossy(&request.body).into_owned();
    let across = |cut| padding(cut) + NAMED;
    match body["model"].as_str() {
        Some("judge") if asked.contains("q1") => say(&all),
        Some("judge") if asked.contains("q5") => say(&across(OF_JUDGES_REPLY)),
        Some("judge") => say(&json!({"reasoning": all, "score": 5}).to_string()),
        None if asked.contains("q2") => Response::bytes(413, all),
        _ if asked.contains("q2") => refuse(400, "context_length_exceeded", &all),
        _ if asked.contains("q3") => Response::bytes(413, across(OF_REFUSAL)),
        None if asked.contains("q4") => Response::bytes(200, across(OF_UNREAD_REPLY)),
        None => Response::json(200, json!({"answer": all})),
        Some(_) => say(&all),
    }
}

/// A project with the config that `form` makes of our server's address.
fn project(form: fn(&str) -> Value, known: &'static str) -> Project {
    let (mut project, address) =
        (Project::of_echoes(&Model::echo(), 8), serve(move |request| repeat(request, known)));
    for (name, value) in [
        ("OPENAI_BASE_URL", &*address),
        ("OPENAI_API_KEY", "sk-zq7zq7/provider"),
        ("NAMED", NAMED),
        ("MAX_TOKENS", "100"),
        ("TENANT", "zq7zq7-in-a-header"),
        ("WITH_LOGIN", &with_login(&address)),
        ("SERVICE_TOKEN", "zq7zq7 \"of\" a child"),
        ("DB_PASS", "zq7zq7-database"),
        ("MYSQL_PWD", "zq7zq7-other-database"),
        ("PIN_SECRET", NUMBER),
        ("SIGNING_KEY", "-----BEGIN-----\nzq7zq7zq7zq7zq7zq7zq7zq7zq7zq7\nzq7zq7==\n-----END-----"),
        ("DATABASE_URL", "postgres://app:zq7zq7%2Fencoded@db/app"),
    ] {
        project.set(name, value);
    }
    project.write(
        "app.py",
        "import os, urllib.parse\ndef answer(input):\n    ours = {k: v for k, v in os.environ.items() if 'zq7' in v}\n    \
         print(ours, urllib.parse.quote(os.environ['SERVICE_TOKEN']))\n    if input == 'q2':\n        raise KeyError(ours)\n    \
         return [ours, urllib.parse.unquote(os.environ['DATABASE_URL'])]",
    );
    project.edit("data.jsonl", r#""q7","#, r#""zq7zq7-database","#);
    project.write("eval.yaml", form(&address).to_string());
    project
}

fn with_login(address: &str) -> String {
    address.replace("://", "://user:zq7zq7%40login@")
}

fn short_form(address: &str) -> Value {
    let code = format!("zq7zq7{}", "c".repeat(40));
    let models = json!([
        "openai/variable",
        {"id": "openai/literal", "api_key": "zq7zq7-literal", "base_url": address},
        {"id": "openai/named", "api_key": "$NAMED", "base_url": address},
        {"id": "openai/params", "params": {"api_key": "zq7zq7-in-params", "extra": {"client_secret": "zq7zq7-nested"}}},
        {"id": "openai/login", "base_url": with_login(address)},
        {"id": "openai/query", "base_url": format!("{address}?key=zq7zq7%2Bquery&X-Amz-Signature=zq7zq7-signed")},
        {"label": "login-of-a-service", "url": "$WITH_LOGIN/ask?token=zq7zq7-after-a-variable", "headers": {"Cookie": "a=zq7zq7-beside-a-variable; b=${TENANT}"}},
        {
            "label": "service",
            "url": format!("{address}/ask?code={code}"),
            "headers": {"X-Api-Key": "zq7zq7-in-a-long-header", "X-Tenant": "id=${TENANT}", "Cookie": "a=zq7zq7-first; b=zq7zq7-last"},
            "body": {"q": "{prompt}", "password": "zq7zq7-in-a-body"},
            "answer": "/answer",
        },
        {"label": "program", "command": ["sh", "-c", "{ env; echo \"$@\"; } | tee /dev/stderr", "sh", "--token", "zq7zq7-argument", "--api-key=zq7zq7-joined"]},
        {"label": "function", "python": "app:answer"},
    ]);
    let judge = json!({"name": "llm_judge", "gate": false, "model": {"id": "openai/judge", "api_key": "zq7zq7-of-a-judge"}});
    json!({
        "dataset": "data.jsonl", "prompt": {"system": "Use zq7zq7-database"}, "models": models,
        "metrics": ["exact_match", judge], "retry": {"base_delay": 0.001},
    })
}

/// No name here looks like a secret's, so only `secrets` tells that these are.
fn suite(address: &str) -> Value {
    let connection = |key: &str, secret: &str, adapter: &str| {
        json!({"key": key, "config": {
            "url": format!("{address}/chat/completions"), "model_key": key, "adapter": {"key": adapter},
            "api_key": format!("<< secrets.{secret} >>"),
            "custom_headers": {"X-Tenant": "id=<< secrets.TENANT >>", "X-Team": "<< secrets.TEAM >>"},
        }})
    };
    let chat = "latticeflow$openai_chat_completion";
    let template = |source: &str| json!({"language": "jinja", "source_code": source});
    let messages = json!([{"role": "user", "content": "{{ sample.input }}"}]);
    let specification = |model| json!({"key": model, "task_key": "t", "model_key": model});
    json!({
        "secrets": {
            "VARIABLE": "$NAMED", "LITERAL": "zq7zq7-literal-of-a-suite", "JUDGE": "zq7zq7-of-a-judge",
            "TENANT": "$TENANT", "TEAM": "zq7zq7-of-a-team",
        },
        "models": [
            connection("chat", "VARIABLE", chat),
            connection("service", "LITERAL", "own"),
            connection("judge", "JUDGE", chat),
            {"key": "program", "command": ["sh", "-c", "env | tee /dev/stderr"]},
        ],
        "model_adapters": [{
            "key": "own",
            "process_input": template(r#"{"q": {{ input.messages[-1].content | tojson }}}"#),
            "process_output": template(r#"{"choices": [{"message": {"content": {{ body | tojson }}, "kept": {{ body | tojson }} }}]}"#),
        }],
        "datasets": [{"key": "d", "source": {"file_path": "data.jsonl"}}],
        "tasks": [{"key": "t", "definition": {
            "dataset": {"key": "d"},
            "solver": {"type": "single_turn_solver", "input_builder": {"type": "chat_completion", "input_messages": messages}},
            "scorers": [{"type": "model_as_a_judge_scorer", "model_key": "judge", "user_prompt": "{{ solver_output.output | length }}", "score_max": 5}],
        }}],
        "evaluation": {"task_specifications": (["chat", "service", "program"].map(specification))},
        "retry": {"base_delay": 0.001},
    })
}

/// Looks inside workbooks and artifacts too, and lists what stands around each secret.
fn leaks(bytes: &[u8]) -> Vec<String> {
    if let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) {
        let part = |at| {
            let mut content = Vec::new();
            archive.by_index(at).unwrap().read_to_end(&mut content).unwrap();
            leaks(&content)
        };
        return (0..zip::ZipArchive::new(Cursor::new(bytes)).unwrap().len()).flat_map(part).collect();
    }
    let (text, basic) = (String::from_utf8_lossy(bytes), BASE64_STANDARD.encode(LOGIN));
    let places = [MARK, NUMBER, TOKEN, &basic].into_iter().flat_map(|secret| text.match_indices(secret));
    places.map(|(at, _)| text[at..].chars().take(24).collect()).collect()
}

#[track_caller]
fn assert_clean(project: &Project, mut outputs: Vec<Vec<u8>>) {
    outputs.extend(
        project.files(".eval").iter().map(|name| std::fs::read(project.path(".eval").join(name)).unwrap()),
    );
    let found: std::collections::BTreeSet<_> = outputs.iter().flat_map(|output| leaks(output)).collect();
    assert!(found.is_empty(), "{found:#?}");
}

/// Runs every command on a project whose run is incomplete, as only such a run keeps its journal.
fn assert_commands_are_clean(project: &Project) {
    let run = project.run("run --export html,xlsx,csv,tex,xml,yaml").expect(3, "incomplete");
    assert!(
        project.read(".eval/journal.jsonl").matches("[secret]").count() > 100 && run.log.contains("[secret]")
    );
    let others =
        ["validate", "estimate", "show 1 --ask 1", "show 3", "export .eval/results.json .eval/all.md"];
    let logs = others
        .map(|arguments| project.run(arguments))
        .into_iter()
        .inspect(|other| assert_eq!(other.code, 0, "{}", other.log));
    assert_clean(project, logs.chain([run]).map(|outcome| outcome.log.into()).collect());
}

fn assert_action_is_clean(project: &Project) {
    let github = GitHub::start();
    let push = github.push(project).run().expect(0, "no_baseline");
    let job = github.pull_request(project);
    let pull = job.run().expect(0, "passed");
    let files = ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"].map(|name| job.wrote(name));
    let texts =
        [push.log, pull.log, github.comment(), github.last_check().to_string()].into_iter().chain(files);
    let blobs: Vec<_> = github.state().storage.blobs.values().cloned().collect();
    assert!(blobs.len() >= 3, "a baseline, a page and a cache");
    assert_clean(project, texts.map(String::into_bytes).chain(blobs).collect());
}

#[test]
fn the_command_line_writes_no_secret_and_no_half_of_one() {
    let project = project(short_form, "");
    project.edit("eval.yaml", r#""models":["#, r#""models":[{"id":"openai/keyless","api_key":"$UNSET"},"#);
    assert_commands_are_clean(&project);
    // This fails once a cut has moved, and no longer falls inside the secret.
    let cuts = [OF_REFUSAL, OF_UNREAD_REPLY, OF_JUDGES_REPLY]
        .map(|cut| format!("{}{}[secret…", cut.1, padding(cut)));
    let results = project.read(".eval/results.json");
    assert_holds(&results, &cuts.each_ref().map(String::as_str));
    assert_holds(&results, &["MAX_TOKENS=100"]);
}

#[test]
fn the_command_line_writes_none_of_a_suites_secrets() {
    let project = project(suite, "");
    project.edit(
        "eval.yaml",
        r#""models":["#,
        r#""models":[{"key":"keyless","id":"openai/keyless","api_key":"$UNSET"},"#,
    );
    project.edit(
        "eval.yaml",
        r#""task_specifications":["#,
        r#""task_specifications":[{"task_key":"t","model_key":"keyless"},"#,
    );
    assert_commands_are_clean(&project);
}

#[test]
fn the_action_writes_no_secret() {
    assert_action_is_clean(&project(short_form, TOKEN));
}

#[test]
fn the_action_writes_none_of_a_suites_secrets() {
    assert_action_is_clean(&project(suite, TOKEN));
}
