//! A suite's `models` and `model_adapters`, as entries of the short form.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::entities::{self, Entities, check_entity};
use crate::call::service::{Body, Reading, Service};
use crate::call::{Access, Answers, Attempt, Backend, Fault, Fingerprint, Reply, Request, Target, Trust};
use crate::config::Reader;
use crate::config::node::Node;
use crate::config::service::{self, Protocol};
use crate::config::targets::{self, Entry};
use crate::error::Result;
use crate::jinja::{self, Template};
use crate::json::json_text;

const CHAT: &str = "latticeflow$openai_chat_completion";
const RESPONSES: &str = "latticeflow$openai_responses";
const IDENTITY: &str = "latticeflow$identity";
const CONNECTIONS: [(&str, &[&str]); 3] = [
    ("custom_connection", &["url", "api_key", "model_key", "custom_headers", "adapter"]),
    ("provider_connection", &["provider_id", "model_key"]),
    ("placeholder", &[]),
];
/// Keys of ours that a full model may have as well: those that go into a request, and the others.
const REQUEST_KEYS: [&str; 5] = ["temperature", "max_tokens", "top_p", "seed", "params"];
const OTHER_KEYS: [&str; 4] = ["price", "pinned", "depends_on", "repeats"];

/// A model of the suite.
pub struct Model<'a> {
    node: Node<'a>,
    /// The entry that the short form would have.
    entry: Value,
    /// Its target, where the short form has no such kind.
    made: Option<Target>,
}

impl Model<'_> {
    pub fn entry(&self) -> Entry<'_> {
        Entry { node: self.node.with_value(&self.entry), made: self.made.as_ref() }
    }
}

/// The id of an entry that names nothing but a provider's model.
fn provider_id<'a>(node: &Node<'a>) -> Option<&'a str> {
    let id = node.value.get("$provider").unwrap_or(node.value).as_str()?;
    Some(id.strip_prefix("$provider:").unwrap_or(id).trim())
}

/// A model's `key`. Without one it is its `label`, or like `openai$gpt-4-1-nano`.
pub fn key(node: &Node) -> Result<String> {
    if let Some(key) = node.get("key").or(node.get("label")) {
        return key.parse();
    }
    let Some((provider, model)) =
        provider_id(node).or(node.value["id"].as_str()).and_then(|id| id.split_once('/'))
    else {
        return Err(
            node.error_at("", "give this model a `key`, or name a provider's, such as openai/gpt-6-luna")
        );
    };
    let model = model.to_lowercase();
    let is_kept = |letter: &u8| letter.is_ascii_alphanumeric() || b"_-".contains(letter);
    let runs = model.as_bytes().chunk_by(|a, b| !is_kept(a) && !is_kept(b));
    let slug: String = runs.map(|run| if is_kept(&run[0]) { char::from(run[0]) } else { '-' }).collect();
    Ok(format!("{provider}${slug}"))
}

/// The provider's prefix as we spell it.
fn id_of(provider: &str, model: &str) -> String {
    format!("{}/{model}", if provider == "together" { "together_ai" } else { provider })
}

