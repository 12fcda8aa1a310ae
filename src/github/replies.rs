//! A branch's or a pull request's own replies, kept in the cache as one bundle a run.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::api::{Failure, Result};
use super::cache::Cache;
use crate::call::{Call, Fingerprint};
use crate::pipeline::Cached;

/// How long a reply stays in a bundle, and in a branch's baseline.
pub const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Bundle {
    /// The commit that gave the replies in `same_code`.
    commit: String,
    replies: Cached,
}

pub struct Replies<'a> {
    cache: &'a Cache<'a>,
    prefix: String,
    commit: String,
}

impl<'a> Replies<'a> {
    /// `owner` tells apart all that must not share a bundle: the branch or pull request, and the shard.
    pub fn new(cache: &'a Cache<'a>, key: &str, owner: &str, commit: &str) -> Self {
        Self {
            cache,
            prefix: format!("eval-action-replies-{key}-{}-", Fingerprint::of([owner])),
            commit: commit.to_owned(),
        }
    }

    pub async fn restore(&self) -> Result<Cached> {
        let entry = self.cache.restore(&[&format!("{}{}-", self.prefix, self.commit), &self.prefix]).await?;
        let bundle = entry
            .filter(|entry| entry.key.starts_with(&self.prefix))
            .and_then(|entry| serde_json::from_slice(&entry.content).ok());
        Ok(match bundle {
            Some(Bundle { commit, replies }) if commit == self.commit => replies,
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
        let content =
            serde_json::to_vec(&Bundle { commit: self.commit.clone(), replies }).map_err(Failure::other)?;
        self.cache.save(&format!("{}{}-{}", self.prefix, self.commit, now.as_microsecond()), &content).await
    }
}
