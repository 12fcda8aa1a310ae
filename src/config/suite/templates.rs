//! A task's templates: which columns they use, and whether they can be rendered for each row.

use indexmap::IndexSet;

use crate::call::{Message, Role};
use crate::config::node::Node;
use crate::data::{Dataset, Record, Table};
use crate::error::{Error, Result};
use crate::jinja::{self, Template};
use crate::solver::{VARIABLES, all_columns, variables};
use crate::text::suggest;

/// Templates that compile, each with its place.
#[derive(Default)]
pub struct Templates<'n>(Vec<(Node<'n>, String, Template)>);

impl<'n> Templates<'n> {
    /// The template at `node`.
    pub fn note(&mut self, node: &Node<'n>) -> Result<String> {
        self.note_text(node, node.parse()?)
    }

    pub fn note_text(&mut self, node: &Node<'n>, source: String) -> Result<String> {
        let template = Template::new(&source, &VARIABLES).map_err(|error| node.locate("", error))?;
        self.0.push((node.clone(), source.clone(), template));
        Ok(source)
    }

    /// The columns that they name, or all if one takes the whole row.
    pub fn columns<'t>(&self, table: &'t Table) -> Result<IndexSet<&'t String>> {
        let mut used = IndexSet::new();
        for (node, source, _) in &self.0 {
            let texts = || {
                jinja::pieces(source)
                    .filter(|(_, is_tag)| !is_tag)
                    .map(|(text, _)| text)
                    .filter(|text| text.contains('{'))
            };
            if let Some(column) = table
                .columns()
                .iter()
                .find(|column| texts().any(|text| text.contains(&format!("{{{column}}}"))))
            {
                return Err(node.error_at(
                    "",
                    format!(
                        "{{{column}}} would stay as it is in a template. Write {{{{ sample.{column} }}}}"
                    ),
                ));
            }
            for name in jinja::fields_of(source, "sample") {
                match name.map(|name| table.columns().iter().find(|column| *column == name).ok_or(name)) {
                    Some(Ok(column)) => used.extend([column]),
                    Some(Err(_))
                        if ["default", " defined", ".get("].iter().any(|guard| source.contains(guard)) => {}
                    Some(Err(name)) => {
                        let hint = suggest(name, table.columns().iter().map(String::as_str));
                        return Err(node.error_at(
                            "",
                            format!(
                                "`sample.{name}` is undefined: {} has no such column. {hint}",
                                table.path
                            ),
                        ));
                    }
                    None => used.extend(table.columns()),
                }
            }
        }
        Ok(used)
    }

    /// Renders each for every row that it could fail on. A template that reads a reply may fail on a made-up one.
    pub fn try_on(&self, dataset: &Dataset) -> Result<()> {
        let conversation = [Role::User, Role::Assistant].map(|role| Message::new(role, "1"));
        for (node, source, template) in &self.0 {
            let reads_reply = reads_reply(source);
            let has_only_lookups =
                jinja::pieces(source).all(|(piece, is_tag)| !is_tag || plain_column(piece).is_some());
            for record in dataset.records.iter().take(if has_only_lookups { 1 } else { usize::MAX }) {
                match template.render(&variables(&all_columns(&dataset.layout, record), &conversation)) {
                    Err(error) if !reads_reply || jinja::is_fault_of_source(&error) => {
                        return Err(node.locate("", in_row(error, dataset, record)));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// Whether a template looks at the conversation.
pub fn reads_reply(source: &str) -> bool {
    VARIABLES[1..].iter().any(|name| jinja::fields_of(source, name).next().is_some())
}

pub fn in_row(error: Error, dataset: &Dataset, record: &Record) -> Error {
    error.at(format!("row {} of {}", record.number, dataset.path))
}

/// The column that a template is, if it is nothing more.
pub fn plain_column(template: &str) -> Option<&str> {
    let name = jinja::lone_expression(template)?.strip_prefix("sample.")?;
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then_some(name)
}