impl Reader<'_> {
    pub(super) fn suite_model<'a>(
        &mut self,
        key: &str,
        node: &Node<'a>,
        adapters: &Entities,
    ) -> Result<Model<'a>> {
        let mut entry: Map<String, Value> = node.value.as_object().cloned().unwrap_or_default();
        let mut made = None;
        if let Some((provider, model)) = provider_id(node).and_then(|id| id.split_once('/')) {
            entry.insert("id".into(), id_of(provider, model).into());
        } else if !targets::KINDS.iter().any(|kind| entry.contains_key(*kind)) {
            check_entity(
                node,
                &[
                    &["config", "rate_limit", "max_concurrent_requests", "task"][..],
                    &REQUEST_KEYS,
                    &OTHER_KEYS,
                ]
                .concat(),
            )?;
            made = self.connect(&node.required("config")?, adapters, &mut entry)?;
        }
        node.check_range("rate_limit", 0.01..=1e9, "")?;
        node.check_range("max_concurrent_requests", 1.0..=1024.0, "")?;
        for (theirs, ours) in
            [("rate_limit", "requests_per_minute"), ("max_concurrent_requests", "concurrency")]
        {
            let limit = entry.shift_remove(theirs);
            entry.extend(limit.map(|limit| (ours.to_owned(), limit)));
        }
        entry.retain(|key, _| {
            !entities::COMMON_KEYS.contains(&&**key) && !["$provider", "config", "task"].contains(&&**key)
        });
        entry.entry("label").or_insert(key.into());
        if let Some(target) = &mut made {
            if let Some(key) = REQUEST_KEYS.iter().find(|key| entry.contains_key(**key)) {
                return Err(node.error_at(key, "an adapter writes the whole request. Set this there"));
            }
            target.price = node.optional("price")?;
            target.trust = node
                .optional("pinned")?
                .map_or(target.trust, |pinned| if pinned { Trust::Pinned } else { Trust::Opaque });
        }
        Ok(Model { node: node.clone(), entry: entry.into(), made })
    }

    /// Adds a provider's keys to `entry`, or else gives a target.
    fn connect(
        &mut self,
        config: &Node,
        adapters: &Entities,
        entry: &mut Map<String, Value>,
    ) -> Result<Option<Target>> {
        let text = |key| config.required(key)?.parse::<String>();
        match entities::kind(config, ("connection_type", Some("custom_connection")), &CONNECTIONS, &[])? {
            "placeholder" => return Ok(Some(placeholder())),
            "provider_connection" => {
                entry.insert("id".into(), id_of(&text("provider_id")?, &text("model_key")?).into());
                return Ok(None);
            }
            _ => {}
        }
        let reference = config.get("adapter").map(|adapter| adapter.required("key")).transpose()?;
        let mut headers: Map<String, Value> = config.optional("custom_headers")?.unwrap_or_default();
        let api_key = config.get("api_key").map(|key| json_text(key.value));
        let (body, reading, source) = match reference.as_ref().map(|key| (key, key.value.as_str())) {
            None | Some((_, Some(CHAT | RESPONSES))) => {
                let route = if reference.is_some_and(|key| key.value == RESPONSES) {
                    "openai/responses"
                } else {
                    "openai"
                };
                let keys = json!({"id": id_of(route, &text("model_key")?), "base_url": text("url")?, "api_key": api_key, "headers": headers});
                entry.extend(keys.as_object().cloned().unwrap_or_default());
                return Ok(None);
            }
            Some((_, Some(IDENTITY))) => (
                Template::new("{{ input | tojson }}", &["input"])?,
                Template::new("{{ body }}", &["body"])?,
                json!(IDENTITY),
            ),
            Some((reference, _)) => adapter(adapters.find(reference)?.1)?,
        };
        headers.extend(api_key.map(|key| ("authorization".to_owned(), format!("Bearer {key}").into())));
        let protocol = Protocol {
            body: Body::Text(body),
            reading: Reading::Completion(reading),
            model_key: config.optional("model_key")?,
            source,
        };
        let target = service::target(
            config,
            &config.required("url")?.parse()?,
            &headers,
            protocol,
            &self.environment,
        )?;
        Ok(Some(self.vouch(target)))
    }
}

/// The templates of the request and the response, and their sources.
pub fn adapter(node: &Node) -> Result<(Template, Template, Value)> {
    check_entity(node, &["process_input", "process_output", "task"])?;
    let template = |key: &str, variables: &[&str]| {
        let step = node.required(key)?;
        entities::kind(&step, ("language", Some("jinja")), &[("jinja", &["source_code"])], &[])?;
        let source: String = step.required("source_code")?.parse()?;
        Ok::<_, crate::error::Error>((
            Template::new(&source, variables).map_err(|error| step.locate("source_code", error))?,
            source,
        ))
    };
    let (input, output) = (
        template("process_input", &["input", "model_info"])?,
        template("process_output", &Service::OF_RESPONSE)?,
    );
    // Other fields may come from a generic input.
    let is_typo = |name: &&str| {
        *name != "messages" && strsim::osa_distance(name, "messages") == 1 && *name != "message"
    };
    if let Some(name) = jinja::fields_of(&input.1, "input").flatten().find(is_typo) {
        return Err(node.error_at(
            "process_input",
            format!("`input.{name}` is undefined. Did you mean `input.messages`?"),
        ));
    }
    Ok((input.0, output.0, json!([input.1, output.1])))
}

fn placeholder() -> Target {
    struct Silent;

    #[async_trait]
    impl Backend for Silent {
        async fn ask(&self, _: &Request, _: &Attempt) -> Result<Reply, Fault> {
            Ok(Reply { cost_usd: Some(0.0), ..Reply::default() })
        }
    }
    let identity = Fingerprint::of(["placeholder"]);
    Target::new(
        "placeholder",
        identity,
        Trust::Pinned,
        Answers::Asked(Access::new(Arc::new(Silent), identity)),
    )
}
