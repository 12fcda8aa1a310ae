//! Reports that rest on no assessment: a run that could not start, and another run's report.

use serde::Deserialize;

use super::markup::{Cell, code, quoted};
use super::reporter::icon;
use super::{FORMAT, Report, Table, Text, View};
use crate::error::{Error, Result};
use crate::runner::Requests;
use crate::secrets::Scrubber;
use crate::verdict::Verdict;
use crate::verdict::gate::Status;

/// The part of `report.json` that is passed on.
#[derive(Deserialize)]
struct Relayed {
    verdict: Verdict,
    headline: String,
    accept_id: String,
    scores: Vec<RelayedScore>,
}

#[derive(Deserialize)]
struct RelayedScore {
    model: String,
    metric: String,
    slice: Option<String>,
    value: Option<f64>,
    baseline: Option<f64>,
    delta: Option<f64>,
    status: Status,
}

impl Report {
    /// A report of one line.
    pub fn notice(verdict: Verdict, headline: Text, scrubber: Scrubber) -> Self {
        Self {
            format: FORMAT,
            verdict,
            headline: scrubber.clean(&headline.plain()).into_owned(),
            accept_id: String::new(),
            accepted: None,
            requests: Requests::default(),
            scores: Vec::new(),
            differences: Vec::new(),
            exit_code: verdict.exit_code(false),
            annotations: Vec::new(),
            view: View { verdict: verdict.name(), icon: icon(verdict), headline, ..View::default() },
            template: None,
            scrubber,
        }
    }

    /// The report of a run that could not be made.
    pub fn incomplete(headline: Text, cause: &str, scrubber: Scrubber) -> Self {
        let cause = Text::citing("The cause:", &scrubber.clean(cause));
        let mut report = Self::notice(Verdict::Incomplete, headline, scrubber);
        report.view.notes.push(cause);
        report
    }

    /// A `report.json` that a stranger's run wrote. All of its text is taken as theirs.
    pub fn relayed(json: &[u8], scrubber: Scrubber) -> Result<Self> {
        let relayed: Relayed = serde_json::from_slice(json)
            .map_err(|error| Error::Results(format!("this is no report: {error}")))?;
        let headline =
            Text(format!("{}: {}", relayed.verdict.name().replace('_', " "), quoted(&relayed.headline, 300)));
        let mut report = Self::notice(relayed.verdict, headline, scrubber);
        let mut table =
            Table::new([("", false), ("base", true), ("this PR", true), ("change", true), ("", false)]);
        for score in relayed.scores.iter().filter(|score| score.slice.is_none() || score.status < Status::New)
        {
            let number = |number: Option<f64>| {
                number
                    .filter(|number| number.abs() < 1e9)
                    .map_or_else(|| "–".into(), |number| format!("{number:.3}"))
            };
            let names: Vec<_> = [&score.metric, &score.model]
                .into_iter()
                .chain(&score.slice)
                .map(|name| code(name))
                .collect();
            let status = score.status.name().to_owned();
            table.rows.push(
                [names.join(", "), number(score.baseline), number(score.value), number(score.delta), status]
                    .map(Cell)
                    .into(),
            );
        }
        report.view.scores = table;
        report.view.notes.push(Text::ours(
            "This is what the pull request's own run reported. Its job summary has the rows.",
        ));
        if relayed.verdict == Verdict::Failed {
            let command = quoted(&format!("/eval accept {} <reason>", relayed.accept_id), 40);
            report.view.advice = Text(format!("Intended? Comment {command} and re-run the job."));
        }
        Ok(report)
    }
}
