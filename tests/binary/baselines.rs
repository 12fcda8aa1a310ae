//! How the action finds its baseline, and keeps its replies.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::comments::harmed;
use crate::support::github::{GitHub, State, refusal};
use crate::support::model::{Model, refuse, say};
use crate::support::project::{Project, assert_holds, signal, wait_until};
use crate::support::server::Response;
use crate::support::triage::{self, HARMFUL_PROMPT, PROMPT, ROWS};

/// Makes the target one that cannot be evaluated at another commit, and is not noisy.
fn declare_files(project: &Project) {
    project.edit("eval.yaml", "pinned: true", "depends_on: [prompt.txt]");
    project.write("tickets.csv", triage::data((0..ROWS).filter(|row| row % 12 != 4)));
}

#[test]
fn an_unchanged_pull_request_asks_no_model_and_little_of_github() {
    let (project, model, github) = harmed();
    project.write("prompt.txt", PROMPT);
    github.state().requests.clear();
    github.pull_request(&project).run().expect(0, "passed").says(&["against main a0a0a0a"]);
    assert!(model.take().is_empty());
    assert!(github.state().requests.len() <= 19);
}

#[test]
fn a_second_push_is_compared_with_main_and_pays_only_for_what_it_changed() {
    let (project, model, github) = harmed();
    github.pull_request(&project).run().expect(1, "failed");
    model.take();
    project.write("tickets.csv", triage::data(0..=ROWS));
    github.pull_request(&project).run().expect(1, "failed");
    assert_eq!(model.take().len(), 2, "the new row, on each side");
    assert_eq!(github.state().storage.baselines(), 1, "a pull request stores no baseline");
}

#[test]
fn an_opaque_targets_replies_serve_only_the_commit_and_the_step_that_gave_them() {
    let (project, model, github) = harmed();
    project.edit("eval.yaml", ", pinned: true", "");
    let job = github.pull_request(&project);
    job.run().expect(1, "failed");
    model.take();
    job.run().expect(1, "failed");
    assert!(model.take().is_empty());
    for other in [job.with("BACKEND", "new"), github.pull_request(&project)] {
        other.run().expect(1, "failed");
        assert!(model.take().len() >= ROWS);
    }
}

#[test]
fn the_baseline_is_the_merges_first_parent_or_the_merge_base_of_a_checked_out_head() {
    let (project, _model, github) = harmed();
    let old_main = github.state().main.clone().unwrap();
    let branched = github.pull_request(&project);
    github.push(&project).run().expect(0, "failed");
    let mut job = github.pull_request(&project);
    job.event["pull_request"]["base"]["sha"] = json!(old_main);
    job.run().expect(0, "passed");

    project.write(".git/HEAD", branched.event["pull_request"]["head"]["sha"].as_str().unwrap());
    branched.run().expect(1, "failed").says(&["against main a0a0a0a"]);
}

#[test]
fn without_stored_results_a_pinned_base_is_evaluated_through_the_api() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    // Over 1 MB, a file does not come inside JSON.
    project.write("tickets.csv", triage::data(0..ROWS) + &",,\n".repeat(400_000));
    drop(github.push(&project));
    project.write("prompt.txt", HARMFUL_PROMPT);
    github.pull_request(&project).run().expect(1, "failed").says(&["+   Money matters"]);
    assert_eq!(model.take().iter().filter(|ask| ask.system == PROMPT && ask.nth == 0).count(), ROWS);
}

#[test]
fn a_file_that_many_tasks_name_is_fetched_once() {
    let (model, github) = (Model::echo(), GitHub::start());
    let project = Project::of_echoes(&model, 3);
    let tasks =
        ["a", "b", "c"].map(|key| format!("{{key: {key}, dataset: data.jsonl, metrics: [exact_match]}}"));
    project.write(
        "eval.yaml",
        format!("models: [{{id: openai/m, pinned: true}}]\ntasks: [{}]", tasks.join(", ")),
    );
    drop(github.push(&project));
    github.pull_request(&project).run().expect(0, "passed");
    assert_eq!(github.state().requests.iter().filter(|request| request.ends_with("data.jsonl")).count(), 1);
}

