//! The folder that a run writes to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::results::{Results, read_calls};
use crate::source::write_atomically;

/// The output folder, and the names of its files.
#[derive(Clone, Debug)]
pub struct OutFolder(pub PathBuf);

impl OutFolder {
    /// `results.json`.
    pub fn results(&self) -> PathBuf {
        self.0.join("results.json")
    }

    /// `report.json`.
    pub fn report_json(&self) -> PathBuf {
        self.0.join("report.json")
    }

    /// `report.md`.
    pub fn report_markdown(&self) -> PathBuf {
        self.0.join("report.md")
    }

    /// The answers of an unfinished run.
    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.jsonl")
    }

    /// Fails if a run would overwrite `baseline`, and from then on be compared with itself.
    pub fn check_spares(&self, baseline: &Path) -> Result<()> {
        match (baseline.canonicalize(), self.results().canonicalize()) {
            (Ok(baseline), Ok(results)) if baseline == results => Err(Error::Config(format!(
                "the baseline {} is also this run's output. Copy it elsewhere, or choose another output \
                 folder",
                self.results().display()
            ))),
            _ => Ok(()),
        }
    }

    /// Makes the folder. One that we made ignores itself in git. One of the user's may hold files that git should see.
    pub(super) fn create(&self) -> Result<()> {
        if self.0.is_dir() {
            return Ok(());
        }
        std::fs::create_dir_all(&self.0).map_err(Error::io("create", &self.0))?;
        write_atomically(&self.0.join(".gitignore"), |file| file.write_all(b"*\n"))
    }

    /// A journal that can be written to does not show that the results can be, and by then they are paid for.
    pub(super) fn check_writable(&self) -> Result<()> {
        crate::source::draft_in(&self.0).map(drop).map_err(Error::io("write in", &self.0))
    }

    /// An earlier run's report must not pass for that of a run which never got to write one.
    pub(super) fn remove_report(&self) {
        for path in [self.report_json(), self.report_markdown()] {
            // If it cannot be removed it cannot be replaced either, and that error is reported.
            let _ = std::fs::remove_file(path);
        }
    }

    /// The last run's calls. A damaged file is only a lost cache, but a newer one must not be overwritten.
    pub(super) fn earlier_calls(&self) -> Result<Vec<Arc<Call>>> {
        if let Some(calls) = std::fs::File::open(self.results()).ok().and_then(read_calls) {
            return Ok(calls);
        }
        let bytes = Results::read(&self.results()).unwrap_or_default();
        match Results::parse(&bytes) {
            Err(error) if Results::is_newer(&bytes) => Err(error.at(self.results().display())),
            _ => Ok(Vec::new()),
        }
    }

    /// Writes `report.json` and `report.md`.
    pub fn write_report(&self, report: &Report) -> Result<()> {
        self.create()?;
        write_atomically(&self.report_json(), |file| {
            serde_json::to_writer_pretty(&mut *file, report)?;
            file.write_all(b"\n")
        })?;
        write_atomically(&self.report_markdown(), |file| file.write_all(report.full_markdown().as_bytes()))
    }
}
