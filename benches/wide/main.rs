//! Times commands, formats, metrics, targets, exports and the library at two sizes, to show work that grows faster than its input.
//!
//!     cargo bench --bench wide [-- PART_OF_A_NAME]
//!
//! It needs GNU time and Python. Each figure is from one run, on made-up words.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod library;
#[path = "../measure/mod.rs"]
mod measure;
mod shape;
#[path = "../../tests/support/mod.rs"]
mod support;

use measure::{Cost, is_chosen, measure};
use shape::{CLASSES, FEW_ROWS, Input, LONG, MODELS, NEAR, ROWS, SLICED, Shape, TASKS, WIDE};

/// The larger run has this many times as much of one thing.
const STEP: usize = 4;

const COMMANDS: &str = "validate; estimate; run --baseline base/results.json; run --base HEAD; show r7; \
                        compare base/results.json .eval/results.json; merge 1/results.json 2/results.json; github";
const EXPORTS: &str = "html xlsx csv tex xml md yaml";
const METRICS: &str = "exact_match; accuracy; f1; numeric; edit_similarity; token_f1; rouge1; rouge2; rougeL; bleu; chrf; contains; \
                       {name: regex, pattern: 'w1\\d+'}; {name: json_schema, schema: {type: array}}; json_match; sql_match";
const TARGETS: &str = "{id: openai/m}; {url: $APP, body: {q: '{input}'}, answer: /q}; {command: [cat]}; {python: 'app:echo'}; \
                       {command: [sed, -u, 's/\"prompt\"/\"answer\"/'], persistent: true}";
const JUDGES: &str = "{name: llm_judge, model: openai/judge}; {name: similarity, model: openai/e}; \
                       {name: python, python: 'app:length'}";

fn main() {
    if let Ok(call) = std::env::var(library::CALL) {
        return library::make(&call);
    }
    println!(
        "| work | input | wall | CPU | memory | CPU against a quarter of the input |\n|---|---|--:|--:|--:|--:|"
    );
    for input in [ROWS, LONG, SLICED, CLASSES, MODELS, TASKS] {
        let exports = EXPORTS.split(' ').map(|format| format!("export .eval/results.json out.{format}"));
        for command in COMMANDS.split("; ").map(String::from).chain(exports) {
            line(&command, input, |shape| shape.changed("[accuracy, f1]", &command));
        }
        for (call, _) in library::CALLS {
            line(&format!("library: {call}"), input, |shape| shape.called(call));
        }
    }
    line("run with new keys, and a rule for each", TASKS, Shape::renamed);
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
    line("edit_similarity", NEAR, |shape| {
        shape.changed("[edit_similarity]", "run --baseline base/results.json")
    });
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
