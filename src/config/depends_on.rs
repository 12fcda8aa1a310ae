//! The files that a target declares as deciding its behaviour.

use std::collections::BTreeMap;
use std::path::Path;

use crate::call::Fingerprint;
use crate::error::{Error, Result};
use crate::source::{self, Source, tidy};

/// Folders that a run itself writes to, which would otherwise change the hash every time.
const GENERATED_FOLDERS: [&str; 2] = ["__pycache__", super::DEFAULT_OUT];

/// The hash of the names and contents of all files that the globs match.
pub fn fingerprint(source: &dyn Source, folder: &Path, globs: &[String]) -> Result<Fingerprint> {
    let mut files = BTreeMap::new();
    for glob in globs {
        let mut matches = source::glob(source, folder, glob)?;
        matches.retain(|file| !file.iter().any(|part| GENERATED_FOLDERS.iter().any(|name| part == *name)));
        if matches.is_empty() {
            return Err(Error::Config(format!(
                "`{glob}` matches no file, so a change could go unseen. Paths are relative to the config"
            )));
        }
        for file in matches {
            let content = source.read(&tidy(&folder.join(&file)))?;
            files.insert(file.to_string_lossy().replace('\\', "/"), Fingerprint::of([content]));
        }
    }
    Ok(Fingerprint::of(files.iter().flat_map(|(name, content)| [name.as_bytes(), content.as_ref()])))
}
