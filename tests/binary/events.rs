//! Each event that can start the action.

use serde_json::json;

use crate::comments::harmed;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::model::{refuse, say};
use crate::support::project::{Project, assert_holds};
use crate::support::triage::{self, PROMPT};

fn publisher<'a>(github: &GitHub, project: &'a Project, of: &Job) -> Job<'a> {
    let mut run = github.state().runs[of.run - 1].clone();
    let main = github.state().main.clone().unwrap();
    run["head_repository"]["full_name"] = json!("stranger/app");
    github.state().denied.clear();
    github.job(project, "workflow_run", &main, "refs/heads/main", json!({"workflow_run": run}))
}

#[test]
fn a_drop_on_a_branch_is_reported_and_stored_but_does_not_fail_the_job() {
    let (project, model, github) = harmed();
    let push = github.push(&project);
    push.run().expect(0, "failed");
    assert!(github.comments().is_empty() && github.last_check()["conclusion"] == "neutral");
    model.take();
    for event in ["schedule", "workflow_dispatch"] {
        github.job(&project, event, &push.sha, "refs/heads/main", json!({})).run().expect(0, "passed");
    }
    assert_eq!((github.state().storage.baselines(), model.take().len()), (4, 0));
}

#[test]
fn a_merge_queue_honours_its_pull_requests_acceptance() {
    for unpin in ["pinned: true", "pinned: false"] {
        let (project, _model, github) = harmed();
        project.edit("eval.yaml", "pinned: true", unpin);
        let id = github.pull_request(&project).run().report["accept_id"].as_str().unwrap().to_owned();
        let main = github.state().main.clone().unwrap();
        let (sha, git_ref) = (
            github.commit(&project, [main.clone()]),
            format!("refs/heads/gh-readonly-queue/main/pr-7-{main}"),
        );
        let event = json!({"merge_group": {"head_sha": sha, "head_ref": git_ref, "base_sha": main, "base_ref": "refs/heads/main"}});
        let queued = github.job(&project, "merge_group", &sha, &git_ref, event);
        queued.run().expect(1, "failed");
        assert_eq!(github.last_check()["head_sha"], sha);
        github.state().add_comment("maintainer", &format!("/eval accept {id} intended"));
        queued.run().expect(0, "accepted");
        assert_eq!(github.state().storage.baselines(), 1);
    }
}

#[test]
fn a_fork_gets_a_true_verdict_if_it_needs_no_request_and_is_not_evaluated_otherwise() {
    let (project, model, github) = harmed();
    model.behave(|_| refuse(401, "invalid_api_key", "No key"));
    github.fork(&project).run().expect(3, "incomplete").says(&["Not evaluated"]);
    github.fork(&project).input("forks", "skip").run().expect(0, "incomplete");
    let mut dependabot = github.pull_request(&project).input("forks", "skip");
    dependabot.run().expect(3, "incomplete");
    dependabot.event["pull_request"]["user"]["login"] = json!("dependabot[bot]");
    dependabot.run().expect(0, "incomplete");

    project.write("prompt.txt", PROMPT);
    let job = github.fork(&project);
    assert_eq!(job.run().expect(0, "passed").log.matches("::warning").count(), 1);
    assert_holds(&job.wrote("GITHUB_STEP_SUMMARY"), &["✅"]);
}

#[test]
fn skipping_forks_never_excuses_a_drop() {
    let (project, _model, github) = harmed();
    github.fork(&project).input("forks", "skip").run().expect(1, "failed");
}

#[test]
fn the_publisher_posts_a_forks_report_as_data_and_runs_nothing() {
    let (project, model, github) = harmed();
    project.edit("eval.yaml", "[accuracy]", "[{name: accuracy, label: '@everyone <img src=x> [a](b)'}]");
    let fork = github.fork(&project);
    fork.run().expect(1, "failed");
    assert!(github.comments().is_empty());
    model.take();
    assert_eq!(publisher(&github, &project, &fork).run().code, 0);
    assert_holds(&github.comment(), &["### ❌ failed", "regressed", "/eval accept"]);
    crate::safety::assert_only_in_code(&github.comment(), &["@everyone", "<img", "[a]"]);
    assert_eq!((&github.last_check()["conclusion"], model.take().len()), (&json!("failure"), 0));

    // Once the pull request has moved on, or for a run that left no report, there is nothing to publish.
    github.state().comments.clear();
    let newer = github.fork(&project);
    for run in [&fork, &newer] {
        assert_eq!(publisher(&github, &project, run).run().code, 0);
    }
    assert!(github.comments().is_empty());
}

#[test]
fn an_event_that_cannot_be_judged_safely_is_refused() {
    let (project, model, github) = harmed();
    github
        .pull_request(&project)
        .with("GITHUB_EVENT_NAME", "pull_request_target")
        .run()
        .refused(&["pull_request_target", "workflow_run"]);
    github
        .pull_request(&project)
        .with("GITHUB_EVENT_NAME", "issue_comment")
        .run()
        .refused(&["issue_comment"]);
    project.run("github").refused(&["eval-action run"]);
    assert!(model.take().is_empty());
}

#[test]
fn the_container_says_when_the_native_action_is_needed() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    model.behave(|_| say("unused"));
    project.edit(
        "eval.yaml",
        "{id: openai/gpt-5.4-mini, pinned: true}",
        "{command: [no-such-python, app.py]}",
    );
    github
        .push(&project)
        .with("EVAL_ACTION_CONTAINER", "true")
        .run()
        .expect(3, "incomplete")
        .says(&["eval-action/native@v1"]);
}