#[test]
fn a_base_is_listed_a_folder_at_a_time_and_never_taken_in_part() {
    let (model, github) = (Model::echo(), GitHub::start());
    let project = Project::of_echoes(&model, 3);
    project.write("evals/benchmarks/rows.jsonl", project.read("data.jsonl"));
    project.edit("eval.yaml", "data.jsonl", "evals/benchmarks");
    drop(github.push(&project));
    let cut_short = |tree: &'static str| {
        github.intercept(move |_, request| {
            (request.path.ends_with(tree) && !request.parameter("recursive").is_empty())
                .then(|| Response::json(200, json!({"tree": [], "truncated": true})))
        })
    };
    // The whole repository, whose commit's id ends so.
    cut_short("a0");
    github.pull_request(&project).run().expect(0, "passed");
    cut_short("benchmarks.");
    github.pull_request(&project).run().expect(3, "incomplete").says(&["lists only a part"]);
}

#[test]
fn an_ancestor_stands_in_and_is_a_warning_only_if_the_commits_between_could_matter() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    declare_files(&project);
    github.push(&project).run().expect(0, "no_baseline");
    project.write("README.md", "Docs only");
    drop(github.push(&project));
    github.pull_request(&project).run().expect(0, "passed").says(&["a0a0a0a (1 commit back"]);
    project.write("prompt.txt", "Sort it.");
    drop(github.push(&project));
    github.pull_request(&project).run().expect(0, "warning").says(&["2 commits behind main"]);
    (0..19).for_each(|_| drop(github.push(&project)));
    github.pull_request(&project).run().expect(0, "no_baseline").says(&["No baseline yet", "`push`"]);
}

#[test]
fn the_pull_request_that_adds_the_evaluation_has_no_baseline() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    drop(github.push(&Project::new(&model)));
    github.pull_request(&project).run().expect(0, "no_baseline");
    assert_eq!(github.last_check()["conclusion"], "neutral");
}

#[test]
fn an_unfit_or_foreign_artifact_is_never_a_baseline() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    declare_files(&project);
    github.push(&project).run().expect(0, "no_baseline");
    let kept = {
        let state = github.state();
        (state.storage.artifacts[0].clone(), state.runs[0].clone(), state.storage.blobs["artifact-1"].clone())
    };
    fn artifact(state: &mut State) -> &mut Value {
        &mut state.storage.artifacts[0]
    }
    let spoilers: [fn(&mut State); 11] = [
        |state| artifact(state)["expired"] = json!(true),
        |state| artifact(state)["size_in_bytes"] = json!(1_u64 << 40),
        |state| artifact(state)["digest"] = json!("sha256:00"),
        |state| artifact(state)["workflow_run"] = json!(null),
        |state| artifact(state)["workflow_run"]["head_repository_id"] = json!(2),
        |state| artifact(state)["workflow_run"]["head_branch"] = json!("other"),
        |state| artifact(state)["workflow_run"]["head_sha"] = json!("f".repeat(40)),
        |state| state.runs[0]["event"] = json!("pull_request"),
        |state| state.runs[0]["event"] = json!("workflow_run"),
        |state| state.runs[0]["path"] = json!(".github/workflows/other.yml"),
        |state| {
            artifact(state)["digest"] = json!(null);
            state.storage.blobs.get_mut("artifact-1").unwrap().truncate(200);
        },
    ];
    for (at, spoil) in spoilers.into_iter().enumerate() {
        spoil(&mut github.state());
        assert_eq!(github.pull_request(&project).run().report["verdict"], "no_baseline", "spoiler {at}");
        let mut state = github.state();
        (state.storage.artifacts[0], state.runs[0]) = (kept.0.clone(), kept.1.clone());
        state.storage.blobs.insert("artifact-1".into(), kept.2.clone());
    }

    // A fork floods the name, and the true one is still found.
    let mut planted = kept.1.clone();
    planted["head_repository"]["id"] = json!(2);
    for _ in 0..120 {
        github.state().storage.add_artifact(kept.0["name"].as_str().unwrap(), &planted, Vec::new());
    }
    github.state().storage.artifacts.reverse();
    github.pull_request(&project).run().expect(0, "passed");

    // Results under one commit's name that are of another commit.
    let push = github.push(&project);
    let run = github.state().runs[push.run - 1].clone();
    github.state().storage.add_artifact(&format!("eval-action-eval-{}", push.sha), &run, kept.2);
    github.pull_request(&project).run().says(&["they are of another commit", "1 commit back"]);
}

