//! Where a config and the files it names come from: the working tree or a git commit.

mod draft;

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

pub(crate) use draft::draft_in;
pub use draft::write_atomically;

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

    /// `path` as git, running in the folder, wants it.
    fn spell(&self, path: &Path) -> String {
        format!("./{}", route(&self.folder, path))
    }
}

impl Source for GitCommit {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let name = self.spell(path);
        let read = || {
            // The mode, the type, the id, the size and the name, or nothing.
            let entry =
                git(&self.folder, &["--literal-pathspecs", "ls-tree", "--long", &self.sha, "--", &name])?;
            let entry = String::from_utf8_lossy(&entry);
            let absent = || io::Error::new(io::ErrorKind::NotFound, "that commit has no such file");
            check_size(
                entry.split_whitespace().nth(3).ok_or_else(absent)?.parse().unwrap_or(0),
                LARGEST_FILE as u64,
            )?;
            // `--filters` gives the bytes that a checkout would, so that Git LFS files arrive whole.
            git(&self.folder, &["cat-file", "--filters", &format!("{}:{name}", self.sha)])
        };
        read().map_err(Error::io("read", path))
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

/// The folder that holds `file`, which is empty for a bare file name.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// `folder`, or `.` where it is empty.
pub fn folder_or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// The path without `.`, and with each `..` applied where it can be.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => {
                tidied.pop();
            }
            other => tidied.push(other),
        }
    }
    tidied
}

/// The way from a folder to a path, with `/` on every system. Both must start from the same place.
pub(crate) fn route(folder: &Path, path: &Path) -> String {
    let (folder, path) = (tidy(folder), tidy(path));
    let shared = folder.iter().zip(&path).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    let parts: Vec<_> = up.chain(path.iter().skip(shared).map(|part| part.to_string_lossy())).collect();
    parts.join("/")
}

/// Text from a file's bytes, in `encoding` or else the one detected, with `\n` for every line break.
pub fn decode(bytes: &[u8], encoding: Option<&'static encoding_rs::Encoding>) -> String {
    text_in(bytes, encoding).into_owned()
}

/// As [`decode`], with no copy where the bytes are that text already.
pub(crate) fn text_in<'a>(bytes: &'a [u8], encoding: Option<&'static encoding_rs::Encoding>) -> Cow<'a, str> {
    let encoding = encoding.unwrap_or_else(|| {
        let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, chardetng::Utf8Detection::Allow)
    });
    unix_line_breaks(encoding.decode(bytes).0)
}

pub(crate) fn unix_line_breaks(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}
