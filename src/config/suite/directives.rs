//! `<< config.NAME >>`, with the `config_spec` that declares it, and `<< secrets.NAME >>`.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::entities::{self, Entities};
use crate::config::node::Node;
use crate::error::Result;
use crate::json::{json_text, one_or_many};
use crate::secrets::Setting;
use crate::text::suggest;

/// Values by name.
pub type Values = Map<String, Value>;

const TYPES: [&str; 10] = [
    "string",
    "int",
    "float",
    "boolean",
    "model",
    "dataset",
    "dataset_column",
    "list",
    "dict",
    "categorical",
];

/// The node's value, with each `<< config.NAME >>` filled. One that stands alone keeps its value's type.
pub fn fill_config(node: &Node, values: &Values) -> Result<Value> {
    fill(node, false, &|scope, name, _| match scope {
        "config" => look_up(values, "config", name).map(|value| Some(value.clone())),
        "secrets" => Ok(None),
        _ if ["config", "secrets"].iter().any(|known| strsim::osa_distance(scope, known) <= 2) => {
            Err(format!("there is no `{scope}` to fill this from. {}", suggest(scope, ["config", "secrets"])))
        }
        _ => Ok(None),
    })
}

/// The node's value, with each `<< secrets.NAME >>` as the variable or the literal that it stands for.
pub fn fill_secrets(node: &Node, secrets: &Values) -> Result<Value> {
    fill(node, false, &|scope, name, may_hold_secret| match scope {
        "secrets" if may_hold_secret => {
            let secret = Setting(json_text(look_up(secrets, "secrets", name)?));
            Ok(Some(
                secret
                    .variable()
                    .map_or(secret.0.clone(), |(variable, rest)| format!("${{{variable}}}{rest}"))
                    .into(),
            ))
        }
        "secrets" => {
            Err("a secret may stand only in an `api_key` or a header. Remove it from here".to_owned())
        }
        _ => Ok(None),
    })
}

fn look_up<'a>(values: &'a Values, scope: &str, name: &str) -> Result<&'a Value, String> {
    let hint = || suggest(name, values.keys().map(String::as_str));
    values.get(name).ok_or_else(|| format!("`{scope}.{name}` has no value. {}", hint()))
}

/// From a directive's scope and name, and whether its place may hold a secret, to its value if it is to be filled.
type Filler<'a> = &'a dyn Fn(&str, &str, bool) -> Result<Option<Value>, String>;

fn fill(node: &Node, may_hold_secret: bool, filler: Filler) -> Result<Value> {
    match node.value {
        Value::String(text) => {
            fill_text(text, may_hold_secret, filler).map_err(|message| node.error_at("", message))
        }
        Value::Array(_) => node.items().iter().map(|item| fill(item, may_hold_secret, filler)).collect(),
        Value::Object(fields) => {
            let field = |key: &String| {
                let may_hold_secret =
                    may_hold_secret || ["api_key", "headers", "custom_headers"].contains(&&**key);
                Ok((
                    key.clone(),
                    node.get(key).map_or(Ok(Value::Null), |field| fill(&field, may_hold_secret, filler))?,
                ))
            };
            fields.keys().map(field).collect()
        }
        other => Ok(other.clone()),
    }
}

fn fill_text(text: &str, may_hold_secret: bool, filler: Filler) -> Result<Value, String> {
    let mut pieces = text.split("<<");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let directive =
            piece.split_once(">>").and_then(|(inside, rest)| Some((inside.trim().split_once('.')?, rest)));
        let value =
            directive.map(|((scope, name), _)| filler(scope, name, may_hold_secret)).transpose()?.flatten();
        match value.zip(directive) {
            Some((value, (_, ""))) if text.len() == piece.len() + 2 => return Ok(value),
            Some((value, (_, rest))) => filled.extend([&json_text(&value), rest]),
            None => filled.extend(["<<", piece]),
        }
    }
    Ok(filled.into())
}

#[derive(Deserialize)]
struct Declaration {
    #[serde(default)]
    nullable: bool,
    #[serde(default)]
    default_value: Value,
    min: Option<f64>,
    max: Option<f64>,
    allowed_values: Option<Vec<Value>>,
}

/// The values under `key` of `holder`, checked against the `config_spec` of `owner` and with its defaults.
/// Gives a warning for each that is not declared.
pub fn configured(
    owner: &Node,
    (holder, key): (&Node, &str),
    inherited: &Values,
) -> Result<(Values, Vec<String>)> {
    let given: Values = holder.optional(key)?.unwrap_or_default();
    let declared = Entities::new("entry of `config_spec`", owner.list("config_spec"))?.entries;
    let undeclared = given.keys().filter(|name| !declared.contains_key(*name));
    let warn = |name: &String| {
        holder.error_at(&format!("{key}.{name}"), "no `config_spec` declares this").to_string()
    };
    let warnings = undeclared.map(warn).collect();
    let mut values: Values = inherited.clone().into_iter().chain(given.clone()).collect();
    for (name, node) in &declared {
        let shared = ["default_value", "nullable", "min", "max", "allowed_values"];
        let kind = entities::kind(node, ("type", None), &TYPES.map(|kind| (kind, &[][..])), &shared)?;
        let declaration: Declaration = node.parse()?;
        let value = given.get(name).unwrap_or(&declaration.default_value);
        if let Some(problem) = declaration.problem(kind, value) {
            return Err(holder.error_at(&format!("{key}.{name}"), problem));
        }
        values.insert(name.clone(), value.clone());
    }
    Ok((values, warnings))
}

impl Declaration {
    fn problem(&self, kind: &str, value: &Value) -> Option<String> {
        let fits = match kind {
            "int" => value.is_i64(),
            "float" => value.is_number(),
            "boolean" => value.is_boolean(),
            "list" => value.is_array(),
            "dict" => value.is_object(),
            "categorical" => true,
            _ => value.is_string(),
        };
        let (min, max) = (self.min.unwrap_or(f64::NEG_INFINITY), self.max.unwrap_or(f64::INFINITY));
        let chosen = one_or_many(value);
        match &self.allowed_values {
            _ if value.is_null() => {
                (!self.nullable).then(|| "this has no default, so it needs a value. Add one".to_owned())
            }
            _ if !fits => Some(format!("{value} is not of the type `{kind}`")),
            _ if value.as_f64().is_some_and(|number| !(min..=max).contains(&number)) => {
                Some(format!("{value} is not between {min} and {max}"))
            }
            Some(allowed) if !chosen.iter().all(|value| allowed.contains(value)) => {
                Some(format!("{value} is not among {}", Value::from(&allowed[..])))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn filled(text: &str) -> Result<Value, String> {
        fill_text(text, false, &|scope, name, _| {
            Ok((scope == "config").then(|| serde_json::json!([name, "<< config.x >>"])))
        })
    }

    #[test]
    fn a_lone_directive_keeps_its_type_and_a_value_is_not_scanned_again() {
        assert_eq!(filled("<< config.a >>").unwrap()[0], "a");
        assert_eq!(filled("1 << 2, <<config.a>>.").unwrap(), r#"1 << 2, ["a","<< config.x >>"]."#);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_text_without_a_directive_stays_as_it_is(text in r"(<|<<|>>|\.| |é|other\.a|config){0,12}") {
            prop_assume!(!text.contains("config."));
            prop_assert_eq!(filled(&text).unwrap(), Value::from(text));
        }
    }
}
