//! The command line: a file a command. It is the only part that prints or chooses an exit code.

mod compare;
mod console;
mod estimate;
mod export;
mod github;
mod init;
mod merge;
mod reference;
mod remap;
mod run;
mod show;
mod validate;

use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::{DEFAULT_CONFIG, DEFAULT_OUT, Plan};
use crate::error::{Error, Result};
use crate::results::Results;
use crate::secrets::{Environment, Scrubber};
use crate::source::WorkingTree;
use crate::verdict::Acceptance;

const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Tells whether a change made an LLM feature worse, and fails only when the drop is real.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 passed, 1 failed, 2 bad usage, config or data, 3 incomplete, 130 \
                  interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Evaluate, compare with a baseline, and write the results and the report
    Run(run::Arguments),
    /// Check the config and the data, and show a prompt, with no request
    Validate(validate::Arguments),
    /// Predict a run's requests, tokens, cost and time, with no request
    Estimate(estimate::Arguments),
    /// Compare two results files, with no request
    Compare(compare::Arguments),
    /// Join the shards of a run, then retest and report as `run` does
    Merge(merge::Arguments),
    /// Show one row: the request, the answers, and each score with its reason
    Show(show::Arguments),
    /// Write a config and a workflow, from a data file or a benchmarks/ folder
    Init(init::Arguments),
    /// Fit benchmarks/config.yaml to the data beside it again
    Remap(remap::Arguments),
    /// Write a run's results as a workbook, a LaTeX table, a page and more
    Export(export::Arguments),
    /// List the metrics, or explain one's options
    Metrics {
        /// The metric to explain
        name: Option<String>,
    },
    /// Print the config's JSON Schema
    Schema,
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// What the GitHub Action runs; it reads its inputs from the environment
    Github,
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let (Cli { command }, environment) = (Cli::parse(), Environment::of_process());
    let is_action = matches!(command, Command::Github);
    let work = async {
        match command {
            Command::Run(arguments) => run::run(arguments, &environment).await,
            Command::Compare(arguments) => compare::run(&arguments, &environment).await,
            Command::Validate(arguments) => validate::run(&arguments, &environment),
            Command::Estimate(arguments) => estimate::run(&arguments, &environment).await,
            Command::Metrics { name } => reference::metrics(name.as_deref()),
            Command::Schema => Ok(reference::schema()),
            Command::Completions { shell } => Ok(reference::completions(shell)),
            Command::Merge(arguments) => merge::run(arguments, &environment).await,
            Command::Show(arguments) => show::run(&arguments, &environment).await,
            Command::Init(arguments) => init::run(arguments, &environment),
            Command::Remap(arguments) => remap::run(arguments),
            Command::Export(arguments) => export::run(arguments),
            Command::Github => github::run(&environment).await,
        }
    };
    // The work is waiting, so one thread is quickest.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Error::io("start", Path::new("the runtime"))).and_then(|runtime| {
        let result = runtime.block_on(work);
        // A look-up of a name may still be waiting, and must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    ExitCode::from(result.unwrap_or_else(|error| {
        let message =
            Scrubber::new(&environment, &[]).unwrap_or_default().clean(&error.to_string()).into_owned();
        match is_action {
            true => console::command(&crate::github::workflow::message_command("error", &message)),
            false => console::log(&format!("error: {message}")),
        }
        BAD_INPUT
    }))
}

/// Ends at Ctrl-C or SIGTERM. It listens from the moment it is made,
/// as a container's first process has no default for either.
fn interruption() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()];
    let waits = signals.map(|signal| {
        Box::pin(async move {
            match signal {
                Ok(mut signal) => signal.recv().await,
                Err(_) => std::future::pending().await,
            }
        })
    });
    async {
        futures_util::future::select_all(waits).await;
    }
}

fn load_plan(config: &Path, environment: &Environment) -> Result<Plan> {
    let plan = Plan::load(&WorkingTree::default(), config, environment).map_err(|error| match error {
        Error::Io { .. } => {
            Error::Config(format!("{error}. Give the path of a config, or write {DEFAULT_CONFIG} here"))
        }
        other => other,
    })?;
    plan.warnings
        .iter()
        .for_each(|warning| console::log(&format!("warning: {}", plan.scrubber.clean(warning))));
    Ok(plan)
}

fn load_baseline(path: &Path) -> Result<Results> {
    if path.is_dir() {
        return Err(Error::Config(format!("{} is a folder. Give the results.json in it", path.display())));
    }
    let results = Results::load(path)?;
    results.check_complete().map_err(|error| error.at(path.display()))?;
    Ok(results)
}

fn acceptances(id: Option<&str>) -> Vec<Acceptance> {
    id.map(|id| Acceptance { id: id.trim().to_owned(), by: None, reason: None }).into_iter().collect()
}