#[test]
fn a_failed_look_up_is_incomplete_but_never_keeps_a_push_from_storing() {
    let (project, model, github) = harmed();
    github.state().denied = vec!["actions"];
    github.pull_request(&project).run().expect(3, "incomplete");
    assert_holds(&github.comment(), &["could not be looked up", "Add `actions: read`"]);
    assert!(model.take().is_empty());
    assert_holds(
        &github.push(&project).run().expect(0, "no_baseline").log,
        &["::warning", "`actions: read`"],
    );

    github.state().denied.clear();
    github.pull_request(&project).run().expect(0, "passed");
    github.intercept(|_, request| request.path.starts_with("/blob/artifact").then(|| refusal(503, "Busy")));
    github.pull_request(&project).run().expect(3, "incomplete");
}

#[test]
fn a_given_baseline_is_read_at_the_base_and_never_falls_back() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    let given = |path| github.pull_request(&project).input("baseline", path).run();
    github.push(&project).run();
    project.store_baseline();
    given("base/results.json").expect(0, "no_baseline").says(&["cannot be its own baseline"]);
    given("gone.json").refused(&["gone.json"]);
    project.write(".downloaded/results.json", project.read("base/results.json"));
    drop(github.push(&project));
    project.write("prompt.txt", HARMFUL_PROMPT);
    project.store_baseline();
    given("base/results.json").expect(1, "failed");
    given(".downloaded/results.json").expect(1, "failed");
}

#[test]
fn a_branch_asks_again_for_old_replies_and_stores_no_incomplete_run() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    project.store_baseline();
    let at = regex::Regex::new(r#""at":\d+"#).unwrap();
    project.write(
        ".old.json",
        at.replacen(&project.read("base/results.json"), 40, r#""at":1700000000"#).as_bytes(),
    );
    model.take();
    github.pull_request(&project).input("baseline", ".old.json").run().expect(0, "passed");
    assert!(model.take().is_empty());
    model.behave(|ask| say(&triage::answer(&crate::support::model::Ask { nth: 0, ..ask.clone() })));
    let push = github.push(&project).input("baseline", ".old.json");
    push.run().expect(0, "passed");
    assert_eq!(model.take().len(), 40);
    assert!(!push.run().log.contains("::warning"), "a second attempt replaces the first one's artifact");

    let stored = github.state().storage.baselines();
    project.write("prompt.txt", HARMFUL_PROMPT);
    model.behave(|_| refuse(500, "error", "Down"));
    github.push(&project).run().expect(3, "incomplete");
    assert_eq!(github.state().storage.baselines(), stored);
}

#[test]
fn enterprise_server_keeps_baselines_and_replies_in_its_cache() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    github.state().storage.is_enterprise_server = true;
    declare_files(&project);
    assert!(!github.push(&project).run().log.contains("::warning"));
    project.write("prompt.txt", HARMFUL_PROMPT);
    github.pull_request(&project).run().expect(1, "failed");
    model.take();
    github.pull_request(&project).run().expect(1, "failed");
    assert!(model.take().is_empty());

    github.state().storage.caches.iter_mut().for_each(|entry| entry.scope = "refs/pull/7/merge".into());
    github.pull_request(&project).run().expect(0, "no_baseline");
}

