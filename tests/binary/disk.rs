//! Kills, full disks, read-only folders and rival runs spoil nothing that was stored.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::support::model::{Model, say};
use crate::support::project::{Outcome, Project, wait_until};

/// A server of one's own has no list price, and so no run waits for the price table.
const PINNED: &str = "{id: hosted_vllm/m, base_url: $OPENAI_BASE_URL, pinned: true}";
const OPAQUE: &str = "{id: hosted_vllm/m, base_url: $OPENAI_BASE_URL}";
const ROWS: usize = 200;
const IN_FLIGHT: usize = 4;
const FILES: [&str; 5] = [".gitignore", "journal.jsonl", "report.json", "report.md", "results.json"];

/// Its rows are long, so that saving takes a while, and the results outgrow the journal.
fn project(model: &Model, target: &str) -> Project {
    let project = Project::new(model);
    let padding = "x".repeat(2000);
    let row = |row| format!("{{\"input\": \"q{row}\", \"expected_output\": [\"q{row}\", \"{padding}\"]}}\n");
    project.write("data.jsonl", (0..ROWS).map(row).collect::<String>());
    project.configure(target, &format!("concurrency: {IN_FLIGHT}"));
    project
}

fn start(project: &Project, arguments: &str) -> Child {
    project.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_none_is_half_written(project: &Project) {
    for name in project.files(".eval").iter().filter(|name| name.ends_with(".json")) {
        serde_json::from_str::<Value>(&project.read(&format!(".eval/{name}"))).unwrap();
    }
}

#[track_caller]
fn assert_finishes(project: &Project, arguments: &str) {
    let outcome = project.run(arguments).expect(0, "no_baseline");
    assert!(outcome.score()["value"] == 1.0 && outcome.score()["rows"] == ROWS);
    assert_eq!(project.files(".eval"), FILES);
}

#[test]
fn a_kill_at_any_request_costs_only_what_was_in_flight() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (target, arguments) in [(PINNED, "run"), (OPAQUE, "run --resume")] {
        let model = Model::start(|ask| {
            std::thread::sleep(Duration::from_millis(4));
            say(&ask.user)
        });
        let (project, mut kills) = (project(&model, target), 0);
        while model.pending() < ROWS - 50 {
            let (moment, mut run) =
                (model.pending() + random.random_range(0..20), start(&project, arguments));
            while model.pending() < moment && run.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_micros(random.random_range(0..1000)));
            }
            run.kill().unwrap();
            run.wait().unwrap();
            kills += 1;
            assert_none_is_half_written(&project);
        }
        assert_finishes(&project, arguments);
        assert!(
            kills >= 5 && model.pending() <= ROWS + kills * IN_FLIGHT,
            "{} for {kills} kills",
            model.pending()
        );
    }
}

#[test]
fn a_kill_while_saving_costs_nothing_and_leaves_no_litter_for_good() {
    let (model, mut random) = (Model::echo(), ChaCha8Rng::seed_from_u64(1));
    let project = project(&model, PINNED);
    let drafts =
        || project.files(".eval").into_iter().filter(|name| name.ends_with(".draft")).collect::<Vec<_>>();
    // Past its limit on a file's size the system kills a process, which is sure to be in the middle of results.json.
    assert_eq!(project.limited("ulimit -c 0 && ulimit -f 256", "run").output().unwrap().status.code(), None);
    assert_eq!((drafts().len(), model.take().len()), (1, ROWS));
    for _ in 0..10 {
        let (before, mut run) = (drafts(), start(&project, "run"));
        while drafts().iter().all(|name| before.contains(name)) && run.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(random.random_range(0..30_000)));
        run.kill().unwrap();
        run.wait().unwrap();
        assert_none_is_half_written(&project);
    }
    assert_finishes(&project, "run");
    assert!(model.take().is_empty());
}

/// No file can grow past so many blocks, and the write that would make it fails as on a full disk.
fn with_room(project: &Project, blocks: usize, arguments: &str) -> Outcome {
    let mut command = project.limited(&format!("trap '' XFSZ && ulimit -f {blocks}"), arguments);
    project.outcome(command.output().unwrap(), ".eval")
}

