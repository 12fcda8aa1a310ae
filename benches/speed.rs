//! Times the binary against a stand-in model, beside evalcore where that is on the PATH, and marks each goal.
//!
//!     cargo bench --bench speed [-- PART_OF_A_NAME]
//!
//! It needs GNU time. Settings are the defaults unless a line says otherwise.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use std::cell::Cell;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use measure::{Cost, is_chosen, measure};
use support::github::GitHub;
use support::model::{Model, refuse, say};
use support::project::Project;
use support::server::serve;

/// A figure is the median of up to so many runs. No further turn starts after so many seconds.
const MOST_RUNS: usize = 21;
const ENOUGH_SECONDS: f64 = 30.0;
/// Linear work is within a tenth of its goal, and one long run can be off by more than that.
const ENOUGH_SECONDS_TO_SCALE: f64 = 180.0;

/// Sums, and a model that answers them.
#[derive(Clone, Copy)]
struct Work {
    rows: usize,
    concurrency: Option<usize>,
    seconds_an_answer: f64,
    /// The model also allows a burst of as many.
    allowed_a_second: f64,
    is_reused: bool,
}

const SMALL: Work =
    Work { rows: 10, concurrency: None, seconds_an_answer: 0.0, allowed_a_second: 1e9, is_reused: false };
const NEW: Work = Work { rows: 10_000, concurrency: Some(32), ..SMALL };
const REUSED: Work = Work { is_reused: true, ..NEW };

/// [`NEW`] in a suite's full form.
const SUITE: &str = "
models: [{key: model, id: openai/gpt-6-luna, pinned: true, concurrency: 32}]
datasets: [{key: sums, source: {type: local, file_path: cases.jsonl}}]
tasks:
  - key: sums
    definition:
      dataset: {key: sums}
      solver:
        type: single_turn_solver
        input_builder: {type: chat_completion, input_messages: [{role: user, content: '{{ sample.input }}'}]}
      scorers: [{type: string_equals, ground_truth: '{{ sample.expected }}'}]
";

fn main() {
    println!("| work | wall | CPU | memory | evalcore: wall | CPU | memory | goal | |");
    println!("|---|--:|--:|--:|--:|--:|--:|---|---|");
    beside_evalcore("10 rows, instant model", SMALL, "half its wall time", |ours, peer, _| {
        Some(ours.wall <= peer?.wall / 2.0)
    });
    beside_evalcore(
        "10,000 new rows, instant model, 32 at once",
        NEW,
        "a quarter of its CPU",
        |ours, peer, _| Some(ours.cpu <= peer?.cpu / 4.0),
    );
    beside_evalcore("10,000 rows, all reused", REUSED, "half its CPU", |ours, peer, _| {
        Some(ours.cpu <= peer?.cpu / 2.0)
    });
    let many = Work { rows: 100_000, ..REUSED };
    beside_evalcore("100,000 rows, all reused", many, "half its CPU, and no more memory", |ours, peer, _| {
        Some(ours.cpu <= peer?.cpu / 2.0 && ours.mebibytes <= peer?.mebibytes)
    });
    let slow = Work { rows: 300, seconds_an_answer: 0.5, ..SMALL };
    beside_evalcore("300 rows, 0.5 s an answer", slow, "5.5 s", |ours, _, _| Some(ours.wall <= 5.5));
    let limited = Work { rows: 1000, seconds_an_answer: 0.2, allowed_a_second: 50.0, ..SMALL };
    let name = "1,000 rows, 0.2 s an answer, 50 a second allowed";
    beside_evalcore(name, limited, "21.1 s, and at most 100 429s", |ours, _, refusals| {
        Some(ours.wall <= 1.1 * 19.2 && refusals <= 100)
    });
    scaling();
    suite_form();
    alone("10,000 rows against a baseline, all reused", || against_baseline(10_000));
    alone("100,000 rows against a baseline, all reused", || against_baseline(100_000));
    alone("the action, an unchanged pull request of 1,000 rows", unchanged_pull_request);
}

fn print_line(name: &str, ours: Cost, peer: Option<Cost>, goal: &str, is_met: Option<bool>) {
    let mark = is_met.map_or("", |is_met| if is_met { "met" } else { "**missed**" });
    println!(
        "| {name} | {ours} | {} | {goal} | {mark} |",
        peer.map_or("| |".into(), |peer| peer.to_string())
    );
}

