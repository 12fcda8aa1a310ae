//! Kills, full disks, read-only folders and rival runs spoil nothing that was stored.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock};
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
const KILLS: usize = 8;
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

/// Kills the run as soon as the condition holds, and tells whether it was still going.
fn kill_once(mut run: Child, mut condition: impl FnMut() -> bool) -> bool {
    while !condition() && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    run.kill().unwrap();
    run.wait().unwrap().code().is_none()
}

#[track_caller]
fn assert_json_is_whole(project: &Project) {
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
        // Requests past the moment of the kill get no answer until then, so no run can end first.
        let (moment, served) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
        let allowed = moment.clone();
        let model = Model::start(move |ask| {
            let nth = served.fetch_add(1, SeqCst);
            wait_until(|| nth < allowed.load(SeqCst));
            say(&ask.user)
        });
        let project = project(&model, target);
        for _ in 0..KILLS {
            moment.store(model.received() + random.random_range(0..ROWS / KILLS - IN_FLIGHT), SeqCst);
            let run = start(&project, arguments);
            assert!(kill_once(run, || model.received() >= moment.load(SeqCst)));
            assert_json_is_whole(&project);
        }
        moment.store(usize::MAX, SeqCst);
        assert_finishes(&project, arguments);
        assert!(model.received() <= ROWS + KILLS * IN_FLIGHT, "{}", model.received());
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
        let (before, delay) = (drafts(), Duration::from_micros(random.random_range(0..30_000)));
        let is_saving = || drafts().iter().any(|name| !before.contains(name));
        kill_once(start(&project, "run"), || is_saving().then(|| std::thread::sleep(delay)).is_some());
        assert_json_is_whole(&project);
    }
    assert_finishes(&project, "run");
    assert!(model.take().is_empty());
}

/// What a cut would change in each file but the journal and the drafts: a workbook's parts, or a text's lines and end.
fn shapes(project: &Project) -> BTreeMap<String, (usize, String)> {
    let shape = |name: String| {
        let path = format!(".eval/{name}");
        if name.ends_with(".xlsx") {
            let workbook = zip::ZipArchive::new(File::open(project.path(&path)).unwrap());
            return (name, (workbook.unwrap().len(), String::new()));
        }
        let text = project.read(&path);
        (name, (text.lines().count(), text.chars().last().into_iter().collect()))
    };
    let is_finished = |name: &String| name != "journal.jsonl" && !name.ends_with(".draft");
    project.files(".eval").into_iter().filter(is_finished).map(shape).collect()
}

#[test]
fn a_kill_while_exporting_leaves_no_file_half_written() {
    let (model, kinds) = (Model::echo(), ["csv", "html", "xlsx", "xml", "tex", "yaml"]);
    let (project, arguments) = (project(&model, PINNED), format!("run --export {}", kinds.join(",")));
    project.run("run").expect(0, "no_baseline");
    project.run(&arguments).expect(0, "no_baseline");
    let whole = shapes(&project);
    for kind in kinds.into_iter().chain(["md"]) {
        // With no room at all, the system kills a process at its first write.
        let export = format!("export .eval/results.json .eval/report.{kind}");
        assert_eq!(
            project.limited("ulimit -c 0 && ulimit -f 0", &export).output().unwrap().status.code(),
            None
        );
        assert_eq!(shapes(&project), whole, "{kind}");
    }
    for kind in kinds {
        // A file written in place would be half written when it appears. Otherwise the next one is.
        let file = project.path(&format!(".eval/report.{kind}"));
        let _ = std::fs::remove_file(&file);
        kill_once(start(&project, &arguments), || file.exists());
        assert!(file.exists());
        assert_json_is_whole(&project);
        shapes(&project).iter().for_each(|(name, shape)| assert_eq!(shape, &whole[name], "{name}"));
    }
    project.run(&arguments).expect(0, "no_baseline");
    assert_eq!((shapes(&project), project.files(".eval").len()), (whole.clone(), whole.len() + 1));
    assert_eq!(model.received(), ROWS);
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
    assert!(outcome.report.is_null() && model.received() < ROWS / 2);
    with_room(&project, 256, "run --resume").refused(&["cannot write .eval/results.json"]);
    with_room(&project, 8, "export .eval/results.json .eval/all.csv")
        .refused(&["cannot write .eval/all.csv"]);
    assert_eq!(project.read(".eval/results.json"), stored);
    assert_finishes(&project, "run --resume");
    assert!(model.received() <= ROWS + IN_FLIGHT, "{}", model.received());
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
        let mut command = project.program(&copy);
        command.args(["run", "--out", out]);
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
    let (gate, model) = (Arc::new(RwLock::new(())), Model::echo());
    let (held, project) = (gate.clone(), project(&model, OPAQUE));
    model.behave(move |ask| held.read().map(|_| say(&ask.user)).unwrap());
    let closed = gate.write().unwrap();
    let mut runs = [(); 4].map(|()| start(&project, "run --export csv"));
    wait_until(|| runs.iter_mut().filter_map(|run| run.try_wait().unwrap()).count() == 3);
    drop(closed);
    let mut outcomes = runs.map(|run| project.outcome(run.wait_with_output().unwrap(), ".eval"));
    outcomes.sort_by_key(|outcome| outcome.code);
    let [winner, others @ ..] = outcomes;
    assert_eq!(winner.expect(0, "no_baseline").score()["value"], 1.0);
    others.into_iter().for_each(|other| drop(other.refused(&["another run", "--out"])));
    assert_eq!((model.received(), project.read(".eval/report.csv").lines().count()), (ROWS, ROWS + 1));
}