#[test]
fn a_full_disk_stops_the_spending_and_spoils_nothing() {
    let model = Model::echo();
    let project = project(&model, OPAQUE);
    assert_finishes(&project, "run");
    let stored = project.read(".eval/results.json");
    model.take();
    let outcome = with_room(&project, 8, "run").refused(&["cannot write .eval/journal.jsonl"]);
    assert!(outcome.report.is_null() && model.pending() < ROWS / 2);
    with_room(&project, 256, "run --resume").refused(&["cannot write .eval/results.json"]);
    with_room(&project, 8, "export .eval/results.json .eval/all.csv")
        .refused(&["cannot write .eval/all.csv"]);
    assert_eq!(project.read(".eval/results.json"), stored);
    assert_finishes(&project, "run --resume");
    assert!(model.pending() <= ROWS + IN_FLIGHT, "{}", model.pending());
}

#[test]
fn a_run_that_could_not_export_can_be_resumed_for_nothing() {
    let model = Model::echo();
    let project = project(&model, OPAQUE);
    project.write(".eval/report.csv/in the way", "");
    project.run("run --export csv").refused(&["cannot write .eval/report.csv"]);
    assert_eq!(
        project.run("run --resume --export xml").expect(0, "no_baseline").report["requests"]["sent"],
        0
    );
}

#[test]
fn a_read_only_folder_is_refused_before_any_request() {
    let model = Model::echo();
    let project = project(&model, OPAQUE);
    assert_finishes(&project, "run");
    let stored = project.read(".eval/results.json");
    model.take();
    let set_mode =
        |name, mode| std::fs::set_permissions(project.path(name), Permissions::from_mode(mode)).unwrap();
    // Root may write anywhere, so it runs a copy as another user, who may be unable to reach the original.
    let (is_root, copy) = (project.path("").metadata().unwrap().uid() == 0, project.path("eval-action"));
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_eval-action")).arg(&copy).status().unwrap().success());
    assert!(Command::new("chmod").args(["-R", "a+rX"]).arg(project.path("")).status().unwrap().success());
    set_mode(".eval", 0o555);
    for (journal_mode, out) in [(0o444, ".eval"), (0o666, ".eval"), (0o666, ".eval/below")] {
        set_mode(".eval/journal.jsonl", journal_mode);
        let mut command = Command::new(&copy);
        command
            .args(["run", "--out", out])
            .current_dir(project.path(""))
            .env_clear()
            .envs(project.variables.clone());
        if is_root {
            command.uid(65534).gid(65534);
        }
        project.outcome(command.output().unwrap(), out).refused(&[out, "Permission denied"]);
    }
    set_mode(".eval", 0o755);
    assert!(model.take().is_empty() && project.read(".eval/results.json") == stored);
}

#[test]
fn of_runs_that_start_together_in_one_folder_one_works_and_the_others_are_refused() {
    let (gate, model) = (std::sync::Arc::new(std::sync::RwLock::new(())), Model::echo());
    let (held, project) = (gate.clone(), project(&model, OPAQUE));
    model.behave(move |ask| held.read().map(|_| say(&ask.user)).unwrap());
    let closed = gate.write().unwrap();
    let runs = std::cell::RefCell::new([(); 4].map(|()| start(&project, "run --export csv")));
    wait_until(|| runs.borrow_mut().iter_mut().filter_map(|run| run.try_wait().unwrap()).count() == 3);
    drop(closed);
    let mut outcomes = runs.into_inner().map(|run| project.outcome(run.wait_with_output().unwrap(), ".eval"));
    outcomes.sort_by_key(|outcome| outcome.code);
    let [winner, others @ ..] = outcomes;
    assert_eq!(winner.expect(0, "no_baseline").score()["value"], 1.0);
    others.into_iter().for_each(|other| drop(other.refused(&["another run", "--out"])));
    assert_eq!((model.pending(), project.read(".eval/report.csv").lines().count()), (ROWS, ROWS + 1));
}
