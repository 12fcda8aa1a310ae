//! The comment, the check and the outputs.

use serde_json::json;

use crate::support::github::{BOT, GitHub, refusal};
use crate::support::model::{Model, say};
use crate::support::project::{Project, assert_holds};
use crate::support::triage::{self, HARMFUL_PROMPT, PROMPT};

/// A repository whose main has stored its results, with a harmful change in the working tree.
pub fn harmed() -> (Project, Model, GitHub) {
    let ((project, model), github) = (triage::project(), GitHub::start());
    github.push(&project).run().expect(0, "no_baseline");
    project.write("prompt.txt", HARMFUL_PROMPT);
    model.take();
    (project, model, github)
}

#[test]
fn a_red_comment_is_published_before_the_job_fails_and_its_fix_turns_it_green() {
    let (project, _model, github) = harmed();
    let job = github.pull_request(&project);
    let outcome = job.run().expect(1, "failed");
    let id = outcome.report["accept_id"].as_str().unwrap();
    assert_holds(
        &github.comment(),
        &[
            "### ❌ accuracy fell",
            "| main | this PR |",
            &format!("`/eval accept {id} <reason>`"),
            "/actions/runs/2/artifacts/",
        ],
    );
    assert_holds(&job.wrote("GITHUB_STEP_SUMMARY"), &["### ❌ accuracy fell"]);
    assert_holds(
        &job.wrote("GITHUB_OUTPUT"),
        &[
            "verdict=failed\nreport=.eval/report.json\nresults=.eval/results.json\ncomment-url=http",
            "issuecomment-1\n",
        ],
    );
    let check = github.last_check();
    assert_eq!(
        (&check["conclusion"], &check["head_sha"]),
        (&json!("failure"), &job.event["pull_request"]["head"]["sha"])
    );
    let annotation = &check["output"]["annotations"][1];
    assert_eq!(
        (&annotation["path"], &annotation["start_line"]),
        (&json!("tickets.csv"), &json!(17)),
        "T-015 is on line 17"
    );

    project.write("prompt.txt", PROMPT);
    github.pull_request(&project).run().expect(0, "passed");
    assert_holds(&github.comment(), &["### ✅"]);
    assert_eq!(github.state().comments[0]["id"], 1);
    assert_eq!(github.last_check()["conclusion"], "success");
}

#[test]
fn a_huge_report_drops_whole_rows_to_fit_each_limit() {
    let long = "長".repeat(300);
    let model =
        Model::start(move |ask| say(&if ask.system.is_empty() { ask.user.clone() } else { long.clone() }));
    let (project, github) = (Project::new(&model), GitHub::start());
    let text = |row: usize| format!("{row}{}", "文".repeat(300));
    let row = |row| {
        format!("{}\n", json!({"input": text(row), "expected_output": text(row), "group": text(row % 200)}))
    };
    project.write("data.jsonl", (0..1200).map(row).collect::<String>());
    let settings =
        "mapping: {input: input, expected: expected_output, slices: group}\ngate: {retest_budget: 80}";
    project.configure("{id: openai/m, pinned: true}", settings);
    github.push(&project).run().expect(0, "no_baseline");
    project.configure(
        "{id: openai/m, pinned: true}",
        &format!("{settings}\nprompt: {{system: \"{}\"}}", format!("{}\\n", text(0)).repeat(100)),
    );
    let job = github.pull_request(&project);
    assert!(!job.run().expect(1, "failed").log.contains("::warning"));
    let summary = github.last_check()["output"]["summary"].as_str().unwrap().to_owned();
    for (text, limit) in
        [(github.comment(), 65_536), (summary, 65_535), (job.wrote("GITHUB_STEP_SUMMARY"), 1 << 20)]
    {
        assert!(text.len() <= limit && text.ends_with("</sub>\n"));
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
        assert_holds(&text, &["more not shown here", "[full report]"]);
    }
}

#[test]
fn our_comment_is_found_on_a_later_page_and_a_strangers_copy_of_its_marker_is_left_alone() {
    let (project, _model, github) = harmed();
    let marked = "<!-- eval-action:eval -->\nOld";
    github.state().add_comment("stranger", marked);
    github.state().add_comment("other-app[bot]", marked);
    github.state().add_comment(BOT, &format!("Another workflow quotes:\n{marked}"));
    (0..150).for_each(|_| _ = github.state().add_comment("reviewer", "Nice"));
    github.state().comments[5]["user"] = json!(null);
    github.state().add_comment(BOT, marked);
    github.pull_request(&project).run().expect(1, "failed");
    let state = github.state();
    let updated: Vec<_> = state
        .comments
        .iter()
        .filter(|comment| comment["body"].as_str().unwrap().contains("❌"))
        .map(|comment| &comment["id"])
        .collect();
    assert_eq!(updated, [154]);
}

#[test]
fn two_runs_that_post_at_once_leave_one_comment() {
    let (project, _model, github) = harmed();
    github.intercept(|state, request| {
        if request.method == "POST" && request.path.ends_with("/comments") {
            state.add_comment(BOT, "<!-- eval-action:eval -->\nThe other run's");
        }
        None
    });
    github.pull_request(&project).run().expect(1, "failed");
    assert_holds(&github.comment(), &["❌"]);
}

#[test]
fn an_older_run_that_ends_later_does_not_replace_the_newer_comment() {
    let (project, _model, github) = harmed();
    let older = github.pull_request(&project);
    project.write("prompt.txt", PROMPT);
    github.pull_request(&project).run().expect(0, "passed");
    project.write("prompt.txt", HARMFUL_PROMPT);
    older.run().expect(1, "failed");
    assert_holds(&github.comment(), &["✅"]);
}

