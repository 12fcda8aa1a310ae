//! What the runner says about this job: the repository, the commit and the event.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::secrets::Environment;

const DEPENDABOT: &str = "dependabot[bot]";

pub struct Job {
    pub api_url: String,
    pub graphql_url: Option<String>,
    pub server_url: String,
    pub repository: String,
    /// The commit that the event is about. For a pull request, its test merge.
    pub sha: String,
    pub run_id: Option<u64>,
    /// The workflow's file, from the repository's root.
    pub workflow: Option<String>,
    pub default_branch: Option<String>,
    pub trigger: Trigger,
}

pub enum Trigger {
    PullRequest(PullRequest),
    /// `number` is the pull request at the head of the group.
    MergeGroup {
        base_sha: String,
        base_branch: String,
        number: Option<u64>,
    },
    /// A run on a branch, whose results become that commit's baseline.
    Branch {
        branch: String,
        is_push: bool,
    },
    /// Another run has ended, and may have left a report that it could not publish.
    WorkflowRun(OtherRun),
}

pub struct PullRequest {
    pub number: u64,
    pub head_sha: String,
    /// This can be older than the commit that the test merge sits on.
    pub base_sha: Option<String>,
    pub base_branch: String,
    /// From a fork or from Dependabot, and so without secrets or a token that writes.
    pub is_restricted: bool,
}

pub struct OtherRun {
    pub id: u64,
    pub is_pull_request: bool,
    pub head_sha: String,
    /// `owner:branch`.
    pub head: String,
    pub head_repository_id: Option<u64>,
}

impl Job {
    pub fn read(environment: &Environment) -> Result<Self> {
        let optional = |name: &str| environment.get(name).map(str::to_owned);
        let required = |name: &str| {
            optional(name).ok_or_else(|| {
                Error::Config(format!(
                    "{name} is not set. `github` is for GitHub Actions; anywhere else, use `eval-action run`"
                ))
            })
        };
        let (event_name, repository, sha) =
            (required("GITHUB_EVENT_NAME")?, required("GITHUB_REPOSITORY")?, required("GITHUB_SHA")?);
        let payload = optional("GITHUB_EVENT_PATH")
            .and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
        let payload: Value = payload.unwrap_or_default();
        let trigger = trigger(&event_name, &payload, &repository, environment)?;
        let workflow = environment
            .get("GITHUB_WORKFLOW_REF")
            .and_then(|name| name.splitn(3, '/').nth(2)?.split('@').next());
        Ok(Self {
            api_url: optional("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into()),
            graphql_url: optional("GITHUB_GRAPHQL_URL"),
            server_url: optional("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into()),
            run_id: environment.get("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
            workflow: workflow.map(str::to_owned),
            default_branch: payload["repository"]["default_branch"].as_str().map(str::to_owned),
            repository,
            sha,
            trigger,
        })
    }

    /// The page of a run, which holds its job summary.
    pub fn link(&self, run_id: Option<u64>) -> Option<String> {
        Some(format!("{}/{}/actions/runs/{}", self.server_url, self.repository, run_id?))
    }

    /// The rule of GitHub's own toolkit.
    pub fn is_enterprise_server(&self) -> bool {
        let url = url::Url::parse(&self.server_url).ok();
        let host = url.as_ref().and_then(url::Url::host_str).unwrap_or_default();
        host != "github.com" && !host.ends_with(".ghe.com") && !host.ends_with(".localhost")
    }

    /// Whether a branch's stored results may be believed. A stacked pull request's ancestors are on the default branch.
    pub fn builds_on(&self, branch: &str) -> bool {
        branch == self.base_branch() || self.default_branch.as_deref() == Some(branch)
    }

    /// The branch whose stored results are this job's baseline.
    pub fn base_branch(&self) -> &str {
        match &self.trigger {
            Trigger::PullRequest(PullRequest { base_branch: branch, .. })
            | Trigger::MergeGroup { base_branch: branch, .. }
            | Trigger::Branch { branch, .. } => branch,
            Trigger::WorkflowRun(_) => "",
        }
    }
}

fn trigger(event: &str, payload: &Value, repository: &str, environment: &Environment) -> Result<Trigger> {
    let lacks =
        |pointer: &str| Error::Config(format!("the {event} event at GITHUB_EVENT_PATH has no {pointer}"));
    let optional = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str);
    let text = |pointer: &str| optional(pointer).map(str::to_owned).ok_or_else(|| lacks(pointer));
    let number =
        |pointer: &str| payload.pointer(pointer).and_then(Value::as_u64).ok_or_else(|| lacks(pointer));
    let branch = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
    Ok(match event {
        "pull_request" => {
            // The head's repository is null once a fork has been deleted.
            let is_fork = payload.pointer("/pull_request/head/repo").is_some_and(|head| {
                head.is_null()
                    || head["full_name"].as_str().is_some_and(|name| !name.eq_ignore_ascii_case(repository))
            });
            let people = [optional("/pull_request/user/login"), environment.get("GITHUB_ACTOR")];
            Trigger::PullRequest(PullRequest {
                number: number("/pull_request/number").or_else(|_| number("/number"))?,
                head_sha: text("/pull_request/head/sha")?,
                base_sha: text("/pull_request/base/sha").ok(),
                base_branch: branch(
                    optional("/pull_request/base/ref")
                        .or(environment.get("GITHUB_BASE_REF"))
                        .unwrap_or("main"),
                ),
                is_restricted: is_fork || people.contains(&Some(DEPENDABOT)),
            })
        }
        "merge_group" => Trigger::MergeGroup {
            base_sha: text("/merge_group/base_sha")?,
            base_branch: branch(&text("/merge_group/base_ref")?),
            // The ref ends in pr-NUMBER-SHA.
            number: text("/merge_group/head_ref")?
                .rsplit_once("/pr-")
                .and_then(|(_, end)| end.split('-').next()?.parse().ok()),
        },
        "push" | "schedule" | "workflow_dispatch" => {
            let name =
                environment.get("GITHUB_REF_NAME").or(environment.get("GITHUB_REF")).or(optional("/ref"));
            Trigger::Branch { branch: branch(name.unwrap_or("main")), is_push: event == "push" }
        }
        "workflow_run" => Trigger::WorkflowRun(OtherRun {
            id: number("/workflow_run/id")?,
            is_pull_request: optional("/workflow_run/event") == Some("pull_request"),
            head_sha: text("/workflow_run/head_sha")?,
            head: format!(
                "{}:{}",
                optional("/workflow_run/head_repository/full_name")
                    .and_then(|name| name.split('/').next())
                    .unwrap_or_default(),
                optional("/workflow_run/head_branch").unwrap_or_default()
            ),
            head_repository_id: number("/workflow_run/head_repository/id").ok(),
        }),
        "pull_request_target" => {
            return Err(Error::Config(
                "`pull_request_target` is refused: a fork's config could send your keys anywhere. Use \
                 `pull_request`, and a `workflow_run` job to publish the reports of forks"
                    .into(),
            ));
        }
        _ => {
            return Err(Error::Config(format!(
                "the event `{event}` names no commit to compare with. Use pull_request, merge_group, push, \
                 schedule or workflow_dispatch"
            )));
        }
    })
}