fn alone(name: &str, cost: impl Fn() -> Cost) {
    if is_chosen(name) {
        print_line(name, cost(), None, "", None);
    }
}

/// `is_met` is given our cost, evalcore's, and our count of 429s.
fn beside_evalcore(
    name: &str,
    work: Work,
    goal: &str,
    is_met: fn(Cost, Option<Cost>, usize) -> Option<bool>,
) {
    if !is_chosen(name) {
        return;
    }
    let (project, bucket) = work.set_up();
    let evalcore = || {
        let mut command = Command::new("evalcore");
        command
            .args("run evals.yaml --reporter json --output peer.json".split(' '))
            .current_dir(project.path(""));
        work.time(&project, ".evalcore", command)
    };
    let refusals = [Cell::new(0), Cell::new(0)];
    let counted = |side: usize, cost: Cost| {
        refusals[side].set(std::mem::take(&mut bucket.lock().unwrap().refusals));
        cost
    };
    let (ours, peer) = (|| counted(0, work.time_ours(&project)), || counted(1, evalcore()));
    let (ours, peer) = match Command::new("evalcore").arg("--version").output() {
        Ok(_) => {
            let [ours, peer] = medians([&ours, &peer], ENOUGH_SECONDS);
            (ours, Some(peer))
        }
        Err(_) => (median(ours), None),
    };
    let name = match refusals.each_ref().map(Cell::get) {
        [0, 0] => name.to_owned(),
        [ours, _] if peer.is_none() => format!("{name} ({ours} 429s)"),
        [ours, peers] => format!("{name} ({ours} 429s, and evalcore {peers})"),
    };
    print_line(&name, ours, peer, goal, is_met(ours, peer, refusals[0].get()));
}

fn scaling() {
    if !is_chosen("scaling") {
        return;
    }
    let [small, medium, large] = [(10_000, 15), (100_000, 5), (1_000_000, 1)].map(|(rows, runs_a_turn)| {
        let work = Work { rows, ..NEW };
        let (project, _) = work.set_up();
        move || combined((0..runs_a_turn).map(|_| work.time_ours(&project)).collect(), mean)
    });
    let [small, medium, large] = medians([&small, &medium, &large], ENOUGH_SECONDS_TO_SCALE);
    print_line("scaling: 10,000 new rows", small, None, "", None);
    for (rows, cost, before) in [("100,000", medium, small), ("a million", large, medium)] {
        let [time, memory] = [cost.wall / before.wall, cost.mebibytes / before.mebibytes];
        let name =
            format!("scaling: {rows} new rows ({time:.1} times the time, {memory:.1} times the memory)");
        print_line(&name, cost, None, "11 times each", Some(time.max(memory) <= 11.0));
    }
}

fn suite_form() {
    let name = "10,000 new rows, in the suite form";
    if !is_chosen(name) {
        return;
    }
    let [(short, _), (suite, _)] = [NEW.set_up(), NEW.set_up()];
    suite.write("eval.yaml", SUITE);
    let [short, suite] = medians([&|| NEW.time_ours(&short), &|| NEW.time_ours(&suite)], ENOUGH_SECONDS);
    let times = suite.cpu / short.cpu;
    let name = format!("{name} ({times:.2} times the short form's CPU)");
    print_line(&name, suite, None, "1.25 times", Some(times <= 1.25));
}

fn against_baseline(rows: usize) -> Cost {
    let work = Work { rows, ..NEW };
    let (project, _) = work.set_up();
    project.store_baseline();
    median(|| work.time(&project, ".eval", project.command("run --baseline base/results.json")))
}

fn unchanged_pull_request() -> Cost {
    let ((project, _), github) = (Work { rows: 1000, ..SMALL }.set_up(), GitHub::start());
    github.push(&project).run().expect(0, "no_baseline");
    let job = github.pull_request(&project);
    assert_eq!(job.run().expect(0, "passed").report["requests"]["sent"], 0);
    median(|| measure(job.command()))
}

/// The model's rate limit.
struct Bucket {
    left: f64,
    at: Instant,
    refusals: usize,
}

