//! The user's own program as the target.

use std::time::Duration;

use eval_action::{Options, Plan, WorkingTree};

use crate::support::model::Model;
use crate::support::project::{PATIENCE, Project, assert_holds, wait_until};

const APP: &str = "{label: app, command: [sh, app.sh]}";
const WORKER: &str = "{label: app, command: [sh, app.sh], persistent: true, concurrency: 2}";

/// An app that echoes its input, except where one of `cases` says otherwise.
fn project(rows: usize, target: &str, cases: &str) -> Project {
    let project = Project::of_echoes(&Model::echo(), rows);
    project.configure(target, "");
    write_app(&project, cases);
    project
}

fn write_app(project: &Project, cases: &str) {
    project.write(
        "app.sh",
        format!("read -r q\necho \"$q\" >> asked\ncase $q in {cases} *) echo \"$q\";; esac"),
    );
}

fn take_asked(project: &Project) -> usize {
    let asked = project.read("asked").lines().count();
    project.write("asked", "");
    asked
}

/// Waits for the end of the process whose id the app wrote to `child`.
fn assert_child_ends(project: &Project) {
    let mut ps = project.program("ps");
    ps.args(["-o", "stat=", "-p", &project.read("child").trim().parse::<u32>().unwrap().to_string()]);
    wait_until(|| matches!(ps.output().unwrap().stdout.first(), None | Some(b'Z')));
}

#[test]
fn an_app_is_asked_on_every_run_unless_its_files_are_declared_and_unchanged() {
    let project = project(5, APP, "");
    for _ in 0..2 {
        assert_eq!(project.run("run").says(&["depends_on"]).score()["value"], 1.0);
        assert_eq!(take_asked(&project), 5);
    }
    project.write("lib/deep/util.sh", "one");
    project.configure("{label: app, command: [sh, app.sh], depends_on: [app.sh, 'lib/**/*.sh']}", "");
    for (file, asked) in [("notes.md", 5), ("lib/notes.md", 0), ("lib/deep/util.sh", 5), ("lib/new.sh", 5)] {
        project.write(file, "changed");
        project.run("run").expect(0, "no_baseline");
        assert_eq!(take_asked(&project), asked, "{file}");
    }
}

#[test]
fn an_app_that_never_varies_has_a_real_drop_and_the_old_code_is_never_run() {
    let project = project(20, "{label: app, command: [sh, app.sh], depends_on: [app.sh]}", "");
    project.store_baseline();
    write_app(&project, "q1|q2) echo wrong;;");
    project.against_baseline().expect(1, "failed").says(&[
        "2 rows broke",
        "`wrong` (9 of 9)",
        "What changed: the code",
        "drift",
    ]);
    assert_eq!(take_asked(&project), 20 + 20 * 9);
    project.against_baseline().expect(1, "failed");
    assert_eq!(take_asked(&project), 0);
}

#[test]
fn passes_stop_once_the_drop_is_gone() {
    let project = project(60, APP, "");
    project.store_baseline();
    take_asked(&project);
    write_app(&project, "q1) if mkdir once; then echo wrong; else echo q1; fi;;");
    project.against_baseline().expect(0, "passed");
    assert_eq!(take_asked(&project), 120);
}

#[test]
fn a_child_that_misbehaves_fails_its_row_and_is_cleaned_up() {
    let cases = "q1) echo boom >&2; exit 3;; q2) yes;; \
                 q3) sleep 600 & echo $! > child; echo q3;; q4) kill -9 $$;; q5) yes | head -c 9000000 >&2; echo q5;;";
    let project = project(12, APP, cases);
    let outcome = project.run("run").expect(0, "no_baseline");
    let outcome =
        outcome.says(&["4 rows failed", "exit status: 3", "over 4 MiB", "left a child", "signal: 9"]);
    assert_eq!(outcome.score()["value"], 8.0 / 12.0);
    assert!(outcome.log.contains("| boom") && !project.read(".eval/results.json").contains("boom"));
    assert_child_ends(&project);
}

