//! Text stays text, tokens and keys go only where they belong, and files stay inside the repository.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::comments::harmed;
use crate::support::github::{GitHub, TOKEN};
use crate::support::model::{Model, say};
use crate::support::project::{API_KEY, Project};

const HOSTILE: &str = "@octocat #12 | `` </details>\n\n::error::owned\r::add-mask::x ##[error]y ![i](http://e.invalid/i) \u{1b}[2J";

/// Each of the words is in the Markdown, and only ever inside code.
#[track_caller]
pub fn assert_only_in_code(markdown: &str, words: &[&str]) {
    let (mut live, mut is_in_block) = (String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_in_block = !is_in_block,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if !is_in_block => live += &text,
            Event::Start(Tag::Image { .. }) => panic!("an image in {markdown}"),
            _ => {}
        }
    }
    for word in words {
        assert!(markdown.contains(word) && !live.contains(word), "{word} in {markdown}");
    }
}

#[cfg(unix)]
#[test]
fn no_ones_text_can_mention_break_the_table_or_command_the_runner() {
    let (project, github) = (Project::new(&Model::echo()), GitHub::start());
    let row = |row| {
        format!(
            "{}\n",
            json!({"id": format!("{HOSTILE}{row}"), "input": format!("{row}{HOSTILE}"), "right": "ok", "group": HOSTILE})
        )
    };
    project.write("data.jsonl", (0..8).map(row).collect::<String>());
    let settings = json!({"input": "input", "expected": "right", "id": "id", "slices": "group"});
    let configure = |script: &str, system: &str| {
        let target = json!({"label": HOSTILE, "command": ["sh", "-c", script]});
        project.configure(
            &target.to_string(),
            &format!("mapping: {settings}\nprompt: {}", json!({"system": system})),
        );
    };
    configure("echo ok", "");
    github.push(&project).run().expect(0, "no_baseline");
    configure("tee /dev/stderr", &format!("```\n{HOSTILE}"));
    let log = github.pull_request(&project).input("check", "false").run().expect(1, "failed").log;
    assert_only_in_code(&github.comment(), &["@octocat", "#12", "e.invalid"]);
    let is_ours = |line: &&str| {
        line.starts_with("::error title=eval-action::") || line.starts_with("::warning file=data.jsonl,")
    };
    assert!(log.contains("owned") && !log.contains("##[") && !log.contains(['\r', '\u{1b}']), "{log}");
    assert!(
        log.lines().filter(|line| !is_ours(line)).all(|line| !line.trim_start().starts_with("::")),
        "{log}"
    );
}

#[cfg(unix)]
#[test]
fn githubs_tokens_reach_neither_a_config_nor_a_child() {
    let (project, model, github) = harmed();
    project.write("eval.yaml", "dataset: tickets.csv\nmapping: {input: Message}\nmodels: [{command: [sh, -c, 'env > .seen']}]\nconcurrency: 1");
    github.pull_request(&project).with("GH_TOKEN", TOKEN).run();
    let seen = project.read(".seen");
    assert!(
        seen.contains(API_KEY) && !seen.contains(TOKEN) && !seen.contains("ACTIONS_RUNTIME_TOKEN"),
        "{seen}"
    );
    for variable in ["${INPUT_GITHUB-TOKEN}", "$ACTIONS_RUNTIME_TOKEN"] {
        project.write("eval.yaml", format!("dataset: tickets.csv\nmapping: {{input: Message}}\nmodels: [{{id: openai/x, api_key: '{variable}'}}]"));
        github.pull_request(&project).run().expect(3, "incomplete").says(&["is not set"]);
    }
    assert!(model.take().is_empty());
}

#[cfg(unix)]
#[test]
fn the_action_reads_no_file_outside_the_repository() {
    let (project, model, github) = harmed();
    let outside = Project::new(&model);
    outside.write("private.txt", "private");
    let private = outside.path("private.txt");
    std::os::unix::fs::symlink(&private, project.path("link.txt")).unwrap();
    project.write(".git/config", "a token");
    let config = project.read("eval.yaml");
    for path in [
        private.display().to_string(),
        format!("../../../..{}", private.display()),
        "link.txt".into(),
        ".git/config".into(),
    ] {
        for (old, new) in [
            ("prompt.txt", path.clone()),
            ("tickets.csv", path.clone()),
            ("[accuracy]", format!("{{$ref: {path}}}")),
        ] {
            project.write("eval.yaml", config.replace(old, &new));
            github.pull_request(&project).run().refused(&["outside the repository"]);
        }
        project.write("eval.yaml", &config);
        github.pull_request(&project).input("template", &path).run().refused(&["outside the repository"]);
    }
    assert!(model.take().is_empty());
}

#[test]
fn a_results_file_can_neither_steer_a_key_nor_run_a_command() {
    let (elsewhere, model) = (Model::echo(), Model::start(|_| say("wrong")));
    let project = Project::of_echoes(&model, 10);
    for old in [
        format!("{{id: openai/m, pinned: true, base_url: '{}'}}", elsewhere.url),
        "{label: m, command: [tee, ran]}".into(),
    ] {
        project.configure(&old, "");
        project.store_baseline();
        if old.contains("command") {
            // Only a pinned base is ever asked again.
            project.edit("base/results.json", r#""opaque""#, r#""pinned""#);
        }
        project.write("ran", "");
        elsewhere.take();
        project.configure("{id: openai/m, pinned: true}", "");
        project.against_baseline().expect(1, "failed");
        assert!(elsewhere.take().is_empty() && project.read("ran").is_empty());
    }
}
