//! `eval-action run`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::console::{self, Progress};
use super::export::Exporting;
use super::{DEFAULT_CONFIG, DEFAULT_OUT, INTERRUPTED, acceptances, interruption, load_baseline, load_plan};
use crate::config::Plan;
use crate::error::Result;
use crate::pipeline::{self, Baseline, Options, Reuse};
use crate::results::Shard;
use crate::secrets::Environment;
use crate::source::{GitCommit, Remembered, folder_of};

#[derive(Args)]
pub struct Arguments {
    /// The config
    #[arg(default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Reuse no earlier answer
    #[arg(long, conflicts_with = "resume")]
    fresh: bool,
    /// Go on with an unfinished run, trusting its answers for every target [default: the one in --out]
    #[arg(long, value_name = "FILE")]
    resume: Option<Option<PathBuf>>,
    /// Collect only the first answers of one part, for `merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["base", "accept", "export", "limit", "only"])]
    shard: Option<Shard>,
}

/// The options that choose a part of a config.
#[derive(Args)]
pub struct Narrowing {
    /// Take only the first N rows of each task. Such a run is never a baseline
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Take only this task or model, by its key or label. It may be given several times
    #[arg(long, value_name = "KEY")]
    only: Vec<String>,
}

impl Narrowing {
    pub fn apply(&self, plan: Plan) -> Result<Plan> {
        plan.narrowed(&self.only, self.limit.map(NonZeroUsize::get))
    }
}

/// The options that `run` and `merge` share.
#[derive(Args)]
pub struct Comparing {
    /// Compare with this results.json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Compare with this git commit, by evaluating its config
    #[arg(long, value_name = "REF", conflicts_with = "baseline")]
    base: Option<String>,
    /// Accept a failure as intended, by the id in its report
    #[arg(long, value_name = "ID")]
    accept: Option<String>,
    /// The folder for results.json, report.json and report.md
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    #[command(flatten)]
    pub exporting: Exporting,
}

pub async fn run(arguments: Arguments, environment: &Environment) -> Result<u8> {
    let plan = arguments.narrowing.apply(load_plan(&arguments.config, environment)?)?;
    let reuse = match arguments.resume {
        _ if arguments.fresh => Reuse::Fresh,
        Some(file) => Reuse::Resume(file),
        None => Reuse::Trusted,
    };
    let options = arguments.comparing.options(&arguments.config, &plan, environment)?;
    execute(&plan, Options { reuse, ..options }, arguments.shard, &arguments.comparing.exporting).await
}

impl Comparing {
    pub fn options(&self, config: &Path, plan: &Plan, environment: &Environment) -> Result<Options> {
        let mut options = Options::new(&self.out);
        options.acceptances = acceptances(self.accept.as_deref());
        for (option, path, default) in
            [("--config", config, DEFAULT_CONFIG), ("--out", &self.out, DEFAULT_OUT)]
        {
            if path != Path::new(default) {
                options.presentation.show_options.extend([option.to_owned(), path.display().to_string()]);
            }
        }
        if let Some(path) = &self.baseline {
            options.out.check_spares(path)?;
            options.baseline = Baseline::Stored(Box::new(load_baseline(path)?));
        }
        if let Some(revision) = &self.base {
            let commit = GitCommit::find(revision, folder_of(config))?;
            let base = Plan::load(&Remembered::new(&commit), config, environment)
                .map_err(|error| error.at(format!("at {revision}")))?;
            options.baseline = pipeline::evaluable(commit.sha(), base, plan)?;
            options.presentation.base_name = Some(revision.clone());
        }
        self.exporting.prepare(
            &options.out,
            Some(config),
            plan.tasks.iter().map(|task| &task.dataset.path),
        )?;
        Ok(options)
    }
}

/// Runs a plan, or one shard of it, and prints the report.
pub async fn execute(
    plan: &Plan,
    options: Options,
    shard: Option<Shard>,
    exporting: &Exporting,
) -> Result<u8> {
    let (progress, interrupted) = (Progress::new(), interruption());
    let (out, options) = (
        options.out.clone(),
        Options { observer: progress.observer(), exports: exporting.formats(), ..options },
    );
    let work = async {
        match shard {
            Some(shard) => pipeline::run_shard(plan, options, shard).await,
            None => pipeline::run(plan, options).await.map(|(_, report)| report),
        }
    };
    let report = tokio::select! {
        report = work => Some(report),
        () = interrupted => None,
    };
    progress.finish();
    let Some(report) = report.transpose()? else {
        console::log("Interrupted. The answers so far are saved: add --resume to go on from here.");
        return Ok(INTERRUPTED);
    };
    exporting.announce(&out.0);
    console::print(&report.plain());
    console::log(&format!("Wrote {} and {}", out.results().display(), out.report_markdown().display()));
    Ok(report.exit_code)
}
