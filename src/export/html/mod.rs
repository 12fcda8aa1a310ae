//! One page that works offline. The template draws the scores, and its script the rows.

mod axis;
mod confusion;
mod plots;
mod rows;

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::digest::{Digest, Entry};
use super::{visible, write_text};
use crate::error::{Error, Result};
use crate::results::{Results, State};
use crate::source::unix_line_breaks;
use crate::text::{count, short_commit};
use crate::verdict::Verdict;
use crate::verdict::gate::Status;

const PAGE: &str = include_str!("../../../templates/page.html.j2");
const STYLE: &str = include_str!("../../../templates/page.css");
const SCRIPT: &str = include_str!("../../../templates/page.js");

/// Stands in the template. No one else's text can, as it is escaped.
const PLACE_OF_ROWS: &str = "<!-- rows -->";

/// What the page may show.
#[derive(Clone, Copy, Debug)]
pub struct HtmlOptions {
    /// Whether it holds the text of rows and answers. Ids, slices and scores always stay.
    pub rows: bool,
}

impl Default for HtmlOptions {
    fn default() -> Self {
        Self { rows: true }
    }
}

/// The page: the verdict, plots of the scores, slices, confusions between labels, and every row.
pub fn html_page(results: &Results, options: &HtmlOptions) -> Result<String> {
    let digest = Digest::of(results)?;
    let confusions = digest.entries().enumerate().filter(|_| options.rows);
    let confusions: Vec<_> = confusions.filter_map(|(at, entry)| confusion::of(&digest, at, entry)).collect();
    // A browser hashes them with its own line breaks, whatever git made of the files.
    let [style, script] = [STYLE, SCRIPT].map(|text| unix_line_breaks(text.into()));
    let hash = |text: &str| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src {}; script-src {}; img-src data:; base-uri 'none'; form-action 'none'",
        hash(&style),
        hash(&script)
    );
    let fallen =
        digest.scores.iter().filter(|score| score.status < Status::Removed && !score.scale.is_spend());
    let worst = fallen.min_by_key(|score| score.status);
    let context = json!({
        "policy": policy,
        "style": style,
        "script": script,
        "verdict": digest.verdict.map(Verdict::name),
        "verdict_name": digest.verdict_name(),
        "headline": digest.headline.split('`').collect::<Vec<_>>(),
        "facts": facts(&digest),
        "level": results.statistics.level(),
        "method": results.statistics.method(),
        "changes": plots::changes(&digest),
        "scores": plots::scores(&digest),
        "extras": plots::extras(&digest),
        "differences": plots::differences(&digest),
        "slices": plots::slices(&digest),
        "confusions": confusions,
        "worst_metric": worst.map_or("", |score| &score.metric),
    });
    // The rows are most of the page, so they go round the template and are not copied with it.
    let page = render(&context).map_err(|error| Error::Template(error.to_string()))?;
    let page = visible(&page);
    let (before, after) = page.split_once(PLACE_OF_ROWS).unwrap_or((&page, ""));
    let rows = serde_json::to_string(&rows::of(&digest, *options))
        .map_err(|error| Error::Template(error.to_string()))?;
    let mut page = String::with_capacity(page.len() + rows.len());
    page.push_str(before);
    // With no `<` in it, nothing in the data can end its element.
    for piece in visible(&rows).split_inclusive('<') {
        page.extend(piece.strip_suffix('<').map_or([piece, ""], |text| [text, "\\u003c"]));
    }
    Ok(page + after)
}

/// Writes [`html_page`] to a file.
pub fn write_html(results: &Results, path: &Path, options: &HtmlOptions) -> Result<()> {
    write_text(path, &html_page(results, options)?)
}

fn render(context: &serde_json::Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?,
    );
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.render_str(PAGE, Serde(context))
}

fn facts(digest: &Digest) -> Vec<String> {
    let results = digest.results;
    let rows = results.tasks.iter().map(|task| task.dataset.records.len()).sum();
    let size = match &results.tasks[..] {
        [task] => format!("{} of {}", count(rows, "row"), task.dataset.path),
        tasks => format!("{} in {}", count(rows, "row"), count(tasks.len(), "task")),
    };
    let mut facts = vec![size];
    facts.extend((results.state == State::Partial).then(|| "only a part of the evaluation".into()));
    facts.extend(
        digest.entries().nth(1).is_none().then(|| results.runs().map(|run| &*run.target.label).collect()),
    );
    facts.extend(results.commit.as_deref().and_then(short_commit).map(str::to_owned));
    facts.extend([results.started.strftime("%Y-%m-%d %H:%M UTC").to_string(), results.written_by.clone()]);
    facts
}

/// A model's name, with its task's where there are several. It is empty where the page has but one.
fn name_of(digest: &Digest, task: &str, model: &str) -> String {
    match digest.entries().nth(1) {
        _ if digest.has_several_tasks() => format!("{task} · {model}"),
        Some(_) => model.to_owned(),
        None => String::new(),
    }
}

fn name_of_entry(digest: &Digest, entry: Entry) -> String {
    name_of(digest, &entry.task.key, &entry.run.target.label)
}
