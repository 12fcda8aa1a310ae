//! An entry that names the user's HTTP service.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::node::Node;
use crate::call::service::{Body, Reading, Service, Tree};
use crate::call::{Access, Answers, Endpoint, Fingerprint, Target, Trust};
use crate::data::{Dataset, same_name};
use crate::error::{Error, Result};
use crate::jinja::Template;
use crate::json::json_text;
use crate::runner::STARTING_CONCURRENCY;
use crate::secrets::{Environment, Setting, is_secret_header, resolve_header};

/// Your own HTTP service.
#[derive(Deserialize, JsonSchema)]
pub struct ServiceEntry {
    /// The address to POST to.
    url: Setting,
    /// The headers. A value may hold a variable, as in `Bearer $TOKEN`.
    #[serde(default)]
    headers: Map<String, Value>,
    /// The JSON to send. Its texts are templates, with {prompt} and each {Column}.
    body: Option<Value>,
    /// Where the answer is in the reply: a JSON pointer such as /answer, or a template. By default it is all of it.
    answer: Option<String>,
    /// Whether the request alone decides the answer, so that answers can be reused.
    #[serde(default)]
    pinned: bool,
}

/// A service, apart from its address.
pub struct Protocol {
    pub body: Body,
    pub reading: Reading,
    pub model_key: Option<String>,
    /// The templates as they were written.
    pub source: Value,
}

/// The entry's target.
pub fn read(node: &Node, environment: &Environment, dataset: &Dataset) -> Result<(Target, Endpoint)> {
    let entry: ServiceEntry = node.parse()?;
    let source = entry.body.unwrap_or_else(|| json!({"prompt": "{prompt}"}));
    let body = body(&source, dataset).map_err(|error| node.locate("body", error))?;
    let reading = match &entry.answer {
        None => Reading::Whole,
        Some(pointer) if pointer.starts_with('/') => Reading::Pointer(pointer.clone()),
        Some(constant) if !constant.contains("{{") => {
            let advice = format!(
                "every row would get the answer `{constant}`. Write a JSON pointer such as /answer, or \"{{{{ json.answer }}}}\""
            );
            return Err(node.error_at("answer", advice));
        }
        Some(template) => Reading::Answer(
            Template::typed(template, &Service::OF_RESPONSE).map_err(|error| node.locate("answer", error))?,
        ),
    };
    let protocol = Protocol { body, reading, model_key: None, source: json!([source, entry.answer]) };
    let (target, endpoint) = target(node, &entry.url, &entry.headers, protocol, environment)?;
    let trust = if entry.pinned { Trust::Pinned } else { Trust::Opaque };
    Ok((Target { trust, takes_columns: true, ..target }, endpoint))
}

/// A target that is not trusted, and whose label is its host.
pub fn target(
    node: &Node,
    url: &Setting,
    headers: &Map<String, Value>,
    protocol: Protocol,
    environment: &Environment,
) -> Result<(Target, Endpoint)> {
    let endpoint = url
        .resolve(environment)
        .and_then(|url| Endpoint::new(&url))
        .map_err(|error| node.locate("url", error))?;
    let endpoint = with_headers(node, endpoint, headers, environment)?;
    let public = headers.iter().filter(|(name, _)| !is_secret_header(name));
    let public: Map<_, _> = public
        .map(|(name, value)| {
            (name.to_lowercase(), json!(resolve_header(&json_text(value), environment).ok()))
        })
        .collect();
    let Protocol { body, reading, model_key, source } = protocol;
    let identity = Fingerprint::of_json(json!(["service", endpoint.address(), public, model_key, source]));
    let label =
        url.variable().map_or(endpoint.url().host_str().unwrap_or_default(), |(name, _)| name).to_owned();
    let access = Access {
        account: endpoint.account(),
        pool: Fingerprint::of_json(json!([endpoint.address(), model_key])),
        concurrency: Some(STARTING_CONCURRENCY),
        requests_per_minute: None,
        backend: Arc::new(Service {
            endpoint: endpoint.clone(),
            body,
            reading,
            model_key,
            history: Default::default(),
        }),
    };
    Ok((Target::new(label, identity, Trust::Opaque, Answers::Asked(access)), endpoint))
}

/// The endpoint with the headers that an entry sets.
pub fn with_headers(
    node: &Node,
    endpoint: Endpoint,
    headers: &Map<String, Value>,
    environment: &Environment,
) -> Result<Endpoint> {
    let with_header = |endpoint: Endpoint, (name, value): (&String, &Value)| {
        let name =
            name.parse().map_err(|_| node.error_at("", format!("`{name}` cannot be a header's name")))?;
        Ok::<_, Error>(endpoint.with_header(name, resolve_header(&json_text(value), environment)))
    };
    headers.iter().try_fold(endpoint, with_header)
}

/// A text that is JSON counts as that JSON, so that a quote in a row cannot break it.
fn body(source: &Value, dataset: &Dataset) -> Result<Body> {
    let columns: Vec<&str> = dataset.layout.fields().map(String::as_str).collect();
    let names = [&columns[..], &Service::OF_REQUEST].concat();
    let has_placeholder = std::cell::Cell::new(false);
    let compiled = |text: &str, compile: fn(&str, &[&str]) -> Result<Template>| {
        let text = as_jinja(text, &columns, &dataset.layout.answer_keys)?;
        has_placeholder.set(has_placeholder.get() || text.contains("{{"));
        compile(&text, &names)
    };
    let parsed = source.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let body = match parsed.as_ref().unwrap_or(source) {
        Value::String(text) => Body::Text(compiled(text, Template::new)?),
        json => Body::Json(Tree::new(json, &|text| compiled(text, Template::typed))?),
    };
    let constant = "the body has no placeholder, so every row would get the same request. Add \"{prompt}\", with its quotes";
    has_placeholder.get().then_some(body).ok_or_else(|| Error::Template(constant.into()))
}

/// `{Column}` works as it does in a prompt, unless the text is Jinja already.
fn as_jinja(text: &str, columns: &[&str], answer_keys: &[String]) -> Result<String> {
    if text.contains("{{") || text.contains("{%") {
        return Ok(text.to_owned());
    }
    let own =
        ["prompt", "messages"].into_iter().filter(|own| !columns.iter().any(|column| same_name(column, own)));
    let names: Vec<&str> = columns.iter().copied().chain(own).collect();
    let expression = |(at, name): (usize, &&str)| {
        if at < columns.len() {
            format!("{{{{ sample[{}] }}}}", json!(name))
        } else {
            format!("{{{{ {name} }}}}")
        }
    };
    let expressions: Vec<String> = names.iter().enumerate().map(expression).collect();
    Ok(crate::solver::Placeholders::new(text, &names, answer_keys)?.fill(|name| &expressions[name]))
}