#[cfg(unix)]
#[test]
fn a_cancelled_job_saves_its_replies() {
    for name in ["INT", "TERM"] {
        let (project, model, github) = harmed();
        project.write("prompt.txt", "Sort it.");
        project.edit("eval.yaml", "pinned: true", "pinned: true, concurrency: 1");
        model.behave(|ask| {
            if triage::row_of(ask) == 100 && ask.nth == 0 {
                std::thread::sleep(Duration::from_secs(600));
            }
            triage::behaviour(ask)
        });
        let job = github.pull_request(&project);
        let mut child = job.command().stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| model.received() == 101);
        signal(name, child.id());
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(github.pull_request(&project).run().report["requests"]["reused"], 100);
    }
}

#[test]
fn a_cache_that_fails_is_only_a_warning() {
    let (project, _model, github) = harmed();
    github.intercept(|_, request| {
        request.path.contains("CacheService").then(|| refusal(403, "cache read denied"))
    });
    assert_holds(
        &github.pull_request(&project).run().expect(1, "failed").log,
        &["not restored", "not cached"],
    );
    let switched_off = github.pull_request(&project).with("ACTIONS_CACHE_MODE", "none");
    assert!(!switched_off.run().log.contains("::warning"));
}

#[test]
fn a_drop_that_landed_before_an_untouched_pull_request_is_not_held_against_it() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    declare_files(&project);
    github.push(&project).run().expect(0, "no_baseline");
    project.write("prompt.txt", HARMFUL_PROMPT);
    drop(github.push(&project));
    project.write("README.md", "Docs only");
    github.pull_request(&project).run().expect(0, "warning").says(&["comes from earlier commits on main"]);
    project.write("prompt.txt", format!("{HARMFUL_PROMPT}\nBe brief."));
    github.pull_request(&project).run().expect(1, "failed");
}

#[test]
fn a_stacked_pull_request_finds_its_ancestor_on_the_default_branch() {
    let (project, _model, github) = harmed();
    let mut job = github.pull_request(&project);
    job.event["pull_request"]["base"]["ref"] = json!("feature");
    job.event["repository"] = json!({"default_branch": "main"});
    github.state().commits.values_mut().for_each(|commit| commit.files.clear());
    job.run().expect(1, "failed");
}

#[test]
fn a_checkout_in_a_subfolder_is_still_compared_with_the_base() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    project.store_baseline();
    let main = github.push(&project).sha;
    project.write("prompt.txt", HARMFUL_PROMPT);
    project.store_baseline();
    let job = github.pull_request(&project).input("config", "src/eval.yaml");
    for file in ["eval.yaml", "prompt.txt", "tickets.csv", "base/results.json"] {
        project.write(&format!("src/{file}"), project.read(file));
    }
    project.write("src/.git/HEAD", &job.sha);
    job.run().expect(1, "failed");
    assert_eq!(github.last_check()["output"]["annotations"][0]["path"], "tickets.csv");
    let job = job.input("baseline", "src/base/results.json");
    job.run().expect(1, "failed");

    project.write("src/.git/HEAD", main);
    job.run().refused(&["holds the base branch"]);
}

#[test]
fn a_target_whose_base_cannot_be_evaluated_does_not_pass_on_anothers_score() {
    let (project, github) = (Project::of_echoes(&Model::echo(), 10), GitHub::start());
    project.configure("{id: openai/m, pinned: true}, {id: openai/served, depends_on: ['server/*']}", "");
    project.write("server/code.txt", "old");
    drop(github.push(&project));
    github.pull_request(&project).run().expect(0, "passed");
    project.write("server/code.txt", "new");
    github.pull_request(&project).run().expect(0, "warning").says(&["`served` was not compared with main"]);
}
