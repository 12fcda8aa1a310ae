//! The repository in the workspace, read without git.

use std::path::{Path, PathBuf};

/// The folder of the workspace that the repository was checked out into.
#[derive(Clone)]
pub struct Checkout(PathBuf);

impl Checkout {
    /// The checkout that holds `file`, or else the workspace itself.
    pub fn around(file: &Path) -> Self {
        // A submodule's `.git` is a file.
        Self(file.ancestors().find(|folder| folder.join(".git").is_dir()).unwrap_or(Path::new("")).to_owned())
    }

    /// The commit that it holds, from git's own files.
    pub fn commit(&self) -> Option<String> {
        let read = |name: &str| {
            Some(std::fs::read_to_string(self.0.join(".git").join(name)).ok()?.trim().to_owned())
        };
        let head = read("HEAD")?;
        head.strip_prefix("ref: ").map_or(Some(head.clone()), read)
    }

    /// A repository's path as the workspace knows it.
    pub fn local_name(&self, path: &Path) -> PathBuf {
        self.0.join(path)
    }

    /// A workspace's path as the repository knows it.
    pub fn tracked_name<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.0).unwrap_or(path)
    }
}
