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

enum Entry {
    Link,
    /// A file, or with 0 a folder.
    Sized(u64),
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

    fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        let line = git(
            &self.folder,
            &["--literal-pathspecs", "ls-tree", "--long", &self.sha, "--", &self.spell(path)],
        )?;
        Ok(match String::from_utf8_lossy(&line).split_whitespace().collect::<Vec<_>>()[..] {
            [LINK_MODE, ..] => Some(Entry::Link),
            [_mode, _kind, _id, size, ..] => Some(Entry::Sized(size.parse().unwrap_or(0))),
            _ => None,
        })
    }

    /// `--filters` gives the bytes that a checkout would, so that Git LFS files arrive whole.
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        git(&self.folder, &["cat-file", "--filters", &format!("{}:{}", self.sha, self.spell(path))])
    }

    /// Where a path leads once its links are followed, and the size of what is there, if anything is.
    fn follow(&self, path: &Path) -> io::Result<Option<(PathBuf, u64)>> {
        let mut path = tidy(path);
        for _ in 0..MOST_LINKS {
            // Git sees nothing below a link, so the deepest part that it knows is the one to look at.
            let parts = path.ancestors().take_while(|part| *part == path || part.file_name().is_some());
            let known = parts
                .map(|part| Ok(self.entry(part)?.map(|entry| (part, entry))))
                .find_map(io::Result::transpose);
            let link = match known.transpose()? {
                Some((link, Entry::Link)) => link,
                Some((part, Entry::Sized(size))) if part == path => return Ok(Some((path, size))),
                _ => return Ok(None),
            };
            let target = PathBuf::from(&*String::from_utf8_lossy(&self.bytes(link)?));
            if target.has_root() {
                break;
            }
            path = tidy(&folder_of(link).join(target).join(route(link, &path)));
        }
        Err(io::Error::other("it is a link that leads to no file of that commit"))
    }

    /// `path` as git, running in the folder, wants it.
    fn spell(&self, path: &Path) -> String {
        format!("./{}", route(&self.folder, path))
    }
}

impl Source for GitCommit {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let read = || {
            let (path, size) = self.follow(path)?.ok_or(io::ErrorKind::NotFound)?;
            check_size(size, LARGEST_FILE as u64)?;
            self.bytes(&path)
        };
        read().map_err(Error::io("read", path))
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let list = || {
            let real = self.follow(path)?.map_or_else(|| path.to_owned(), |(real, _)| real);
            let listing = git(
                &self.folder,
                &["ls-tree", "-r", "-z", "--name-only", &self.sha, "--", &self.spell(&real)],
            )?;
            let as_named = |name: &str| tidy(&path.join(route(&real, &self.folder.join(name))));
            Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(as_named).collect())
        };
        list().map_err(Error::io("list", path))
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
