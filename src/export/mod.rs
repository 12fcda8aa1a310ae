//! A run's results as files for people and for other tools. Each export is a pure function of one [`Results`].
//!
//! ```no_run
//! use eval_action::export::{self, LatexOptions};
//! use eval_action::results::Results;
//!
//! # fn example() -> eval_action::error::Result<()> {
//! let results = Results::load(".eval/results.json".as_ref())?;
//! export::write_excel(&results, "scores.xlsx".as_ref())?;
//! println!("{}", export::latex_table(&results, &LatexOptions { decimals: 2, ..LatexOptions::default() })?);
//! # Ok(())
//! # }
//! ```

mod answers;
mod csv;
mod digest;
mod excel;
mod folder;
mod html;
mod junit;
mod latex;
mod markdown;
mod outputs;
mod repro;
mod sheet;
mod summaries;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

pub use csv::write_csv;
pub use excel::write_excel;
pub use folder::{remove_stale, write_all, write_into};
pub use html::{HtmlOptions, html_page, write_html};
pub use junit::{junit, write_junit};
pub use latex::{LatexOptions, latex_table, write_latex};
pub use markdown::{markdown, write_markdown};
pub use repro::{reproducibility, write_repro};

use crate::error::{Error, Result};
use crate::results::Results;
use crate::source::write_atomically;
use crate::text::{is_disruptive, suggest};

/// A kind of export.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// A workbook.
    Excel,
    /// A table for a paper.
    Latex,
    /// One page that works offline.
    Html,
    /// The verdict, the scores and the rows that broke.
    Markdown,
    /// Test results, for a CI system.
    Junit,
    /// A line for each answer.
    Csv,
    /// The reproducibility file.
    Repro,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 7] =
        [Self::Excel, Self::Latex, Self::Html, Self::Markdown, Self::Junit, Self::Csv, Self::Repro];

    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        self.names()[0]
    }

    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Excel => &["xlsx", "excel"],
            Self::Latex => &["tex", "latex"],
            Self::Html => &["html", "htm"],
            Self::Markdown => &["md", "markdown"],
            Self::Junit => &["xml", "junit"],
            Self::Csv => &["csv"],
            Self::Repro => &["yaml", "yml"],
        }
    }

    /// The format that a file's extension asks for.
    pub fn of_file(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        extension.parse().map_err(|error: Error| error.at(format!("the extension of {}", path.display())))
    }

    /// Writes this export to `path`, with its usual options.
    pub fn write(self, results: &Results, path: &Path) -> Result<()> {
        match self {
            Self::Excel => write_excel(results, path),
            Self::Latex => write_latex(results, path, &LatexOptions::default()),
            Self::Html => write_html(results, path, &HtmlOptions::default()),
            Self::Markdown => write_markdown(results, path),
            Self::Junit => write_junit(results, path),
            Self::Csv => write_csv(results, path),
            Self::Repro => write_repro(results, path),
        }
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |format: &Self| format.names().iter().any(|own| own.eq_ignore_ascii_case(name.trim()));
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            Error::Config(format!(
                "`{name}` is no export format. {}",
                suggest(name, Self::ALL.map(Self::extension))
            ))
        })
    }
}

fn write_text(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, |file| file.write_all(text.as_bytes()))
}

/// The text with a sign in place of each character that a reader would act on, or that XML cannot hold.
fn visible(text: &str) -> Cow<'_, str> {
    const CONTROL_PICTURES: u32 = 0x2400;
    let is_unfit = |letter| {
        (is_disruptive(letter) && !matches!(letter, '\n' | '\t')) || matches!(letter, '\u{FFFE}' | '\u{FFFF}')
    };
    let shown = |letter: char| match letter {
        _ if !is_unfit(letter) => letter,
        ..' ' => char::from_u32(CONTROL_PICTURES + u32::from(letter)).unwrap_or_default(),
        _ => char::REPLACEMENT_CHARACTER,
    };
    if text.contains(is_unfit) {
        text.replace("\r\n", "\n").chars().map(shown).collect()
    } else {
        text.into()
    }
}
