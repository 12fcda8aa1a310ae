//! The files that a target declares as deciding its behaviour.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;

use super::node::Node;
use crate::call::Fingerprint;
use crate::error::{Error, Result};
use crate::source::{self, Source, route, tidy};

/// Folders that a run itself writes to, which would otherwise change the hash every time.
const GENERATED_FOLDERS: [&str; 2] = ["__pycache__", super::DEFAULT_OUT];

const SCRIPT_EXTENSIONS: &str = "awk bash cjs go java jl js lua mjs mts php pl ps1 py R rb sh ts tsx zsh";

/// The hash of each file, by its name.
type Files = BTreeMap<String, Fingerprint>;

/// The hash of the names and contents of all files that the globs match, or that the entry itself names.
pub fn fingerprint(source: &dyn Source, entry: &Node, globs: &[String]) -> Result<Fingerprint> {
    let (mut files, folder) = (own_files(source, entry), entry.folder("depends_on"));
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
            files.insert(route(Path::new(""), &file), Fingerprint::of([content]));
        }
    }
    Ok(hash(&files))
}

/// The same for the files that the entry names alone, if there are any.
pub fn own_fingerprint(source: &dyn Source, entry: &Node) -> Option<Fingerprint> {
    Some(own_files(source, entry)).filter(|files| !files.is_empty()).as_ref().map(hash)
}

fn hash(files: &Files) -> Fingerprint {
    Fingerprint::of(files.iter().flat_map(|(name, content)| [name.as_bytes(), content.as_ref()]))
}

fn own_files(source: &dyn Source, entry: &Node) -> Files {
    let folder = entry.folder(if entry.get("python").is_some() { "python" } else { "command" });
    let file = |name: String| {
        // A binary is no script, and no two machines have it alike.
        let content = source.read(&tidy(&folder.join(&name))).ok().filter(|content| !content.contains(&0))?;
        Some((route(entry.folder("depends_on"), &folder.join(name)), Fingerprint::of([content])))
    };
    named_files(entry.value).into_iter().filter_map(file).collect()
}

/// What may be the files of a function or a program. Leaving one of those out would hide every change to it.
fn named_files(entry: &Value) -> BTreeSet<String> {
    let arguments = entry["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let of_function = entry["python"].as_str().and_then(|function| Some(function.rsplit_once(':')?.0));
    let as_program = arguments.clone().skip_while(|word| *word != "-m").nth(1);
    let leading = arguments.clone().filter(|word| !word.starts_with('-')).take(2);
    let of_module = of_function.or(as_program).into_iter().flat_map(|module| match module.ends_with(".py") {
        true => vec![module.to_owned()],
        false => {
            [".py", "/__init__.py", "/__main__.py"].map(|ending| module.replace('.', "/") + ending).into()
        }
    });
    // A shell's one argument may hold a whole command.
    let words = arguments.clone().chain(arguments.flat_map(str::split_whitespace));
    let is_script = |extension: &OsStr| SCRIPT_EXTENSIONS.split(' ').any(|known| extension == known);
    let scripts = words.filter(|word| Path::new(word).extension().is_some_and(is_script));
    // Further on, a bare name may be a file that the program writes.
    let bare = leading.filter(|word| Path::new(word).extension().is_none());
    of_module
        .chain(scripts.chain(bare).filter(|word| Path::new(word).is_relative()).map(str::to_owned))
        .collect()
}
