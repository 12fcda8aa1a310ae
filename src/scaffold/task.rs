//! Kinds of task, each with a first prompt and the metrics that fit it.

use std::collections::HashSet;

use super::columns::is_among;
use crate::data::Dataset;
use crate::metric::Normalizer;
use crate::text::one_line;

const LABEL_COLUMNS: &str = "label category intent class sentiment expected_label expected_category";
/// More answers than this are not a set of labels that a prompt could list.
const MOST_LABELS: usize = 300;
const LONGEST_LABEL: usize = 80;
/// Answers that repeat so often are labels, whatever their column is called.
const ROWS_FOR_A_LABEL: usize = 3;

/// What the target is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum TaskType {
    /// Choose one label of a few
    Classification,
    /// Answer a question in a few words
    Qa,
    /// Work out a number
    Math,
    /// Write a query
    Sql,
    /// Put a text into another language
    Translation,
    /// Shorten a text
    Summarization,
    /// Pick facts out of a text
    Extraction,
}

/// A kind of task, with what the data says about its answers.
pub struct Task {
    pub kind: TaskType,
    /// A classification's labels, unless there are too many.
    pub labels: Vec<String>,
    /// The keys of the first answer, where answers are JSON objects.
    keys: Vec<String>,
}

impl Task {
    /// The chosen kind, or else the one that the answers suggest.
    pub fn of(dataset: &Dataset, chosen: Option<TaskType>) -> Self {
        let answers: Vec<&str> = dataset
            .records
            .iter()
            .flat_map(|record| record.expected.iter().flatten())
            .map(String::as_str)
            .collect();
        let column = dataset.layout.answer_keys.first().map_or("", String::as_str);
        let (labels, keys) = (labels(&answers), keys(&answers));
        let all = |test: fn(&str) -> bool| answers.iter().all(|answer| test(answer));
        let kind = chosen.unwrap_or_else(|| match () {
            () if is_among(column, "sql") || all(is_query) => TaskType::Sql,
            () if !keys.is_empty() => TaskType::Extraction,
            () if is_among(column, "summary") => TaskType::Summarization,
            () if is_among(column, "translation") => TaskType::Translation,
            () if is_among(column, LABEL_COLUMNS) && !labels.is_empty() => TaskType::Classification,
            () if all(is_number) => TaskType::Math,
            () if (2..=answers.len() / ROWS_FOR_A_LABEL).contains(&labels.len()) => TaskType::Classification,
            () => TaskType::Qa,
        });
        Self { kind, labels: if kind == TaskType::Classification { labels } else { Vec::new() }, keys }
    }

    /// Plain text, for the user to improve.
    pub fn system_prompt(&self) -> String {
        let bullets =
            |items: &[String]| items.iter().map(|item| format!("\n- {}", one_line(item))).collect::<String>();
        match self.kind {
            TaskType::Classification if self.labels.is_empty() => {
                "Classify the text. Reply with the label alone.".into()
            }
            TaskType::Classification => {
                format!("Classify the text. Reply with one of these labels, and nothing else:{}", bullets(&self.labels))
            }
            TaskType::Qa => "Reply with the answer alone, in as few words as you can.".into(),
            TaskType::Math => "Solve the problem. End your reply with the final number.".into(),
            TaskType::Sql => {
                "Write one SQL query that answers the question. Reply with the query alone, with no code fence.".into()
            }
            TaskType::Translation => {
                "Translate the text into English, unless it names another language. Reply with the translation alone."
                    .into()
            }
            TaskType::Summarization => "Summarize the text in a few sentences. Reply with the summary alone.".into(),
            TaskType::Extraction if self.keys.is_empty() => {
                "Extract what is asked for from the text. Reply with that alone, in the text's own words.".into()
            }
            TaskType::Extraction => {
                format!("Extract these keys from the text. Reply with one JSON object alone:{}", bullets(&self.keys))
            }
        }
    }

    pub fn metrics(&self) -> &'static [&'static str] {
        match self.kind {
            TaskType::Classification => &["accuracy", "f1"],
            TaskType::Extraction if !self.keys.is_empty() => &["json_match"],
            TaskType::Qa | TaskType::Extraction => &["exact_match", "token_f1"],
            TaskType::Math => &["numeric"],
            TaskType::Sql => &["sql_match"],
            TaskType::Translation => &["chrf", "bleu"],
            TaskType::Summarization => &["rougeL"],
        }
    }
}

/// The different answers in order, if they could be labels. Of spellings that score alike, the first stands.
fn labels(answers: &[&str]) -> Vec<String> {
    let (normalizer, mut seen) = (Normalizer::default(), HashSet::new());
    let distinct = answers.iter().filter(|answer| seen.insert(normalizer.apply(answer)));
    let mut labels: Vec<String> = distinct.take(MOST_LABELS + 1).map(|label| (*label).to_owned()).collect();
    if labels.len() > MOST_LABELS || labels.iter().any(|label| label.chars().count() > LONGEST_LABEL) {
        return Vec::new();
    }
    labels.sort_by_key(|label| label.to_lowercase());
    labels
}

fn keys(answers: &[&str]) -> Vec<String> {
    let object = |answer: &&str| serde_json::from_str::<serde_json::Map<_, _>>(answer).ok();
    let first =
        answers.first().and_then(object).filter(|_| answers.iter().all(|answer| object(answer).is_some()));
    first.into_iter().flatten().map(|(key, _)| key).collect()
}

fn is_query(answer: &str) -> bool {
    let answer = answer.to_lowercase();
    let words: Vec<&str> = answer.split_whitespace().collect();
    matches!(words.first(), Some(&("select" | "with"))) && words.contains(&"from")
}

fn is_number(answer: &str) -> bool {
    answer.parse::<f64>().is_ok_and(f64::is_finite)
}
