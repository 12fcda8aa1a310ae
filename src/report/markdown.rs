//! The view as Markdown, within a limit of bytes.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use super::view::View;
use crate::error::{Error, Result};
use crate::jinja::check_variables;
use crate::secrets::Scrubber;

const REPORT: &str = include_str!("../../templates/report.md.j2");
const PARTS: &str = include_str!("../../templates/parts.md.j2");
/// Stops a user's template that would loop for ever.
const FUEL: u64 = 50_000_000;

/// A user's template for the Markdown report.
#[derive(Clone, Debug)]
pub struct Template(String);

impl Template {
    /// Checks a template's syntax and its variables' names.
    pub fn new(source: String) -> Result<Self> {
        if source.trim().is_empty() {
            return Err(Error::Template("the template is empty. Start from the built-in one".into()));
        }
        let invalid = |error: minijinja::Error| Error::Template(error.to_string());
        let environment = environment().map_err(invalid)?;
        let template = environment.template_from_named_str("the template", &source).map_err(invalid)?;
        let view = serde_json::json!(View::default());
        let fields = view.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str));
        check_variables(&environment, &template, &fields.collect::<Vec<_>>())?;
        Ok(Self(source))
    }
}

/// Drops whole rows, the least important first, until the text fits.
pub fn render(
    view: &View,
    template: Option<&Template>,
    scrubber: &Scrubber,
    most_rows: usize,
    most_bytes: usize,
) -> String {
    let fitting = |source: &str| {
        let environment = environment()?;
        let template = environment.template_from_named_str("the template", source)?;
        for room in std::iter::successors(Some(most_rows), |&room| (room > 0).then_some(room / 2)) {
            let text =
                scrubber.clean(&template.render(Serde(&view.trimmed(room)))?).trim_end().to_owned() + "\n";
            if text.len() <= most_bytes {
                return Ok(text);
            }
        }
        Err(minijinja::Error::new(
            minijinja::ErrorKind::InvalidOperation,
            "the text is too long even without rows",
        ))
    };
    let headline = |_| format!("### {} {}\n", view.icon, scrubber.clean(&view.headline.markdown()));
    // A verdict that has been paid for is not lost to a template.
    fitting(template.map_or(REPORT, |template| &template.0)).unwrap_or_else(|error| {
        let mut view = view.clone();
        view.notes.push(super::Text(format!(
            "The `template` was not used: {}.",
            super::markup::quoted(&error.to_string(), 300)
        )));
        template.map_or_else(|| headline(error), |_| render(&view, None, scrubber, most_rows, most_bytes))
    })
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?,
    );
    // The view's text is Markdown already.
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.add_template("parts.md.j2", PARTS)?;
    environment.add_template("report.md.j2", REPORT)?;
    Ok(environment)
}
