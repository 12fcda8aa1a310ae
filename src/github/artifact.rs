//! Artifacts: uploaded through the runner's service, listed and downloaded through REST.

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::api::{Api, Failure, Result, Verb, encoded, if_found};
use super::archive;
use super::runtime::{LARGEST_DOWNLOAD, Runtime, field};

#[derive(Deserialize)]
pub struct Artifact {
    pub id: u64,
    name: String,
    #[serde(default)]
    expired: bool,
    #[serde(default)]
    size_in_bytes: usize,
    digest: Option<String>,
    pub workflow_run: Option<Origin>,
}

/// The run that uploaded an artifact.
#[derive(Deserialize)]
pub struct Origin {
    pub id: Option<u64>,
    pub repository_id: Option<u64>,
    pub head_repository_id: Option<u64>,
    pub head_branch: Option<String>,
    pub head_sha: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    artifacts: Vec<Artifact>,
}

/// The unexpired artifacts of a name, of one run or of all, newest first. Anyone may have uploaded them.
pub async fn list(api: &Api, name: &str, run: Option<u64>) -> Result<Vec<Artifact>> {
    let scope = run.map(|run| format!("runs/{run}/")).unwrap_or_default();
    let pages: Vec<Page> = api.pages(&format!("actions/{scope}artifacts?name={}", encoded(name))).await?;
    let mut artifacts: Vec<_> = pages.into_iter().flat_map(|page| page.artifacts).collect();
    artifacts.retain(|artifact| artifact.name == name && !artifact.expired);
    artifacts.sort_by_key(|artifact| std::cmp::Reverse(artifact.id));
    Ok(artifacts)
}

impl Artifact {
    /// A file of the artifact, or why the artifact is unfit. The outer error means that GitHub failed.
    pub async fn download(
        &self,
        api: &Api,
        runtime: &Runtime,
        file: &str,
    ) -> Result<std::result::Result<Vec<u8>, String>> {
        if self.size_in_bytes > LARGEST_DOWNLOAD {
            return Ok(Err("it is over 512 MiB".into()));
        }
        let Some(reply) = if_found(api.send(Verb::Get, &format!("actions/artifacts/{}/zip", self.id)).await)?
        else {
            return Ok(Err("it has expired".into()));
        };
        let location = reply
            .location()
            .ok_or_else(|| Failure::other("GitHub gave no address to download an artifact from"))?;
        let bytes = runtime.download(location).await?;
        if self.digest.as_ref().is_some_and(|stated| *stated != digest(&bytes)) {
            return Ok(Err("its checksum is wrong".into()));
        }
        Ok(archive::unpack(file, &bytes).map_err(|failure| failure.message))
    }
}

/// Uploads one file as an artifact of this run, and gives its id if the service told it.
pub async fn upload(runtime: &Runtime, name: &str, file: &str, content: &[u8]) -> Result<Option<u64>> {
    let (run, job) = runtime.backend_ids().ok_or_else(|| {
        Failure::other("the runner gave no token for artifacts, as it does to a `uses:` step")
    })?;
    let call = async |method: &str, mut body: serde_json::Value| {
        (body["workflow_run_backend_id"], body["workflow_job_run_backend_id"], body["name"]) =
            (json!(run), json!(job), json!(name));
        let reply = runtime.twirp(&format!("ArtifactService/{method}"), body).await?;
        if reply["ok"] == true {
            Ok(reply)
        } else {
            Err(Failure::other(format!("the runner's storage refused {method}")))
        }
    };
    // Version 4 is a plain zip. Later ones add a media type, which `act` refuses.
    let create = || call("CreateArtifact", json!({"version": 4}));
    let created = match create().await {
        // An earlier attempt of this run has uploaded the name.
        Err(Failure { status: Some(409), .. }) => {
            call("DeleteArtifact", json!({})).await?;
            create().await?
        }
        other => other?,
    };
    let bytes = archive::pack(file, content)?;
    runtime.upload(field(&created, "signed_upload_url").unwrap_or_default(), &bytes).await?;
    let finalized =
        call("FinalizeArtifact", json!({"size": bytes.len().to_string(), "hash": digest(&bytes)})).await?;
    Ok(field(&finalized, "artifact_id").and_then(|id| id.parse().ok()))
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}
