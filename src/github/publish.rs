//! Where a report goes: its files, the job summary, the comment, the check and the step's outputs.

use super::inputs::CommentMode;
use super::{Action, Notice, api, check, comment, workflow};
use crate::report::Report;
use crate::verdict::Verdict;
use crate::verdict::gate::Status;

/// The runner shows no more of a step's warnings than this.
const MOST_LOG_ANNOTATIONS: usize = 10;

impl Action<'_> {
    pub(super) async fn publish(
        &self,
        report: &Report,
        pull: Option<u64>,
        has_results: bool,
        fails_job: bool,
    ) {
        let out = self.out();
        self.warn_unless("the report was not written", out.write_report(report));
        self.warn_unless(
            "the job summary was not written",
            workflow::add_summary(&self.environment, &report.full_markdown()),
        );
        let mut comment_url = None;
        if self.inputs.shard.is_none() {
            let (comment, check) = tokio::join!(self.comment(report, pull), self.check(report, fails_job));
            if !matches!(check, Ok(true)) {
                report
                    .annotations
                    .iter()
                    .take(MOST_LOG_ANNOTATIONS)
                    .for_each(|annotation| (self.notify)(Notice::Annotation(annotation)));
            }
            if self.is_restricted() && (comment.is_err() || check.is_err()) {
                self.warn(
                    "this pull request's token cannot write, so the report is in the job summary. A \
                     `workflow_run` job can publish it",
                );
                self.warn_unless("the report was not uploaded", self.leave_report(report).await);
            } else {
                comment_url = self.warn_unless("the comment was not posted", comment).flatten();
                self.warn_unless("the check was not created", check);
            }
        }
        let [report_path, results_path] =
            [out.report_json(), out.results()].map(|path| path.display().to_string());
        let outputs = [
            ("verdict", report.verdict.name()),
            ("report", &report_path),
            ("results", if has_results { &results_path } else { "" }),
            ("comment-url", comment_url.as_deref().unwrap_or_default()),
        ];
        self.warn_unless("the outputs were not set", workflow::set_outputs(&self.environment, &outputs));
    }

    async fn comment(&self, report: &Report, pull: Option<u64>) -> api::Result<Option<String>> {
        let Some(number) = pull.filter(|_| self.inputs.comment != CommentMode::Never) else {
            return Ok(None);
        };
        let has_news = report.verdict < Verdict::NoBaseline
            || report.scores.iter().any(|score| score.status == Status::Improved);
        let (key, may_create) = (self.inputs.key(), has_news || self.inputs.comment == CommentMode::Always);
        self.thread(number)
            .publish(&key, &report.markdown(comment::MOST_BYTES), self.head_sha(), may_create)
            .await
    }

    /// Whether a check run was created.
    async fn check(&self, report: &Report, fails_job: bool) -> api::Result<bool> {
        if self.inputs.check {
            check::publish(&self.api, self.inputs.title(), self.head_sha(), report, fails_job).await?;
        }
        Ok(self.inputs.check)
    }
}
