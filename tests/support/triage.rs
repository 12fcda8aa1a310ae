//! 150 tickets in 15 categories, and a model that is right on most, wrong on a tenth and noisy on 8%.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::model::{Ask, Model, say};
use super::project::{Project, QUICK_RETRY};
use super::server::Response;

pub const ROWS: usize = 150;
pub const PROMPT: &str = "Sort the ticket.\nAnswer with one category.";
/// A prompt with this line gets every refund wrong.
pub const HARMFUL_PROMPT: &str = "Sort the ticket.\nMoney matters are billing.\nAnswer with one category.";

pub fn category(row: usize) -> String {
    if row.is_multiple_of(15) { "refund".into() } else { format!("topic{}", row % 15) }
}

pub fn is_hard(row: usize) -> bool {
    row % 10 == 7 || row >= ROWS
}

pub fn line(row: usize) -> String {
    format!("T-{row:03},ticket {row},{}\n", category(row))
}

pub fn data(rows: impl Iterator<Item = usize>) -> String {
    std::iter::once("Ticket,Message,Category\n".to_owned()).chain(rows.map(line)).collect()
}

pub fn row_of(ask: &Ask) -> usize {
    ask.user.trim_start_matches("ticket ").parse().unwrap()
}

pub fn answer(ask: &Ask) -> String {
    let row = row_of(ask);
    let mut coin = DefaultHasher::new();
    (row, &ask.system, ask.nth).hash(&mut coin);
    let is_wrong = is_hard(row)
        || (row % 12 == 4 && coin.finish().is_multiple_of(2))
        || (category(row) == "refund" && ask.system.contains("Money"))
        || (ask.body["model"] == "gpt-6-luna" && row % 10 == 1);
    if is_wrong { "billing".into() } else { category(row) }
}

pub fn behaviour(ask: &Ask) -> Response {
    say(&answer(ask))
}

pub fn project() -> (Project, Model) {
    let model = Model::start(behaviour);
    let project = Project::new(&model);
    project.write("tickets.csv", data(0..ROWS));
    project.write("prompt.txt", PROMPT);
    project.write(
        "eval.yaml",
        format!(
            "dataset: tickets.csv\n\
             mapping: {{input: Message, expected: Category, id: Ticket, slices: [Category]}}\n\
             prompt: {{system: !include prompt.txt, user: \"{{Message}}\"}}\n\
             models: [{{id: openai/gpt-5.4-mini, pinned: true}}]\n\
             metrics: [accuracy]\n{QUICK_RETRY}"
        ),
    );
    (project, model)
}
