//! Jobs as GitHub's runner starts them, on commits of a project.

use std::process::Command;

use serde_json::{Value, json};

use super::github::{Commit, GitHub, REPOSITORY, REPOSITORY_ID, TOKEN, WORKFLOW};
use super::project::{Outcome, Project};
use super::storage::Storage;

const FORK_ID: u64 = 2;

pub struct Job<'a> {
    project: &'a Project,
    pub sha: String,
    pub run: usize,
    pub event: Value,
    variables: Vec<(String, String)>,
    /// The runner's own files.
    temporary: tempfile::TempDir,
}

impl GitHub {
    /// Commits the project's files, as they stand, and gives the commit's id.
    pub fn commit(&self, project: &Project, parents: impl IntoIterator<Item = String>) -> String {
        let root = project.path("");
        let entries =
            walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let named = entries.map(|entry| {
            (
                entry.path().strip_prefix(&root).unwrap().display().to_string(),
                std::fs::read(entry.path()).unwrap(),
            )
        });
        let files = named.filter(|(name, _)| !name.starts_with('.')).collect();
        let mut state = self.state();
        let sha = format!("{:02x}", 0xa0 + state.commits.len()).repeat(20);
        state.commits.insert(sha.clone(), Commit { parents: parents.into_iter().collect(), files });
        sha
    }

    /// A push to main. Its job may be run, or dropped as a path filter would.
    pub fn push<'a>(&self, project: &'a Project) -> Job<'a> {
        let parent = self.state().main.clone();
        let sha = self.commit(project, parent);
        self.state().main = Some(sha.clone());
        self.job(project, "push", &sha, "refs/heads/main", json!({"ref": "refs/heads/main"}))
    }

    /// A push to pull request 7.
    pub fn pull_request<'a>(&self, project: &'a Project) -> Job<'a> {
        let main = self.state().main.clone();
        let base = main.unwrap_or_else(|| self.commit(project, []));
        let head = self.commit(project, [base.clone()]);
        self.state().head = (head.clone(), REPOSITORY_ID);
        let event = json!({"number": 7, "pull_request": {
            "number": 7, "user": {"login": "author"},
            "head": {"sha": head, "ref": "change", "repo": {"id": REPOSITORY_ID, "full_name": REPOSITORY}},
            "base": {"sha": base, "ref": "main"},
        }});
        self.job(project, "pull_request", &self.commit(project, [base, head]), "refs/pull/7/merge", event)
    }

    /// The same from a fork: no key, and a token that only reads.
    pub fn fork<'a>(&self, project: &'a Project) -> Job<'a> {
        let mut job = self.pull_request(project).with("OPENAI_API_KEY", "");
        job.event["pull_request"]["head"]["repo"] = json!({"id": FORK_ID, "full_name": "stranger/app"});
        let mut state = self.state();
        (state.head.1, state.denied) = (FORK_ID, vec!["write"]);
        state.runs[job.run - 1]["head_repository"] = json!({"id": FORK_ID, "full_name": "stranger/app"});
        job
    }

    pub fn job<'a>(
        &self,
        project: &'a Project,
        event_name: &str,
        sha: &str,
        git_ref: &str,
        event: Value,
    ) -> Job<'a> {
        let mut state = self.state();
        let (run, url) = (state.runs.len() + 1, state.url.clone());
        let head = &event["pull_request"]["head"];
        state.runs.push(json!({
            "id": run, "event": event_name, "path": WORKFLOW,
            "head_sha": head["sha"].as_str().unwrap_or(sha), "head_branch": head["ref"].as_str().unwrap_or("main"),
            "repository": {"id": REPOSITORY_ID}, "head_repository": {"id": REPOSITORY_ID},
        }));
        let variables = [
            ("GITHUB_API_URL", format!("{url}/api/v3")),
            (
                "GITHUB_SERVER_URL",
                if state.storage.is_enterprise_server {
                    url.clone()
                } else {
                    "http://github.localhost".into()
                },
            ),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_EVENT_NAME", event_name.into()),
            ("GITHUB_SHA", sha.into()),
            ("GITHUB_REF", git_ref.into()),
            ("GITHUB_RUN_ID", run.to_string()),
            ("GITHUB_WORKFLOW_REF", format!("{REPOSITORY}/{WORKFLOW}@{git_ref}")),
            ("INPUT_GITHUB-TOKEN", TOKEN.into()),
            ("INPUT_CONFIG", String::new()),
            ("ACTIONS_RUNTIME_TOKEN", Storage::token(run, git_ref)),
            ("ACTIONS_RESULTS_URL", format!("{url}/")),
            ("ACTIONS_CACHE_URL", format!("{url}/")),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        Job { project, sha: sha.into(), run, event, variables, temporary: tempfile::tempdir().unwrap() }
    }
}

impl Job<'_> {
    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.into(), value.into()));
        self
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.with(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    /// The step, on a fresh checkout.
    pub fn command(&self) -> Command {
        let _ = std::fs::remove_dir_all(self.project.path(".eval"));
        let mut command = self.project.command("github");
        for (variable, content) in [
            ("GITHUB_EVENT_PATH", &*self.event.to_string()),
            ("GITHUB_OUTPUT", ""),
            ("GITHUB_STEP_SUMMARY", ""),
        ] {
            std::fs::write(self.temporary.path().join(variable), content).unwrap();
            command.env(variable, self.temporary.path().join(variable));
        }
        command.envs(self.variables.clone());
        command
    }

    pub fn run(&self) -> Outcome {
        self.project.outcome(self.command().output().unwrap(), ".eval")
    }

    /// What the step wrote to one of the runner's files, such as `GITHUB_OUTPUT`.
    pub fn wrote(&self, variable: &str) -> String {
        std::fs::read_to_string(self.temporary.path().join(variable)).unwrap()
    }
}
