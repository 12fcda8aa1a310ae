//! An entry that names a provider's model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::node::Node;
use super::provider::{self, Site};
use crate::call::provider::{PROVIDERS, Provider};
use crate::call::{Answers, ChatModel, Endpoint, Format, Price, Target, Trust};
use crate::error::Result;
use crate::secrets::{Environment, Setting};

/// Where LiteLLM takes credentials that we do not. In a body they would be sent, and stored with the results.
const CREDENTIALS: [&str; 7] = [
    "azure_ad_token",
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
    "vertex_credentials",
    "extra_headers",
    "headers",
];

/// A provider's model.
#[derive(Deserialize, JsonSchema)]
pub struct ModelEntry {
    /// The provider and the model, such as openai/gpt-6-luna.
    pub id: String,
    /// 0 by default. `null` sends none.
    temperature: Option<f64>,
    /// The most tokens in an answer.
    max_tokens: Option<u32>,
    /// The cut-off of nucleus sampling.
    top_p: Option<f64>,
    /// In place of the config's `seed`.
    seed: Option<i64>,
    /// More fields for the request's body.
    #[serde(default)]
    params: Map<String, Value>,
    /// Another address. It gets only the `api_key` that is written beside it.
    base_url: Option<Setting>,
    /// The key, usually as $VARIABLE.
    api_key: Option<Setting>,
    /// More headers. A value may hold a variable, as in `Bearer $TOKEN`.
    #[serde(default)]
    headers: Map<String, Value>,
    /// US dollars for a million tokens.
    price: Option<Price>,
    /// Whether the request alone decides the answer, so that answers can be reused.
    pinned: Option<bool>,
}

/// The entry's target, and the address that it vouches for. `seed` is the config's.
pub fn read(node: &Node, environment: &Environment, seed: Option<i64>) -> Result<(Target, Endpoint)> {
    let mut entry: ModelEntry = node.parse_or_short("id")?;
    let id = std::mem::take(&mut entry.id);
    let (provider, rest) = provider::of_id(&id).map_err(|error| node.locate("", error))?;
    let (format, name) = provider.route(rest);
    if format.takes_seed() {
        entry.seed = entry.seed.or(seed);
    } else if entry.seed.is_some() {
        return Err(node.error_at("seed", format!("`{id}` takes no seed. Remove it")));
    }
    entry.target(node, environment, provider, format, name)
}

/// The same for a model of embeddings. It is asked with a message for each text, and answers with a JSON list:
/// the cosine between the first text and each later one.
pub fn read_embeddings(node: &Node, environment: &Environment) -> Result<(Target, Endpoint)> {
    let mut entry: ModelEntry = node.parse_or_short("id")?;
    let id = std::mem::take(&mut entry.id);
    let (provider, rest) = provider::of_id(&id).map_err(|error| node.locate("", error))?;
    let format = provider.embeddings.ok_or_else(|| {
        let able = PROVIDERS.iter().filter(|provider| provider.embeddings.is_some());
        let able = able.map(|provider| provider.prefix).collect::<Vec<_>>().join(", ");
        node.error_at(
            "",
            format!("we cannot get embeddings from `{}`. Use a model of {able}", provider.prefix),
        )
    })?;
    if let Some((key, _)) = entry.named_settings(node).next() {
        return Err(node.error_at(&key, format!("`{key}` means nothing to a model of embeddings. Remove it")));
    }
    entry.target(node, environment, provider, format, provider.route(rest).1)
}

impl ModelEntry {
    fn target(
        mut self,
        node: &Node,
        environment: &Environment,
        provider: &'static Provider,
        format: Format,
        name: &str,
    ) -> Result<(Target, Endpoint)> {
        if name.is_empty() {
            return Err(node.error_at("", format!("name a model after `{}/`", provider.prefix)));
        }
        for key in ["input", "output"] {
            node.get("price").map_or(Ok(()), |price| price.check_range(key, 0.0..=1e6, ""))?;
        }
        if let Some(key) = format.reserved().find(|key| self.params.contains_key(*key)) {
            return Err(node.error_at("params", format!("`{key}` is ours to set. Remove it")));
        }
        if let Some(key) = CREDENTIALS.into_iter().find(|key| self.params.contains_key(*key)) {
            let advice = "Remove it, and give a key or a ready token as `api_key`";
            return Err(
                node.error_at("params", format!("`{key}` would go into the request's body. {advice}"))
            );
        }
        let site = self.take_site(provider);
        let endpoint = site
            .endpoint(provider, environment)
            .map_err(|error| node.locate(if site.base_url.is_some() { "base_url" } else { "" }, error))?;

        let endpoint = super::service::with_headers(node, endpoint, &self.headers, environment)?;
        let mut settings = std::mem::take(&mut self.params);
        settings.extend(self.named_settings(node));
        let model = ChatModel::new(provider, format, name, settings, &endpoint);
        let is_pinned = self.pinned.unwrap_or(site.is_hosted(provider, &endpoint, environment));
        let trust = if is_pinned { Trust::Pinned } else { Trust::Opaque };
        let target =
            Target::new(name, model.identity(), trust, Answers::Asked(model.access(provider, &endpoint)));
        let target = Target { price: self.price, model: Some(model), ..target };
        Ok((target, endpoint))
    }

    /// Configs written for LiteLLM keep these among the parameters. They must not enter the body.
    fn take_site(&mut self, provider: &Provider) -> Site {
        let mut lifted = |key| Some(Setting(self.params.shift_remove(key)?.as_str()?.to_owned()));
        Site {
            base_url: self.base_url.take().or(lifted("api_base")).or(lifted("base_url")),
            api_key: self.api_key.take().or(lifted("api_key")),
            api_version: if provider.prefix == "azure" { lifted("api_version") } else { None },
            region: lifted("aws_region_name").or(lifted("vertex_location")),
            project: lifted("vertex_project"),
        }
    }

    fn named_settings(&self, node: &Node) -> impl Iterator<Item = (String, Value)> {
        let named: [(&str, Value); 4] = [
            ("temperature", self.temperature.into()),
            ("max_tokens", self.max_tokens.into()),
            ("top_p", self.top_p.into()),
            ("seed", self.seed.into()),
        ];
        // `temperature: null` says to send none, where leaving it out sends 0.
        let is_set = |(key, value): &(&str, Value)| !value.is_null() || node.value.get(key).is_some();
        named.into_iter().filter(is_set).map(|(key, value)| (key.to_owned(), value))
    }
}
