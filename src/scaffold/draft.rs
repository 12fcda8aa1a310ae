//! Files that have not been written yet.

use std::path::{Path, PathBuf};

use minijinja::value::Serde;

use crate::error::{Error, Result};
use crate::source::{Source, WorkingTree, folder_of, folder_or_here, write_atomically};
use crate::text::some_of;

/// A file to write.
pub struct Draft {
    /// Where it belongs.
    pub path: PathBuf,
    /// What it is to hold.
    pub text: String,
}

impl Draft {
    /// Whether the file holds this text already.
    pub fn is_on_disk(&self) -> bool {
        std::fs::read(&self.path).is_ok_and(|bytes| bytes == self.text.as_bytes())
    }

    /// Writes every file. Their folders are made first, so that one which cannot be leaves no file behind.
    pub fn write_all(drafts: &[Self]) -> Result<()> {
        for folder in drafts.iter().map(|draft| folder_or_here(folder_of(&draft.path))) {
            std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        }
        drafts
            .iter()
            .try_for_each(|draft| write_atomically(&draft.path, |file| file.write_all(draft.text.as_bytes())))
    }
}

pub fn check_all_new(drafts: &[Draft]) -> Result<()> {
    let existing: Vec<_> = drafts.iter().filter(|draft| draft.path.symlink_metadata().is_ok()).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let files = some_of(existing.iter().map(|draft| draft.path.display()), 8);
    Err(Error::Config(format!("this would overwrite {files}. Add --force to allow that")))
}

pub fn render(template: &str, context: &serde_json::Value) -> Result<String> {
    let render = || {
        let mut environment = minijinja::Environment::new();
        let mut syntax = minijinja::syntax::SyntaxConfig::builder();
        // Workflows and prompts have double braces of their own.
        environment.set_syntax(syntax.variable_delimiters("<<", ">>").trim_blocks(true).build()?);
        environment.render_str(template, Serde(context))
    };
    let text = render().map_err(|error| Error::Template(error.to_string()))?;
    Ok(format!("{}\n", text.trim_end()))
}

/// The files on disk, as they would be with the drafts written.
pub struct Drafted<'a>(pub &'a [Draft]);

impl Source for Drafted<'_> {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        match self.0.iter().find(|draft| draft.path == path) {
            Some(draft) => Ok(draft.text.clone().into_bytes()),
            None => WorkingTree::default().read(path),
        }
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        WorkingTree::default().files_under(path)
    }
}
