//! One [`View`] of an assessment, and its renderings: JSON, Markdown and a terminal's.

mod causes;
mod changes;
mod concerns;
mod drops;
mod markdown;
mod markup;
mod movements;
mod notice;
pub(crate) mod numbers;
mod remarks;
mod reporter;
mod row;
mod rows;
mod scores;
pub(crate) mod standings;
mod suite;
mod terminal;
mod view;

use std::time::Duration;

use serde::Serialize;

pub use markdown::Template;
pub use markup::{Cell, Text};
pub use row::{Inspection, Shown, request_in_full, row_in_full};
pub(crate) use terminal::plain_table;
pub use view::{Column, Fold, Table, View};

use crate::runner::Requests;
use crate::secrets::Scrubber;
use crate::verdict::standings::Difference;
use crate::verdict::{Acceptance, Assessment, Score, Verdict};
use reporter::Reporter;

/// The version of `report.json`'s format.
const FORMAT: u64 = 1;
/// The full report is also the job summary, all of which GitHub drops past 1 MiB.
const FULL_REPORT_BYTES: usize = 1_000_000;
const FULL_REPORT_ROWS: usize = 1000;
const COMMENT_ROWS: usize = 20;

/// Where a report is read, which decides what its reader can do next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Venue {
    /// At a command line.
    Terminal,
    /// On a pull request.
    PullRequest,
    /// On a commit that has landed.
    Branch,
}

/// How a report speaks.
#[derive(Clone, Debug)]
pub struct Presentation {
    /// The baseline's branch, where it has one.
    pub base_name: Option<String>,
    /// What to call this run, in the caller's own words.
    pub candidate_name: String,
    /// Whether the text of rows and answers may be shown.
    pub show_rows: bool,
    /// Where the report is read.
    pub venue: Venue,
    /// The options that `show` needs in order to find this run.
    pub show_options: Vec<String>,
    /// The commit to name, where it is not the one that was evaluated.
    pub head_commit: Option<String>,
    /// The address of the full report.
    pub link: Option<String>,
    /// The evaluation's name, where a repository has several.
    pub title: Option<String>,
    /// More to mention.
    pub remarks: Vec<Text>,
    /// A likely cause, to mention if the run is incomplete.
    pub hint_if_incomplete: Option<Text>,
    /// The user's template.
    pub template: Option<Template>,
}

impl Default for Presentation {
    fn default() -> Self {
        Self {
            base_name: None,
            candidate_name: "this run".into(),
            show_rows: true,
            venue: Venue::Terminal,
            show_options: Vec::new(),
            head_commit: None,
            link: None,
            title: None,
            remarks: Vec::new(),
            hint_if_incomplete: None,
            template: None,
        }
    }
}

/// A note on a line of a data file.
#[derive(Clone, Debug)]
pub struct Annotation {
    /// The file.
    pub path: String,
    /// The line, from 1.
    pub line: usize,
    /// Plain text.
    pub message: String,
}

/// A run's report. Serialised, it is `report.json`.
#[derive(Serialize)]
pub struct Report {
    format: u64,
    /// The verdict.
    pub verdict: Verdict,
    /// Its cause, as plain text.
    pub headline: String,
    /// The id that accepts this behaviour.
    pub accept_id: String,
    /// The acceptance that turned a failure, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
    /// The requests that the run made.
    pub requests: Requests,
    /// In the config's order, whole datasets before slices.
    pub scores: Vec<Score>,
    /// The models of each task against each other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// The process's exit code.
    #[serde(skip)]
    pub exit_code: u8,
    /// The broken rows, at their lines.
    #[serde(skip)]
    pub annotations: Vec<Annotation>,
    /// All that the report says.
    #[serde(skip)]
    pub view: View,
    #[serde(skip)]
    template: Option<Template>,
    #[serde(skip)]
    scrubber: Scrubber,
}

impl Report {
    /// Puts an assessment into words. `took` is none where nothing was run.
    pub fn new(
        assessment: &Assessment,
        requests: Requests,
        took: Option<Duration>,
        presentation: &Presentation,
        scrubber: Scrubber,
    ) -> Self {
        let reporter = Reporter::new(assessment, presentation);
        let view = reporter.view(requests, took);
        let mut accepted = assessment.accepted.clone();
        accepted
            .iter_mut()
            .flat_map(|accepted| &mut accepted.reason)
            .for_each(|reason| scrubber.scrub(reason));
        Self {
            format: FORMAT,
            verdict: assessment.verdict,
            headline: scrubber.clean(&view.headline.plain()).into_owned(),
            accept_id: assessment.accept_id.clone(),
            accepted,
            requests,
            scores: assessment.scores.clone(),
            differences: assessment.differences.clone(),
            exit_code: assessment.verdict.exit_code(assessment.results.gate.strict),
            annotations: reporter.annotations(),
            view,
            template: presentation.template.clone(),
            scrubber,
        }
    }

    /// The short report, for a comment or a check.
    pub fn markdown(&self, most_bytes: usize) -> String {
        markdown::render(&self.view, self.template.as_ref(), &self.scrubber, COMMENT_ROWS, most_bytes)
    }

    /// The long report, for `report.md` and the job summary.
    pub fn full_markdown(&self) -> String {
        markdown::render(
            &self.view,
            self.template.as_ref(),
            &self.scrubber,
            FULL_REPORT_ROWS,
            FULL_REPORT_BYTES,
        )
    }

    /// The report for a terminal or a log.
    pub fn plain(&self) -> String {
        self.scrubber.clean(&terminal::render(&self.view.trimmed(COMMENT_ROWS))).into_owned()
    }
}
