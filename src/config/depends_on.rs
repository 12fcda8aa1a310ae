//! The files that a target declares as deciding its behaviour.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::call::Fingerprint;
use crate::error::{Error, Result};
use crate::source::{self, Source, tidy};

/// Folders that a run itself writes to, which would otherwise change the hash every time.
const GENERATED_FOLDERS: [&str; 2] = ["__pycache__", super::DEFAULT_OUT];

const SCRIPT_ENDINGS: [&str; 9] = [".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".awk", ".R"];

/// The hash of the names and contents of all files that the globs match, or that the entry itself names.
pub fn fingerprint(
    source: &dyn Source,
    folder: &Path,
    globs: &[String],
    entry: &Value,
) -> Result<Fingerprint> {
    let mut files = BTreeMap::new();
    for name in named_files(entry) {
        let content = source.read(&tidy(&folder.join(&name))).ok();
        files.extend(content.map(|content| {
            (tidy(name.as_ref()).to_string_lossy().replace('\\', "/"), Fingerprint::of([content]))
        }));
    }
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

/// What may be the files of a function or a program. Leaving one of those out would hide every change to it.
fn named_files(entry: &Value) -> Vec<String> {
    let module =
        entry["python"].as_str().and_then(|function| function.rsplit_once(':')).map(|(module, _)| module);
    let of_module = module.into_iter().flat_map(|module| match module.ends_with(".py") {
        true => vec![module.to_owned()],
        false => [".py", "/__init__.py"].map(|ending| module.replace('.', "/") + ending).into(),
    });
    // Any other argument may be a binary, which no two machines have alike, or a file that the program writes.
    let arguments = entry["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let scripts = arguments.filter(|word| {
        SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending)) && Path::new(word).is_relative()
    });
    of_module.chain(scripts.map(str::to_owned)).collect()
}