/// It runs in this process, so that the clock can jump once the app hangs, and no healthy row races a time-out.
#[tokio::test]
async fn an_app_or_a_worker_that_hangs_fails_its_row_and_is_cleaned_up() {
    let hang = "sleep 600 & echo $! > draft; mv draft child; wait";
    let app = format!("read -r q; case $q in q1) {hang};; *) echo $q;; esac");
    let worker = format!(
        r#"while read -r line; do
             q=${{line#*\"prompt\":\"}}; q=${{q%%\"*}}
             case $q in q1) {hang};; *) echo "{{\"answer\": \"$q\"}}";; esac
           done"#
    );
    for (is_persistent, script) in [(false, app), (true, worker)] {
        let project = Project::of_echoes(&Model::echo(), 4);
        let target = format!("{{command: [sh, app.sh], persistent: {is_persistent}, concurrency: 1}}");
        project.configure(&target, "retry: {timeout: 300}");
        project.write("app.sh", script);
        let environment = project.variables.iter().cloned().collect();
        let plan = Plan::load(&WorkingTree::default(), &project.path("eval.yaml"), &environment).unwrap();
        let jump = async {
            while !project.path("child").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(300)).await;
            tokio::time::resume();
        };
        let run = eval_action::run(&plan, Options::new(project.path(".eval")));
        let (ran, hung) = tokio::join!(run, tokio::time::timeout(PATIENCE, jump));
        let (report, ()) = (ran.unwrap().1, hung.unwrap());
        assert_holds(&report.full_markdown(), &["1 row failed", "no answer within 300 s"]);
        assert_eq!(report.scores[0].value, Some(0.75));
        assert_child_ends(&project);
    }
}

#[test]
fn an_app_that_is_down_is_incomplete_and_never_a_baseline() {
    for (target, cases, words) in [
        (APP, "q[0-5]) exit 1;;", "6 of 10 rows failed"),
        (APP, "q0) exit 75;;", "exit code 75"),
        ("{command: [no-such-program]}", "", "cannot start `no-such-program`"),
    ] {
        let project = project(10, target, cases);
        project.run("run --out base").expect(3, "incomplete").says(&[words]);
        project.against_baseline().refused(&["cannot be a baseline"]);
    }
}

#[test]
fn rows_that_crashed_in_the_baseline_never_offset_broken_ones() {
    let project = project(30, APP, "q[0-4]) exit 1;;");
    project.store_baseline();
    write_app(&project, "q[5-9]) echo wrong;;");
    let outcome =
        project.against_baseline().expect(1, "failed").says(&["5 rows failed with an error on the baseline"]);
    assert_eq!((outcome.score()["broke"].as_u64(), outcome.score()["fixed"].as_u64()), (Some(5), Some(0)));
}

#[test]
fn workers_live_long_and_one_that_dies_is_replaced() {
    let project = project(100, WORKER, "");
    project.write(
        "app.sh",
        r#"echo started >> starts
           echo "Loading the index..."
           while read -r line; do
             q=${line#*\"prompt\":\"}; q=${q%%\"*}
             case $q in
               q10) exit 1;;
               q12) echo '{"error": "no documents"}';;
               q13) echo '{"unreached": true}';;
               *) echo "{\"answer\": \"$q\", \"cost_usd\": 0.01}";;
             esac
           done"#,
    );
    let outcome = project.run("run").expect(0, "no_baseline").says(&[
        "2 rows failed",
        "no documents",
        "1 row unreached",
        "$10.00",
    ]);
    assert_eq!(outcome.score()["value"], 97.0 / 99.0);
    assert!(project.read("starts").lines().count() <= 3 && outcome.log.contains("| Loading the index..."));
}

#[test]
fn trouble_on_rows_that_cannot_be_compared_is_never_silent() {
    let project = project(10, APP, "");
    let mapping = "mapping: {input: input, expected: expected_output, must_pass: vital}";
    project.edit("data.jsonl", "}", r#", "vital": false}"#);
    project.configure(APP, mapping);
    project.store_baseline();
    project
        .write("data.jsonl", project.read("data.jsonl") + r#"{"input": "new", "expected_output": "other"}"#);
    project.against_baseline().expect(0, "passed").says(&["1 row added (1 answered wrongly)"]);
    project.edit("data.jsonl", r#""other""#, r#""other", "vital": true"#);
    project.against_baseline().expect(0, "warning").says(&["1 new must-pass row wrong: `11`"]);

    project.configure(APP, "metrics: [{name: exact_match, count_failed: false}]");
    project.store_baseline();
    write_app(&project, "q1|q2) exit 1;;");
    project.against_baseline().expect(0, "warning").says(&["2 rows newly failed with an error"]);
}

#[test]
fn a_worker_may_log_in_json_but_never_reply_twice() {
    let project = project(20, WORKER, "");
    let worker =
        |extra: &str| format!(r#"while read -r line; do printf '%s\n' '{extra}' '{{"answer": "q0"}}'; done"#);
    project.write("app.sh", worker(r#"{"level": "warn", "error": "slow"}"#));
    assert_eq!(project.run("run").expect(0, "no_baseline").score()["value"], 0.05);
    project.write("app.sh", worker(r#"{"answer": "draft"}"#));
    project.run("run").expect(3, "incomplete").says(&["two replies"]);
}
