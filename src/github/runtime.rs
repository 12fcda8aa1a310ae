//! The runner's own services, which hold caches and artifacts.
//!
//! They have no public documentation. This follows the clients in GitHub's `actions/toolkit`.

use std::sync::OnceLock;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use url::Url;

use super::api::{Failure, Result, backoff, encoded};
use crate::call::{client_builder, describe_error, read_body};
use crate::secrets::Environment;
use crate::text::shorten;

const ATTEMPTS: u32 = 3;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const BLOCK_BYTES: usize = 32 << 20;
/// The most that is downloaded. A million short rows pack into a quarter of this.
pub const LARGEST_DOWNLOAD: usize = 512 << 20;

pub struct Runtime {
    token: Option<String>,
    results_url: Option<String>,
    /// The address of the first version of the cache, which Enterprise Server still has.
    pub cache_url: Option<String>,
    /// What the workflow's `cache-mode` allows, if it says.
    pub cache_mode: Option<String>,
    /// One client for plain addresses and one for secure ones, each made when it is first needed.
    clients: [OnceLock<reqwest::Result<reqwest::Client>>; 2],
}

impl Runtime {
    pub fn read(environment: &Environment) -> Self {
        let variable = |name| environment.get(name).map(str::to_owned);
        let token = variable("ACTIONS_RUNTIME_TOKEN");
        let address = |name| variable(name).filter(|_| token.is_some());
        Self {
            results_url: address("ACTIONS_RESULTS_URL"),
            cache_url: address("ACTIONS_CACHE_URL"),
            cache_mode: variable("ACTIONS_CACHE_MODE"),
            token,
            clients: Default::default(),
        }
    }

    /// Whether the runner has named the service for artifacts and the second version of the cache.
    pub fn has_results_service(&self) -> bool {
        self.results_url.is_some()
    }

    /// Calls a method such as `CacheService/CreateCacheEntry`.
    pub async fn twirp(&self, method: &str, body: Value) -> Result<Value> {
        let absent = || {
            Failure::other(
                "the runner gave no ACTIONS_RESULTS_URL or ACTIONS_RUNTIME_TOKEN, as it does to a `uses:` \
                 step",
            )
        };
        let base = Url::parse(self.results_url.as_deref().ok_or_else(absent)?).map_err(Failure::other)?;
        let url =
            format!("{}/twirp/github.actions.results.api.v1.{method}", base.origin().ascii_serialization());
        self.json(Method::POST, &url, Some(body)).await
    }

    /// A request with the runner's token. An empty reply is null.
    pub async fn json(&self, method: Method, url: &str, body: Option<Value>) -> Result<Value> {
        let request = self.authorized(method, url)?.header("content-type", "application/json");
        let reply = send(request.body(body.map(|body| body.to_string()).unwrap_or_default())).await?;
        Ok(serde_json::from_slice(&reply).unwrap_or_default())
    }

    pub fn authorized(&self, method: Method, url: &str) -> Result<RequestBuilder> {
        let request = self.request(method, url)?.bearer_auth(self.token.as_deref().unwrap_or_default());
        Ok(if url.contains("_apis/") {
            request.header("accept", "application/json;api-version=6.0-preview.1")
        } else {
            request
        })
    }

    /// The ids of this run and this job, which only the token holds.
    pub fn backend_ids(&self) -> Option<(String, String)> {
        let claims =
            URL_SAFE_NO_PAD.decode(self.token.as_ref()?.split('.').nth(1)?.trim_end_matches('=')).ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        let scope =
            claims["scp"].as_str()?.split(' ').find_map(|scope| scope.strip_prefix("Actions.Results:"))?;
        scope.split_once(':').map(|(run, job)| (run.to_owned(), job.to_owned()))
    }

    /// Downloads from a signed address, which gets no token.
    pub async fn download(&self, url: &str) -> Result<Vec<u8>> {
        send(self.request(Method::GET, url)?).await
    }

    /// Uploads to a signed Azure address. Blocks and a list of them work at any size, and on `act` too.
    pub async fn upload(&self, url: &str, bytes: &[u8]) -> Result<()> {
        let put = |query: String| {
            self.request(Method::PUT, &format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' }))
        };
        let mut list = String::new();
        for (index, block) in bytes.chunks(BLOCK_BYTES).enumerate() {
            let id = STANDARD.encode(format!("{index:012}"));
            send(put(format!("comp=block&blockid={}", encoded(&id)))?.body(block.to_vec())).await?;
            list += &format!("<Latest>{id}</Latest>");
        }
        let list = format!(r#"<?xml version="1.0" encoding="utf-8"?><BlockList>{list}</BlockList>"#);
        send(put("comp=blocklist".into())?.header("x-ms-blob-content-type", "application/zip").body(list))
            .await
            .map(drop)
    }

    fn request(&self, method: Method, url: &str) -> Result<RequestBuilder> {
        let url = Url::parse(url).map_err(Failure::other)?;
        let build = || client_builder(&url).read_timeout(IDLE_TIMEOUT).build();
        let client = self.clients[usize::from(url.scheme() == "http")].get_or_init(build).as_ref();
        Ok(client.map_err(|error| Failure::other(describe_error(error)))?.request(method, url))
    }
}

/// A field of a reply. Protobuf's JSON may spell a name either way.
pub fn field<'a>(reply: &'a Value, name: &str) -> Option<&'a str> {
    let mut fields = reply.as_object()?.iter();
    let (_, value) =
        fields.find(|(key, _)| key.replace('_', "").eq_ignore_ascii_case(&name.replace('_', "")))?;
    value.as_str().filter(|text| !text.is_empty())
}

/// Sends a request, again after a server's error. No error names the address, as a signed one is a secret.
pub async fn send(request: RequestBuilder) -> Result<Vec<u8>> {
    for attempt in 1..ATTEMPTS {
        match request.try_clone().map(send_once) {
            Some(sending) => match sending.await {
                Err(failure) if failure.is_ambiguous() => tokio::time::sleep(backoff(attempt)).await,
                other => return other,
            },
            None => break,
        }
    }
    send_once(request).await
}

async fn send_once(request: RequestBuilder) -> Result<Vec<u8>> {
    let lost = |error: reqwest::Error| {
        Failure::other(format!("cannot reach the runner's storage: {}", describe_error(&error.without_url())))
    };
    let mut response = request.send().await.map_err(lost)?;
    let body = read_body(&mut response, LARGEST_DOWNLOAD).await.map_err(lost)?;
    let body =
        body.ok_or_else(|| Failure { status: Some(413), message: "the download is over 512 MiB".into() })?;
    if response.status().is_success() {
        return Ok(body);
    }
    let (status, said) = (response.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default());
    let said = field(&said, "msg").or(field(&said, "message")).unwrap_or("no message");
    Err(Failure {
        status: Some(status),
        message: format!("the runner's storage answered {status} ({})", shorten(said, 200)),
    })
}
