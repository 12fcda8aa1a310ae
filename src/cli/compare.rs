//! `eval-action compare`.

use std::path::PathBuf;

use clap::Args;

use super::export::Exporting;
use super::{DEFAULT_OUT, acceptances, console, load_baseline};
use crate::error::Result;
use crate::pipeline::{self, OutFolder};
use crate::report::Presentation;
use crate::results::Results;
use crate::secrets::{Environment, Scrubber};

#[derive(Args)]
pub struct Arguments {
    /// The results.json to compare with
    baseline: PathBuf,
    /// The results.json to judge, by its own metrics and gate
    results: PathBuf,
    /// Accept a failure as intended, by the id in its report
    #[arg(long, value_name = "ID")]
    accept: Option<String>,
    /// The folder for report.json and report.md
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    #[command(flatten)]
    exporting: Exporting,
}

pub async fn run(arguments: &Arguments, environment: &Environment) -> Result<u8> {
    let (baseline, results) = (load_baseline(&arguments.baseline)?, Results::load(&arguments.results)?);
    let (acceptances, scrubber) =
        (acceptances(arguments.accept.as_deref()), Scrubber::new(environment, &[])?);
    let (results, report) =
        pipeline::compare(&baseline, results, &acceptances, &Presentation::default(), scrubber)
            .await
            .map_err(|error| error.at(arguments.results.display()))?;
    let out = OutFolder(arguments.out.clone());
    arguments.exporting.prepare(&out, None, results.tasks.iter().map(|task| &task.dataset.path))?;
    out.write_report(&report)?;
    crate::export::write_into(&results, &arguments.exporting.formats(), &out.0)?;
    arguments.exporting.announce(&out.0);
    console::print(&report.plain());
    console::log(&format!("Wrote {}", out.report_markdown().display()));
    Ok(report.exit_code)
}
