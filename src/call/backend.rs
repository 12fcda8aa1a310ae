//! Something that can be asked, and the ways in which one attempt can go wrong.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::{Price, Reply, Request};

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

/// What a backend needs for one attempt, besides the request.
pub struct Attempt {
    /// How long it may take.
    pub timeout: Duration,
    /// Where a program's standard error goes.
    pub log: Log,
    /// Whether the request gets no further attempt.
    pub is_last: bool,
}

/// Takes a line that a target wrote for its own log.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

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
    /// See [`Outcome::Rejected`](super::Outcome::Rejected).
    Rejected,
    /// See [`Outcome::Failed`](super::Outcome::Failed).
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
