//! `eval-action merge`.

use std::path::PathBuf;

use clap::Args;

use super::run::{Comparing, execute};
use super::{DEFAULT_CONFIG, load_plan};
use crate::error::Result;
use crate::pipeline::{Options, check_shards};
use crate::secrets::Environment;

#[derive(Args)]
pub struct Arguments {
    /// Each shard's results.json
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// The config that the shards ran
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    #[command(flatten)]
    comparing: Comparing,
}

pub async fn run(arguments: Arguments, environment: &Environment) -> Result<u8> {
    let plan = load_plan(&arguments.config, environment)?;
    let shards = check_shards(&plan, &arguments.results, None)?;
    let options = arguments.comparing.options(&arguments.config, &plan, environment)?;
    execute(&plan, Options { shards, ..options }, None, &arguments.comparing.exporting).await
}
