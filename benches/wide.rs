//! Times every command, format, metric, target and export at two sizes, to show work that grows faster than its input.
//!
//!     cargo bench --bench wide [-- PART_OF_A_NAME]
//!
//! It needs GNU time and Python. Each figure is from one run, on made-up words.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use measure::{Cost, is_chosen, measure};
use support::github::GitHub;
use support::model::{Model, say};
use support::project::Project;
use support::server::{Response, serve};

/// The larger run has this many times as much of one thing.
const STEP: usize = 4;

#[derive(Clone, Copy)]
struct Shape {
    rows: usize,
    /// In an answer.
    words: usize,
    /// That no one reads.
    columns: usize,
    slices: usize,
    models: usize,
    tasks: usize,
    /// Different expected answers.
    classes: usize,
}

const PLAIN: Shape =
    Shape { rows: 20_000, words: 3, columns: 0, slices: 5, models: 1, tasks: 1, classes: 10 };

/// A shape at the larger size, given how many times smaller to be.
type Input = (&'static str, fn(usize) -> Shape);
const ROWS: Input = ("20,000 rows", |less| Shape { rows: 20_000 / less, ..PLAIN });
const FEW_ROWS: Input = ("2,000 rows", |less| Shape { rows: 2000 / less, ..PLAIN });
const LONG: Input = ("50 answers of 20,000 words", |less| Shape { rows: 50, words: 20_000 / less, ..PLAIN });
const WIDE: Input = ("50 rows of 8,000 columns", |less| Shape { rows: 50, columns: 8000 / less, ..PLAIN });
const SLICED: Input = ("20,000 rows in 4,000 slices", |less| Shape { slices: 4000 / less, ..ROWS.1(less) });
const CLASSES: Input =
    ("8,000 rows in 2,000 classes", |less| Shape { rows: 8000 / less, classes: 2000 / less, ..PLAIN });
const MODELS: Input = ("500 rows on 40 models", |less| Shape { rows: 500, models: 40 / less, ..PLAIN });
const TASKS: Input = ("50 rows in each of 400 tasks", |less| Shape { rows: 50, tasks: 400 / less, ..PLAIN });

const COMMANDS: &str = "validate; estimate; run --baseline base/results.json; run --base HEAD; show r7; \
                        compare base/results.json .eval/results.json; merge 1/results.json 2/results.json; github";
const EXPORTS: &str = "html xlsx csv tex xml md yaml";
const METRICS: &str = "exact_match; accuracy; f1; numeric; edit_similarity; token_f1; rouge2; rougeL; bleu; chrf; contains; \
                       {name: regex, pattern: 'w1\\d+'}; {name: json_schema, schema: {type: array}}; json_match; sql_match";
const TARGETS: &str = "{id: openai/m}; {url: $APP, body: {q: '{input}'}, answer: /q}; {command: [cat]}; {python: 'app:echo'}; \
                       {command: [sed, -u, 's/\"prompt\"/\"answer\"/'], persistent: true}";
const JUDGES: &str = "{name: llm_judge, model: openai/judge}; {name: python, python: 'app:length'}";

fn main() {
    println!(
        "| work | input | wall | CPU | memory | CPU against a quarter of the input |\n|---|---|--:|--:|--:|--:|"
    );
    for input in [ROWS, LONG, SLICED, CLASSES, MODELS, TASKS] {
        let exports = EXPORTS.split(' ').map(|format| format!("export .eval/results.json out.{format}"));
        for command in COMMANDS.split("; ").map(String::from).chain(exports) {
            line(&command, input, |shape| shape.changed("[accuracy, f1]", &command));
        }
    }
    for input in [ROWS, LONG, WIDE] {
        for file in ["data.csv", "data.jsonl", "data.json", "data.xlsx"] {
            // A workbook's cell holds no such text.
            if (input.0, file) != (LONG.0, "data.xlsx") {
                line(&format!("run on {file}"), input, |shape| {
                    measure(shape.project(file, "[exact_match]").command("run"))
                });
                let init =
                    format!("init {file} --input input --expected expected_output --model openai/m --force");
                line(&format!("init {file}"), input, |shape| {
                    measure(shape.project(file, "[]").command(&init))
                });
            }
        }
    }
    for input in [ROWS, LONG] {
        for metric in METRICS.split("; ") {
            line(metric, input, |shape| {
                shape.changed(&format!("[{metric}]"), "run --baseline base/results.json")
            });
        }
    }
    for input in [FEW_ROWS, LONG] {
        for target in TARGETS.split("; ") {
            line(target, input, |shape| shape.asked(target, "exact_match"));
        }
        for judge in JUDGES.split("; ") {
            line(judge, input, |shape| shape.asked("{outputs: old0}", judge));
        }
    }
}

fn line(work: &str, (size, shape): Input, cost: impl Fn(Shape) -> Cost) {
    if is_chosen(&format!("{work}, {size}")) {
        let (small, large) = (cost(shape(STEP)), cost(shape(1)));
        let growth = (small.cpu >= 0.02).then(|| format!("{:.1} times", large.cpu / small.cpu));
        println!("| `{work}` | {size} | {large} | {} |", growth.unwrap_or_default());
    }
}

impl Shape {
    /// The header, then the rows. `old` answers are wrong on a fifth of the rows, and `new` ones on a quarter.
    fn table(self, metrics: &str) -> Vec<Vec<String>> {
        let text = |seed: usize| {
            let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
            let words =
                (0..self.words).map(|_| format!("w{}", random.random_range(0..5000))).collect::<Vec<_>>();
            match metrics {
                "[sql_match]" => format!("SELECT {} FROM t", words.join(", ")),
                "[json_match]" => json!(words).to_string(),
                _ => format!("{} {seed}", words.join(" ")),
            }
        };
        let answers = (0..self.models).flat_map(|model| [format!("old{model}"), format!("new{model}")]);
        let named = ["id", "input", "expected_output", "topic"].map(String::from).into_iter().chain(answers);
        let header = named.chain((0..self.columns).map(|column| format!("more{column}"))).collect();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let row = |row: usize| {
            let class = row % self.classes;
            let mut cells = vec![
                format!("r{row}"),
                text(self.rows + row),
                text(class),
                format!("t{}", row % self.slices),
            ];
            for _ in 0..self.models {
                let (luck, wrong) = (random.random::<f64>(), text(random.random_range(0..self.classes)));
                cells.extend([0.2, 0.25].map(|share| if luck < share { wrong.clone() } else { text(class) }));
            }
            cells.extend((0..self.columns).map(|column| (row + column).to_string()));
            cells
        };
        [header].into_iter().chain((0..self.rows).map(row)).collect()
    }

    fn project(self, file: &str, metrics: &str) -> Project {
        let (project, table) = (Project::new(&Model::echo()), self.table(metrics));
        let object = |row: &Vec<String>| table[0].iter().cloned().zip(row.iter().cloned()).collect::<Value>();
        match file {
            "data.csv" => {
                project.write(file, table.iter().map(|row| row.join(",") + "\n").collect::<String>())
            }
            "data.json" => project.write(file, table[1..].iter().map(object).collect::<Value>().to_string()),
            "data.jsonl" => project
                .write(file, table[1..].iter().map(|row| object(row).to_string() + "\n").collect::<String>()),
            _ => {
                let mut workbook = rust_xlsxwriter::Workbook::new();
                workbook.add_worksheet().write_row_matrix(0, 0, &table).unwrap();
                workbook.save(project.path(file)).unwrap();
            }
        }
        let models: Value = (0..self.models)
            .map(|at| json!({"label": format!("m{at}"), "outputs": format!("old{at}")}))
            .collect();
        let mapping = "mapping: {id: id, input: input, expected: expected_output, slices: [topic]}";
        let task = format!("dataset: {file}, {mapping}, models: {models}, metrics: {metrics}");
        let tasks: String = (0..self.tasks).map(|at| format!("\n- {{key: t{at}, {task}}}")).collect();
        project.write(
            "eval.yaml",
            if self.tasks > 1 { format!("tasks:{tasks}") } else { format!("{{{task}}}") },
        );
        project
    }

    /// Times a command on a change from the old answers to the new ones, after the steps that it needs.
    fn changed(self, metrics: &str, command: &str) -> Cost {
        let (project, github) = (self.project("data.jsonl", metrics), GitHub::start());
        let step = |arguments: &str| _ = measure(project.command(arguments));
        let name = command.split(' ').next().unwrap();
        match name {
            "github" => _ = measure(github.push(&project).command()),
            _ if command.ends_with("HEAD") => {
                ["init -q", "add .", "commit -qm base"].into_iter().for_each(|git| project.git(git))
            }
            "merge" | "validate" | "estimate" => {}
            _ => step("run --out base"),
        }
        project.edit("eval.yaml", "old", "new");
        match name {
            "github" => return measure(github.pull_request(&project).command()),
            "merge" => (1..=2).for_each(|shard| step(&format!("run --shard {shard}/2 --out {shard}"))),
            "show" | "compare" | "export" => step("run --baseline base/results.json"),
            _ => {}
        }
        measure(project.command(&command.replace("compare", "compare --out compared")))
    }

    /// The CPU of a program that is asked counts too.
    fn asked(self, target: &str, metric: &str) -> Cost {
        let mut project = self.project("data.jsonl", "[]");
        project.set("OPENAI_BASE_URL", &(serve(|_| say(r#"{"reasoning": "Fine", "score": 4}"#)) + "/v1"));
        project.set("APP", &serve(|request| Response::json(200, request.json())));
        project
            .write("app.py", "def echo(input): return input\ndef length(answer): return len(answer) % 2\n");
        project.configure(target, &format!("metrics: [{metric}]"));
        measure(project.command("run"))
    }
}
