//! A fork's run cannot write. It leaves its report as an artifact, and a `workflow_run` job publishes that as data.

use serde_json::Value;

use super::api::{Failure, Result, encoded};
use super::artifact;
use super::event::OtherRun;
use super::{Action, Notice};
use crate::report::{Report, Text};
use crate::verdict::Verdict;

const FILE: &str = "report.json";

impl Action<'_> {
    pub(super) async fn leave_report(&self, report: &Report) -> Result<()> {
        let json = serde_json::to_vec(report).map_err(Failure::other)?;
        artifact::upload(&self.runtime, &self.report_name(), FILE, &json).await.map(drop)
    }

    /// Publishes the report that a run left, and gives the exit code.
    pub(super) async fn relay(&self, run: &OtherRun) -> u8 {
        match self.collect_report(run).await {
            Ok(Some((report, number))) => {
                let is_skipped = self.inputs.skip_forks && report.verdict == Verdict::Incomplete;
                let fails_check = report.exit_code != 0 && self.inputs.fail && !is_skipped;
                self.publish(&report, Some(number), false, fails_check).await;
                (self.notify)(Notice::Report(&report, false));
                0
            }
            Ok(None) => {
                let note = "Nothing to publish: the run left no report of this `config` and `name`, or \
                            its pull request has moved on.";
                (self.notify)(Notice::Note(note));
                0
            }
            Err(failure) => {
                let headline = Text::ours("Incomplete: the run's report could not be fetched");
                let report = Report::incomplete(headline, &failure.message, self.scrubber.clone());
                (self.notify)(Notice::Report(&report, true));
                report.exit_code
            }
        }
    }

    /// The report that a run left, and the number of its pull request. None if there is nothing to publish.
    async fn collect_report(&self, run: &OtherRun) -> Result<Option<(Report, u64)>> {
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
