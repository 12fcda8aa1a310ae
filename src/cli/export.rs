//! The option `--export`.

use std::path::Path;

use clap::Args;

use super::console;
use crate::error::Result;
use crate::export::{self, Format};
use crate::results::Results;

/// The option that `run`, `merge` and `compare` share.
#[derive(Args)]
pub struct Exporting {
    /// Also write report.xlsx and so on into --out: xlsx, tex, html, md, xml (JUnit), csv, yaml
    #[arg(long, value_name = "FORMATS", value_delimiter = ',')]
    export: Vec<Format>,
}

impl Exporting {
    pub fn write(&self, results: &Results, out: &Path) -> Result<()> {
        export::write_into(results, &self.export, out)?
            .iter()
            .for_each(|path| console::log(&format!("Wrote {}", path.display())));
        Ok(())
    }
}
