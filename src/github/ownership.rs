//! A container action runs as root. What it writes must belong to the workspace's owner, or later steps,
//! and the next checkout on a self-hosted runner, cannot change it.

use std::path::PathBuf;

use crate::pipeline::OutFolder;

/// Hands the run's files to the workspace's owner when it is dropped, however the run ended.
pub struct HandBack(Vec<PathBuf>);

impl HandBack {
    /// Call this before the run, when it can still tell which folders will be new.
    pub fn of(out: &OutFolder) -> Self {
        let new_folders =
            out.0.ancestors().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let ignore_file = (!out.0.exists()).then(|| out.0.join(".gitignore"));
        let files = [out.results(), out.report_json(), out.report_markdown(), out.journal()];
        Self(new_folders.map(PathBuf::from).chain(ignore_file).chain(files).collect())
    }
}

impl Drop for HandBack {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Ok(workspace) = std::fs::metadata(".") {
            use std::os::unix::fs::{MetadataExt, lchown};
            for path in &self.0 {
                // Where this is refused we are not root, and the files are the user's already.
                let _ = lchown(path, Some(workspace.uid()), Some(workspace.gid()));
            }
        }
    }
}
