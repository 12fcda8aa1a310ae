//! A [`Call`] is one request and what came of it. A [`Backend`] is something that can be asked.

mod command;
mod fingerprint;
mod history;
mod http;
mod price;
pub(crate) mod provider;
pub(crate) mod service;
mod target;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use command::{Program, ProgramBackend};
pub use fingerprint::Fingerprint;
pub use http::{Endpoint, Response};
pub(crate) use http::{client_builder, describe_error, read_body};
pub use price::Price;
pub use provider::{ChatModel, Format};
pub use target::{Access, Answers, Target, Trust};

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The instructions.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    /// Its name in the chat format.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: String,
    /// What else a service said with it, and wants back.
    #[serde(flatten, skip_deserializing)]
    pub extra: Option<Box<Map<String, Value>>>,
}

impl Message {
    /// A turn.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), extra: None }
    }
}

/// All that a target is told.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// Named values, for a function or a service that takes the row's columns.
    pub arguments: Map<String, Value>,
    /// The JSON Schema of the reply, for a model that can be held to one.
    pub schema: Option<Arc<Value>>,
}

impl From<Vec<Message>> for Request {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

impl Request {
    /// The messages as one text, for a target that knows no roles.
    pub fn text(&self) -> String {
        self.messages.iter().map(|message| &*message.content).collect::<Vec<_>>().join("\n\n")
    }

    /// The fingerprint of asking this of a target, on one occasion.
    pub fn fingerprint(&self, target: Fingerprint, occasion: &[u8]) -> Fingerprint {
        let turns = self.messages.iter().flat_map(|message| [message.role.name(), &message.content]);
        let extras: Vec<_> = self.messages.iter().filter_map(|message| message.extra.as_ref()).collect();
        let rest = (!self.arguments.is_empty() || self.schema.is_some() || !extras.is_empty())
            .then(|| serde_json::json!([self.arguments, self.schema, extras]).to_string());
        let texts = turns.chain(rest.as_deref()).map(str::as_bytes);
        Fingerprint::of([target.as_ref(), occasion].into_iter().chain(texts))
    }
}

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

/// Why one attempt gave no answer, which tells the runner what to do next.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// What kind of trouble it is.
    pub kind: FaultKind,
    /// The cause, for a person.
    pub reason: String,
    /// How long the other side asked us to wait.
    pub wait: Option<Duration>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// Worth another attempt soon.
    Transient,
    /// Too many requests: everyone slows down.
    Throttled,
    /// This row is unreached, and other rows may not be.
    Unreached,
    /// See [`Outcome::Rejected`].
    Rejected,
    /// See [`Outcome::Failed`].
    Failed,
    /// No request to this target can work: the model, a setting or the program is wrong.
    BadTarget,
    /// No request on this key can work: it is wrong, missing or out of quota.
    BadAccount,
}

impl FaultKind {
    /// A fault of this kind.
    pub fn because(self, reason: impl Into<String>) -> Fault {
        Fault { kind: self, reason: reason.into(), wait: None }
    }
}

/// Takes a line that a target wrote for its own log.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// What a backend needs for one attempt, besides the request.
pub struct Attempt {
    /// How long it may take.
    pub timeout: Duration,
    /// Where a program's standard error goes.
    pub log: Log,
    /// Whether the request gets no further attempt.
    pub is_last: bool,
}

/// Something that answers requests. Pacing, retries and reuse are the runner's job.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Why no request can be made at all, such as a key that is not set.
    fn obstacle(&self) -> Option<&str> {
        None
    }

    /// What its tokens cost, where a config's entry gives no `price`.
    fn price(&self) -> Option<Price> {
        None
    }

    /// Does the slow work that its first request needs, so that this does not count as that request's time.
    async fn prepare(&self) {}

    /// Makes one attempt, and gives up after [`Attempt::timeout`].
    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault>;
}
