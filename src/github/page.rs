//! The HTML page of a run, as an artifact that the report links to.

use super::api::{Failure, Result};
use super::{Action, artifact};
use crate::export::{HtmlOptions, html_page};
use crate::report::Report;
use crate::results::Results;

/// The page is about as large as the results, and a browser struggles past this.
const LARGEST_RESULTS: u64 = 100 << 20;

impl Action<'_> {
    /// Uploads the page, and points the report's link at it in place of the job summary.
    pub(super) async fn link_page(&self, results: &Results, report: &mut Report) -> Result<()> {
        let path = self.out().results();
        if self.job.is_enterprise_server() || path.metadata().is_ok_and(|file| file.len() > LARGEST_RESULTS) {
            return Ok(());
        }
        let options = HtmlOptions { rows: self.inputs.rows };
        let page = html_page(results, &options).map_err(Failure::other)?;
        let name = format!("eval-action-page-{}", self.inputs.key());
        let id = artifact::upload(&self.runtime, &name, "report.html", page.as_bytes()).await?;
        if let Some((run, id)) = self.job.link(self.job.run_id).zip(id) {
            report.view.footer.relink(&run, &format!("{run}/artifacts/{id}"));
        }
        Ok(())
    }
}
