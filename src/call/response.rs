//! What the status, the headers and the body of a response say went wrong.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Fault, FaultKind};
use crate::json::is_said;

/// What came back.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Response {
    /// What the runner should do about a response that holds no answer, going by its status.
    pub fn fault(&self) -> Fault {
        let (kind, advice) = match (self.status, self.header("x-should-retry")) {
            (401..=403, _) => (FaultKind::BadAccount, "Check the credentials"),
            (404 | 405 | 410, _) => (FaultKind::BadTarget, "Check the address"),
            (300..=399, _) => (FaultKind::BadTarget, "Redirects are not followed: set the final address"),
            (413, _) => (FaultKind::Rejected, ""),
            (_, Some("false")) => (FaultKind::Unreached, ""),
            (429, _) => (FaultKind::Throttled, ""),
            (_, Some("true")) | (200..300 | 408 | 409 | 500.., _) => (FaultKind::Transient, ""),
            _ => (FaultKind::Unreached, ""),
        };
        self.fault_of(kind, advice)
    }

    /// A fault that gives the status, the server's own words and then the advice, which may be empty.
    pub fn fault_of(&self, kind: FaultKind, advice: &str) -> Fault {
        // It is left whole. The runner scrubs and only then shortens, as a cut could leave half a secret.
        let message = self.message();
        let stop = if advice.is_empty() { "" } else { ". " };
        let reason = format!("HTTP {}: {}{stop}{advice}", self.status, message.trim().trim_end_matches('.'));
        Fault { kind, reason, wait: self.wait() }
    }

    /// The part of a JSON body that describes an error, in any of its usual places.
    pub fn error(&self) -> Value {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let mut places =
            ["/error", "/0/error", "/choices/0/error"].iter().filter_map(|place| json.pointer(place));
        places.find(|error| is_said(error)).unwrap_or(&json).clone()
    }

    /// The error's message, or else the whole body.
    pub fn message(&self) -> String {
        let error = self.error();
        let message =
            ["/message", "/Message", "", "/detail"].iter().find_map(|place| error.pointer(place)?.as_str());
        message.map_or_else(|| String::from_utf8_lossy(&self.body).into_owned(), str::to_owned)
    }

    /// Whether the body is a whole web page, as a proxy, a firewall or a site under maintenance sends.
    pub(crate) fn is_web_page(&self) -> bool {
        let body = self.body.trim_ascii_start();
        let starts_with =
            |tag: &[u8]| body.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        starts_with(b"<!doctype html") || starts_with(b"<html")
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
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
        Response { status, headers, body: body.into() }.fault()
    }

    #[test]
    fn a_status_has_its_kind_unless_a_header_overrules_it() {
        assert_eq!(fault(529, &[], "<html>").kind, FaultKind::Transient);
        assert_eq!(fault(500, &[("x-should-retry", "false")], "").kind, FaultKind::Unreached);
        assert_eq!(fault(400, &[("x-should-retry", "true")], "").kind, FaultKind::Transient);
        assert_eq!(
            fault(401, &[], r#"{"detail": "Unknown."}"#).reason,
            "HTTP 401: Unknown. Check the credentials"
        );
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
}
