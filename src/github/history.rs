//! Commits and their files, through the API, so that a checkout of one commit with no git is enough.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, Failure, Result, Verb, encoded, if_found};
use super::checkout::Checkout;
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

/// The files at or under a path of a commit. It goes down a folder at a time, as GitHub cuts a large listing short.
async fn files_under(api: &Api, commit: &str, path: &Path) -> Result<Vec<PathBuf>> {
    let (mut tree, mut names) = (commit.to_owned(), path.iter());
    while let Some(name) = names.next() {
        match entries(api, &tree, "").await?.into_iter().find(|entry| *entry.path == *name) {
            Some(entry) if entry.kind == "tree" => tree = entry.sha,
            Some(entry) if entry.kind == "blob" && names.next().is_none() => {
                return Ok(vec![path.to_owned()]);
            }
            _ => return Ok(Vec::new()),
        }
    }
    let files = entries(api, &tree, "?recursive=1").await?.into_iter().filter(|entry| entry.kind == "blob");
    Ok(files.map(|entry| path.join(entry.path)).collect())
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    #[serde(rename = "type")]
    kind: String,
    sha: String,
}

async fn entries(api: &Api, tree: &str, query: &str) -> Result<Vec<Entry>> {
    #[derive(Deserialize)]
    struct Listing {
        tree: Vec<Entry>,
        truncated: bool,
    }
    match api.get(&format!("git/trees/{}{query}", encoded(tree))).await? {
        Listing { tree, truncated: false } => Ok(tree),
        _ => Err(Failure::other(
            "GitHub lists only a part of a folder that the config names. Name a smaller one",
        )),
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
        let found =
            self.runtime.block_on(files_under(&self.api, &self.sha, self.checkout.tracked_name(path)));
        Ok(self.noting(found)?.into_iter().map(|file| self.checkout.local_name(&file)).collect())
    }
}
