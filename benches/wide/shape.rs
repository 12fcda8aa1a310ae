//! Made-up projects of any size, and the steps that lead up to the command that is timed.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::measure::{Cost, measure};
use crate::support::github::GitHub;
use crate::support::model::{Model, say};
use crate::support::project::Project;
use crate::support::server::{Response, serve};

#[derive(Clone, Copy)]
pub struct Shape {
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
    /// Whether a wrong answer is the expected one with a word in 500 changed, and not another text.
    is_near: bool,
}

const PLAIN: Shape =
    Shape { rows: 20_000, words: 3, columns: 0, slices: 5, models: 1, tasks: 1, classes: 10, is_near: false };

/// A shape at the larger size, given how many times smaller to be.
pub type Input = (&'static str, fn(usize) -> Shape);
pub const ROWS: Input = ("20,000 rows", |less| Shape { rows: 20_000 / less, ..PLAIN });
pub const FEW_ROWS: Input = ("2,000 rows", |less| Shape { rows: 2000 / less, ..PLAIN });
pub const LONG: Input =
    ("50 answers of 20,000 words", |less| Shape { rows: 50, words: 20_000 / less, ..PLAIN });
pub const NEAR: Input =
    ("50 answers of 20,000 words, nearly right", |less| Shape { is_near: true, ..LONG.1(less) });
pub const WIDE: Input =
    ("50 rows of 8,000 columns", |less| Shape { rows: 50, columns: 8000 / less, ..PLAIN });
pub const SLICED: Input =
    ("20,000 rows in 4,000 slices", |less| Shape { slices: 4000 / less, ..ROWS.1(less) });
pub const CLASSES: Input =
    ("80,000 rows in 20,000 classes", |less| Shape { rows: 80_000 / less, classes: 20_000 / less, ..PLAIN });
pub const MODELS: Input = ("500 rows on 40 models", |less| Shape { rows: 500, models: 40 / less, ..PLAIN });
pub const TASKS: Input =
    ("50 rows in each of 2,000 tasks", |less| Shape { rows: 50, tasks: 2000 / less, ..PLAIN });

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
                let (luck, other) = (random.random::<f64>(), random.random_range(0..self.classes));
                let wrong = if self.is_near { text(class).replace("w123", "v") } else { text(other) };
                cells.extend([0.2, 0.25].map(|share| if luck < share { wrong.clone() } else { text(class) }));
            }
            cells.extend((0..self.columns).map(|column| (row + column).to_string()));
            cells
        };
        [header].into_iter().chain((0..self.rows).map(row)).collect()
    }

    pub fn project(self, file: &str, metrics: &str) -> Project {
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
    pub fn changed(self, metrics: &str, command: &str) -> Cost {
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

    /// Times a run in which each task has a new key, and a rule of its own.
    pub fn renamed(self) -> Cost {
        let project = self.project("data.jsonl", "[accuracy]");
        let rule = |at| {
            let scope = json!({"task_specification_keys": [format!("t{at}")]});
            json!({"definition": {"type": "exists", "metric": "accuracy"}, "scope": scope})
        };
        let policy = json!({"key": "p", "rules": (0..self.tasks).map(rule).collect::<Value>()});
        project.write("eval.yaml", format!("{}\npolicies: [{policy}]", project.read("eval.yaml")));
        measure(project.command("run --out base"));
        project.edit("eval.yaml", "key: t", "key: u");
        project.edit("eval.yaml", "[\"t", "[\"u");
        measure(project.command("run --baseline base/results.json"))
    }

    /// Times a call of the library, in a process of its own, after a run whose results it may read.
    pub fn called(self, call: &str) -> Cost {
        let project = self.project("data.jsonl", "[accuracy, f1]");
        measure(project.command("run --out base"));
        project.edit("eval.yaml", "old", "new");
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.env(crate::library::CALL, call).current_dir(project.path(""));
        measure(command)
    }

    /// The CPU of a program that is asked counts too.
    pub fn asked(self, target: &str, metric: &str) -> Cost {
        let mut project = self.project("data.jsonl", "[]");
        let provider = serve(|request| match request.path.ends_with("embeddings") {
            true => Response::json(
                200,
                json!({"data": ([0, 1].map(|at| json!({"index": at, "embedding": vec![0.5; 256]})))}),
            ),
            false => say(r#"{"reasoning": "Fine", "score": 4}"#),
        });
        project.set("OPENAI_BASE_URL", &(provider + "/v1"));
        project.set("APP", &serve(|request| Response::json(200, request.json())));
        project
            .write("app.py", "def echo(input): return input\ndef length(answer): return len(answer) % 2\n");
        project.configure(target, &format!("metrics: [{metric}]"));
        measure(project.command("run"))
    }
}
