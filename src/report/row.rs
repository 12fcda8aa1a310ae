//! One row in full, for a terminal.

use super::numbers;
use crate::call::{Finish, Message, Request, Role};
use crate::config::Task;
use crate::data::Record;
use crate::json::json_text;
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
    pub answers: Vec<(String, Vec<Shown>)>,
}

/// One answer.
pub struct Shown {
    /// Its calls and scores.
    pub trial: Trial,
    /// Every message that led to it, and the answer.
    pub conversation: Vec<Message>,
}

/// The request as it is sent, each answer, and each score with its reason.
pub fn row_in_full(Inspection { task, record, request, answers }: &Inspection) -> String {
    let layout = &task.dataset.layout;
    let must_pass = if record.must_pass { ", must pass" } else { "" };
    let mut parts =
        vec![format!("Row {} ({}, row {}{must_pass})", record.id, task.dataset.path, record.number)];
    match request {
        Some(request) => parts.push(request_in_full(request)),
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

/// A request as it is sent.
pub fn request_in_full(request: &Request) -> String {
    let messages = request.messages.iter().map(|Message { role, content, .. }| match role {
        Role::System => block("System prompt", content),
        Role::User => block("Prompt", content),
        Role::Assistant => block("Assistant", content),
    });
    let arguments =
        request.arguments.iter().map(|(name, value)| block(&format!("Column {name}"), &json_text(value)));
    messages.chain(arguments).collect::<Vec<_>>().join("\n\n")
}

fn describe(Shown { trial, conversation }: &Shown, metrics: &[Metric], record: &Record) -> String {
    let is_conversation = trial.is_conversation();
    let turn = |message: &Message| format!("  {}\n{}", message.role.name(), indented(&message.content));
    let mut lines: Vec<String> = conversation.iter().filter(|_| is_conversation).map(turn).collect();
    lines.extend(match (trial.reply(), trial.failure()) {
        (Some(_), _) if is_conversation => None,
        (Some(reply), _) => Some(indented(&reply.text)),
        (_, Some(reason)) => Some(format!("  failed: {reason}")),
        _ => Some(format!("  unreached: {}", trial.unreached().unwrap_or_default())),
    });
    match trial.reply().map(|reply| reply.finish) {
        Some(Finish::CutOff) => lines.push("  cut off at the limit on output".into()),
        Some(Finish::Refused) => lines.push("  refused".into()),
        _ => {}
    }
    for (at, (metric, tally)) in metrics.iter().zip(&trial.scores).enumerate() {
        let opinion = trial.opinion(at);
        let quoted = |text: &String| format!("`{}`", shorten(&one_line(text), LONGEST_READING));
        let outcome = match (metric.row_score(tally), metric.scale, trial.reply()) {
            (None, ..) => opinion
                .and_then(|call| call.trouble())
                .map_or_else(|| "not scored".to_owned(), |reason| format!("not scored: {reason}")),
            (Some(cost), Scale::Dollars, _) => numbers::dollars(cost),
            (Some(time), Scale::Seconds, _) => numbers::seconds(time),
            (Some(score), _, None) => format!("{score}, as a failed row counts as wrong"),
            (Some(score), ..) if let Some(opinion) = opinion.and_then(|call| call.reply()) => {
                format!("{}, as its judge said\n{}", rounded(score), indented(&opinion.text))
            }
            (Some(score), ..) if metric.readings(record, "").1.is_empty() => rounded(score).to_string(),
            (Some(score), _, Some(reply)) => {
                let score = rounded(score);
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

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}

fn block(title: &str, text: &str) -> String {
    format!("{title}\n{}", indented(text))
}

fn indented(text: &str) -> String {
    text.split('\n').map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}
