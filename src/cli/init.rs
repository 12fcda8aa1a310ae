//! `eval-action init`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::{DEFAULT_CONFIG, console};
use crate::data::ColumnMapping;
use crate::error::{Error, Result};
use crate::scaffold::{self, Answerer, Choices, Draft, Scaffold, TaskType};
use crate::secrets::{Environment, Scrubber};
use crate::text::{count, one_line, shorten, some_of};

#[derive(Args)]
pub struct Arguments {
    /// A data file, or a folder that holds benchmarks/*.jsonl
    #[arg(default_value = ".")]
    path: PathBuf,
    #[command(flatten)]
    inferring: Inferring,
    /// The workbook's sheet [default: the first visible one]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Evaluate this model [default: openai/gpt-6-luna]
    #[arg(long, value_name = "ID", group = "answerer")]
    model: Option<String>,
    /// Evaluate this Python function, such as app.rag:answer
    #[arg(long, value_name = "MODULE:FUNCTION", group = "answerer")]
    python: Option<String>,
    /// Evaluate this program, such as "node app.js". It reads the input and prints the answer
    #[arg(long, value_name = "COMMAND", group = "answerer")]
    command: Option<String>,
    /// Overwrite files that are there, an edited system_prompt too
    #[arg(long)]
    force: bool,
}

/// The options that `init` and `remap` share.
#[derive(Args)]
pub struct Inferring {
    /// The column that holds the input. For a data file, it may be given several times
    #[arg(long, value_name = "COLUMN")]
    input: Vec<String>,
    /// The column that holds the right answers
    #[arg(long, value_name = "COLUMN")]
    expected: Option<String>,
    /// Picks the first prompt and the metrics [default: told from the answers]
    #[arg(long, value_name = "TYPE")]
    task_type: Option<TaskType>,
}

impl From<Inferring> for Choices {
    fn from(Inferring { input, expected, task_type }: Inferring) -> Self {
        Self { input, expected, task_type, ..Self::default() }
    }
}

pub fn run(arguments: Arguments, environment: &Environment) -> Result<u8> {
    let Arguments { path, inferring, sheet, model, python, command, force } = arguments;
    let words = |command: String| {
        let words = shlex::split(&command).filter(|words| !words.is_empty());
        words.ok_or_else(|| Error::Config("--command is empty, or has a quote that is not closed".into()))
    };
    let command = command.map(words).transpose()?.map(Answerer::Command);
    let answerer =
        command.or(python.map(Answerer::Python)).or(model.map(Answerer::Model)).unwrap_or_default();
    let choices = Choices { sheet, answerer, force, ..inferring.into() };
    let scaffold = scaffold::init(&path, &choices, environment).map_err(nothing_written)?;
    Draft::write_all(&scaffold.drafts)?;

    let scrubber = Scrubber::new(environment, &[])?;
    scaffold
        .warnings
        .iter()
        .for_each(|warning| console::log(&format!("warning: {}", scrubber.clean(warning))));
    console::print(
        &scrubber.clean(&(findings(&scaffold) + &next_steps(&scaffold.config, &choices.answerer))),
    );
    Ok(0)
}

pub fn nothing_written(error: Error) -> Error {
    error.map_message(|message| format!("{message}. Nothing was written"))
}

/// A line for each part that some column plays.
pub fn parts(mapping: &ColumnMapping, unused: &[String]) -> String {
    let parts = [
        ("input", &mapping.input[..]),
        ("context", &mapping.context),
        ("expected", mapping.expected.as_slice()),
        ("id", mapping.id.as_slice()),
        ("slices", &mapping.slices),
        ("not used", unused),
    ];
    let line = |(part, names): (&str, &[String])| {
        format!("  {part:9} {}\n", some_of(names.iter().map(|name| shorten(&one_line(name), 60)), 10))
    };
    parts.into_iter().filter(|(_, names)| !names.is_empty()).map(line).collect()
}

fn findings(scaffold: &Scaffold) -> String {
    let task_type = scaffold.task_type.to_possible_value().unwrap_or_default();
    let written = match &scaffold.drafts[..] {
        [] => "The files are there already".into(),
        drafts => format!("Wrote {}", some_of(drafts.iter().map(|draft| draft.path.display()), 8)),
    };
    format!(
        "{}: {}, task type {}\n{}\n{written}.\n",
        scaffold.data.display(),
        count(scaffold.rows, "row"),
        task_type.get_name(),
        parts(&scaffold.mapping, &scaffold.unused)
    )
}

fn next_steps(config: &Path, answerer: &Answerer) -> String {
    let argument = match config.to_string_lossy() {
        config if config == DEFAULT_CONFIG => String::new(),
        config => format!(" {}", shlex::try_quote(&config).unwrap_or_default()),
    };
    let mut steps = vec![
        format!("Read {}, then check it: eval-action validate{argument}", config.display()),
        format!("See what a run would cost: eval-action estimate{argument}"),
        format!("Try it here: eval-action run{argument}"),
    ];
    steps.extend(answerer.secret().map(|secret| match answerer {
        Answerer::Model(_) => format!("Add your key to the repository's secrets: gh secret set {secret}"),
        _ => format!(
            "Make the workflow install your app and pass its keys. Add each as a secret: gh secret set {secret}"
        ),
    }));
    steps.push("Commit these files with the data, and push. Each pull request then gets a comment".into());
    let numbered = steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {step}\n"));
    format!("\nNext:\n{}", numbered.collect::<String>())
}