#[test]
fn each_matrix_leg_keeps_its_own_comment_check_and_baseline() {
    let ((project, _model), github) = (triage::project(), GitHub::start());
    github.push(&project).input("name", "py 3.11").run().expect(0, "no_baseline");
    project.edit("eval.yaml", ", pinned: true", "");
    for _ in 0..2 {
        assert_ne!(
            github.pull_request(&project).input("name", "py 3.11").run().report["verdict"],
            "no_baseline"
        );
        github.pull_request(&project).input("name", "py 3-11").run().expect(0, "no_baseline");
    }
    let comments = github.comments();
    assert!(comments.len() == 2 && comments[0].contains("`py 3.11`") && comments[1].contains("`py 3-11`"));
    assert_eq!(github.last_check()["name"], "eval-action (py 3-11)");
}

#[test]
fn on_change_stays_quiet_but_never_leaves_a_red_comment_standing() {
    let (project, _model, github) = harmed();
    let run = |prompt, mode| {
        project.write("prompt.txt", prompt);
        github.pull_request(&project).input("comment", mode).run();
        github.comments()
    };
    assert!(run(HARMFUL_PROMPT, "never").is_empty() && run(PROMPT, "on-change").is_empty());
    assert!(run(HARMFUL_PROMPT, "on-change")[0].contains("❌"));
    assert!(run(PROMPT, "on-change")[0].contains("✅"));
}

#[test]
fn inputs_turn_parts_off() {
    let (project, _model, github) = harmed();
    let job = github.pull_request(&project).input("rows", "false").input("fail", "False");
    let log = job.run().expect(0, "failed").log;
    assert_eq!(github.last_check()["conclusion"], "neutral");
    for text in [github.comment(), github.last_check().to_string(), job.wrote("GITHUB_STEP_SUMMARY"), log] {
        assert!(
            text.contains("T-015") && !text.contains("ticket 15") && !text.contains("`billing`"),
            "{text}"
        );
    }
    let log = github.pull_request(&project).input("check", "false").run().log;
    assert!(github.state().checks.len() == 2 && log.contains("::warning file=tickets.csv,line=2,"));
    github.pull_request(&project).input("comment", "sometimes").run().refused(&["`comment`", "on-change"]);
}

#[test]
fn a_template_is_checked_before_any_request_and_cannot_cost_the_verdict() {
    let (project, model, github) = harmed();
    let run = |template: &str| {
        project.write("comment.j2", template);
        github.pull_request(&project).input("template", "comment.j2").run()
    };
    run("{{ headlin }}").refused(&["comment.j2", "Did you mean `headline`?"]);
    run("{% if %}").refused(&["comment.j2", "syntax"]);
    assert!(model.take().is_empty());
    run("Ours says {{ verdict }}\n{% include 'report.md.j2' %}").expect(1, "failed");
    assert_holds(&github.comment(), &["-->\nOurs says failed\n### ❌"]);
    run("{% include '/etc/passwd' %}").expect(1, "failed");
    assert_holds(&github.comment(), &["### ❌", "The `template` was not used"]);
}

#[test]
fn a_missing_permission_is_a_warning_that_names_its_line() {
    let (project, _model, github) = harmed();
    github.state().denied = vec!["write"];
    let job = github.pull_request(&project);
    assert_holds(
        &job.run().expect(1, "failed").log,
        &["::warning", "Add `pull-requests: write`", "Add `checks: write`"],
    );
    assert_holds(&job.wrote("GITHUB_STEP_SUMMARY"), &["❌"]);
}

#[test]
fn rate_limits_are_waited_out_and_a_post_that_went_through_is_not_repeated() {
    let (project, _model, github) = harmed();
    let mut posts = 0;
    github.intercept(move |state, request| {
        posts += usize::from(request.method == "POST" && request.path.ends_with("/comments"));
        match posts {
            _ if !request.path.ends_with("/comments") || request.method != "POST" => None,
            1 => Some(refusal(403, "You have exceeded a secondary rate limit").with("retry-after", 1)),
            2 => Some(
                refusal(403, "API rate limit exceeded")
                    .with("x-ratelimit-remaining", 0)
                    .with("x-ratelimit-reset", 0),
            ),
            _ => Some(state.handle(request)).map(|_| refusal(502, "Bad gateway")),
        }
    });
    assert!(!github.pull_request(&project).run().expect(1, "failed").log.contains("::warning"));
    assert_holds(&github.comment(), &["❌"]);
}

#[test]
fn a_broken_config_replaces_a_green_comment() {
    let (project, _model, github) = harmed();
    project.write("prompt.txt", PROMPT);
    github.pull_request(&project).run().expect(0, "passed");
    project.edit("eval.yaml", "metrics", "metrcs");
    github.pull_request(&project).run().refused(&["::error", "metrcs"]);
    assert_holds(&github.comment(), &["could not run", "metrcs"]);
}

#[test]
fn only_a_writer_can_accept() {
    let (project, model, github) = harmed();
    let job = github.pull_request(&project);
    let command =
        format!("/eval accept {} refunds move to billing", job.run().report["accept_id"].as_str().unwrap());
    model.take();
    github.state().add_comment("stranger", &command);
    github.state().add_comment("maintainer", &format!("> {command}\nNo."));
    job.run().expect(1, "failed");
    github.state().add_comment("maintainer", &command);
    job.run().expect(0, "accepted");
    assert_holds(&github.comment(), &["by `maintainer`: `refunds move to billing`"]);
    assert!(model.take().is_empty(), "a re-run pays nothing");
}
