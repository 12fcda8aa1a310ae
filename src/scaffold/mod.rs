//! A first config and workflow for a data file or a `benchmarks` folder. All is checked before anything is written.

mod answerer;
mod benchmarks;
mod columns;
mod draft;
mod repository;
mod task;
mod yaml;

use std::path::{Path, PathBuf};

use serde_json::json;

pub use answerer::Answerer;
pub use draft::Draft;
pub use task::TaskType;

use crate::config::field_map::literal;
use crate::config::{DEFAULT_CONFIG, Plan};
use crate::data::ColumnMapping;
use crate::error::{Error, Result};
use crate::secrets::Environment;
use crate::source::tidy;
use benchmarks::Benchmarks;
use columns::Columns;
use draft::render;
use repository::{Repository, route};
use task::Task;

const CONFIG: &str = include_str!("../../templates/eval.yaml.j2");

/// What the user has decided. The rest is inferred.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The input columns.
    pub input: Vec<String>,
    /// The column of right answers.
    pub expected: Option<String>,
    /// A workbook's sheet.
    pub sheet: Option<String>,
    /// Picks the first prompt and the metrics.
    pub task_type: Option<TaskType>,
    /// What is to be evaluated.
    pub answerer: Answerer,
    /// Whether files may be overwritten.
    pub force: bool,
}

/// Files that are ready to be written, and what was found on the way.
pub struct Scaffold {
    /// The files that are new, or differ from those on disk.
    pub drafts: Vec<Draft>,
    /// The config's path.
    pub config: PathBuf,
    /// The data file.
    pub data: PathBuf,
    /// How many rows it has.
    pub rows: usize,
    /// The parts that its columns play.
    pub mapping: ColumnMapping,
    /// The columns that play none.
    pub unused: Vec<String>,
    /// The kind of task.
    pub task_type: TaskType,
    /// What is odd, but does not stop a run.
    pub warnings: Vec<String>,
}

/// What a config takes from its data, and what it must say itself.
struct Outline {
    config: PathBuf,
    data: PathBuf,
    /// What `dataset` names.
    dataset: PathBuf,
    columns: Columns,
    task: Task,
    states_mapping: bool,
    states_prompt: bool,
    drafts: Vec<Draft>,
}

/// Drafts a config and a workflow for a data file, or for a folder that holds `benchmarks/*.jsonl`.
pub fn init(path: &Path, choices: &Choices, environment: &Environment) -> Result<Scaffold> {
    let mut outline = if path.is_dir() { of_folder(path, choices)? } else { of_file(&tidy(path), choices)? };
    let repository = Repository::around(crate::source::folder_of(&outline.config))?;
    let mut drafts = std::mem::take(&mut outline.drafts);
    drafts.push(outline.config(choices)?);
    drafts.push(repository.workflow(&outline.config, &choices.answerer)?);
    drafts.retain(|draft| !draft.is_on_disk());
    if !choices.force {
        draft::check_all_new(&drafts)?;
    }

    let Outline { config, data, columns, task, .. } = outline;
    let (unused, mapping) = (columns.unused(), columns.into_mapping());
    let Plan { tasks, mut warnings, .. } = Plan::load(&draft::Drafted(&drafts), &config, environment)?;
    if !repository.holds(&data)? {
        warnings.push(format!(
            "{} is outside the repository, where the action cannot read it. Move it in, and correct `dataset`",
            data.display()
        ));
    }
    let rows = tasks.iter().map(|task| task.dataset.records.len()).sum();
    Ok(Scaffold { drafts, config, data, rows, mapping, unused, task_type: task.kind, warnings })
}

/// Drafts the `benchmarks/config.yaml` of a folder again, with the mapping that its data has now.
pub fn remap(folder: &Path, choices: &Choices) -> Result<(Draft, ColumnMapping)> {
    let (draft, columns) = Benchmarks::find(folder)?.remapped(choices)?;
    Ok((draft, columns.into_mapping()))
}

