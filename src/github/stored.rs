//! A commit's stored results: where a branch's run puts them, and the checks before they are believed.

use serde::Deserialize;

use super::Action;
use super::api::{Result, if_found};
use super::artifact::{self, Artifact};
use crate::report::Text;
use crate::results::Results;

const FILE: &str = "results.json";
/// The events in which no one's unmerged code or data takes part.
const TRUSTED_EVENTS: [&str; 3] = ["push", "schedule", "workflow_dispatch"];

#[derive(Deserialize)]
struct WorkflowRun {
    event: String,
    path: String,
}

impl Action<'_> {
    pub(super) async fn store(&self, commit: &str, results: &[u8]) -> Result<()> {
        let name = self.stored_name(commit);
        match artifact::upload(&self.runtime, &name, FILE, results).await {
            Err(_) if self.stores_in_cache() => {
                let key = format!("{name}-{}", jiff::Timestamp::now().as_microsecond());
                self.cache().save_to_first_version(&key, results).await
            }
            other => other.map(drop),
        }
    }

    /// The results that the base branch stored for a commit. Unfit ones are passed over, with a remark.
    pub(super) async fn stored(&self, commit: &str, remarks: &mut Vec<Text>) -> Result<Option<Results>> {
        let name = self.stored_name(commit);
        let mut believe = |content: std::result::Result<Vec<u8>, String>| {
            let results = content.and_then(|content| checked(&content, commit));
            results
                .inspect_err(|why| {
                    remarks.push(Text::citing(
                        "Stored results were passed over:",
                        &format!("{commit:.7}: {why}"),
                    ))
                })
                .ok()
        };
        let artifacts = match artifact::list(&self.api, &name, None).await {
            Err(failure) if failure.status == Some(404) && self.stores_in_cache() => Vec::new(),
            listed => listed?,
        };
        for artifact in artifacts {
            if self.is_from_base_branch(&artifact, commit).await?
                && let Some(results) = believe(artifact.download(&self.api, &self.runtime, FILE).await?)
            {
                return Ok(Some(results));
            }
        }
        if !self.stores_in_cache() {
            return Ok(None);
        }
        // A pull request can save any key, but only in a scope of its own.
        let is_trusted =
            |scope: &str| scope.strip_prefix("refs/heads/").is_some_and(|branch| self.job.builds_on(branch));
        let prefix = format!("{name}-");
        let entry = self.cache().restore_from_first_version(&[&prefix]).await?;
        let entry = entry
            .filter(|entry| entry.key.starts_with(&prefix) && entry.scope.as_deref().is_some_and(is_trusted));
        Ok(entry.and_then(|entry| believe(Ok(entry.content))))
    }

    /// Any run, a fork's too, can upload an artifact of any name, from a branch of any name.
    async fn is_from_base_branch(&self, artifact: &Artifact, commit: &str) -> Result<bool> {
        let origin = artifact.workflow_run.as_ref().filter(|origin| {
            origin.repository_id.is_some()
                && origin.head_repository_id == origin.repository_id
                && origin.head_sha.as_deref() == Some(commit)
                && origin.head_branch.as_deref().is_some_and(|branch| self.job.builds_on(branch))
        });
        let Some(run) = origin.and_then(|origin| origin.id) else {
            return Ok(false);
        };
        let run: Option<WorkflowRun> = if_found(self.api.get(&format!("actions/runs/{run}")).await)?;
        Ok(run.is_some_and(|run| {
            TRUSTED_EVENTS.contains(&&*run.event)
                && self.job.workflow.as_deref().is_none_or(|ours| run.path.split('@').next() == Some(ours))
        }))
    }

    /// Enterprise Server lacks the protocol for artifacts.
    fn stores_in_cache(&self) -> bool {
        self.runtime.cache_url.is_some()
            && (self.job.is_enterprise_server() || !self.runtime.has_results_service())
    }

    fn stored_name(&self, commit: &str) -> String {
        format!("eval-action-{}-{commit}", self.inputs.key())
    }
}

fn checked(content: &[u8], commit: &str) -> std::result::Result<Results, String> {
    let results = Results::parse_baseline(content).map_err(|error| error.to_string())?;
    if results.commit.as_deref() == Some(commit) {
        Ok(results)
    } else {
        Err("they are of another commit".into())
    }
}
