//! The one comment on a pull request, and the acceptances among the others.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::{self, Api, Result, Verb, encoded, if_found};
use crate::verdict::Acceptance;

/// Under GitHub's limit of 65,536, whether it counts bytes or characters.
pub const MOST_BYTES: usize = 65_000;
const ACTIONS_BOT: &str = "github-actions[bot]";
const CREATE_ATTEMPTS: u32 = 3;
/// Each author costs a request, and anyone can comment.
const MOST_ACCEPTING_AUTHORS: usize = 20;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    html_url: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

/// A pull request's comments.
pub struct Thread<'a> {
    api: &'a Api,
    /// The address under which GraphQL is served, and the token, for asking who that is where REST will not say.
    graphql: Option<(&'a str, Option<&'a str>)>,
    number: u64,
    own_login: OnceCell<Option<String>>,
}

impl<'a> Thread<'a> {
    pub fn new(api: &'a Api, graphql: Option<(&'a str, Option<&'a str>)>, number: u64) -> Self {
        Self { api, graphql, number, own_login: OnceCell::new() }
    }

    pub async fn head_sha(&self) -> Result<Option<String>> {
        let pull: Value = self.api.get(&format!("pulls/{}", self.number)).await?;
        Ok(pull["head"]["sha"].as_str().map(str::to_owned))
    }

    /// The acceptances by people with write permission, oldest first.
    pub async fn acceptances(&self) -> Result<Vec<Acceptance>> {
        let mut may_write: HashMap<String, bool> = HashMap::new();
        let mut acceptances = Vec::new();
        for comment in self.list().await?.into_iter().rev() {
            let Some(((id, reason), User { login })) =
                comment.body.as_deref().and_then(accept_command).zip(comment.user)
            else {
                continue;
            };
            if !may_write.contains_key(&login) && may_write.len() < MOST_ACCEPTING_AUTHORS {
                let access: Option<Value> =
                    if_found(self.api.get(&format!("collaborators/{}/permission", encoded(&login))).await)?;
                // GitHub gives `write` for the maintain role too.
                let is_writer =
                    |access: Value| matches!(access["permission"].as_str(), Some("admin" | "write"));
                may_write.insert(login.clone(), access.is_some_and(is_writer));
            }
            if may_write.get(&login) == Some(&true) {
                acceptances.insert(0, Acceptance { id, by: Some(login), reason });
            }
        }
        Ok(acceptances)
    }

    /// Updates our comment, or creates it if `may_create`. Gives its address, unless nothing was posted.
    pub async fn publish(
        &self,
        key: &str,
        markdown: &str,
        head_sha: &str,
        may_create: bool,
    ) -> Result<Option<String>> {
        let marker = format!("<!-- eval-action:{key} -->");
        let body = json!({"body": format!("{marker}\n{markdown}")});
        let mut created: Option<Comment> = None;
        // There is no upsert. A POST that failed may have gone through, and another run may post at the same
        // moment, so each POST is followed by another look.
        for attempt in 1.. {
            let mut ours = match (self.ours(&marker).await, &created) {
                (Err(_), Some(created)) => return Ok(created.html_url.clone()),
                (ours, _) => ours?,
            };
            if let Some(created) =
                created.as_ref().filter(|created| ours.iter().all(|comment| comment.id == created.id))
            {
                return Ok(created.html_url.clone());
            }
            if ours.is_empty() && !may_create {
                break;
            }
            if self.head_sha().await.ok().flatten().is_some_and(|present| present != head_sha) {
                // A newer push has its own run. If that run has updated our comment, it is the oldest, and stays.
                self.delete(
                    created
                        .iter()
                        .filter(|created| ours.first().is_some_and(|oldest| oldest.id != created.id)),
                )
                .await;
                break;
            }
            if !ours.is_empty() {
                let oldest = ours.remove(0);
                match if_found(
                    self.api.send(Verb::Patch(&body), &format!("issues/comments/{}", oldest.id)).await,
                )? {
                    // Someone has deleted it just now.
                    None if attempt < CREATE_ATTEMPTS => continue,
                    _ => self.delete(&ours).await,
                }
                return Ok(oldest.html_url);
            }
            match self
                .api
                .send(Verb::Post(&body), &format!("issues/{}/comments", self.number))
                .await
                .and_then(|reply| reply.json())
            {
                Ok(comment) => created = Some(comment),
                Err(failure) if failure.is_ambiguous() && attempt < CREATE_ATTEMPTS => {
                    tokio::time::sleep(api::backoff(attempt)).await
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(None)
    }

    async fn list(&self) -> Result<Vec<Comment>> {
        let pages: Vec<Vec<Comment>> = self.api.pages(&format!("issues/{}/comments", self.number)).await?;
        Ok(pages.into_iter().flatten().collect())
    }

    /// Anyone can paste a marker, so the author counts as well.
    async fn ours(&self, marker: &str) -> Result<Vec<Comment>> {
        let mut ours = Vec::new();
        for comment in self.list().await? {
            let is_marked = comment.body.as_deref().and_then(|body| body.lines().next()) == Some(marker);
            if let Some(User { login }) = comment.user.as_ref().filter(|_| is_marked)
                && (login == ACTIONS_BOT
                    || Some(login) == self.own_login.get_or_init(|| self.ask_login()).await.as_ref())
            {
                ours.push(comment);
            }
        }
        Ok(ours)
    }

    /// REST knows a person's token, and GraphQL an app's.
    async fn ask_login(&self) -> Option<String> {
        if let Ok(User { login }) = self.api.get("/user").await {
            return Some(login);
        }
        let (address, token) = self.graphql?;
        let reply = Api::new(address, "", token)
            .ok()?
            .send(Verb::Post(&json!({"query": "{ viewer { login } }"})), "/graphql")
            .await
            .ok()?;
        let viewer: Value = reply.json().ok()?;
        Some(format!("{}[bot]", viewer["data"]["viewer"]["login"].as_str()?.trim_end_matches("[bot]")))
    }

    async fn delete(&self, duplicates: impl IntoIterator<Item = &Comment>) {
        for comment in duplicates {
            // The other run may have deleted it first.
            let _ = self.api.send(Verb::Delete, &format!("issues/comments/{}", comment.id)).await;
        }
    }
}

/// The id and the reason of a comment that starts with `/eval accept`. One that merely quotes it does not count.
fn accept_command(body: &str) -> Option<(String, Option<String>)> {
    let mut words = body.split_whitespace();
    let (true, Some(id)) = (words.by_ref().take(2).eq(["/eval", "accept"]), words.next()) else {
        return None;
    };
    let reason = words.collect::<Vec<_>>().join(" ");
    Some((
        id.trim_matches(|letter: char| letter.is_ascii_punctuation()).to_owned(),
        (!reason.is_empty()).then_some(reason),
    ))
}
