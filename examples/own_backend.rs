//! Brings its own rows, backend and metric: `cargo run --example own_backend`. The rows and the model are made up.

#![allow(clippy::print_stdout)]

use std::path::Path;
use std::sync::Arc;

use eval_action::metric::{self, Definition, Recipe, References, Rows, Sample, Scorer, Tally, hit};
use eval_action::{
    Attempt, Backend, Environment, Fault, Options, Price, Reply, Report, Request, Result, Results, RunConfig,
    Supplied, Table, Tokens, WorkingTree, async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const CONFIG: &str = "
mapping: {input: review, expected: mood}
prompt: 'Is this review happy or sad? {review}'
models: [local/keywords]
metrics:
  - {name: accuracy, labels: [happy, sad]}
  - {name: brief, words: 2}
";

/// Stands in for a model. Pacing, retries and reuse are done for it.
struct Keywords;

#[async_trait]
impl Backend for Keywords {
    async fn ask(&self, request: &Request, _: &Attempt) -> Result<Reply, Fault> {
        let text = if request.text().contains("love") { "happy" } else { "I think it is sad" };
        Ok(Reply { text: text.into(), tokens: Some(Tokens { input: 20, output: 5 }), ..Reply::default() })
    }

    fn price(&self) -> Option<Price> {
        Some(Price { input: 1.0, output: 4.0 })
    }
}

/// A metric's fields are its options in a config.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct Brief {
    /// The most words in a brief answer.
    words: usize,
}

impl Recipe for Brief {
    fn references(&self) -> References {
        References::Unused
    }

    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(*self))
    }
}

impl Scorer for Brief {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        Some(hit(sample.answer.is_some_and(|answer| metric::tokenize(answer).len() <= self.words)))
    }
}

/// Evaluates into the folder `out`.
pub fn evaluate(out: &Path) -> Result<(Results, Report)> {
    metric::register(Definition::new::<Brief>("brief", "Whether the answer is short"))?;
    let rows = [
        json!({"review": "I love this kettle.", "mood": "happy"}),
        json!({"review": "It broke in a week.", "mood": "sad"}),
        json!({"review": "Best toast of my life.", "mood": "happy"}),
        json!({"review": "My children love it.", "mood": "happy"}),
    ];
    let supplied = Supplied {
        table: Some(Table::from_records("reviews", rows.iter().filter_map(|row| row.as_object()))),
        backend: Some(Arc::new(|_id, _entry| Arc::new(Keywords))),
    };
    let plan =
        RunConfig::from_yaml(CONFIG)?.plan(&WorkingTree::default(), &Environment::of_process(), &supplied)?;
    eval_action::run_blocking(&plan, Options::new(out))
}

fn main() -> Result<()> {
    let (results, report) = evaluate(Path::new(".eval"))?;
    println!("{}", report.plain());
    for score in eval_action::scores(&results)? {
        println!("{}, row by row: {:?}", score.metric, score.per_row);
    }
    Ok(())
}
