//! A run's results as files for people and for other tools. Each export is a pure function of one [`Results`].

mod folder;
mod repro;

use std::path::Path;

pub use folder::{remove_stale, write_all, write_into};
pub use repro::{reproducibility, write_repro};

use crate::error::Result;
use crate::results::Results;

/// A kind of export.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// The reproducibility file.
    Repro,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 1] = [Self::Repro];

    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        "yaml"
    }

    /// Writes this export to `path`.
    pub fn write(self, results: &Results, path: &Path) -> Result<()> {
        write_repro(results, path)
    }
}

impl std::str::FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|format| format.extension() == name)
            .ok_or_else(|| format!("`{name}` is no export"))
    }
}
