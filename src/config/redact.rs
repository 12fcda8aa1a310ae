//! The secrets that a config holds or names.

use serde_json::Value;

use crate::secrets::{
    Environment, REDACTED, Scrubber, Setting, header_parts, is_secret_header, url_credentials,
};
use crate::text::json_text;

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
    visit(&mut config.clone(), "", "", &mut |place, text| {
        let parts = if place == Place::Other { Vec::new() } else { header_parts(text) };
        let variables = parts.iter().filter_map(Setting::variable);
        secrets.extend(variables.filter_map(|(name, _)| environment.get(name)).map(str::to_owned));
        if place == Place::Secret && is_literal(text) {
            // `Bearer sk-123` may come back without its first word.
            secrets.extend([text.clone(), text.rsplit(' ').next().unwrap_or_default().to_owned()]);
        } else if !text.contains(char::is_whitespace) {
            secrets.extend(url_credentials(text).into_iter().map(str::to_owned));
        }
    });
    secrets
}

/// The config without secrets, even those too short for the scrubber. Variables keep their names.
pub fn for_storing(config: &Value, scrubber: &Scrubber) -> Value {
    let mut config = config.clone();
    visit(&mut config, "", "", &mut |place, text| {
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

fn visit(value: &mut Value, parent: &str, key: &str, see: &mut dyn FnMut(Place, &mut String)) {
    let place = match (parent, key) {
        ("secrets", _) | (_, "api_key") => Place::Secret,
        ("headers" | "custom_headers", name) if is_secret_header(name) => Place::Secret,
        ("headers" | "custom_headers", _) => Place::Header,
        (_, "base_url" | "api_base" | "url") => Place::Address,
        _ => Place::Other,
    };
    match value {
        Value::String(text) => see(place, text),
        Value::Number(_) if place == Place::Secret => {
            *value = json_text(value).into();
            visit(value, parent, key, see);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, parent, key, see)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| visit(field, key, name, see)),
        _ => {}
    }
}
