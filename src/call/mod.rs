//! A [`Call`] is one request and what came of it. A [`Backend`] is something that can be asked.

mod backend;
mod command;
mod fingerprint;
mod history;
mod http;
mod price;
pub(crate) mod provider;
mod request;
mod response;
pub(crate) mod service;
mod target;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use backend::{Attempt, Backend, Fault, FaultKind, Log};
pub use command::{Program, ProgramBackend};
pub use fingerprint::Fingerprint;
pub use http::Endpoint;
pub(crate) use http::{client_builder, describe_error, read_body};
pub use price::Price;
pub use provider::{ChatModel, Format};
pub use request::{Message, Request, Role};
pub use response::Response;
pub use target::{Access, Answers, Target, Trust};

/// Why an answer ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// It was complete.
    #[default]
    Stop,
    /// It reached the limit on output.
    CutOff,
    /// The model or a filter declined.
    Refused,
}

impl Finish {
    fn is_stop(&self) -> bool {
        *self == Self::Stop
    }
}

/// What a provider billed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// All input.
    pub input: u32,
    /// All output, reasoning included.
    pub output: u32,
}

/// An answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The answer, without reasoning.
    pub text: String,
    /// Why it ended.
    #[serde(default, skip_serializing_if = "Finish::is_stop")]
    pub finish: Finish,
    /// What was billed, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// Its price in US dollars, as the target or the price table gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The model that the provider says it used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_version: Option<Box<str>>,
    /// Whether the model refused the default temperature, and was asked without one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub temperature_dropped: bool,
    /// What else a service said, such as a conversation's id. It gets this back in later turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Box<Map<String, Value>>>,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// The ways for a request to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// There is an answer to score.
    Answered(Reply),
    /// The target is at fault, and will be again: the prompt is too long.
    Rejected(String),
    /// The target is at fault this time: it crashed or hung.
    Failed(String),
    /// Nothing is known of the target: an outage, a limit or a bad key was in the way.
    Unreached(String),
}

/// One request, with its reply and time. It is the only thing that is ever cached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The hash of all that decides the reply.
    pub fingerprint: Fingerprint,
    /// When it ended, in seconds since 1970.
    pub at: i64,
    /// How long the last attempt took. A recorded answer took no time that we know of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// How many attempts came before the last.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retries: u32,
    /// How it ended.
    pub outcome: Outcome,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Call {
    /// A call that has just ended.
    pub fn new(fingerprint: Fingerprint, outcome: Outcome, took: Option<Duration>) -> Self {
        let seconds = took.map(|took| took.as_micros() as f64 / 1e6);
        Self { fingerprint, at: jiff::Timestamp::now().as_second(), seconds, retries: 0, outcome }
    }

    /// The answer, if there is one.
    pub fn reply(&self) -> Option<&Reply> {
        match &self.outcome {
            Outcome::Answered(reply) => Some(reply),
            _ => None,
        }
    }

    /// Why there is no answer, if there is none.
    pub fn trouble(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Answered(_) => None,
            Outcome::Rejected(reason) | Outcome::Failed(reason) | Outcome::Unreached(reason) => Some(reason),
        }
    }

    /// Whether a later run may use this in place of asking. A crash may have been someone's outage.
    pub fn is_reusable(&self) -> bool {
        matches!(self.outcome, Outcome::Answered(_) | Outcome::Rejected(_))
    }
}
