//! `eval-action remap`.

use std::path::PathBuf;

use clap::Args;

use super::console;
use super::init::{Inferring, nothing_written, parts};
use crate::error::Result;
use crate::scaffold::{self, Draft};

#[derive(Args)]
pub struct Arguments {
    /// The folder that holds benchmarks/*.jsonl
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    inferring: Inferring,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let (draft, mapping) =
        scaffold::remap(&arguments.dir, &arguments.inferring.into()).map_err(nothing_written)?;
    let outcome = if draft.is_on_disk() {
        "fits the data already"
    } else {
        Draft::write_all(std::slice::from_ref(&draft))?;
        "was written"
    };
    console::print(&format!("{} {outcome}:\n{}", draft.path.display(), parts(&mapping, &[])));
    Ok(0)
}
