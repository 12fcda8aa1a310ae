//! Users' Jinja templates. Undefined is an error, nothing is escaped, and no template runs for ever.

use std::sync::{Arc, LazyLock};

use minijinja::value::{Kwargs, Serde, merge_maps};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};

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
    environment.add_filter("tojson", to_json);
    environment.add_filter("fromjson", from_json);
    environment.add_filter("json_escape", json_escape);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("merge", |own: Value, other: Value| merge_maps([own, other]));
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
        let used = environment.get_template(NAME).map_err(explain)?.undeclared_variables(false);
        let is_known =
            |name: &str| variables.contains(&name) || environment.globals().any(|(global, _)| global == name);
        match used.into_iter().filter(|name| !is_known(name)).min() {
            Some(name) => Err(Error::Template(format!(
                "there is no variable `{name}`. {}",
                suggest(&name, variables.iter().copied())
            ))),
            None => Ok(Self { environment: Arc::new(environment), is_json: false }),
        }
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

/// The expression of a template that is nothing else.
pub fn lone_expression(source: &str) -> Option<&str> {
    let inside = source.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    (!inside.contains("{{")).then(|| inside.trim_start_matches('-').trim_end_matches('-').trim())
}

/// A template's source in pieces, each with whether it is a tag.
pub fn pieces(mut source: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let end_of = |close: &str| source.find(close).map_or(source.len(), |at| at + close.len());
        let (end, is_tag) = match source.get(..2) {
            Some("{{") => (end_of("}}"), true),
            Some("{%") => (end_of("%}"), true),
            _ => {
                let mut braces = source.match_indices('{').map(|(at, _)| at);
                (braces.find(|&at| source[at + 1..].starts_with(['{', '%'])).unwrap_or(source.len()), false)
            }
        };
        let piece;
        (piece, source) = source.split_at(end);
        (!piece.is_empty()).then_some((piece, is_tag))
    })
}

/// For each use of a variable in a template's tags, the field that it takes, or none where it takes all of it.
pub fn fields_of<'a>(source: &'a str, variable: &'a str) -> impl Iterator<Item = Option<&'a str>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let tags = pieces(source).filter(|(_, is_tag)| *is_tag);
    let uses = tags.flat_map(move |(tag, _)| {
        tag.match_indices(variable).map(move |(at, _)| (&tag[..at], &tag[at + variable.len()..]))
    });
    let is_in_quotes = |before: &str| ['"', '\''].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
    let uses = uses.filter(move |(before, after)| {
        !before.ends_with(|last| is_word(last) || last == '.')
            && !after.starts_with(is_word)
            && !is_in_quotes(before)
    });
    uses.map(move |(_, after)| match after.strip_prefix('[').or(after.strip_prefix(".get(")) {
        Some(key) => {
            let quote = key.chars().next().filter(|quote| ['"', '\''].contains(quote))?;
            key[1..]
                .split_once(quote)
                .filter(|(_, rest)| rest.starts_with([']', ')', ',']))
                .map(|(name, _)| name)
        }
        None => {
            let name = after.strip_prefix('.')?;
            let (name, rest) = name.split_at(name.find(|letter| !is_word(letter)).unwrap_or(name.len()));
            (!rest.starts_with('(')).then_some(name)
        }
    })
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

fn invalid(error: impl ToString) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string())
}

/// The built-in filter writes an undefined value as null.
fn to_json(value: &Value, indent: Option<Value>, options: Kwargs) -> Result<Value, minijinja::Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    minijinja::filters::tojson(value, indent, options)
}

fn from_json(text: &str) -> Result<Value, minijinja::Error> {
    let json: serde_json::Value =
        serde_json::from_str(text).map_err(|error| invalid(format!("this is not JSON: {error}")))?;
    Ok(value(&json))
}

/// The text as it would stand between a JSON string's quotes.
fn json_escape(text: String) -> String {
    let json = serde_json::Value::from(text).to_string();
    json[1..json.len() - 1].to_owned()
}

/// Groups are written `\1`, as in Python.
fn regex_replace(text: &str, pattern: &str, replacement: &str) -> Result<String, minijinja::Error> {
    let replacement = (0..10).fold(replacement.replace('$', "$$"), |replacement, group| {
        replacement.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    });
    Ok(regex::Regex::new(pattern).map_err(invalid)?.replace_all(text, replacement).into_owned())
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
    fn the_fields_that_a_template_takes_are_found() {
        let source = r#"A sample. {{ sample.a.b ~ 'sample' }}{% if sample["b c"] %}{{ samples }}{{ sample.get('d', 1) }}{{ sample.items() }}"#;
        assert_eq!(
            fields_of(source, "sample").collect::<Vec<_>>(),
            [Some("a"), Some("b c"), Some("d"), None]
        );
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
