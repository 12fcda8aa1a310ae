//! No request is paid for twice, and no reuse hides a change.

use std::process::Stdio;
use std::time::Duration;

use crate::support::model::{Model, refuse, say};
use crate::support::project::{Project, signal, wait_until};

#[test]
fn a_pinned_model_is_asked_again_only_for_what_changed() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 10);
    let asked = |arguments| {
        assert_eq!(project.run(arguments).code, 0);
        model.take().len()
    };
    assert_eq!((asked("run"), asked("run"), asked("run --fresh")), (10, 0, 10));
    assert_eq!(project.read(".eval/.gitignore"), "*\n");
    project.edit("data.jsonl", r#""input": "q3""#, r#""input": "other""#);
    assert_eq!(asked("run"), 1);
    project.configure(
        "{id: openai/m, pinned: true, label: renamed, temperature: 0, concurrency: 2, api_key: another-key}",
        "",
    );
    assert_eq!(asked("run"), 0);
    for (target, more) in [
        ("{id: openai/n, pinned: true}", ""),
        ("{id: openai/n, pinned: true, seed: 1}", ""),
        ("{id: openai/n, pinned: true, seed: 1}", "prompt: {system: Hi}"),
    ] {
        project.configure(target, more);
        assert_eq!(asked("run"), 10, "{target} {more}");
    }
}

#[test]
fn a_model_at_another_address_is_not_trusted_and_the_report_says_how_it_could_be() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 10);
    project.configure("openai/m", "");
    project.store_baseline();
    model.behave(|_| say("the server has changed"));
    project.against_baseline().expect(1, "failed").says(&["`pinned: true`"]);
}

#[test]
fn rows_share_an_answer_only_when_all_that_is_sent_is_equal() {
    let model = Model::echo();
    let project = Project::new(&model);
    project.write(
        "data.jsonl",
        [("a", "1"), ("a", "2"), ("a", "1")]
            .map(|(q, c)| format!(r#"{{"q": "{q}", "c": "{c}", "e": "{q} {c}"}}"#))
            .join("\n"),
    );
    project.configure("openai/m", "mapping: {input: q, context: c, expected: e}\nprompt: '{q} {c}'");
    assert_eq!(project.run("run").score()["value"], 1.0);
    assert_eq!(model.take().len(), 2);
}

#[test]
fn each_repeat_is_its_own_answer_and_is_reused_as_such() {
    let model = Model::start(|ask| say(if ask.nth < 3 { &ask.user } else { "wrong" }));
    let project = Project::of_echoes(&model, 4);
    for (repeats, asked, value) in [(3, 12, 1.0), (3, 0, 1.0), (5, 8, 0.6)] {
        project.configure("{id: openai/m, pinned: true}", &format!("repeats: {repeats}"));
        let outcome = project.run("run");
        assert_eq!(
            (model.take().len(), outcome.score()["value"].as_f64(), outcome.score()["rows"].as_u64()),
            (asked, Some(value), Some(4))
        );
    }
}

#[cfg(unix)]
#[test]
fn a_signal_or_a_kill_loses_no_answer() {
    for (name, code, target, again) in [
        ("INT", Some(130), "openai/m", "run --resume"),
        ("TERM", Some(130), "openai/m", "run --resume .eval/journal.jsonl"),
        ("KILL", None, "{id: openai/m, pinned: true}", "run"),
    ] {
        let model = Model::start(|ask| {
            if ask.user == "q20" && ask.nth == 0 {
                std::thread::sleep(Duration::from_secs(600));
            }
            say(&ask.user)
        });
        let project = Project::of_echoes(&model, 30);
        project.configure(target, "concurrency: 1");
        let mut child = project.command("run").stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| model.received() == 21);
        project.run("run").refused(&["another run"]);
        signal(name, child.id());
        assert_eq!(child.wait().unwrap().code(), code);
        model.take();
        project.write(".eval/journal.jsonl", project.read(".eval/journal.jsonl") + r#"{"fingerprint":"torn"#);
        assert_eq!(project.run(again).expect(0, "no_baseline").score()["value"], 1.0);
        assert_eq!(model.take().len(), 10, "{name}");
    }
}

#[test]
fn an_outage_does_not_cost_the_answers_that_the_folder_held() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 10);
    project.run("run").expect(0, "no_baseline");
    model.behave(|_| refuse(500, "server_error", "Down"));
    project.run("run --fresh").expect(3, "incomplete");
    model.take();
    project.run("run").expect(0, "no_baseline");
    assert!(model.take().is_empty());
}

#[test]
fn a_file_that_cannot_be_a_baseline_is_refused_before_any_request() {
    let model = Model::echo();
    let project = Project::of_echoes(&model, 3);
    project.store_baseline();
    model.take();
    project.run("run --fresh --out base --baseline ./base/results.json").refused(&["also this run's output"]);
    project.run("run --baseline base/report.json").refused(&["base/report.json", "not a whole results file"]);
    project.run("run --baseline gone.json").refused(&["gone.json"]);
    for (old, new) in [(r#""row":2"#, r#""row":9"#), (r#""alpha":0."#, r#""alpha":7."#)] {
        project.write("odd.json", project.read("base/results.json").replace(old, new));
        project.run("run --baseline odd.json").refused(&["do not fit together"]);
    }
    project.edit("base/results.json", r#""format":1"#, r#""format":2"#);
    project.against_baseline().refused(&["format 2", "Upgrade"]);
    project.run("run --out base").refused(&["format 2"]);
    assert!(model.take().is_empty());
}

#[test]
fn a_run_that_gets_no_answer_leaves_the_one_before_it_open_to_resuming() {
    let model =
        Model::start(|ask| if ask.user == "q0" { refuse(500, "error", "Down") } else { say(&ask.user) });
    let project = Project::of_echoes(&model, 10);
    project.configure("openai/m", "");
    project.run("run").expect(3, "incomplete").says(&["add `--resume` to the same command"]);
    model.behave(|_| refuse(401, "invalid_api_key", "No"));
    project.run("run").expect(3, "incomplete");
    model.behave(|ask| say(&ask.user));
    assert_eq!(project.run("run --resume").expect(0, "no_baseline").report["requests"]["sent"], 1);
}
