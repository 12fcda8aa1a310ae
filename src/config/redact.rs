//! The secrets that a config holds or names.

use serde_json::Value;

use crate::json::json_text;
use crate::secrets::{
    Environment, REDACTED, Scrubber, Setting, header_parts, is_secret_field, is_secret_header,
    url_credentials, url_secrets,
};

/// What a text in a config is, by where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Secret,
    Address,
    Header,
    Other,
}

/// Literal keys, the values of the variables that stand for keys, addresses and headers, and credentials in URLs.
pub fn named_secrets(config: &Value, environment: &Environment) -> Vec<String> {
    let mut secrets = Vec::new();
    visit(&mut config.clone(), "", "", false, &mut |place, text| {
        let parts = if place == Place::Other { Vec::new() } else { header_parts(text) };
        let variables = parts.iter().filter_map(Setting::variable);
        secrets.extend(variables.filter_map(|(name, _)| environment.get(name)).map(str::to_owned));
        if place == Place::Secret {
            // `Bearer sk-123` may come back without its first word, and a cookie without its name.
            let cookies = text.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
            let forms = text.rsplit(' ').take(1).chain(cookies).chain([&**text]);
            secrets.extend(forms.filter(|form| is_literal(text) || is_literal(form)).map(str::to_owned));
        } else if !text.contains(char::is_whitespace) {
            secrets.extend(url_secrets(text));
        }
    });
    secrets
}

/// The config without secrets, even those too short for the scrubber. Variables keep their names.
pub fn for_storing(config: &Value, scrubber: &Scrubber) -> Value {
    let mut config = config.clone();
    visit(&mut config, "", "", false, &mut |place, text| {
        if place == Place::Secret && is_literal(text) {
            *text = REDACTED.to_owned();
        } else if place == Place::Address {
            let credentials = url_credentials(text).into_iter().filter(|secret| !secret.is_empty());
            *text = credentials.fold(text.clone(), |text, secret| text.replacen(secret, REDACTED, 1));
        }
        scrubber.scrub(text);
    });
    config
}

fn is_literal(text: &str) -> bool {
    !text.contains("<<") && header_parts(text).iter().all(|part| part.variable().is_none())
}

type Visitor<'a> = &'a mut dyn FnMut(Place, &mut String);

/// `is_sent` holds inside the fields that go into a request's body.
fn visit(value: &mut Value, parent: &str, key: &str, is_sent: bool, see: Visitor) {
    let is_fixed_text = value.as_str().is_some_and(|text| !text.contains('{'));
    let place = match (parent, key) {
        ("secrets", _) | (_, "api_key") => Place::Secret,
        ("headers" | "custom_headers", name) if is_secret_header(name) => Place::Secret,
        ("headers" | "custom_headers", _) => Place::Header,
        (_, "base_url" | "api_base" | "url") => Place::Address,
        (_, name) if is_sent && is_fixed_text && is_secret_field(name) => Place::Secret,
        _ => Place::Other,
    };
    let is_sent = is_sent || matches!(key, "params" | "body");
    match value {
        Value::String(text) => see(place, text),
        Value::Number(_) if place == Place::Secret => {
            *value = json_text(value).into();
            visit(value, parent, key, is_sent, see);
        }
        Value::Array(arguments) if key == "command" => visit_arguments(arguments, see),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, parent, key, is_sent, see)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| visit(field, key, name, is_sent, see))
        }
        _ => {}
    }
}

/// A program's secret is written `--token VALUE` or `--token=VALUE`.
fn visit_arguments(arguments: &mut [Value], see: Visitor) {
    let is_secret_option = |text: &str| text.starts_with('-') && is_secret_field(text);
    let mut follows_option = false;
    for argument in arguments {
        let is_value = std::mem::replace(&mut follows_option, false);
        let Value::String(text) = argument else {
            continue;
        };
        match text.find('=').filter(|&at| is_secret_option(&text[..at])) {
            Some(at) => {
                let mut value = text.split_off(at + 1);
                see(Place::Secret, &mut value);
                *text += &value;
            }
            None => {
                follows_option = !text.contains('=') && is_secret_option(text);
                see(if is_value && !text.starts_with('-') { Place::Secret } else { Place::Other }, text);
            }
        }
    }
}
