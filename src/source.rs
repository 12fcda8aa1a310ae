//! Where a config and the files it names come from: the working tree or a git commit.

mod decode;
mod draft;
mod git;
mod paths;
mod remembered;
mod watched;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use decode::decode;
pub(crate) use decode::{text_in, unix_line_breaks};
pub(crate) use draft::draft_in;
pub use draft::write_atomically;
pub use git::GitCommit;
pub(crate) use paths::route;
pub use paths::{folder_of, folder_or_here, tidy};
pub(crate) use remembered::Remembered;
pub(crate) use watched::Watched;

use crate::error::{Error, Result};
use crate::text::thousands;

pub(crate) const MIB: usize = 1 << 20;
/// No larger file is read.
pub(crate) const LARGEST_FILE: usize = 1024 * MIB;

/// A tree of files, addressed by the paths that the user would type.
pub trait Source {
    /// A file's bytes. Where there is no such file, the error is an [`Error::Io`] of kind `NotFound`.
    fn read(&self, path: &Path) -> Result<Vec<u8>>;

    /// The files at or under `path`, in a stable order. None if there is no such path.
    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>>;
}

/// None in place of a file that is not there. One that cannot be read is still an error.
pub fn if_present<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The files on disk.
#[derive(Default)]
pub struct WorkingTree {
    boundary: Option<PathBuf>,
}

impl WorkingTree {
    /// The files under `root` and no others, whatever `..` and links say.
    pub fn confined_to(root: &Path) -> Result<Self> {
        Ok(Self { boundary: Some(root.canonicalize().map_err(Error::io("open", root))?) })
    }

    fn check_inside(&self, path: &Path) -> Result<()> {
        let Some(boundary) = &self.boundary else {
            return Ok(());
        };
        let real = path.canonicalize().map_err(Error::io("read", path))?;
        // The checkout step leaves the GitHub token in `.git/config`.
        match real.strip_prefix(boundary) {
            Ok(inside) if inside.iter().all(|part| part != ".git") => Ok(()),
            _ => Err(Error::Config(format!(
                "{} is outside the repository's files. Move it into the repository",
                path.display()
            ))),
        }
    }
}

impl Source for WorkingTree {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        if path.is_symlink() && !path.exists() {
            return Err(Error::io("read", path)(io::Error::other("it is a link to nothing")));
        }
        self.check_inside(path)?;
        read_at_most(path, LARGEST_FILE as u64)
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let root = folder_or_here(path);
        if !root.exists() {
            return Ok(Vec::new());
        }
        self.check_inside(root)?;
        let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let mut files = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry.map_err(|error| Error::io("list", root)(error.into()))?;
            if entry.file_type().is_file() {
                files.push(tidy(entry.path()));
            }
        }
        Ok(files)
    }
}

/// A file's bytes, unless it has more than `most`.
pub(crate) fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        bytes.try_reserve_exact(check_size(file.metadata()?.len(), most)?)?;
        // A pipe or a device does not know its size.
        check_size(file.take(most + 1).read_to_end(&mut bytes)? as u64, most)?;
        Ok(bytes)
    };
    read().map_err(Error::io("read", path))
}

fn check_size(bytes: u64, most: u64) -> io::Result<usize> {
    usize::try_from(bytes).ok().filter(|_| bytes <= most).ok_or_else(|| {
        let most = thousands((most / MIB as u64) as usize);
        let message = format!("it is over {most} MiB, which is the limit. Use a smaller file");
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    })
}

/// The files that a glob matches, relative to `folder` as the glob is. A folder stands for all files under it.
pub fn glob(source: &dyn Source, folder: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let glob = tidy(Path::new(glob));
    let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
    let fixed: PathBuf = glob.iter().take_while(is_literal).collect();
    let pattern: PathBuf = glob.iter().skip_while(is_literal).collect();
    let matcher = globset::GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
    let matcher = matcher.map_err(|error| Error::Config(error.to_string()))?.compile_matcher();
    let root = tidy(&folder.join(&fixed));
    let matching = |file: PathBuf| {
        let inside = file.strip_prefix(&root).ok()?;
        inside.ancestors().any(|path| matcher.is_match(path)).then(|| tidy(&fixed.join(inside)))
    };
    Ok(source.files_under(&root)?.into_iter().filter_map(matching).collect())
}
