//! Posting JSON to a provider, and what its refusals mean.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderValue};
use serde_json::Value;
use url::Url;

use super::{Fault, FaultKind, Fingerprint};
use crate::error::{Error, Result};
use crate::text::{one_line, shorten};

const LARGEST_REPLY: usize = 32 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const QUOTA_CODES: [&str; 5] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "project_spend_limit_exceeded",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
];
/// Every server words a prompt that is too long differently.
const OVERFLOW_PHRASES: [&str; 7] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "string_above_max_length",
];

/// An address, and the key that may be sent to it.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    /// The key, if one is needed, or why the needed one is missing.
    key: std::result::Result<Option<String>, String>,
    headers: HeaderMap,
    client: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
}

impl Endpoint {
    /// The endpoint under `base`. A missing key is a fault only once a request needs it.
    pub fn new(base: &str, key: std::result::Result<Option<String>, String>) -> Result<Self> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Error::Config("this is not an http or https address. Write it like https://host/v1".into())
        })?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{path}/chat/completions"));
        Ok(Self { url, key, headers: HeaderMap::new(), client: Arc::default() })
    }

    /// Sends a header with every request, if its value can be one.
    pub fn with_header(mut self, name: &'static str, value: Option<&str>) -> Self {
        if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
            self.headers.insert(name, value);
        }
        self
    }

    /// Whether this is the provider's own address, where a model's name fixes its behaviour.
    pub fn is_hosted(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host == "api.openai.com" || host.ends_with(".api.openai.com")
    }

    /// Whether the address is on this machine, which a container cannot see.
    pub fn is_local(&self) -> bool {
        matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }

    pub(super) fn missing_key(&self) -> Option<&str> {
        self.key.as_ref().err().map(String::as_str)
    }

    /// A hash of the address without its credentials.
    pub fn address(&self) -> Fingerprint {
        let origin = self.url.origin().ascii_serialization();
        let credentials = crate::secrets::url_credentials(self.url.as_str());
        let query = self.url.query().unwrap_or_default().split('&');
        let public = query.filter(|pair| !credentials.iter().any(|secret| pair.ends_with(secret)));
        Fingerprint::of([&*origin, self.url.path()].into_iter().chain(public))
    }

    /// A hash of the address and the key.
    pub fn account(&self) -> Fingerprint {
        Fingerprint::of([self.url.as_str(), self.key.as_ref().map_or("", |key| key.as_deref().unwrap_or(""))])
    }

    pub(super) async fn post(&self, body: Vec<u8>, timeout: Duration) -> Result<Response, Fault> {
        let client = self.client.get_or_init(|| client_builder(&self.url).build()).as_ref();
        let client = client.map_err(|error| FaultKind::BadAccount.because(describe_error(error)))?;
        let mut request = client.post(self.url.clone()).headers(self.headers.clone());
        if let Ok(Some(key)) = &self.key {
            request = request.bearer_auth(key);
        }
        let lost = |error: reqwest::Error| match error {
            error if error.is_builder() => FaultKind::BadAccount
                .because("the key holds a character that no header may hold. Set it again"),
            error if error.is_timeout() && !error.is_connect() => FaultKind::Transient
                .because(format!("no reply within {} s (`retry.timeout`)", timeout.as_secs_f64())),
            error => FaultKind::Transient.because(format!(
                "cannot reach {}: {}",
                self.url.origin().ascii_serialization(),
                describe_error(&error.without_url())
            )),
        };
        let request = request.header(header::CONTENT_TYPE, "application/json").timeout(timeout).body(body);
        let mut response = request.send().await.map_err(lost)?;
        let body = read_body(&mut response, LARGEST_REPLY).await.map_err(lost)?;
        let body =
            body.ok_or_else(|| FaultKind::Unreached.because("the reply is over 32 MiB. Set `max_tokens`"))?;
        Ok(Response {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }
}

/// A client for one address. It follows no redirect, as that could carry a key to another host.
pub fn client_builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("eval-action/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    // Reading the system's certificates takes longer than a small run does.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// A response's body, or none once it has passed `most` bytes.
pub async fn read_body(response: &mut reqwest::Response, most: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > most {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// An error's root cause, which is the part that says what happened.
pub fn describe_error(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

pub(super) struct Response {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

/// An error body, as far as it can be read.
pub(super) struct Complaint {
    status: u16,
    message: String,
    /// The error's type, code, parameter and message, in lower case.
    clues: String,
}

impl Complaint {
    pub fn mentions(&self, word: &str) -> bool {
        self.clues.contains(word)
    }

    /// Whether the request itself is what the server objects to.
    pub fn is_about_request(&self) -> bool {
        matches!(self.status, 400 | 413 | 422)
    }

    pub fn is_overflow(&self) -> bool {
        self.status == 413 || OVERFLOW_PHRASES.iter().any(|phrase| self.mentions(phrase))
    }

    pub fn reason(&self) -> String {
        format!("HTTP {}: {}", self.status, self.message.trim_end_matches('.'))
    }
}

impl Response {
    pub fn complaint(&self) -> Complaint {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").or(json.pointer("/choices/0/error")).unwrap_or(json);
        let text = |name: &str| error.get(name).and_then(Value::as_str);
        let raw = String::from_utf8_lossy(&self.body);
        let message = text("message").or(error.as_str()).or(text("detail")).unwrap_or(&raw);
        let clues = [text("type"), text("code"), text("param"), Some(message)].map(Option::unwrap_or_default);
        // Some gateways answer 200, and put the true status in the body.
        let inner_status =
            error.get("code").and_then(Value::as_u64).and_then(|code| u16::try_from(code).ok());
        let status = inner_status.filter(|_| self.status == 200).unwrap_or(self.status);
        Complaint { status, message: message.to_owned(), clues: clues.join(" ").to_lowercase() }
    }

    /// What the runner should do about a response that holds no answer.
    pub fn fault(&self, complaint: &Complaint) -> Fault {
        let out_of_quota = complaint.status == 402 || QUOTA_CODES.iter().any(|code| complaint.mentions(code));
        let (kind, advice) = match (complaint.status, self.header("x-should-retry")) {
            _ if out_of_quota => (FaultKind::BadAccount, ". The account is out of credit or quota"),
            (400 | 403 | 413 | 422, _) if complaint.is_overflow() => (FaultKind::Rejected, ""),
            (403, _) if complaint.mentions("flagged") => (FaultKind::Unreached, ""),
            (403, _) if complaint.mentions("model") => {
                (FaultKind::BadTarget, ". Check that the key may use this model")
            }
            (401 | 403, _) => (FaultKind::BadAccount, ". Check the API key"),
            (404 | 405 | 410, _) => (FaultKind::BadTarget, ". Check the model's name and the address"),
            (300..400, _) => (FaultKind::BadTarget, ". Redirects are not followed: set the final address"),
            (_, Some("false")) => (FaultKind::Unreached, ""),
            (429, _) => (FaultKind::Throttled, ""),
            (_, Some("true")) | (200..300 | 408 | 409 | 498 | 500.., _) => (FaultKind::Transient, ""),
            _ => (FaultKind::Unreached, ""),
        };
        // The runner scrubs and then shortens. This cut only bounds the work, far past what it keeps.
        let reason = format!("{}{advice}", one_line(&shorten(&complaint.reason(), 20_000)));
        Fault { kind, reason, wait: self.wait() }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    fn wait(&self) -> Option<Duration> {
        let seconds = |name: &str, unit: f64| {
            Duration::try_from_secs_f64(self.header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        let until_date = || {
            let date = httpdate::parse_http_date(self.header("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        };
        seconds("retry-after-ms", 1e-3).or_else(|| seconds("retry-after", 1.0)).or_else(until_date)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(status: u16, headers: &[(&'static str, &str)], body: &str) -> Fault {
        let headers =
            headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let response = Response { status, headers, body: body.into() };
        response.fault(&response.complaint())
    }

    #[test]
    fn each_refusal_has_its_kind() {
        for (status, body, kind) in [
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, FaultKind::Throttled),
            (429, r#"{"error":{"type":"insufficient_quota"}}"#, FaultKind::BadAccount),
            (200, r#"{"error":{"code":429,"message":"busy"}}"#, FaultKind::Throttled),
            (200, "<html>", FaultKind::Transient),
            (400, r#"{"error":{"code":"context_length_exceeded"}}"#, FaultKind::Rejected),
            (400, r#"[{"error":{"message":"odd"}}]"#, FaultKind::Unreached),
            (401, "", FaultKind::BadAccount),
            (404, "", FaultKind::BadTarget),
            (529, "<html>", FaultKind::Transient),
        ] {
            assert_eq!(fault(status, &[], body).kind, kind, "{status} {body}");
        }
        assert_eq!(fault(500, &[("x-should-retry", "false")], "").kind, FaultKind::Unreached);
    }

    #[test]
    fn a_wait_is_read_in_each_spelling() {
        let wait = |headers: &[(&'static str, &str)]| fault(429, headers, "").wait;
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(Duration::from_millis(1500)));
        assert_eq!(
            wait(&[("retry-after", "9"), ("retry-after-ms", "250")]),
            Some(Duration::from_millis(250))
        );
        assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(Duration::ZERO));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }

    #[test]
    fn credentials_are_not_part_of_an_address() {
        let address = |base| Endpoint::new(base, Ok(None)).unwrap().address();
        assert_eq!(address("http://a:one@h/v1/?key=1&v=2"), address("http://h/v1?key=9&v=2"));
        assert_ne!(address("http://h/v1?v=1"), address("http://h/v1?v=2"));
    }
}
