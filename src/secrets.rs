//! The environment that a run may see, and the removal of its secrets from text.

mod names;
mod setting;
mod urls;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

pub(crate) use names::{is_secret_field, is_secret_header, is_secret_name};
pub use setting::Setting;
pub(crate) use setting::{header_parts, resolve_header, unset};
pub(crate) use urls::{url_credentials, url_secrets};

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
}
