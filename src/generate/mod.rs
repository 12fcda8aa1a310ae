//! Rows that are made, and not read: from templates, or by a model.

mod filter;
mod llm;

use serde_json::{Map, Value, json};

pub(crate) use filter::truth;
pub use filter::{Filter, FilterSpec};
pub use llm::Writer;

use crate::call::Target;
use crate::error::{Error, Result};
use crate::jinja::{self, Template};
use crate::solver::Placeholders;
use crate::text::thousands;
pub(crate) use llm::Desk;

/// The most rows that a generator may hold at any step.
pub const MOST_ROWS: usize = 1_000_000;

/// A row's values by column.
pub type Row = Map<String, Value>;

/// Some rows to start from, and the steps that turn them into a dataset's.
#[derive(Clone)]
pub struct Generator {
    /// The rows to start from.
    pub sources: Vec<Row>,
    /// The steps, in order.
    pub synthesizers: Vec<Synthesizer>,
    /// How many rows to keep.
    pub wanted: Option<usize>,
}

/// One step of a [`Generator`]. Each new row keeps the columns of the one that it came from.
#[derive(Clone)]
pub enum Synthesizer {
    /// A row for each combination of some fields' values.
    Template(Combinations),
    /// Removes columns.
    Drop(Vec<String>),
    /// A model writes rows.
    Llm(Box<Writer>),
}

/// A text with a placeholder for each field.
#[derive(Clone)]
pub struct Combinations {
    template: Template,
    fields: Vec<(String, Vec<Value>)>,
}

impl Combinations {
    /// `template` holds Jinja on `source`, and `{field}`.
    pub fn new(template: &str, fields: Vec<(String, Vec<Value>)>) -> Result<Self> {
        let names: Vec<&str> = fields.iter().map(|(name, _)| &**name).collect();
        let template =
            Template::new(&Placeholders::within_jinja(template, &names, "fields")?, &["source", "fields"])?;
        Ok(Self { template, fields })
    }

    fn rows(&self, sources: Vec<Row>) -> Result<Vec<Row>> {
        let choices = |(name, values): &(String, Vec<Value>)| {
            values.iter().map(|value| Row::from_iter([(name.clone(), value.clone())])).collect()
        };
        let combinations = product(self.fields.iter().map(choices).collect())?;
        check_size(sources.len().saturating_mul(combinations.len()))?;
        let row = |(source, fields): (&Row, &Row)| {
            let text = self.template.render(&jinja::value(&json!({"source": source, "fields": fields})))?;
            Ok(source
                .clone()
                .into_iter()
                .chain(fields.clone())
                .chain([("text".to_owned(), text.into())])
                .collect())
        };
        sources
            .iter()
            .flat_map(|source| combinations.iter().map(move |fields| (source, fields)))
            .map(row)
            .collect()
    }
}

impl Generator {
    /// The models that write rows.
    pub fn models(&self) -> impl Iterator<Item = &Target> {
        self.synthesizers
            .iter()
            .filter_map(|step| if let Synthesizer::Llm(writer) = step { Some(&writer.model) } else { None })
    }

    /// The rows, with a stand-in for each value that a model would write. Nothing is asked.
    pub fn draft(&self) -> Result<Vec<Row>> {
        let mut rows = self.sources.clone();
        for step in &self.synthesizers {
            rows = step.draft(rows, self.wanted)?;
        }
        rows.truncate(self.wanted.unwrap_or(usize::MAX));
        Ok(rows)
    }

    /// The rows.
    pub(crate) async fn rows(&self, desk: &mut Desk<'_>) -> Result<Vec<Row>> {
        let mut rows = self.sources.clone();
        for step in &self.synthesizers {
            rows = match step {
                Synthesizer::Llm(writer) => writer.rows(&rows, self.wanted, desk).await?,
                other => other.draft(rows, self.wanted)?,
            };
        }
        rows.truncate(self.wanted.unwrap_or(usize::MAX));
        Ok(rows)
    }
}

impl Synthesizer {
    fn draft(&self, mut rows: Vec<Row>, wanted: Option<usize>) -> Result<Vec<Row>> {
        match self {
            Self::Template(combinations) => combinations.rows(rows),
            Self::Llm(writer) => writer.draft(&rows, wanted),
            Self::Drop(columns) => {
                let is_absent = |column: &&String| rows.iter().all(|row| !row.contains_key(*column));
                if let Some(column) = columns.iter().find(is_absent) {
                    let known = rows.iter().take(1).flat_map(Row::keys).map(String::as_str);
                    return Err(Error::Config(format!(
                        "there is no column `{column}` to drop. {}",
                        crate::text::suggest(column, known)
                    )));
                }
                rows.iter_mut().for_each(|row| row.retain(|name, _| !columns.contains(name)));
                Ok(rows)
            }
        }
    }
}

/// A row for each way to take one row from every list.
pub fn product(lists: Vec<Vec<Row>>) -> Result<Vec<Row>> {
    check_size(lists.iter().map(Vec::len).fold(1, usize::saturating_mul))?;
    let joined = |left: &Row, right: &Row| left.clone().into_iter().chain(right.clone()).collect();
    Ok(lists.iter().fold(vec![Row::new()], |rows, list| {
        rows.iter().flat_map(|left| list.iter().map(|right| joined(left, right))).collect()
    }))
}

fn check_size(rows: usize) -> Result<()> {
    let too_many =
        || Error::Config(format!("this makes over {} rows. Combine fewer values", thousands(MOST_ROWS)));
    (rows <= MOST_ROWS).then_some(()).ok_or_else(too_many)
}
