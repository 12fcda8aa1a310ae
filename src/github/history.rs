//! Commits and their files, through the API, so that a checkout of one commit with no git is enough.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, Failure, Result, Verb, encoded, if_found};
use crate::error::Error;
use crate::source::{Source, tidy};

/// GitHub lists no more of a comparison's files than this.
const MOST_COMPARED_FILES: usize = 300;

pub async fn parents(api: &Api, commit: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Commit {
        parents: Vec<Parent>,
    }
    #[derive(Deserialize)]
    struct Parent {
        sha: String,
    }
    let commit: Commit = api.get(&format!("git/commits/{}", encoded(commit))).await?;
    Ok(commit.parents.into_iter().map(|parent| parent.sha).collect())
}

pub async fn merge_base(api: &Api, base: &str, head: &str) -> Result<String> {
    let comparison = compare(api, base, head).await?;
    let sha = comparison["merge_base_commit"]["sha"].as_str();
    sha.map(str::to_owned).ok_or_else(|| Failure::other("GitHub named no merge base"))
}

/// The files that differ between two commits, unless there are too many to list.
pub async fn changed_files(api: &Api, older: &str, newer: &str) -> Result<Option<Vec<PathBuf>>> {
    let comparison = compare(api, older, newer).await?;
    let files = comparison["files"].as_array().filter(|files| files.len() < MOST_COMPARED_FILES);
    let names =
        |file: &Value| ["filename", "previous_filename"].map(|key| file[key].as_str().map(PathBuf::from));
    Ok(files.map(|files| files.iter().flat_map(names).flatten().collect()))
}

async fn compare(api: &Api, base: &str, head: &str) -> Result<Value> {
    api.get(&format!("compare/{}...{}", encoded(base), encoded(head))).await
}

/// A file at a commit, if git tracks one there.
pub async fn file(api: &Api, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
    let path = tidy(path);
    if path.has_root() || path.starts_with("..") {
        return Ok(None);
    }
    let parts: Vec<_> = path.iter().map(|part| encoded(&part.to_string_lossy())).collect();
    let route = format!("contents/{}?ref={}", parts.join("/"), encoded(commit));
    let described: Value = if_found(api.get(&route).await)?.unwrap_or_default();
    match (described["encoding"].as_str(), described["content"].as_str()) {
        (Some("base64"), Some(content)) => base64::engine::general_purpose::STANDARD
            .decode(content.replace('\n', ""))
            .map(Some)
            .map_err(Failure::other),
        // Over 1 MB, a file comes only by itself.
        _ if described["type"] == "file" => Ok(Some(api.send(Verb::GetRaw, &route).await?.body)),
        _ => Ok(None),
    }
}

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

    /// A workspace's path as the repository knows it.
    pub fn tracked_name<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.0).unwrap_or(path)
    }
}

/// The files of a commit. It blocks, so it must be used off the runtime's own thread.
pub struct ApiCommit {
    pub api: Api,
    pub sha: String,
    pub checkout: Checkout,
    pub runtime: tokio::runtime::Handle,
    /// Set when GitHub failed, which is not the same as a config that is wrong.
    pub failure: OnceLock<Failure>,
    /// Every file's name, once a glob has needed them.
    pub files: OnceLock<Vec<PathBuf>>,
}

impl ApiCommit {
    fn noting<T>(&self, result: Result<T>) -> crate::error::Result<T> {
        result.map_err(|failure| Error::Config(self.failure.get_or_init(|| failure).to_string()))
    }
}

impl Source for ApiCommit {
    fn read(&self, path: &Path) -> crate::error::Result<Vec<u8>> {
        let content =
            self.noting(self.runtime.block_on(file(&self.api, &self.sha, self.checkout.tracked_name(path))))?;
        content.ok_or_else(|| Error::io("read", path)(std::io::ErrorKind::NotFound.into()))
    }

    fn files_under(&self, path: &Path) -> crate::error::Result<Vec<PathBuf>> {
        if self.files.get().is_none() {
            let route = format!("git/trees/{}?recursive=1", encoded(&self.sha));
            let tree: Value = self.noting(self.runtime.block_on(self.api.get(&route)))?;
            if tree["truncated"] == true {
                let message = "GitHub lists only a part of this repository's files, so a folder or a glob cannot be read there";
                return Err(Error::Config(message.into()));
            }
            let files = tree["tree"].as_array().into_iter().flatten().filter(|entry| entry["type"] == "blob");
            let paths = files.filter_map(|entry| Some(self.checkout.0.join(entry["path"].as_str()?)));
            self.files.get_or_init(|| paths.collect());
        }
        Ok(self.files.get().into_iter().flatten().filter(|file| file.starts_with(path)).cloned().collect())
    }
}

/// A source that notes the files and folders that were asked for.
pub struct Watched<S> {
    source: S,
    paths: RefCell<Vec<PathBuf>>,
}

impl<S: Source> Watched<S> {
    pub fn new(source: S) -> Self {
        Self { source, paths: RefCell::default() }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_inner()
    }

    fn note(&self, path: &Path) {
        self.paths.borrow_mut().push(tidy(path));
    }
}

impl<S: Source> Source for Watched<S> {
    fn read(&self, path: &Path) -> crate::error::Result<Vec<u8>> {
        self.note(path);
        self.source.read(path)
    }

    fn files_under(&self, path: &Path) -> crate::error::Result<Vec<PathBuf>> {
        self.note(path);
        self.source.files_under(path)
    }
}