impl Bucket {
    fn admits(&mut self, rate: f64) -> bool {
        let passed = std::mem::replace(&mut self.at, Instant::now()).elapsed();
        self.left = (self.left + passed.as_secs_f64() * rate).min(rate);
        let admits = self.left >= 1.0;
        self.left -= f64::from(admits);
        self.refusals += usize::from(!admits);
        admits
    }
}

impl Work {
    /// The rows, a config for each tool, and the model.
    fn set_up(self) -> (Project, Arc<Mutex<Bucket>>) {
        let bucket =
            Arc::new(Mutex::new(Bucket { left: self.allowed_a_second, at: Instant::now(), refusals: 0 }));
        let limit = bucket.clone();
        let url = serve(move |request| {
            if !limit.lock().unwrap().admits(self.allowed_a_second) {
                return refuse(429, "rate_limit_exceeded", "Slow down").with("retry-after", 1);
            }
            std::thread::sleep(Duration::from_secs_f64(self.seconds_an_answer));
            let body = request.json();
            let words = body["messages"][0]["content"].as_str().unwrap().split([' ', '?']);
            say(&words.filter_map(|word| word.parse::<usize>().ok()).sum::<usize>().to_string())
        }) + "/v1";
        let mut project = Project::new(&Model::echo());
        project.set("OPENAI_BASE_URL", &url);
        let row = |row: usize| {
            let (id, input) = (format!("r{row}"), format!("What is {row} plus 30?"));
            json!({"id": id, "input": input, "expected": (row + 30).to_string()}).to_string() + "\n"
        };
        project.write("cases.jsonl", (0..self.rows).map(row).collect::<String>());
        let slots = self.concurrency.map(|slots| format!("concurrency: {slots}")).unwrap_or_default();
        let data = "dataset: cases.jsonl\nmapping: {input: input, expected: expected, id: id}";
        let model = "models: [{id: openai/gpt-6-luna, pinned: true}]";
        project.write("eval.yaml", format!("{data}\n{model}\nmetrics: [exact_match]\n{slots}"));
        let target =
            format!("targets: {{model: {{type: openai-compatible, url: '{url}', model: gpt-6-luna}}}}");
        let rest = format!("datasets: [{{file: cases.jsonl}}]\nscorers: [{{type: exact}}]\nrun: {{{slots}}}");
        project.write("evals.yaml", format!("{target}\n{rest}"));
        (project, bucket)
    }

    fn time_ours(self, project: &Project) -> Cost {
        let cost = self.time(project, ".eval", project.command("run"));
        let report: serde_json::Value = serde_json::from_str(&project.read(".eval/report.json")).unwrap();
        let (score, sent) = (&report["scores"][0], if self.is_reused { 0 } else { self.rows });
        assert_eq!(
            json!([score["value"], score["rows"], report["requests"]["sent"]]),
            json!([1.0, self.rows, sent])
        );
        cost
    }

    /// One run. `store` is the folder in which the command keeps its answers.
    fn time(self, project: &Project, store: &str, mut command: Command) -> Cost {
        match (self.is_reused, project.path(store).exists()) {
            (true, false) => _ = command.output().unwrap(),
            (false, true) => std::fs::remove_dir_all(project.path(store)).unwrap(),
            _ => {}
        }
        measure(command)
    }
}

fn median(run: impl Fn() -> Cost) -> Cost {
    medians([&run], ENOUGH_SECONDS)[0]
}

/// The commands take turns, so that a machine whose speed wanders treats them alike.
fn medians<const N: usize>(runs: [&dyn Fn() -> Cost; N], enough_seconds: f64) -> [Cost; N] {
    let mut costs: [Vec<Cost>; N] = std::array::from_fn(|_| Vec::new());
    let start = Instant::now();
    while costs[0].len() < MOST_RUNS && start.elapsed().as_secs_f64() < enough_seconds {
        runs.iter().zip(&mut costs).for_each(|(run, costs)| costs.push(run()));
    }
    costs.map(|costs| combined(costs, middle))
}

fn combined(costs: Vec<Cost>, by: fn(Vec<f64>) -> f64) -> Cost {
    let of = |part: fn(&Cost) -> f64| by(costs.iter().map(part).collect());
    Cost { wall: of(|cost| cost.wall), cpu: of(|cost| cost.cpu), mebibytes: of(|cost| cost.mebibytes) }
}

fn middle(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

fn mean(values: Vec<f64>) -> f64 {
    eval_action::stats::mean(values).expect("a turn has at least one run")
}
