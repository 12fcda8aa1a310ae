//! Keys, addresses and headers as a config writes them, with variables in them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Environment;
use crate::error::{Error, Result};

/// A key or an address as a config writes it: a literal, or text that starts with `$VAR` or `${VAR}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Setting(pub String);

impl Setting {
    /// The variable that the setting starts with, and the text after it.
    pub fn variable(&self) -> Option<(&str, &str)> {
        let text = self.0.strip_prefix('$').filter(|text| !text.contains(' '))?;
        let ends_name = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let (name, rest) = match text.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => text.split_at(text.find(ends_name).unwrap_or(text.len())),
        };
        (!name.is_empty()).then_some((name, rest))
    }

    /// The value, with its variable looked up.
    pub fn resolve(&self, environment: &Environment) -> Result<String> {
        let Some((name, rest)) = self.variable() else {
            return Ok(self.0.trim().to_owned());
        };
        let value = environment.get(name).ok_or_else(|| unset([name]))?;
        Ok(format!("{value}{rest}"))
    }
}

/// The variables in a header's value: each `${VAR}`, and a `$VAR` that starts a word, as in `Bearer $TOKEN`.
pub(crate) fn header_parts(value: &str) -> Vec<Setting> {
    let value = value.trim();
    let starts_variable =
        |&at: &usize| at == 0 || value[..at].ends_with(' ') || value[at..].starts_with("${");
    let variables = value.match_indices('$').map(|(at, _)| at).filter(starts_variable);
    let spaces = value.match_indices(' ').flat_map(|(at, _)| [at, at + 1]);
    let cuts: Vec<usize> =
        variables.chain(spaces).chain([0, value.len()]).collect::<BTreeSet<_>>().into_iter().collect();
    cuts.windows(2).map(|ends| Setting(value[ends[0]..ends[1]].to_owned())).collect()
}

/// A header's value, with its variables looked up.
pub(crate) fn resolve_header(value: &str, environment: &Environment) -> Result<String> {
    let resolve =
        |part: Setting| if part.variable().is_some() { part.resolve(environment) } else { Ok(part.0) };
    header_parts(value).into_iter().map(resolve).collect()
}

/// The error of a value that one of these variables should have given.
pub(crate) fn unset<'a>(variables: impl IntoIterator<Item = &'a str>) -> Error {
    let variables: Vec<_> = variables.into_iter().collect();
    Error::Config(format!("{} is not set. Export it, or add it to the step's `env`", variables.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headers_variable_is_found_behind_any_white_space() {
        assert_eq!(header_parts("\t$A")[0].variable(), Some(("A", "")));
    }

    #[test]
    fn a_variable_counts_only_at_the_start_of_a_value_without_spaces() {
        let environment = Environment::from_iter([("HOST".into(), "http://h".into())]);
        let resolve = |text: &str| Setting(text.into()).resolve(&environment).map_err(|e| e.to_string());
        assert_eq!(resolve("$HOST/v1").unwrap(), "http://h/v1");
        assert_eq!(resolve("${HOST}x").unwrap(), "http://hx");
        assert_eq!(resolve("a$HOST").unwrap(), "a$HOST");
        assert_eq!(resolve("$HOST b").unwrap(), "$HOST b");
        assert!(resolve("$GONE").unwrap_err().starts_with("GONE is not set"));
    }
}
