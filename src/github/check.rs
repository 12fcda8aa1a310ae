//! The check run. It is created complete, so that a killed job leaves nothing pending.

use serde_json::{Value, json};

use super::api::{self, Api, Result, Verb};
use crate::report::{Annotation, Report};
use crate::text::shorten;
use crate::verdict::Verdict;

/// The limit is 65,535, documented in characters and enforced in bytes.
const MOST_SUMMARY_BYTES: usize = 65_000;
const LONGEST_TITLE: usize = 200;

/// `fails_job` is false where a bad verdict is only reported.
pub async fn publish(
    api: &Api,
    title: Option<String>,
    head_sha: &str,
    report: &Report,
    fails_job: bool,
) -> Result<()> {
    let conclusion = match report.verdict {
        _ if fails_job => "failure",
        Verdict::Passed | Verdict::Accepted => "success",
        _ => "neutral",
    };
    let annotation = |Annotation { path, line, message }: &Annotation| {
        let level = if fails_job { "failure" } else { "warning" };
        json!({
            "path": path.replace('\\', "/"),
            "start_line": line,
            "end_line": line,
            "annotation_level": level,
            "message": message,
        })
    };
    let suffix = title.map(|title| format!(" ({})", shorten(&title, LONGEST_TITLE))).unwrap_or_default();
    let body = json!({
        "name": format!("eval-action{suffix}"),
        "head_sha": head_sha,
        "status": "completed",
        "conclusion": conclusion,
        "output": {
            "title": shorten(&report.headline, LONGEST_TITLE),
            "summary": report.markdown(MOST_SUMMARY_BYTES),
            "annotations": report.annotations.iter().map(annotation).collect::<Vec<Value>>(),
        },
    });
    let create = || api.send(Verb::Post(&body), "check-runs");
    match create().await {
        // GitHub shows only the latest run of a name, so a second one does no harm.
        Err(failure) if failure.is_ambiguous() => {
            tokio::time::sleep(api::backoff(1)).await;
            create().await.map(drop)
        }
        other => other.map(drop),
    }
}
