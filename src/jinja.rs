//! Users' Jinja templates. Undefined is an error, nothing is escaped, and no template runs for ever.

mod filters;
mod scan;

use std::sync::{Arc, LazyLock};

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};

pub use scan::{fields_of, lone_expression, pieces};

use crate::error::{Error, Result};
use crate::text::{shorten, suggest};

const NAME: &str = "the template";
/// Steps of the engine for one rendering. A table of 10,000 lines takes a tenth of this.
const FUEL: u64 = 2_000_000;
const LONGEST_OUTPUT: usize = 64 << 20;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.set_debug(true);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    filters::add_to(&mut environment);
    environment
});

/// A compiled template.
#[derive(Clone)]
pub struct Template {
    environment: Arc<Environment<'static>>,
    /// Whether it renders the JSON of one expression.
    is_json: bool,
}

impl Template {
    /// Checks the syntax, and that the template uses only these variables.
    pub fn new(source: &str, variables: &[&str]) -> Result<Self> {
        let mut environment = ENVIRONMENT.clone();
        environment.add_template_owned(NAME, source.to_owned()).map_err(explain)?;
        check_variables(&environment, &environment.get_template(NAME).map_err(explain)?, variables)?;
        Ok(Self { environment: Arc::new(environment), is_json: false })
    }

    /// The same, but a template that is one `{{ expression }}` keeps its type in [`Self::value`].
    pub fn typed(source: &str, variables: &[&str]) -> Result<Self> {
        match lone_expression(source) {
            Some(expression) => {
                // The `if` comes first so that an error points at the user's own expression.
                let source = format!("{{% if {expression} %}}{{% endif %}}{{{{ ({expression}) | tojson }}}}");
                Ok(Self { is_json: true, ..Self::new(&source, variables)? })
            }
            None => Self::new(source, variables),
        }
    }

    /// The text.
    pub fn render(&self, variables: &Value) -> Result<String> {
        let mut output = Bounded(Vec::new());
        let template = self.environment.get_template(NAME).map_err(explain)?;
        template.render_captured_to(variables.clone(), &mut output).map_err(explain)?;
        String::from_utf8(output.0).map_err(|error| Error::Template(error.to_string()))
    }

    /// The value of a lone expression, or else the text.
    pub fn value(&self, variables: &Value) -> Result<serde_json::Value> {
        let text = self.render(variables)?;
        if !self.is_json {
            return Ok(text.into());
        }
        serde_json::from_str(&text).map_err(|error| Error::Template(error.to_string()))
    }
}

/// Fails unless a template uses only these variables, and its environment's own.
pub fn check_variables(
    environment: &Environment,
    template: &minijinja::Template,
    variables: &[&str],
) -> Result<()> {
    let is_known =
        |name: &str| variables.contains(&name) || environment.globals().any(|(global, _)| global == name);
    match template.undeclared_variables(false).into_iter().filter(|name| !is_known(name)).min() {
        Some(name) => Err(Error::Template(format!(
            "there is no variable `{name}`. {}",
            suggest(&name, variables.iter().copied())
        ))),
        None => Ok(()),
    }
}

/// Whether a template would have failed so whatever reply it had read.
pub fn is_fault_of_source(error: &Error) -> bool {
    let message = error.to_string();
    ["`sample", "unknown filter", "unknown test", "unknown method", "runs too long"]
        .iter()
        .any(|sign| message.contains(sign))
}

/// Any data as a template's value.
pub fn value(data: &impl serde::Serialize) -> Value {
    Serde(data).into()
}

fn explain(error: minijinja::Error) -> Error {
    let culprit = error.range().zip(error.template_source()).and_then(|(range, source)| source.get(range));
    let culprit = shorten(culprit.unwrap_or_default(), 80);
    let line = error.line().filter(|&line| line > 1).map(|line| format!("line {line}: ")).unwrap_or_default();
    Error::Template(match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel | ErrorKind::WriteFailure, _) => {
            "the template runs too long, or writes over 64 MiB. Check its loops".to_owned()
        }
        (ErrorKind::UndefinedError, _) => {
            format!("{line}`{culprit}` is undefined. Correct the name, or add `| default(\"\")`")
        }
        (kind, Some(detail)) => format!("{line}{kind}: {detail}"),
        (kind, None) => format!("{line}{kind} at `{culprit}`"),
    })
}

struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST_OUTPUT {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(source: &str) -> Result<serde_json::Value, String> {
        let variables = value(&json!({"row": {"text": "say \"a1\"", "list": [1, 2], "json": "{\"k\": 3}"}}));
        Template::typed(source, &["row"])
            .and_then(|template| template.value(&variables))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_extra_filters_work() {
        for (source, rendered) in [
            ("<{{ row.text | json_escape }}>", json!(r#"<say \"a1\">"#)),
            ("{{ (row.json | fromjson).k }}", json!(3)),
            (r"{{ row.text | regex_replace('a([0-9])', '$\\1') }}", json!("say \"$1\"")),
            ("{{ row.list | zip(['a', 'b']) | list }}", json!([[1, "a"], [2, "b"]])),
            ("{{ {'a': 1, 'b': 1} | merge({'b': 2}) }}", json!({"a": 1, "b": 2})),
            ("{{ ' x '.strip() }}", json!("x")),
        ] {
            assert_eq!(render(source), Ok(rendered), "{source}");
        }
    }

    #[test]
    fn what_is_undefined_or_endless_is_an_error() {
        for (source, cause) in [
            ("{{ rwo.text }}", "no variable `rwo`"),
            ("{{ row.gone }}", "gone` is undefined"),
            ("a {{ row.gone | tojson }}", "undefined"),
            ("a {{ row.gone }}", "gone` is undefined"),
            (
                "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
                "runs too long",
            ),
            ("{% for a in range(99999) %}{{ 'x' * 9999999 }}{% endfor %}", "64 MiB"),
        ] {
            assert!(render(source).unwrap_err().contains(cause), "{:?}", render(source));
        }
    }
}
