//! The environment that a run may see, and the removal of its secrets from text.

mod names;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use names::is_secret_name;
pub(crate) use names::{is_secret_field, is_secret_header};

use crate::error::{Error, Result};

pub(crate) const REDACTED: &str = "[secret]";
/// Shorter values, like numbers, turn up in honest answers: `MAX_TOKENS=100` must not erase "100".
const SHORTEST_SECRET: usize = 8;
/// No count or limit has so many digits.
const SHORTEST_SECRET_NUMBER: usize = 16;

/// The variables that a config and its programs may read.
#[derive(Clone, Default)]
pub struct Environment {
    visible: BTreeMap<String, String>,
    withheld: Vec<String>,
}

impl Environment {
    /// The variables of this process.
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// A variable's trimmed value. Empty counts as unset, as that is how a missing Actions secret arrives.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.visible.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Every visible variable.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.visible.iter()
    }

    /// Hides every variable that holds `secret`, which is still scrubbed.
    pub fn withhold(&mut self, secret: &str) {
        self.visible.retain(|_, value| match secret.len() {
            0..SHORTEST_SECRET => value.trim() != secret,
            _ => !value.contains(secret),
        });
        self.withheld.push(secret.to_owned());
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self { visible: variables.into_iter().collect(), withheld: Vec::new() }
    }
}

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
        let value = environment.get(name).ok_or_else(|| {
            Error::Config(format!("{name} is not set. Export it, or add it to the step's `env`"))
        })?;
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

/// Replaces secret values in text.
#[derive(Clone, Default)]
pub struct Scrubber {
    values: BTreeSet<String>,
    secrets: Option<AhoCorasick>,
}

impl Scrubber {
    /// Finds `named`, the values of variables with secret-looking names, and credentials in any URL among them.
    pub fn new(environment: &Environment, named: &[String]) -> Result<Self> {
        let mut values = [named, &environment.withheld].concat();
        for (name, value) in environment.variables() {
            values.extend(is_secret_name(name).then(|| value.clone()));
            values.extend(url_secrets(value));
        }
        let patterns: BTreeSet<String> = values
            .iter()
            // A log is scrubbed a line at a time.
            .flat_map(|value| value.lines().chain([value.as_str()]))
            .map(str::trim)
            .filter(|value| value.chars().count() >= SHORTEST_SECRET)
            .filter(|value| value.len() >= SHORTEST_SECRET_NUMBER || value.parse::<f64>().is_err())
            .flat_map(spellings)
            .collect();
        Self::of(patterns)
    }

    /// A scrubber that knows the secrets of both.
    pub fn and(&self, other: &Self) -> Result<Self> {
        Self::of(&self.values | &other.values)
    }

    fn of(patterns: BTreeSet<String>) -> Result<Self> {
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let secrets = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&patterns)
            .map_err(|error| Error::Config(format!("the environment's secrets are too large: {error}")))?;
        Ok(Self { values: patterns, secrets: Some(secrets) })
    }

    /// The text without secrets.
    pub fn clean<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(secrets) = self.secrets.as_ref().filter(|secrets| secrets.is_match(text)) else {
            return Cow::Borrowed(text);
        };
        let mut cleaned = String::with_capacity(text.len());
        secrets.replace_all_with(text, &mut cleaned, |_, _, cleaned| {
            cleaned.push_str(REDACTED);
            true
        });
        Cow::Owned(cleaned)
    }

    /// Whether the text holds a secret.
    pub fn finds(&self, text: &str) -> bool {
        self.secrets.as_ref().is_some_and(|secrets| secrets.is_match(text))
    }

    /// Removes secrets in place.
    pub fn scrub(&self, text: &mut String) {
        if let Cow::Owned(cleaned) = self.clean(text) {
            *text = cleaned;
        }
    }

    /// Removes secrets from every string in a JSON value, keys too.
    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.scrub(&mut key);
                    self.scrub_json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}

/// The forms in which a secret comes back: as it is, inside JSON, and inside a URL.
fn spellings(secret: &str) -> Vec<String> {
    let json = Value::from(secret).to_string();
    let in_json = &json[1..json.len() - 1];
    let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    vec![
        secret.to_owned(),
        in_json.to_owned(),
        // As PHP and Go write JSON.
        in_json.replace('/', "\\/"),
        in_json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
        in_form.replace('+', "%20"),
        in_form.replace('+', "%20").replace("%2F", "/"),
        in_form,
    ]
}

/// A URL's credentials as it writes them, as a server reads them, and as a login is sent.
pub(crate) fn url_secrets(url: &str) -> Vec<String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let sent = login_of(url).map(|login| {
        BASE64_STANDARD_NO_PAD.encode(decoded(login) + if login.contains(':') { "" } else { ":" })
    });
    url_credentials(url)
        .into_iter()
        .flat_map(|secret| [secret.to_owned(), decoded(secret)])
        .chain(sent)
        .collect()
}

fn login_of(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.split(['/', '?']).next()?.rsplit_once('@')?.0)
}

/// The `user:password` of a URL, its password, and query values under secret-looking names.
pub fn url_credentials(url: &str) -> Vec<&str> {
    // In a config, a variable may stand for the start of an address.
    if !url.contains("://") && !url.starts_with('$') {
        return Vec::new();
    }
    let login = login_of(url);
    let password = login.and_then(|login| Some(login.split_once(':')?.1));
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let in_query = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .filter(|(name, value)| names::is_secret_parameter(name, value));
    login.into_iter().chain(password).chain(in_query.map(|(_, value)| value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(variables: &[(&str, &str)]) -> Environment {
        variables.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn secrets_go_and_ordinary_values_stay() {
        let environment = environment(&[
            ("MY_API_KEY", "sk-\"quoted\"-123"),
            ("MAX_TOKENS", "100000000"),
            ("SORT_KEY", "name"),
            ("DATABASE", "postgres://app:hunter2hunter2@db/x"),
        ]);
        let scrubber = Scrubber::new(&environment, &[]).unwrap();
        assert_eq!(
            scrubber.clean(r#"sk-"quoted"-123 sk-\"quoted\"-123 100000000 name hunter2hunter2"#),
            "[secret] [secret] 100000000 name [secret]"
        );
    }

    #[test]
    fn a_headers_variable_is_found_behind_any_white_space() {
        assert_eq!(header_parts("\t$A")[0].variable(), Some(("A", "")));
    }

    #[test]
    fn a_variable_counts_only_at_the_start_of_a_value_without_spaces() {
        let environment = environment(&[("HOST", "http://h")]);
        let resolve = |text: &str| Setting(text.into()).resolve(&environment).map_err(|e| e.to_string());
        assert_eq!(resolve("$HOST/v1").unwrap(), "http://h/v1");
        assert_eq!(resolve("${HOST}x").unwrap(), "http://hx");
        assert_eq!(resolve("a$HOST").unwrap(), "a$HOST");
        assert_eq!(resolve("$HOST b").unwrap(), "$HOST b");
        assert!(resolve("$GONE").unwrap_err().starts_with("GONE is not set"));
    }
}
