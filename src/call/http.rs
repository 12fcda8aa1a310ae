//! Posting to an address.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::{Fault, FaultKind, Fingerprint, Response};
use crate::error::{Error, Result};

const LARGEST_REPLY: usize = 32 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An address, and the headers that may be sent to it.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    headers: HeaderMap,
    obstacle: Option<String>,
    /// Whose address it is. One gateway may stand in for several services, with a key for each.
    pub service: Option<&'static str>,
    client: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
}

impl Endpoint {
    /// The endpoint at exactly this address. It is sent JSON, unless a `content-type` header says otherwise.
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::Config("this is not an http or https address. Write it like https://host/v1".into())
        })?;
        let headers = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let headers = headers.into_iter().collect();
        Ok(Self { url, headers, obstacle: None, service: None, client: Arc::default() })
    }

    /// Sends a header with every request. A value that could not be had is an [`obstacle`](Self::obstacle).
    pub fn with_header(mut self, name: HeaderName, value: Result<String>) -> Self {
        let value = value.map_err(|error| error.to_string()).and_then(|value| {
            HeaderValue::from_str(&value).map_err(|_| {
                format!("the value for `{name}` holds a character that no header may hold. Set it again")
            })
        });
        match value {
            Ok(mut value) => {
                value.set_sensitive(true);
                self.headers.insert(name, value);
            }
            Err(reason) => self.obstacle = self.obstacle.or(Some(reason)),
        }
        self
    }

    /// The endpoint at a path below this one. Each segment is escaped, so none can lead elsewhere.
    pub fn below<Segment: AsRef<str>>(&self, segments: impl IntoIterator<Item = Segment>) -> Self {
        let mut endpoint = self.clone();
        if let Ok(mut path) = endpoint.url.path_segments_mut() {
            // A URL drops tabs and line breaks, which could leave `..` behind.
            let segments = segments.into_iter().map(|segment| segment.as_ref().replace(char::is_control, ""));
            path.pop_if_empty().extend(segments);
        }
        endpoint
    }

    /// The address, with any credentials that it holds.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Whether the address is on this machine, which a container cannot see.
    pub fn is_local(&self) -> bool {
        matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }

    /// Why no request can be made, such as a header whose variable is not set.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// A hash of the address without its credentials.
    pub fn address(&self) -> Fingerprint {
        let origin = self.url.origin().ascii_serialization();
        let credentials = crate::secrets::url_credentials(self.url.as_str());
        let query = self.url.query().unwrap_or_default().split('&');
        let public = query.filter(|pair| !credentials.iter().any(|secret| pair.ends_with(secret)));
        Fingerprint::of([&*origin, self.url.path()].into_iter().chain(public))
    }

    /// A hash of the address and the headers.
    pub fn account(&self) -> Fingerprint {
        let values = self.headers.values().map(HeaderValue::as_bytes);
        Fingerprint::of([self.url.as_str().as_bytes()].into_iter().chain(values))
    }

    /// Builds the client. That is on another thread, as reading certificates would hold up the replies that are being timed.
    pub async fn prepare(&self) {
        let endpoint = self.clone();
        let _ = tokio::task::spawn_blocking(move || _ = endpoint.client()).await;
    }

    fn client(&self) -> &reqwest::Result<reqwest::Client> {
        self.client.get_or_init(|| client_builder(&self.url).build())
    }

    /// Makes one request. Any status is a response, and only the lack of one is a fault.
    pub async fn post(&self, body: Vec<u8>, timeout: Duration) -> Result<Response, Fault> {
        let client = self.client().as_ref();
        let client = client.map_err(|error| FaultKind::BadAccount.because(describe_error(error)))?;
        let lost = |error: reqwest::Error| match error {
            error if error.is_timeout() && !error.is_connect() => FaultKind::Transient
                .because(format!("no reply within {} s (`retry.timeout`)", timeout.as_secs_f64())),
            error => FaultKind::Transient.because(format!(
                "cannot reach {}: {}",
                self.url.origin().ascii_serialization(),
                describe_error(&error.without_url())
            )),
        };
        let request = client.post(self.url.clone()).headers(self.headers.clone()).timeout(timeout).body(body);
        let mut response = request.send().await.map_err(lost)?;
        let body = read_body(&mut response, LARGEST_REPLY).await.map_err(lost)?;
        let body = body.ok_or_else(|| FaultKind::Unreached.because("the reply is over 32 MiB"))?;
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
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// An error's root cause, which is the part that says what happened.
pub fn describe_error(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn credentials_are_not_part_of_an_address() {
        let address = |base| Endpoint::new(base).unwrap().address();
        assert_eq!(address("http://a:one@h/v1?key=1&v=2"), address("http://h/v1?key=9&v=2"));
        assert_ne!(address("http://h/v1?v=1"), address("http://h/v1?v=2"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_segment_leads_out_of_an_endpoint(segment in r"(\.|\.|\t|%2e){2,3}|[./\\?#@:a]{0,6}") {
            let below = Endpoint::new("http://h/v1/").unwrap().below([&segment, "x"]);
            prop_assert!(below.url.as_str().starts_with("http://h/v1/"), "{}", below.url);
            prop_assert!(below.url.path().ends_with("/x"), "{}", below.url);
        }
    }
}
