//! GitHub's REST API, with the waits that its documentation asks for and errors that name the missing permission.

use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LINK, LOCATION};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::call::{client_builder, describe_error};
use crate::text::shorten;

const API_VERSION: &str = "2022-11-28";
const ATTEMPTS: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(60);
/// A limit that resets later than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// What GitHub asks for after a secondary limit that names no time.
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 50;

/// A call to GitHub that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// None if no reply came.
    pub status: Option<u16>,
    pub message: String,
}

impl Failure {
    pub fn other(message: impl ToString) -> Self {
        Self { status: None, message: message.to_string() }
    }

    /// Whether a write may have gone through all the same.
    pub fn is_ambiguous(&self) -> bool {
        self.status.is_none_or(|status| status >= 500)
    }
}

pub type Result<T> = std::result::Result<T, Failure>;

/// None in place of a 404.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Failure { status: Some(404 | 410), .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// What to do at a route.
#[derive(Clone, Copy)]
pub enum Verb<'a> {
    Get,
    /// A file's bytes, where JSON would hold them in base64.
    GetRaw,
    Post(&'a Value),
    Patch(&'a Value),
    Delete,
}

pub struct Reply {
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Failure::other(format!("GitHub's reply is not as documented: {error}")))
    }

    pub fn location(&self) -> Option<&str> {
        self.header(LOCATION.as_str())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long to wait, if this is one of the two kinds of rate limit and not a missing permission.
    fn rate_limit_wait(&self, status: u16, message: &str) -> Option<Duration> {
        let seconds = |name| self.header(name)?.trim().parse::<u64>().ok();
        let until_reset = || {
            let reset =
                seconds("x-ratelimit-reset").filter(|_| seconds("x-ratelimit-remaining") == Some(0))?;
            Some(reset.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()).saturating_add(1))
        };
        let unnamed = (status == 429 || message.contains("rate limit")).then_some(SECONDARY_LIMIT_WAIT);
        seconds("retry-after")
            .or_else(until_reset)
            .map(Duration::from_secs)
            .or(unnamed)
            .filter(|_| matches!(status, 403 | 429))
    }
}

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    /// With any path, such as Enterprise Server's `/api/v3`.
    address: String,
    repository: String,
}

impl Api {
    pub fn new(address: &str, repository: &str, token: Option<&str>) -> Result<Self> {
        let invalid = |error: &dyn std::fmt::Display| {
            Failure::other(format!("cannot use GitHub's address {address}: {error}"))
        };
        let url = Url::parse(address).map_err(|error| invalid(&error))?;
        let mut headers = HeaderMap::new();
        headers.insert("x-github-api-version", HeaderValue::from_static(API_VERSION));
        if let Some(token) = token {
            let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
                .map_err(|_| Failure::other("`github-token` holds a line break or a control character"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let client = client_builder(&url).default_headers(headers).timeout(TIMEOUT).build();
        Ok(Self {
            client: client.map_err(|error| invalid(&describe_error(&error)))?,
            address: address.trim_end_matches('/').to_owned(),
            repository: repository.to_owned(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.send(Verb::Get, route).await?.json()
    }

    /// Every page of a list. A server that sends no link to a next page has only one.
    pub async fn pages<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        for page in 1..=MOST_PAGES {
            let joint = if route.contains('?') { '&' } else { '?' };
            let reply = self.send(Verb::Get, &format!("{route}{joint}per_page=100&page={page}")).await?;
            pages.push(reply.json()?);
            if !reply.header(LINK.as_str()).is_some_and(|links| links.contains(r#"rel="next""#)) {
                return Ok(pages);
            }
        }
        Err(Failure::other(format!("GitHub lists over {MOST_PAGES} pages at {route}")))
    }

    /// A route is under the repository unless it starts with a slash. A POST is repeated only after a rate
    /// limit, as after any other failure it may have gone through.
    pub async fn send(&self, verb: Verb<'_>, route: &str) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let (failure, limit_wait) = match self.exchange(verb, route).await {
                Ok((..400, reply)) => return Ok(reply),
                Ok((status, reply)) => refusal(verb, route, status, &reply),
                Err(error) => (
                    Failure::other(format!("cannot reach GitHub: {}", describe_error(&error.without_url()))),
                    None,
                ),
            };
            let may_repeat = failure.is_ambiguous() && !matches!(verb, Verb::Post(_));
            match limit_wait.or(may_repeat.then(|| backoff(attempt))) {
                Some(wait) if attempt < ATTEMPTS && wait <= LONGEST_WAIT => tokio::time::sleep(wait).await,
                _ => return Err(failure),
            }
            attempt += 1;
        }
    }

    async fn exchange(&self, verb: Verb<'_>, route: &str) -> reqwest::Result<(u16, Reply)> {
        let Self { client, address, repository } = self;
        let url = match route.strip_prefix('/') {
            Some(route) => format!("{address}/{route}"),
            None => format!("{address}/repos/{repository}/{route}"),
        };
        let request = match verb {
            Verb::Get | Verb::GetRaw => client.get(url),
            Verb::Post(body) => {
                client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string())
            }
            Verb::Patch(body) => {
                client.patch(url).header(CONTENT_TYPE, "application/json").body(body.to_string())
            }
            Verb::Delete => client.delete(url),
        };
        let media = match verb {
            Verb::GetRaw => "application/vnd.github.raw+json",
            _ => "application/vnd.github+json",
        };
        let mut response = request.header(ACCEPT, media).send().await?;
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        Ok((status, Reply { headers, body: response.bytes().await?.into() }))
    }
}

/// The wait after a request's nth failure.
pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(500) * attempt * attempt
}

/// A text as one part of a URL.
pub fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

fn refusal(verb: Verb, route: &str, status: u16, reply: &Reply) -> (Failure, Option<Duration>) {
    let body: Value = reply.json().unwrap_or_default();
    let said = body["message"].as_str().unwrap_or("no message");
    let wait = reply.rate_limit_wait(status, said);
    let scope = match route.split(['/', '?']).next() {
        Some("actions") => "actions",
        Some("check-runs") => "checks",
        Some("issues" | "pulls") => "pull-requests",
        _ => "contents",
    };
    let level =
        if matches!(verb, Verb::Get | Verb::GetRaw) && scope != "pull-requests" { "read" } else { "write" };
    let advice = match (status, wait) {
        (_, Some(wait)) => format!(". Its rate limit asks for a wait of {} s", wait.as_secs()),
        (401, _) => ". Check `github-token`".to_owned(),
        (403, _) => format!(". Add `{scope}: {level}` to the workflow's `permissions`"),
        _ => String::new(),
    };
    let route = route.split('?').next().unwrap_or(route);
    (
        Failure {
            status: Some(status),
            message: format!("GitHub answered {status} ({}) for {route}{advice}", shorten(said, 200)),
        },
        wait,
    )
}
