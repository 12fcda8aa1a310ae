//! A request's body: the conversation, the user's settings in the format's own words, and our choices.

use serde_json::{Map, Value, json};

use super::{ChatModel, Format};
use crate::call::Request;

/// What we add or spell on our own account. Each gives way when a server refuses it.
#[derive(Clone, Copy)]
pub struct Choices {
    /// Send a temperature of 0.
    pub temperature: bool,
    /// Hold the reply to the request's schema.
    pub schema: bool,
    /// In the chat format, call the limit on output `max_tokens` and not `max_completion_tokens`.
    pub older_limit: bool,
}

/// The user's settings for one model.
pub struct Settings {
    /// Each setting's name, and the format's word for it.
    words: Vec<(String, String)>,
    fields: Value,
    /// The choices that these settings leave to us.
    pub open: Choices,
}

impl Settings {
    pub fn of(model: &ChatModel) -> Self {
        let (mut words, mut fields) = (Vec::new(), Value::Object(Map::new()));
        let is_ours = |name: &str| model.format.reserved().any(|reserved| reserved == name);
        // That format's body holds the settings already.
        let all = model.settings.iter().filter(|_| model.format != Format::GeminiEmbeddings);
        for (name, value) in all.filter(|(name, value)| !value.is_null() && !is_ours(name)) {
            let place = place_of(model, name);
            let value = if name == "stop" && value.is_string() { json!([value]) } else { value.clone() };
            merge(&mut fields, at(&place, value));
            words.extend(place.last().map(|word| (name.clone(), (*word).to_owned())));
        }
        let structured = model.format.wire().structured.as_ref();
        let is_free = |place: &str| fields.pointer(place).is_none();
        let open = Choices {
            // `temperature: null` says to send none.
            temperature: structured.is_some()
                && !model.settings.contains_key("temperature")
                && is_free(&format!("/{}", place_of(model, "temperature").join("/"))),
            schema: structured.is_some_and(|structured| is_free(structured.place)),
            older_limit: model.format == Format::Chat && !is_free("/max_tokens"),
        };
        Self { words, fields, open }
    }

    /// The body of a request.
    pub fn body(&self, model: &ChatModel, request: &Request, choices: Choices) -> Value {
        let wire = model.format.wire();
        let mut body = (wire.body)(model, request);
        if choices.temperature {
            merge(&mut body, at(&place_of(model, "temperature"), 0.into()));
        }
        if let (true, Some(structured), Some(schema)) = (choices.schema, &wire.structured, &request.schema) {
            merge(&mut body, (structured.fields)(schema));
        }
        merge(&mut body, self.fields.clone());
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            if self.open.older_limit && !choices.older_limit {
                let limit = fields.shift_remove("max_tokens");
                fields.extend(limit.map(|limit| ("max_completion_tokens".to_owned(), limit)));
            }
        }
        body
    }

    /// The setting that a server names, by the user's word for it or by the format's.
    pub fn named(&self, is_named: impl Fn(&str) -> bool) -> Option<&str> {
        let blamed = self.words.iter().find(|(name, word)| {
            is_named(name) || is_named(word) || (name == "max_tokens" && is_named("max_completion_tokens"))
        });
        blamed.map(|(name, _)| &**name)
    }
}

/// The keys that lead to a setting in the body.
fn place_of<'a>(model: &ChatModel, name: &'a str) -> Vec<&'a str> {
    let name = match name {
        "seed" if model.provider == "mistral" => "random_seed",
        "max_completion_tokens" if model.format != Format::Chat => "max_tokens",
        _ => name,
    };
    let listed = model.format.wire().places.iter().find(|(setting, _)| *setting == name);
    listed.map_or(vec![name], |(_, place)| place.split('/').skip(1).collect())
}

/// The object that holds only `value`, at `place`.
fn at(place: &[&str], value: Value) -> Value {
    place.iter().rfold(value, |inner, &key| json!({key: inner}))
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, from) => *into = from,
    }
}
