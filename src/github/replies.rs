//! A branch's or a pull request's own replies, kept in the cache as one bundle a run.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::api::{Failure, Result};
use super::cache::Cache;
use crate::call::{Call, Fingerprint};
use crate::pipeline::Cached;
use crate::secrets::{Environment, is_secret_name};

/// How long a reply stays in a bundle, and in a branch's baseline.
pub const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The variables of the runner's that say which step this is.
const STEP_VARIABLES: [&str; 3] = ["GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION"];
/// How the names start of variables that differ between two runs of one step. One that is missing here only costs reuse.
const VOLATILE_VARIABLES: [&str; 15] = [
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "INPUT_",
    "HOSTNAME",
    "COMPUTERNAME",
    "HOME",
    "PWD",
    "OLDPWD",
    "TMP",
    "TEMP",
    "XPC_",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_",
];

/// The hash of a commit, a step and its variables. Only where all are the same may an opaque target's replies be
/// reused: another job on the same commit may point the same app at another model.
pub fn setup(commit: &str, environment: &Environment) -> Fingerprint {
    let counts = |name: &str| {
        STEP_VARIABLES.contains(&name)
            || !(is_secret_name(name) || VOLATILE_VARIABLES.iter().any(|start| name.starts_with(start)))
    };
    let variables = environment.variables().filter(|(name, _)| counts(name));
    Fingerprint::of(variables.flat_map(|(name, value)| [&**name, &**value]).chain([commit]))
}

#[derive(Serialize, Deserialize)]
struct Bundle {
    /// The [`setup`] that gave the replies in `same_code`.
    setup: Fingerprint,
    replies: Cached,
}

pub struct Replies<'a> {
    cache: &'a Cache<'a>,
    prefix: String,
    setup: Fingerprint,
}

impl<'a> Replies<'a> {
    /// `owner` tells apart all that must not share a bundle: the branch or pull request, and the shard.
    pub fn new(cache: &'a Cache<'a>, key: &str, owner: &str, setup: Fingerprint) -> Self {
        Self { cache, prefix: format!("eval-action-replies-{key}-{}-", Fingerprint::of([owner])), setup }
    }

    pub async fn restore(&self) -> Result<Cached> {
        let entry = self.cache.restore(&[&format!("{}{}-", self.prefix, self.setup), &self.prefix]).await?;
        let bundle = entry
            .filter(|entry| entry.key.starts_with(&self.prefix))
            .and_then(|entry| serde_json::from_slice(&entry.content).ok());
        Ok(match bundle {
            Some(Bundle { setup, replies }) if setup == self.setup => replies,
            Some(Bundle { replies, .. }) => {
                Cached { same_code: Vec::new(), earlier: [replies.same_code, replies.earlier].concat() }
            }
            None => Cached::default(),
        })
    }

    pub async fn save(&self, mut replies: Cached, new: Vec<Arc<Call>>) -> Result<()> {
        let now = jiff::Timestamp::now();
        replies.earlier.retain(|call| now.as_second().abs_diff(call.at) <= LONGEST_LIFE.as_secs());
        replies.same_code.splice(..0, new);
        let content = serde_json::to_vec(&Bundle { setup: self.setup, replies }).map_err(Failure::other)?;
        self.cache.save(&format!("{}{}-{}", self.prefix, self.setup, now.as_microsecond()), &content).await
    }
}
