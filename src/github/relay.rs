//! A fork's run cannot write. It leaves its report as an artifact, and a `workflow_run` job publishes that as data.

use serde_json::Value;

use super::Action;
use super::api::{Failure, Result, encoded};
use super::artifact;
use super::event::OtherRun;
use crate::report::{Report, Text};

const FILE: &str = "report.json";

impl Action<'_> {
    pub(super) async fn leave_report(&self, report: &Report) -> Result<()> {
        let json = serde_json::to_vec(report).map_err(Failure::other)?;
        artifact::upload(&self.runtime, &self.report_name(), FILE, &json).await
    }

    /// The report that a run left, and the number of its pull request. None if there is nothing to publish.
    pub(super) async fn collect_report(&self, run: &OtherRun) -> Result<Option<(Report, u64)>> {
        if !run.is_pull_request {
            return Ok(None);
        }
        let Some(artifact) =
            artifact::list(&self.api, &self.report_name(), Some(run.id)).await?.into_iter().next()
        else {
            return Ok(None);
        };
        // The event names no pull request for a fork, and the artifact could name any.
        let pages: Vec<Vec<Value>> =
            self.api.pages(&format!("pulls?state=open&head={}", encoded(&run.head))).await?;
        let is_the_one = |pull: &&Value| {
            pull["head"]["sha"] == *run.head_sha
                && pull["head"]["repo"]["id"].as_u64() == run.head_repository_id
        };
        let Some(number) = pages.iter().flatten().find(is_the_one).and_then(|pull| pull["number"].as_u64())
        else {
            return Ok(None);
        };
        let json = artifact.download(&self.api, &self.runtime, FILE).await?;
        let report = json.and_then(|json| {
            Report::relayed(&json, self.scrubber.clone()).map_err(|error| error.to_string())
        });
        let mut report = report.unwrap_or_else(|why| {
            Report::incomplete(
                Text::ours("Incomplete: the run's report is unreadable"),
                &why,
                self.scrubber.clone(),
            )
        });
        report.view.footer =
            self.job.link(Some(run.id)).map(|link| Text::link("full report", &link)).unwrap_or_default();
        Ok(Some((report, number)))
    }

    fn report_name(&self) -> String {
        format!("eval-action-report-{}", self.inputs.key())
    }
}
