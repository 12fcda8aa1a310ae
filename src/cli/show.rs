//! `eval-action show`.

use std::path::PathBuf;

use clap::Args;

use super::console::{self, Progress};
use super::{DEFAULT_CONFIG, DEFAULT_OUT, INTERRUPTED, interruption, load_plan};
use crate::error::Result;
use crate::pipeline::{self, OutFolder};
use crate::report::{Inspection, row_in_full};
use crate::results::Results;
use crate::secrets::Environment;
use crate::verdict::Verdict;

#[derive(Args)]
pub struct Arguments {
    /// The row's id, or its number among the data rows where there is no id column
    row: String,
    /// Ask each target this many more times. Nothing is stored
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    ask: u16,
    /// Look only at this task or model
    #[arg(long, value_name = "KEY")]
    only: Vec<String>,
    /// The config
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    /// Also show the row's answers in this results.json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The folder that holds the last run
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
}

pub async fn run(arguments: &Arguments, environment: &Environment) -> Result<u8> {
    let mut plan = load_plan(&arguments.config, environment)?.narrowed(&arguments.only, None)?;
    let last_run = Some(OutFolder(arguments.out.clone()).results()).filter(|path| path.exists());
    let [baseline, last_run] =
        [&arguments.baseline, &last_run].map(|path| path.as_deref().map(Results::load).transpose());
    let (baseline, last_run, progress) = (baseline?, last_run?, Progress::new());
    last_run
        .iter()
        .chain(&baseline)
        .take(1)
        .try_for_each(|results| pipeline::restore_rows(&mut plan, results))?;
    let observer = progress.observer();
    let stored = (baseline.as_ref(), last_run.as_ref());
    let inspections = tokio::select! {
        found = pipeline::inspect(&plan, &arguments.row, stored, arguments.ask, &observer) => found?,
        () = interruption() => return Ok(INTERRUPTED),
    };
    progress.finish();
    let titled = |inspection: &Inspection| match plan.tasks.len() {
        1 => row_in_full(inspection),
        _ => format!("Task {}\n{}", inspection.task.key, row_in_full(inspection)),
    };
    console::print(&plan.scrubber.clean(&inspections.iter().map(titled).collect::<Vec<_>>().join("\n\n")));
    let last = inspections.iter().flat_map(|inspection| &inspection.answers).last();
    if last.is_none() {
        console::print("\nNo answer to this row is stored here. Add `--ask 5` to ask it five times.");
    }
    let was_unreached =
        last.is_some_and(|(_, answers)| answers.iter().all(|answer| answer.trial.unreached().is_some()));
    Ok(if arguments.ask > 0 && was_unreached { Verdict::Incomplete.exit_code(false) } else { 0 })
}