fn of_file(file: &Path, choices: &Choices) -> Result<Outline> {
    let mut columns = Columns::infer(file, choices).map_err(|error| match error {
        Error::Io { .. } => {
            Error::Config(format!("{error}. Give a data file, or a folder with benchmarks/ in it"))
        }
        other => other,
    })?;
    let task = Task::of(&columns.dataset()?, choices.task_type);
    columns.add_evident(task.kind == TaskType::Classification);
    Ok(Outline {
        config: DEFAULT_CONFIG.into(),
        data: file.to_owned(),
        dataset: file.to_owned(),
        columns,
        task,
        states_mapping: true,
        states_prompt: true,
        drafts: Vec::new(),
    })
}

fn of_folder(folder: &Path, choices: &Choices) -> Result<Outline> {
    let benchmarks = Benchmarks::find(folder)?;
    // Unless forced, settings that are there stay as they are, and the config adds what they lack.
    let kept = if choices.force { None } else { benchmarks.settings()? };
    let mut choices = choices.clone();
    if let Some(field_map) = kept.as_ref().and_then(|kept| kept.field_map.as_ref()) {
        choices.expected.get_or_insert_with(|| field_map.expected_output.clone());
        if choices.input.is_empty() {
            choices.input.push(field_map.input.clone());
        }
    }
    let mut columns = Columns::infer(&benchmarks.data, &choices)?;
    columns.serializer = kept.as_ref().and_then(|kept| kept.input_serializer).or(columns.serializer);
    let task = Task::of(&columns.dataset()?, choices.task_type);
    let field_map = benchmarks::field_map(&columns)?;
    let drafts = match kept {
        None => vec![benchmarks.draft(&columns, choices.answerer.prompt_for(&task).as_deref())?],
        Some(_) => Vec::new(),
    };
    Ok(Outline {
        config: tidy(&benchmarks.folder.join("..").join(DEFAULT_CONFIG)),
        states_mapping: kept.as_ref().is_some_and(|kept| {
            kept.field_map.clone().unwrap_or_default() != field_map
                || kept.input_serializer != columns.serializer
        }),
        states_prompt: kept.is_some_and(|kept| kept.system_prompt.is_none()),
        data: benchmarks.data,
        dataset: benchmarks.folder,
        columns,
        task,
        drafts,
    })
}

impl Outline {
    fn config(&self, choices: &Choices) -> Result<Draft> {
        let mapping = &self.columns.mapping;
        let names = |names: &[String]| match names {
            [] => None,
            [name] => Some(yaml::scalar(name)),
            names => Some(yaml::list(names)),
        };
        let fields: Vec<&String> = mapping.input.iter().chain(&mapping.context).collect();
        let lines: Vec<String> = fields.iter().rev().map(|name| format!("{name}: {{{name}}}")).collect();
        let system = choices.answerer.prompt_for(&self.task).filter(|_| self.states_prompt);
        let context = json!({
            "dataset": yaml::scalar(&route(crate::source::folder_of(&self.config), &self.dataset)?),
            "sheet": choices.sheet.as_deref().map(yaml::scalar),
            "states_mapping": self.states_mapping,
            "has_settings_file": self.dataset != self.data,
            "input": names(&mapping.input),
            "context": names(&mapping.context),
            "expected": names(mapping.expected.as_slice()),
            "id": names(mapping.id.as_slice()),
            "slices": (!mapping.slices.is_empty()).then(|| yaml::list(&mapping.slices)),
            "serializer": self.columns.serializer,
            "system": system.map(|text| yaml::block(&literal(&text), 2)),
            "user": (fields.len() > 1).then(|| yaml::block(&lines.join("\n"), 2)),
            "answerer": choices.answerer.entry(),
            "metrics": self.task.metrics(),
            "labels": self.task.labels.iter().map(|label| yaml::scalar(label)).collect::<Vec<_>>(),
        });
        Ok(Draft { path: self.config.clone(), text: render(CONFIG, &context)? })
    }
}
