//! Finds the baseline: the results of the commit that the tested code sits on, or the next best thing.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Action;
use super::api::{Failure, Result, if_found};
use super::event::{PullRequest, Trigger};
use super::history::{self, ApiCommit};
use crate::call::Trust;
use crate::config::Plan;
use crate::pipeline::{self, Baseline};
use crate::report::Text;
use crate::results::Results;
use crate::source::{Remembered, Source, WorkingTree};
use crate::verdict::Ancestry;

const MOST_ANCESTORS: usize = 20;

#[derive(Default)]
pub struct Found {
    pub baseline: Baseline,
    pub ancestry: Option<Ancestry>,
    pub remarks: Vec<Text>,
}

impl Action<'_> {
    /// The `baseline` input, which never falls back. The inner error is the file's, and the outer one GitHub's.
    pub(super) async fn given_baseline(
        &self,
        path: &Path,
        workspace: &WorkingTree,
    ) -> Result<crate::error::Result<Found>> {
        let at_base = match &self.job.trigger {
            Trigger::PullRequest(pull) => if_found(self.base_of(pull).await)?.or(pull.base_sha.clone()),
            Trigger::MergeGroup { base_sha, .. } => Some(base_sha.clone()),
            _ => None,
        };
        let (mut content, tracked_name) = (None, self.checkout.tracked_name(path));
        if let Some(base) = at_base {
            content = history::file(&self.api, &base, tracked_name).await?;
            if content.is_none()
                && history::file(&self.api, &self.tested_commit(), tracked_name).await?.is_some()
            {
                let remark =
                    Text::ours("This pull request adds the `baseline` file, and cannot be its own baseline.");
                return Ok(Ok(Found { remarks: vec![remark], ..Found::default() }));
            }
        }
        // A file outside the workspace, such as one that an earlier step downloaded, is only ever parsed as results.
        let local = || if path.has_root() { WorkingTree::default().read(path) } else { workspace.read(path) };
        Ok(content.map_or_else(local, Ok).and_then(|content| {
            let results = Results::parse_baseline(&content);
            Ok(Found {
                baseline: Baseline::Stored(Box::new(results.map_err(|error| error.at(path.display()))?)),
                ..Found::default()
            })
        }))
    }

    /// In order: the base's stored results, the base evaluated now, the nearest ancestor's stored results.
    pub(super) async fn find_baseline(&self, plan: &Plan, paths_read: &[PathBuf]) -> Result<Found> {
        let mut found = Found::default();
        let base = match &self.job.trigger {
            Trigger::PullRequest(pull) => Some(self.base_of(pull).await?),
            Trigger::MergeGroup { base_sha, .. } => Some(base_sha.clone()),
            Trigger::Branch { is_push: true, .. } => {
                history::parents(&self.api, &self.job.sha).await?.into_iter().next()
            }
            _ => Some(self.job.sha.clone()),
        };
        let Some(base) = base else {
            return Ok(found);
        };
        if let Some(results) = self.stored(&base, &mut found.remarks).await? {
            return Ok(Found { baseline: Baseline::Stored(Box::new(results)), ..found });
        }
        // A branch's run gates nothing, and a shard compares nothing, so neither pays to evaluate the base.
        let is_gating = !matches!(self.job.trigger, Trigger::Branch { .. }) && self.inputs.shard.is_none();
        let trusts = || plan.tasks.iter().flat_map(|task| &task.targets).map(|target| target.trust);
        if is_gating
            && trusts().any(|trust| matches!(trust, Trust::Pinned | Trust::Recorded))
            && let Some(baseline) = self.config_at(&base, plan, &mut found.remarks).await?
        {
            return Ok(Found { baseline, ..found });
        }
        let mut ancestor = base.clone();
        for distance in 1..=MOST_ANCESTORS {
            let Some(parent) = history::parents(&self.api, &ancestor).await?.into_iter().next() else {
                break;
            };
            ancestor = parent;
            if let Some(results) = self.stored(&ancestor, &mut found.remarks).await? {
                let is_opaque = trusts().any(|trust| trust == Trust::Opaque);
                let may_matter = is_opaque || self.may_touch(paths_read, &ancestor, &base).await;
                let is_to_blame = is_gating
                    && may_matter
                    && !is_opaque
                    && !self.may_touch(paths_read, &base, &self.tested_commit()).await;
                let ancestry = Some(Ancestry { distance, may_matter, is_to_blame });
                return Ok(Found { baseline: Baseline::Stored(Box::new(results)), ancestry, ..found });
            }
        }
        let remark = "No results are stored for this workflow and config. A run on a `push` to the base \
                      branch stores them.";
        found.remarks.extend(is_gating.then(|| Text::ours(remark)));
        Ok(found)
    }

    /// Whether any of the paths may differ between two commits.
    async fn may_touch(&self, paths: &[PathBuf], older: &str, newer: &str) -> bool {
        let is_read =
            |file: &PathBuf| paths.iter().any(|path| file.starts_with(self.checkout.tracked_name(path)));
        let changed = history::changed_files(&self.api, older, newer).await.ok().flatten();
        changed.is_none_or(|files| files.iter().any(is_read))
    }

    /// The commit that the workspace holds.
    pub(super) fn tested_commit(&self) -> String {
        match &self.job.trigger {
            Trigger::PullRequest(pull) if self.checkout.commit().as_ref() == Some(&pull.head_sha) => {
                pull.head_sha.clone()
            }
            _ => self.job.sha.clone(),
        }
    }

    /// The test merge's first parent, or the merge base where the workflow checked out the head itself.
    async fn base_of(&self, pull: &PullRequest) -> Result<String> {
        if self.tested_commit() != pull.head_sha
            && let [base, head] = &history::parents(&self.api, &self.job.sha).await?[..]
            && *head == pull.head_sha
        {
            return Ok(base.clone());
        }
        history::merge_base(&self.api, &pull.base_branch, &pull.head_sha).await
    }

    /// What can be evaluated of a commit's config, if it has one that loads.
    async fn config_at(
        &self,
        commit: &str,
        candidate: &Plan,
        remarks: &mut Vec<Text>,
    ) -> Result<Option<Baseline>> {
        let runtime = tokio::runtime::Handle::current();
        let source = ApiCommit {
            api: self.api.clone(),
            sha: commit.to_owned(),
            checkout: self.checkout.clone(),
            runtime,
            failure: OnceLock::new(),
        };
        let (config, environment) = (self.inputs.config.clone(), self.environment.clone());
        let load = move || {
            let plan = Plan::load(&Remembered::new(&source), &config, &environment);
            (plan, source.failure.into_inner())
        };
        match tokio::task::spawn_blocking(load).await.map_err(Failure::other)? {
            (_, Some(failure)) => Err(failure),
            (Ok(plan), _) => Ok(pipeline::evaluable(commit, plan, candidate).ok()),
            (Err(error), _) => {
                remarks
                    .push(Text::citing("The base's own config could not be evaluated:", &error.to_string()));
                Ok(None)
            }
        }
    }
}
