//! A marked secret, given in each way and repeated by everyone, is in nothing that we write.

use std::io::{Cursor, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::github::GitHub;
use crate::support::model::{Model, say};
use crate::support::project::Project;
use crate::support::server::{Request, Response, serve};

/// In each secret, and made only of what no encoding changes.
const MARK: &str = "zq7zq7";
const LOGIN: &str = "user:zq7zq7@login";
const NUMBER: &str = "7070707070707070707";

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

fn repeat(request: Request) -> Response {
    let (all, body) = (everything_in(&request), request.json());
    let asked = String::from_utf8_lossy(&request.body).into_owned();
    match body["model"].as_str() {
        Some("judge") if asked.contains("q1") => say(&all),
        Some("judge") => say(&json!({"reasoning": all, "score": 5}).to_string()),
        _ if asked.contains("q2") => Response::bytes(413, all),
        // Each of these puts a secret where a long text might be cut.
        _ if asked.contains("q3") => {
            Response::bytes(413, format!("{:19985}{}", "", request.header("x-api-key")))
        }
        None if asked.contains("q4") => {
            Response::json(200, json!([format!("{:1985}{}", "", request.header("x-api-key"))]))
        }
        None => Response::json(200, json!({"answer": all})),
        Some(_) => say(&all),
    }
}

fn project() -> Project {
    let (mut project, address) = (Project::of_echoes(&Model::echo(), 8), serve(repeat));
    let with_login = address.replace("://", "://user:zq7zq7%40login@");
    for (name, value) in [
        ("OPENAI_BASE_URL", &*address),
        ("OPENAI_API_KEY", "sk-zq7zq7/provider"),
        ("NAMED", "zq7zq7-named-variable"),
        ("TENANT", "zq7zq7-in-a-header"),
        ("WITH_LOGIN", &with_login),
        ("SERVICE_TOKEN", "zq7zq7 \"of\" a child"),
        ("DB_PASS", "zq7zq7-database"),
        ("MYSQL_PWD", "zq7zq7-other-database"),
        ("PIN_SECRET", NUMBER),
        ("SIGNING_KEY", "-----BEGIN-----\nzq7zq7zq7zq7zq7zq7zq7zq7zq7zq7\nzq7zq7==\n-----END-----"),
        ("DATABASE_URL", "postgres://app:zq7zq7%2Fencoded@db/app"),
    ] {
        project.set(name, value);
    }
    let code = format!("zq7zq7{}", "c".repeat(40));
    let models = json!([
        "openai/variable",
        {"id": "openai/literal", "api_key": "zq7zq7-literal", "base_url": address},
        {"id": "openai/named", "api_key": "$NAMED", "base_url": address},
        {"id": "openai/params", "params": {"api_key": "zq7zq7-in-params", "extra": {"client_secret": "zq7zq7-nested"}}},
        {"id": "openai/login", "base_url": with_login},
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
    project.write(
        "app.py",
        "import os, urllib.parse\ndef answer(input):\n    ours = {k: v for k, v in os.environ.items() if 'zq7' in v}\n    \
         print(ours, urllib.parse.quote(os.environ['SERVICE_TOKEN']))\n    if input == 'q2':\n        raise KeyError(ours)\n    \
         return [ours, urllib.parse.unquote(os.environ['DATABASE_URL'])]",
    );
    let judge = json!({"name": "llm_judge", "gate": false, "model": {"id": "openai/judge", "api_key": "zq7zq7-of-a-judge"}});
    let retry = json!({"base_delay": 0.001});
    let config =
        json!({"dataset": "data.jsonl", "models": models, "metrics": ["exact_match", judge], "retry": retry});
    project.write("eval.yaml", config.to_string());
    project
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
    let places = [MARK, NUMBER, &basic].into_iter().flat_map(|secret| text.match_indices(secret));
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

#[test]
fn the_command_line_writes_no_secret() {
    let project = project();
    // An incomplete run keeps its journal.
    project.edit("eval.yaml", r#""models":["#, r#""models":[{"id":"openai/keyless","api_key":"$UNSET"},"#);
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
    assert_clean(&project, logs.chain([run]).map(|outcome| outcome.log.into()).collect());
}

#[test]
fn the_action_writes_no_secret() {
    let (project, github) = (project(), GitHub::start());
    let push = github.push(&project).run().expect(0, "no_baseline");
    let job = github.pull_request(&project);
    let pull = job.run().expect(0, "passed");
    let files = ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"].map(|name| job.wrote(name));
    let texts =
        [push.log, pull.log, github.comment(), github.last_check().to_string()].into_iter().chain(files);
    let blobs: Vec<_> = github.state().storage.blobs.values().cloned().collect();
    assert!(blobs.len() >= 3, "a baseline, a page and a cache");
    assert_clean(&project, texts.map(String::into_bytes).chain(blobs).collect());
}
