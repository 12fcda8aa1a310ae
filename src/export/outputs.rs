//! The sheet with a line for each first answer.

use indexmap::IndexSet;

use super::answers::{self, Answered, Change};
use super::digest::{Digest, Entry};
use super::sheet::{Cell, Sheet};
use crate::data::Layout;
use crate::metric::Scale;
use crate::results::{Trial, tokens};

/// Tasks differ in their columns and metrics, so the sheet has those of all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Column<'a> {
    Task,
    Model,
    Id,
    Repeat,
    Data(&'a str),
    Answer,
    Score(&'a str),
    Change,
    BaseAnswer,
    BaseScore(&'a str),
    Outcome,
    Error,
    Seconds,
    InputTokens,
    OutputTokens,
    Cost,
    ModelVersion,
}

pub fn sheet<'a>(digest: &'a Digest) -> Sheet<'a> {
    let columns = columns(digest);
    let titles: Vec<String> = columns.iter().map(|column| column.title()).collect();
    let answers = digest.entries().flat_map(|entry| entry.answers().map(move |answered| (entry, answered)));
    let rows = answers.flat_map(move |(entry, answered)| {
        let line = |trial| columns.iter().map(|column| column.cell(entry, &answered, trial)).collect();
        answered.trials.iter().map(line).collect::<Vec<_>>()
    });
    Sheet::new("Outputs", titles, rows)
}

fn columns<'a>(digest: &'a Digest) -> IndexSet<Column<'a>> {
    let labels = digest.tasks().flat_map(|(task, _)| &task.metrics).map(|spec| &*spec.label);
    let mut columns = IndexSet::new();
    columns.extend(digest.has_several_tasks().then_some(Column::Task));
    columns.extend([Column::Model, Column::Id]);
    columns.extend(digest.results.runs().any(|run| run.target.repeats > 1).then_some(Column::Repeat));
    columns.extend(
        digest.tasks().flat_map(|(task, _)| names(&task.dataset.layout)).map(|name| Column::Data(name)),
    );
    columns.insert(Column::Answer);
    columns.extend(labels.clone().map(Column::Score));
    if digest.has_baseline() {
        columns.extend([Column::Change, Column::BaseAnswer].into_iter().chain(labels.map(Column::BaseScore)));
    }
    columns.extend([Column::Outcome, Column::Error, Column::Seconds, Column::InputTokens]);
    columns.extend([Column::OutputTokens, Column::Cost, Column::ModelVersion]);
    columns
}

fn names(layout: &Layout) -> impl Iterator<Item = &String> {
    layout.fields().chain(&layout.answer_keys).chain(&layout.slices)
}

impl Column<'_> {
    fn title(self) -> String {
        match self {
            Self::Task => "task",
            Self::Model => "model",
            Self::Id => "id",
            Self::Repeat => "repeat",
            Self::Data(name) | Self::Score(name) => name,
            Self::Answer => "output",
            Self::Change => "change",
            Self::BaseAnswer => "baseline output",
            Self::BaseScore(label) => return format!("baseline {label}"),
            Self::Outcome => "outcome",
            Self::Error => "error",
            Self::Seconds => "seconds",
            Self::InputTokens => "input tokens",
            Self::OutputTokens => "output tokens",
            Self::Cost => "cost (USD)",
            Self::ModelVersion => "model version",
        }
        .to_owned()
    }

    fn cell<'a>(self, entry: Entry<'a>, answered: &Answered<'a>, trial: &'a Trial) -> Cell<'a> {
        let (record, target) = (answered.record, &entry.run.target);
        let base = answered.base_trials.get(usize::from(trial.draw.repeat));
        let score = |trial: Option<&Trial>, label: &str| {
            let at = entry.metrics.iter().position(|metric| metric.spec.label == label)?;
            Some(Cell::score(entry.metrics[at].scale, answered.score(std::slice::from_ref(trial?), at)))
        };
        match self {
            Self::Task => Cell::from(&entry.task.key),
            Self::Model => Cell::from(&target.label),
            Self::Id => Cell::from(&record.id),
            Self::Repeat => Cell::from(usize::from(trial.draw.repeat) + 1),
            Self::Data(name) => {
                let lists = record.expected.iter().chain(&record.slices).map(Vec::as_slice);
                let values = record.fields.iter().map(std::slice::from_ref).chain(lists);
                let found = names(&entry.task.dataset.layout).zip(values).find(|(own, _)| *own == name);
                found.map(|(_, values)| values.join(" | ")).into()
            }
            Self::Answer => answers::text(trial).into(),
            Self::Score(label) => score(Some(trial), label).into(),
            Self::Change => answered.worst_change().map(Change::name).into(),
            Self::BaseAnswer => base.and_then(answers::text).into(),
            Self::BaseScore(label) => score(base, label).into(),
            Self::Outcome => answers::ending(trial).into(),
            Self::Error => answers::problem(trial).into(),
            Self::Seconds => Cell::score(Scale::Seconds, trial.spend(target).seconds),
            Self::InputTokens => tokens([trial], |tokens| tokens.input).into(),
            Self::OutputTokens => tokens([trial], |tokens| tokens.output).into(),
            Self::Cost => Cell::score(Scale::Dollars, trial.spend(target).cost_usd),
            Self::ModelVersion => trial.reply().and_then(|reply| reply.model_version.as_deref()).into(),
        }
    }
}
