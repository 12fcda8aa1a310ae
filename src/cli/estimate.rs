//! `eval-action estimate`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::run::Narrowing;
use super::{DEFAULT_CONFIG, DEFAULT_OUT, console, load_baseline, load_plan};
use crate::error::Result;
use crate::pipeline::{self, Baseline, ModelEstimate, Options, Reuse};
use crate::report::{numbers, plain_table};
use crate::secrets::Environment;
use crate::text::{count, thousands};

#[derive(Args)]
pub struct Arguments {
    /// The config
    #[arg(default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Leave out the answers in this results.json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Leave out no earlier answer
    #[arg(long)]
    fresh: bool,
    /// Leave out the answers in this folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// The seconds that one reply takes
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds)]
    latency: Duration,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("write a number, 0 or more")
}

pub async fn run(arguments: &Arguments, environment: &Environment) -> Result<u8> {
    let plan = arguments.narrowing.apply(load_plan(&arguments.config, environment)?)?;
    let baseline = arguments.baseline.as_deref().map(load_baseline).transpose()?;
    let options = Options {
        baseline: baseline.map_or(Baseline::None, |results| Baseline::Stored(Box::new(results))),
        reuse: if arguments.fresh { Reuse::Fresh } else { Reuse::Trusted },
        ..Options::new(&arguments.out)
    };
    let estimate = pipeline::estimate(&plan, &options, arguments.latency).await?;
    let cost = |cost: Option<f64>| cost.map_or_else(|| "unknown".to_owned(), numbers::dollars);
    let line = |model: &ModelEstimate| {
        let counts =
            [model.requests, model.input_tokens as usize, model.output_tokens as usize].map(thousands);
        [
            std::slice::from_ref(&model.label),
            &counts[..],
            &[cost(model.cost_usd), numbers::seconds(model.seconds)],
        ]
        .concat()
    };
    let titles = ["", "requests", "tokens in", "tokens out", "cost", "time"];
    let table = plain_table(&titles, true, estimate.models.iter().map(line));
    let requests = estimate.models.iter().map(|model| model.requests).sum();
    console::print(&plan.scrubber.clean(&format!(
        "{table}\n{}, {} reused. Cost: {}. Time: {} at {} a reply, or less where concurrency grows.\n\
         Tokens are a rule of thumb, and leave out a model's reasoning. A drop adds retests.",
        count(requests, "request"),
        thousands(estimate.reused),
        cost(estimate.cost_usd()),
        numbers::seconds(estimate.minutes() * 60.0),
        numbers::seconds(arguments.latency.as_secs_f64()),
    )));
    Ok(0)
}
