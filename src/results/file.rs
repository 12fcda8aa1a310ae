//! Reads, checks and writes `results.json`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{FORMAT, Results};
use crate::error::{Error, Result};
use crate::source::{read_at_most, write_atomically};

/// Results hold the data, and so need more room than it does.
pub(super) const LARGEST_FILE: u64 = 4 << 30;

impl Results {
    /// Reads a results file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&Self::read(path)?).map_err(|error| error.at(path.display()))
    }

    /// The bytes of a results file, unless there are too many.
    pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
        read_at_most(path, LARGEST_FILE)
    }

    /// Reads a results file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let parsed = serde_json::from_slice::<Self>(bytes);
        let format = parsed.as_ref().map(|results| results.format).ok().or_else(|| format_of(bytes));
        let problem = match (parsed, format) {
            (_, Some(format)) if format > FORMAT => {
                return Err(Error::Results(format!(
                    "this file has format {format}, and eval-action {} reads format {FORMAT}. Upgrade \
                     eval-action",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            (Ok(results), Some(FORMAT)) if results.is_consistent() => return Ok(results),
            (Ok(_), _) => "its parts do not fit together".to_owned(),
            (Err(error), _) => {
                error.to_string().replace("recursion limit exceeded", "it is nested over 128 levels")
            }
        };
        Err(Error::Results(format!(
            "this is not a whole results file ({problem}). Use the results.json that a run wrote"
        )))
    }

    /// Reads the bytes of results that are to serve as a baseline.
    pub fn parse_baseline(bytes: &[u8]) -> Result<Self> {
        let results = Self::parse(bytes)?;
        results.check_complete()?;
        Ok(results)
    }

    /// Whether the bytes are results that only a later release can read.
    pub fn is_newer(bytes: &[u8]) -> bool {
        format_of(bytes).is_some_and(|format| format > FORMAT)
    }

    /// Writes the file, with a line for each row and trial, so that git can diff it.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| {
            self.serialize(&mut serde_json::Serializer::with_formatter(
                &mut *file,
                LinePerItem { depth: 0 },
            ))?;
            file.write_all(b"\n")
        })
    }

    fn is_consistent(&self) -> bool {
        let are_chances =
            [self.gate.alpha, self.statistics.confidence].iter().all(|&chance| 0.0 < chance && chance < 1.0);
        are_chances && !self.tasks.is_empty() && self.tasks.iter().all(|task| task.is_consistent(self.state))
    }
}

fn format_of(bytes: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    serde_json::from_slice::<Header>(bytes).ok().map(|header| header.format)
}

/// Compact JSON with a line break before each object in the outer lists.
struct LinePerItem {
    depth: usize,
}

impl serde_json::ser::Formatter for LinePerItem {
    fn begin_object<W: ?Sized + std::io::Write>(&mut self, writer: &mut W) -> std::io::Result<()> {
        self.depth += 1;
        // A record stands in a dataset, and a trial in a run, both in a task.
        writer.write_all(if self.depth == 4 { b"\n{" } else { b"{" })
    }

    fn end_object<W: ?Sized + std::io::Write>(&mut self, writer: &mut W) -> std::io::Result<()> {
        self.depth -= 1;
        writer.write_all(b"}")
    }
}
