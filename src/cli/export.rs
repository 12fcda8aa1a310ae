//! `eval-action export`, and the option `--export`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::console;
use crate::error::{Error, Result};
use crate::export::{self, Format, HtmlOptions, LatexOptions};
use crate::pipeline::OutFolder;
use crate::results::Results;
use crate::runner::Journal;
use crate::source::{folder_of, folder_or_here};

#[derive(Args)]
pub struct Arguments {
    /// The results.json of a run
    results: PathBuf,
    /// The files to write: .xlsx, .tex, .html, .md, .xml (JUnit), .csv or .yaml (reproducibility)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep the text of rows and answers out of the page
    #[arg(long, help_heading = "HTML")]
    no_rows: bool,
    #[command(flatten)]
    latex: Latex,
}

#[derive(Args)]
#[command(next_help_heading = "LaTeX")]
struct Latex {
    /// The metrics to show, in order [default: all]
    #[arg(long, value_name = "LABELS", value_delimiter = ',')]
    metrics: Vec<String>,
    /// The caption, as plain text
    #[arg(long, value_name = "TEXT")]
    caption: Option<String>,
    /// The name for \ref [default: tab:results]
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Digits after the point
    #[arg(long, value_name = "N", default_value_t = LatexOptions::default().decimals, value_parser = clap::value_parser!(u8).range(..=12))]
    decimals: u8,
    /// Show scores from 0 to 1, not as percentages
    #[arg(long)]
    no_percent: bool,
    /// Do not make each column's best score bold
    #[arg(long)]
    no_bold_best: bool,
    /// Write the tabular alone, with no table environment
    #[arg(long)]
    no_floating: bool,
    /// Leave out the intervals
    #[arg(long)]
    no_intervals: bool,
}

impl From<Latex> for LatexOptions {
    fn from(flags: Latex) -> Self {
        Self {
            metrics: flags.metrics,
            caption: flags.caption,
            label: flags.label.or(Self::default().label),
            decimals: flags.decimals,
            percent: !flags.no_percent,
            bold_best: !flags.no_bold_best,
            floating: !flags.no_floating,
            intervals: !flags.no_intervals,
        }
    }
}

pub fn run(Arguments { results, files, no_rows, latex }: Arguments) -> Result<u8> {
    let formats: Vec<Format> = files.iter().map(|file| Format::of_file(file)).collect::<Result<_>>()?;
    // The run's paths are relative to where it was started: here, or likely somewhere above its results.
    let starts: Vec<&Path> = results.ancestors().chain([Path::new("")]).collect();
    let places = |path: &Path| starts.iter().map(|start| start.join(path)).collect::<Vec<_>>();
    let (results, latex) = (Results::load(&results)?, latex.into());
    for file in &files {
        check_spares(file, results.tasks.iter().flat_map(|task| places(task.dataset.path.as_ref())), "data")?;
        check_spares(file, results.origins.values().flat_map(|path| places(path)), "config")?;
    }
    for (file, format) in files.iter().zip(formats) {
        let folder = folder_or_here(folder_of(file));
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        match format {
            Format::Latex => export::write_latex(&results, file, &latex),
            Format::Html => export::write_html(&results, file, &HtmlOptions { rows: !no_rows }),
            _ => format.write(&results, file),
        }?;
        announce(file);
    }
    Ok(0)
}

/// Fails if an export would overwrite a part of the evaluation, which is a workbook, a CSV or a YAML file too.
fn check_spares(file: &Path, mut paths: impl Iterator<Item = impl AsRef<Path>>, part: &str) -> Result<()> {
    let existing = file.canonicalize().ok();
    if existing.is_some() && paths.any(|path| path.as_ref().canonicalize().ok() == existing) {
        return Err(Error::Config(format!(
            "{} holds the evaluation's {part}. Export to another place",
            file.display()
        )));
    }
    Ok(())
}

fn announce(file: &Path) {
    console::log(&format!("Wrote {}", file.display()));
}

/// The option that `run`, `merge` and `compare` share.
#[derive(Args)]
pub struct Exporting {
    /// Also write report.xlsx and so on into --out: xlsx, tex, html, md, xml (JUnit), csv, yaml (reproducibility)
    #[arg(long, value_name = "FORMATS", value_delimiter = ',')]
    export: Vec<Format>,
}

impl Exporting {
    /// Before a run: checks that the folder is free and that the `data` files are spared, and removes earlier exports.
    pub fn prepare<'a>(
        &self,
        out: &OutFolder,
        config: Option<&Path>,
        data: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<()> {
        Journal::check_free(&out.journal())?;
        self.export
            .iter()
            .try_for_each(|format| check_spares(&format.path_in(&out.0), data.clone(), "data"))?;
        export::remove_stale(&out.0, config);
        Ok(())
    }

    /// Every run writes a report.md, which says more than the export.
    pub fn formats(&self) -> Vec<Format> {
        self.export.iter().copied().filter(|format| *format != Format::Markdown).collect()
    }

    pub fn announce(&self, out: &Path) {
        self.formats().iter().for_each(|format| announce(&format.path_in(out)));
    }
}
