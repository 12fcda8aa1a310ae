//! One row in full, for a terminal.

use super::numbers;
use crate::call::{Finish, Request, Role};
use crate::config::Task;
use crate::data::Record;
use crate::metric::{Metric, Scale};
use crate::results::Trial;
use crate::text::{one_line, shorten};

const LONGEST_READING: usize = 80;

/// One row: what is asked, and what has been answered.
pub struct Inspection<'a> {
    /// The task that holds the row.
    pub task: &'a Task,
    /// The row.
    pub record: &'a Record,
    /// The request, unless all answers are recorded.
    pub request: Option<Request>,
    /// Groups of answers under a title, all scored by the present config.
    pub answers: Vec<(String, Vec<Trial>)>,
}

/// The request as it is sent, each answer, and each score with its reason.
pub fn row_in_full(Inspection { task, record, request, answers }: &Inspection) -> String {
    let layout = &task.dataset.layout;
    let must_pass = if record.must_pass { ", must pass" } else { "" };
    let mut parts =
        vec![format!("Row {} ({}, row {}{must_pass})", record.id, task.dataset.path, record.number)];
    match request {
        Some(request) => parts.extend(request.messages.iter().map(|message| {
            block(if message.role == Role::System { "System prompt" } else { "Prompt" }, &message.content)
        })),
        None => parts.extend(layout.fields().zip(&record.fields).map(|(name, value)| block(name, value))),
    }
    parts.extend(
        layout
            .answer_keys
            .iter()
            .zip(&record.expected)
            .map(|(key, valid)| block(&format!("Expected ({key})"), &valid.join("\n"))),
    );
    for (title, trials) in answers {
        let described: Vec<String> =
            trials.iter().map(|trial| describe(trial, &task.metrics, record)).collect();
        for equal in described.chunk_by(String::eq) {
            let share = if trials.len() > 1 {
                format!(" ({} of {})", equal.len(), trials.len())
            } else {
                String::new()
            };
            parts.push(format!("Answer of {title}{share}\n{}", equal[0]));
        }
    }
    parts.join("\n\n")
}

fn describe(trial: &Trial, metrics: &[Metric], record: &Record) -> String {
    let mut lines = vec![match (trial.reply(), trial.failure()) {
        (Some(reply), _) => indented(&reply.text),
        (_, Some(reason)) => format!("  failed: {reason}"),
        _ => format!("  unreached: {}", trial.unreached().unwrap_or_default()),
    }];
    match trial.reply().map(|reply| reply.finish) {
        Some(Finish::CutOff) => lines.push("  cut off at the limit on output".into()),
        Some(Finish::Refused) => lines.push("  refused".into()),
        _ => {}
    }
    for (metric, tally) in metrics.iter().zip(&trial.scores) {
        let quoted = |text: &String| format!("`{}`", shorten(&one_line(text), LONGEST_READING));
        let outcome = match (metric.row_score(tally), metric.scale, trial.reply()) {
            (None, ..) => "not scored".to_owned(),
            (Some(cost), Scale::Dollars, _) => numbers::dollars(cost),
            (Some(time), Scale::Seconds, _) => numbers::seconds(time),
            (Some(score), _, None) => format!("{score}, as a failed row counts as wrong"),
            (Some(score), _, Some(reply)) => {
                let (answer, references) = metric.readings(record, &reply.text);
                let answer = answer.as_ref().map_or_else(
                    || "found nothing to compare".into(),
                    |answer| format!("read {}", quoted(answer)),
                );
                format!(
                    "{score}, as it {answer} and wanted {}",
                    references.iter().map(quoted).collect::<Vec<_>>().join(" or ")
                )
            }
        };
        lines.push(format!("  {}: {outcome}", metric.spec.label));
    }
    lines.join("\n")
}

fn block(title: &str, text: &str) -> String {
    format!("{title}\n{}", indented(text))
}

fn indented(text: &str) -> String {
    text.split('\n').map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}
