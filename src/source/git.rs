//! The files of a commit in a local repository.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{LARGEST_FILE, Source, check_size, folder_of, folder_or_here, route, tidy};
use crate::error::{Error, Result};

/// The mode of a symbolic link, whose content is the path that it leads to.
const LINK_MODE: &str = "120000";
const MOST_LINKS: usize = 8;

/// The files of one commit, read with the `git` program.
pub struct GitCommit {
    sha: String,
    /// A folder of the repository, as the user named it. Git runs there.
    folder: PathBuf,
}

impl GitCommit {
    /// The commit that `revision` names, in the repository that holds `folder`.
    pub fn find(revision: &str, folder: &Path) -> Result<Self> {
        let commit = format!("{revision}^{{commit}}");
        let sha = git(folder, &["rev-parse", "--verify", "--end-of-options", &commit]).map_err(|error| {
            Error::Config(format!(
                "git cannot find the commit `{revision}` ({error}). Name a branch, tag or commit that has \
                 been fetched"
            ))
        })?;
        Ok(Self { sha: String::from_utf8_lossy(&sha).trim().to_owned(), folder: folder.to_owned() })
    }

    /// The commit's full id.
    pub fn sha(&self) -> &str {
        &self.sha
    }

    fn content(&self, path: &Path, links_left: usize) -> io::Result<Vec<u8>> {
        let name = self.spell(path);
        let entry = git(&self.folder, &["--literal-pathspecs", "ls-tree", "--long", &self.sha, "--", &name])?;
        let entry = String::from_utf8_lossy(&entry);
        let [mode, _kind, _id, size, ..] = entry.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::NotFound.into());
        };
        check_size(size.parse().unwrap_or(0), LARGEST_FILE as u64)?;
        // `--filters` gives the bytes that a checkout would, so that Git LFS files arrive whole.
        let bytes = git(&self.folder, &["cat-file", "--filters", &format!("{}:{name}", self.sha)])?;
        if mode != LINK_MODE {
            return Ok(bytes);
        }
        let target = PathBuf::from(&*String::from_utf8_lossy(&bytes));
        match links_left.checked_sub(1).filter(|_| target.is_relative()) {
            Some(links_left) => self.content(&folder_of(path).join(target), links_left),
            None => Err(io::Error::other("it is a link that leads to no file of that commit")),
        }
    }

    /// `path` as git, running in the folder, wants it.
    fn spell(&self, path: &Path) -> String {
        format!("./{}", route(&self.folder, path))
    }
}

impl Source for GitCommit {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.content(path, MOST_LINKS).map_err(Error::io("read", path))
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let listing =
            git(&self.folder, &["ls-tree", "-r", "-z", "--name-only", &self.sha, "--", &self.spell(path)])
                .map_err(Error::io("list", path))?;
        let names = String::from_utf8_lossy(&listing);
        Ok(names.split_terminator('\0').map(|name| tidy(&self.folder.join(name))).collect())
    }
}

fn git(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = Command::new("git").current_dir(folder_or_here(folder)).args(arguments).output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}
