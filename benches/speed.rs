//! Times the binary against a stand-in model, beside evalcore where that is on the PATH.
//!
//!     cargo bench [-- PART_OF_A_NAME]
//!
//! It needs GNU time. Each figure is the median of several runs, with default settings unless its line says otherwise.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

#[path = "../tests/support/mod.rs"]
mod support;
#[allow(dead_code)]
#[path = "../tests/simulation/world.rs"]
mod world;

use std::process::Command;
use std::time::{Duration, Instant};

use eval_action::verdict::gate::Method;
use serde_json::json;

use support::github::GitHub;
use support::model::{Model, say};
use support::project::Project;
use support::server::serve;
use world::{Change, World};

const RUNS: usize = 3;

#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    cpu: f64,
    mebibytes: f64,
}

/// One line of the table: our cost, and the peer's where it does the same job.
type Case = (&'static str, fn() -> (Cost, Option<Cost>));

const CASES: &[Case] = &[
    ("10 rows, instant model", || side_by_side(10, None, 0, false)),
    ("10,000 new rows, instant model, 32 at once", || side_by_side(10_000, Some(32), 0, false)),
    ("10,000 rows, all reused", || side_by_side(10_000, Some(32), 0, true)),
    ("300 rows, 0.5 s an answer", || side_by_side(300, None, 500, false)),
    ("10,000 rows against a baseline, all reused", || {
        against_baseline(10_000, "run --baseline base/results.json")
    }),
    ("100,000 rows against a baseline, all reused", || {
        against_baseline(100_000, "run --baseline base/results.json")
    }),
    ("`compare`, 10,000 rows", || against_baseline(10_000, "compare base/results.json base/results.json")),
    ("`merge`, 10,000 rows in 4 shards", merge),
    ("the action, an unchanged pull request of 1,000 rows", unchanged_pull_request),
];

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("| work | wall | CPU | memory | evalcore: wall | CPU | memory |\n|---|--:|--:|--:|--:|--:|--:|");
    for (name, run) in CASES.iter().filter(|(name, _)| name.contains(&filter)) {
        let cells = |Cost { wall, cpu, mebibytes }| format!("{wall:.3} s | {cpu:.2} s | {mebibytes:.0} MiB");
        let (ours, peer) = run();
        println!("| {name} | {} | {} |", cells(ours), peer.map_or("| |".into(), cells));
    }
    if "the gate".contains(&filter) {
        gate();
    }
}

/// Sums, a model that answers them after `delay_ms`, and a config for each tool.
fn sums(rows: usize, concurrency: Option<usize>, delay_ms: u64) -> Project {
    let url = serve(move |request| {
        std::thread::sleep(Duration::from_millis(delay_ms));
        let question = request.json()["messages"][0]["content"].as_str().unwrap().to_owned();
        say(&question
            .split([' ', '?'])
            .filter_map(|word| word.parse::<usize>().ok())
            .sum::<usize>()
            .to_string())
    }) + "/v1";
    let mut project = Project::new(&Model::echo());
    project.set("OPENAI_BASE_URL", &url);
    let row = |row: usize| {
        format!(
            "{}\n",
            json!({"id": format!("r{row}"), "input": format!("What is {row} plus 30?"), "expected": (row + 30).to_string()})
        )
    };
    project.write("cases.jsonl", (0..rows).map(row).collect::<String>());
    let limit = concurrency.map(|slots| format!("concurrency: {slots}")).unwrap_or_default();
    let mapping = "mapping: {input: input, expected: expected, id: id}";
    project.write("eval.yaml", format!("dataset: cases.jsonl\n{mapping}\nmodels: [{{id: openai/gpt-6-luna, pinned: true}}]\nmetrics: [exact_match]\n{limit}"));
    let target = format!("targets: {{model: {{type: openai-compatible, url: '{url}', model: gpt-6-luna}}}}");
    project.write(
        "evals.yaml",
        format!("{target}\ndatasets: [{{file: cases.jsonl}}]\nscorers: [{{type: exact}}]\nrun: {{{limit}}}"),
    );
    project
}

