//! The filters that users' templates have, besides Jinja's own.

use minijinja::value::{Kwargs, merge_maps};
use minijinja::{Environment, ErrorKind, Value};

use super::value;

pub fn add_to(environment: &mut Environment) {
    environment.add_filter("tojson", to_json);
    environment.add_filter("fromjson", from_json);
    environment.add_filter("json_escape", json_escape);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("merge", |own: Value, other: Value| merge_maps([own, other]));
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
