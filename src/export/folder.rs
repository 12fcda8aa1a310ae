//! Exports in an output folder, where those of an earlier run must not pass for this one's.

use std::path::{Path, PathBuf};

use super::Format;
use crate::error::{Error, Result};
use crate::results::Results;
use crate::source::write_atomically;

/// Lists the exports in a folder, which may also hold a `report.csv` that is the user's own.
const LEDGER: &str = ".exports";

impl Format {
    /// Its file in an output folder.
    pub fn path_in(self, folder: &Path) -> PathBuf {
        folder.join("report").with_extension(self.extension())
    }
}

/// Writes every export into `folder`, as `report.xlsx` and so on, and gives their paths.
pub fn write_all(results: &Results, folder: &Path) -> Result<Vec<PathBuf>> {
    write_into(results, &Format::ALL, folder)
}

/// Writes some exports into `folder`, and gives their paths.
pub fn write_into(results: &Results, formats: &[Format], folder: &Path) -> Result<Vec<PathBuf>> {
    if !formats.is_empty() {
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        write_atomically(&folder.join(LEDGER), |file| {
            formats.iter().try_for_each(|format| writeln!(file, "{}", format.extension()))
        })?;
    }
    let write = |&format: &Format| {
        let path = format.path_in(folder);
        format.write(results, &path).map(|()| path)
    };
    formats.iter().map(write).collect()
}

/// Removes what [`write_into`] last wrote into `folder`. It spares `config`, as a reproducibility file can be one.
pub fn remove_stale(folder: &Path, config: Option<&Path>) {
    let (ledger, config) = (folder.join(LEDGER), config.and_then(|path| path.canonicalize().ok()));
    let listed = std::fs::read_to_string(&ledger).unwrap_or_default();
    let paths = listed.lines().filter_map(|line| Some(line.parse::<Format>().ok()?.path_in(folder)));
    let (spared, stale): (Vec<_>, Vec<_>) =
        paths.partition(|path| config.is_some() && path.canonicalize().ok() == config);
    for path in stale.into_iter().chain(spared.is_empty().then_some(ledger)) {
        // What cannot be removed cannot be replaced either, and that error is reported.
        let _ = std::fs::remove_file(path);
    }
}
