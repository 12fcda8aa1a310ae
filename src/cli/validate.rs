//! `eval-action validate`.

use std::path::PathBuf;

use clap::Args;

use super::{DEFAULT_CONFIG, console, load_plan};
use crate::config::Task;
use crate::error::Result;
use crate::report::request_in_full;
use crate::secrets::Environment;
use crate::text::{count, some_of};

const MOST_NAMES: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The config
    #[arg(default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    /// Show the first request of this many rows of each task
    #[arg(long, value_name = "N", default_value_t = 1)]
    preview: usize,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<u8> {
    let plan = load_plan(&arguments.config, environment)?;
    let mut parts: Vec<String> =
        plan.tasks.iter().flat_map(|task| describe(task, arguments.preview)).collect();
    let obstacles =
        plan.asked().filter_map(|target| Some((&target.label, target.access()?.backend.obstacle()?)));
    for (label, obstacle) in obstacles.collect::<indexmap::IndexSet<_>>() {
        console::log(
            &plan.scrubber.clean(&format!("warning: `{label}` cannot be asked from here: {obstacle}")),
        );
    }
    parts.push(format!("{} is valid. No request was sent.", arguments.config.display()));
    console::print(&plan.scrubber.clean(&parts.join("\n\n")));
    Ok(0)
}

fn describe(task: &Task, preview: usize) -> Vec<String> {
    let metrics = some_of(task.metrics.iter().map(|metric| &metric.spec.label), MOST_NAMES);
    let summary = format!(
        "Task {}: {} of {}\nModels: {}\nMetrics: {}",
        task.key,
        count(task.dataset.records.len(), "row"),
        task.dataset.path,
        some_of(task.targets.iter().map(|target| &target.label), MOST_NAMES),
        if metrics.is_empty() { "none, so answers are only collected" } else { &metrics },
    );
    let previews = task.dataset.records.iter().take(preview).filter_map(|record| {
        let expected = record.expected.first().filter(|answers| !answers.is_empty());
        let expected = expected
            .map(|answers| format!(", expecting {}", crate::text::shorten(&answers.join(" or "), 200)));
        Some(format!(
            "Row {}{}\n{}",
            record.id,
            expected.unwrap_or_default(),
            request_in_full(&task.opening(record)?)
        ))
    });
    [summary].into_iter().chain(previews).collect()
}
