//! An entry that names a provider's model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Node;
use super::provider;
use crate::call::{Answers, Chat, ChatModel, Endpoint, Price, Target, Trust};
use crate::error::Result;
use crate::secrets::{Environment, Setting};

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
    /// US dollars for a million tokens.
    price: Option<Price>,
    /// Whether the request alone decides the answer, so that answers can be reused.
    pinned: Option<bool>,
}

/// The entry's target, and the address that it vouches for.
pub fn read(node: &Node, environment: &Environment, seed: Option<i64>) -> Result<(Target, Endpoint)> {
    let mut entry: ModelEntry = node.parse_or_short("id")?;
    for key in ["input", "output"] {
        node.get("price").map_or(Ok(()), |price| price.check_range(key, 0.0..=1e6, ""))?;
    }
    let name = provider::model_name(&entry.id).map_err(|error| node.locate("", error))?;
    let mut settings = std::mem::take(&mut entry.params);
    if let Some(key) = ["model", "messages", "stream"].into_iter().find(|key| settings.contains_key(*key)) {
        return Err(node.error_at("params", format!("`{key}` is ours to set. Remove it")));
    }
    // Configs written for LiteLLM keep these two among the parameters. They must not enter the body.
    let mut lifted = |key| Some(Setting(settings.shift_remove(key)?.as_str()?.to_owned()));
    let (base_url, api_key) = (lifted("api_base").or(lifted("base_url")), lifted("api_key"));
    let (base_url, api_key) = (entry.base_url.take().or(base_url), entry.api_key.take().or(api_key));
    let endpoint = provider::endpoint(base_url.as_ref(), api_key.as_ref(), environment)
        .map_err(|error| node.locate(if base_url.is_some() { "base_url" } else { "" }, error))?;

    let named: [(&str, Value); 4] = [
        ("temperature", entry.temperature.into()),
        ("max_tokens", entry.max_tokens.into()),
        ("top_p", entry.top_p.into()),
        ("seed", entry.seed.or(seed).into()),
    ];
    // `temperature: null` says to send none, where leaving it out sends 0.
    let is_set = |(key, value): &(&str, Value)| !value.is_null() || node.value.get(key).is_some();
    settings.extend(named.into_iter().filter(is_set).map(|(key, value)| (key.to_owned(), value)));
    let model = ChatModel { name: name.to_owned(), address: endpoint.address(), settings };
    let is_pinned = entry.pinned.unwrap_or(endpoint.is_hosted());
    let target = Target {
        label: name.to_owned(),
        identity: model.identity(),
        trust: if is_pinned { Trust::Pinned } else { Trust::Opaque },
        repeats: 1,
        price: entry.price,
        answers: Answers::Asked(Chat::access(model.clone(), endpoint.clone())),
        model: Some(model),
    };
    Ok((target, endpoint))
}
