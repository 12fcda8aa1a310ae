//! The files that a target declares as deciding its behaviour.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::call::Fingerprint;
use crate::error::{Error, Result};
use crate::source::{Source, tidy};

/// Folders that a run itself writes to, which would otherwise change the hash every time.
const GENERATED_FOLDERS: [&str; 2] = ["__pycache__", ".eval"];

/// The hash of the names and contents of all files that the globs match. A folder stands for all under it.
pub fn fingerprint(source: &dyn Source, folder: &Path, globs: &[String]) -> Result<Fingerprint> {
    let mut files = BTreeMap::new();
    for glob in globs {
        let glob_path = tidy(Path::new(glob));
        let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
        let fixed: PathBuf = glob_path.iter().take_while(is_literal).collect();
        let pattern: PathBuf = glob_path.iter().skip_while(is_literal).collect();
        let matcher = globset::GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
        let matcher = matcher.map_err(|error| Error::Config(error.to_string()))?.compile_matcher();
        let root = tidy(&folder.join(&fixed));
        let mut matched = false;
        for file in source.files_under(&root)? {
            let inside = file.strip_prefix(&root).unwrap_or(&file);
            let is_generated = inside.iter().any(|part| GENERATED_FOLDERS.iter().any(|name| part == *name));
            if !is_generated && inside.ancestors().any(|path| matcher.is_match(path)) {
                let name = fixed.join(inside).to_string_lossy().replace('\\', "/");
                files.insert(name, Fingerprint::of([source.read(&file)?]));
                matched = true;
            }
        }
        if !matched {
            return Err(Error::Config(format!(
                "`{glob}` matches no file, so a change could go unseen. Paths are relative to the config"
            )));
        }
    }
    Ok(Fingerprint::of(files.iter().flat_map(|(name, content)| [name.as_bytes(), content.as_ref()])))
}
