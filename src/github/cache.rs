//! The Actions cache: its second version, or its first where that is what there is.

use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::api::{Failure, Result, encoded};
use super::archive;
use super::runtime::{self, Runtime, field};

const FILE: &str = "content.json";
const CHUNK_BYTES: usize = 32 << 20;

pub struct Entry {
    pub key: String,
    /// The ref that saved it. Only the first version tells.
    pub scope: Option<String>,
    pub content: Vec<u8>,
}

pub struct Cache<'a> {
    pub runtime: &'a Runtime,
    /// Enterprise Server has the first version only, whatever addresses its runner names.
    pub is_enterprise_server: bool,
}

impl Cache<'_> {
    pub fn may_restore(&self) -> bool {
        self.exists() && !matches!(self.runtime.cache_mode.as_deref(), Some("none" | "write-only"))
    }

    pub fn may_save(&self) -> bool {
        self.exists() && !matches!(self.runtime.cache_mode.as_deref(), Some("none" | "read"))
    }

    fn exists(&self) -> bool {
        self.runtime.has_results_service() || self.runtime.cache_url.is_some()
    }

    /// The newest entry whose key starts with the first of `prefixes` that any does.
    pub async fn restore(&self, prefixes: &[&str]) -> Result<Option<Entry>> {
        let body = json!({"key": prefixes[0], "restore_keys": prefixes[1..], "version": version()});
        match self.second_version("GetCacheEntryDownloadURL", body).await? {
            Some(found) => self.fetch(&found, "signed_download_url", "matched_key").await,
            None => self.restore_from_first_version(prefixes).await,
        }
    }

    pub async fn restore_from_first_version(&self, prefixes: &[&str]) -> Result<Option<Entry>> {
        let url = self.first_version_url(&format!(
            "cache?keys={}&version={}",
            encoded(&prefixes.join(",")),
            version()
        ))?;
        self.fetch(&self.runtime.json(Method::GET, &url, None).await?, "archiveLocation", "cacheKey").await
    }

    /// Entries cannot be replaced, so each key must be new.
    pub async fn save(&self, key: &str, content: &[u8]) -> Result<()> {
        let Some(created) =
            self.second_version("CreateCacheEntry", json!({"key": key, "version": version()})).await?
        else {
            return self.save_to_first_version(key, content).await;
        };
        let refused =
            |reply: &Value| Failure::other(field(reply, "message").unwrap_or("the cache refused the entry"));
        let bytes = archive::pack(FILE, content)?;
        self.runtime
            .upload(field(&created, "signed_upload_url").ok_or_else(|| refused(&created))?, &bytes)
            .await?;
        let body = json!({"key": key, "version": version(), "size_bytes": bytes.len().to_string()});
        let finalized = self.runtime.twirp("CacheService/FinalizeCacheEntryUpload", body).await?;
        if finalized["ok"] == true { Ok(()) } else { Err(refused(&finalized)) }
    }

    pub async fn save_to_first_version(&self, key: &str, content: &[u8]) -> Result<()> {
        let bytes = archive::pack(FILE, content)?;
        let reserve = json!({"key": key, "version": version(), "cacheSize": bytes.len()});
        let reserved =
            self.runtime.json(Method::POST, &self.first_version_url("caches")?, Some(reserve)).await?;
        let id = reserved["cacheId"].as_u64().ok_or_else(|| Failure::other("the cache refused the entry"))?;
        let url = self.first_version_url(&format!("caches/{id}"))?;
        for (start, chunk) in (0..).step_by(CHUNK_BYTES).zip(bytes.chunks(CHUNK_BYTES)) {
            let request = self
                .runtime
                .authorized(Method::PATCH, &url)?
                .header("content-type", "application/octet-stream");
            let range = format!("bytes {start}-{}/*", start + chunk.len() - 1);
            runtime::send(request.header("content-range", range).body(chunk.to_vec())).await?;
        }
        self.runtime.json(Method::POST, &url, Some(json!({"size": bytes.len()}))).await.map(drop)
    }

    /// None where there is no second version.
    async fn second_version(&self, method: &str, body: Value) -> Result<Option<Value>> {
        if !self.runtime.has_results_service() {
            return Ok(None);
        }
        match self.runtime.twirp(&format!("CacheService/{method}"), body).await {
            Err(failure)
                if self.runtime.cache_url.is_some()
                    && (self.is_enterprise_server || failure.status == Some(404)) =>
            {
                Ok(None)
            }
            reply => reply.map(Some),
        }
    }

    fn first_version_url(&self, route: &str) -> Result<String> {
        let base = self
            .runtime
            .cache_url
            .as_deref()
            .ok_or_else(|| Failure::other("the runner gave no ACTIONS_CACHE_URL"))?;
        Ok(format!("{}/_apis/artifactcache/{route}", base.trim_end_matches('/')))
    }

    async fn fetch(&self, found: &Value, url_field: &str, key_field: &str) -> Result<Option<Entry>> {
        let Some((url, key)) = field(found, url_field).zip(field(found, key_field)) else {
            return Ok(None);
        };
        // A damaged entry is a miss.
        let content = archive::unpack(FILE, &self.runtime.download(url).await?).ok();
        Ok(content.map(|content| Entry {
            key: key.to_owned(),
            scope: field(found, "scope").map(str::to_owned),
            content,
        }))
    }
}

/// The service wants a SHA-256 that names the format.
fn version() -> String {
    format!("{:x}", Sha256::digest("eval-action cache 1"))
}