fn side_by_side(
    rows: usize,
    concurrency: Option<usize>,
    delay_ms: u64,
    is_warm: bool,
) -> (Cost, Option<Cost>) {
    let project = sums(rows, concurrency, delay_ms);
    let time = |store: &str, command: &dyn Fn() -> Command| {
        if is_warm {
            measure(command());
        }
        median(|| {
            if !is_warm {
                let _ = std::fs::remove_dir_all(project.path(store));
            }
            command()
        })
    };
    let evalcore = || {
        let mut command = Command::new("evalcore");
        command
            .args("run evals.yaml --reporter json --output peer.json".split(' '))
            .current_dir(project.path(""));
        command
    };
    let has_peer = Command::new("evalcore").arg("--version").output().is_ok();
    (time(".eval", &|| project.command("run")), has_peer.then(|| time(".evalcore", &evalcore)))
}

fn against_baseline(rows: usize, arguments: &str) -> (Cost, Option<Cost>) {
    let project = sums(rows, Some(32), 0);
    project.store_baseline();
    let fresh_checkout = || {
        let _ = std::fs::remove_dir_all(project.path(".eval"));
        project.command(arguments)
    };
    (median(fresh_checkout), None)
}

fn merge() -> (Cost, Option<Cost>) {
    let project = sums(10_000, Some(32), 0);
    (1..=4).for_each(|shard| _ = measure(project.command(&format!("run --shard {shard}/4 --out {shard}"))));
    (median(|| project.command("merge 1/results.json 2/results.json 3/results.json 4/results.json")), None)
}

fn unchanged_pull_request() -> (Cost, Option<Cost>) {
    let (project, github) = (sums(1000, None, 0), GitHub::start());
    github.push(&project).run().expect(0, "no_baseline");
    let job = github.pull_request(&project);
    github.state().requests.clear();
    assert_eq!(job.run().expect(0, "passed").report["requests"]["sent"], 0);
    println!("| (its requests to GitHub: {}) |", github.state().requests.len());
    (median(|| job.command()), None)
}

/// Every call of the gate for one pull request, with the drawing of its simulated answers.
fn gate() {
    let broken = World { slices: 77, ..World::new(10_000, 0.3, Change::Break(0.05)) };
    let graded = World { graded: true, change: Change::Diffuse(0.05), ..broken };
    for (name, world) in [("right or wrong", broken), ("graded", graded)] {
        for method in [Method::BothSides, Method::CandidateOnly] {
            let start = Instant::now();
            assert_eq!(world.simulate(method, RUNS).percent_failed, 100.0);
            println!(
                "| the gate, 10,000 rows in 77 slices, {name}, {method:?} | {:.3} s |",
                start.elapsed().as_secs_f64() / RUNS as f64
            );
        }
    }
}

fn median(command: impl Fn() -> Command) -> Cost {
    let costs: Vec<Cost> = (0..RUNS).map(|_| measure(command())).collect();
    let middle = |part: fn(&Cost) -> f64| {
        let mut values: Vec<f64> = costs.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[RUNS / 2]
    };
    Cost {
        wall: middle(|cost| cost.wall),
        cpu: middle(|cost| cost.cpu),
        mebibytes: middle(|cost| cost.mebibytes),
    }
}

fn measure(command: Command) -> Cost {
    let mut timed = Command::new("time");
    timed
        .args(["-f", "%U %S %M"])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap());
    timed
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let start = Instant::now();
    let output = timed.output().expect("GNU time is installed");
    let (wall, log) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{log}");
    let figures: Vec<f64> =
        log.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    Cost { wall, cpu: figures[0] + figures[1], mebibytes: figures[2] / 1024.0 }
}
