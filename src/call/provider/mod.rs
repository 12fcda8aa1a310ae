//! Providers' models: one table of providers, a file for each wire format, and one backend over them all.

mod backend;
mod body;
mod chat;
mod complaint;
mod converse;
mod embeddings;
mod gemini;
mod messages;
mod responses;
mod route;
mod table;
mod wire;

use std::sync::Arc;

use reqwest::header::HeaderName;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use table::{AddressVariable, Hosting, KeyHeader, PROVIDERS, Provider};
pub use wire::Format;

use super::price::{self, Cached};
use super::{Access, Endpoint, Fingerprint, Target, Tokens};
use backend::ModelBackend;

/// OpenRouter's limit on its `:free` models.
const FREE_REQUESTS_PER_MINUTE: f64 = 20.0;

/// A model and the settings that decide its answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatModel {
    /// The provider's prefix.
    #[serde(default = "openai", skip_serializing_if = "is_openai")]
    pub provider: String,
    /// The format that it is asked in.
    #[serde(default, skip_serializing_if = "Format::is_chat")]
    pub format: Format,
    /// The name that the provider knows it by.
    pub name: String,
    /// A hash of where it is served.
    pub address: Fingerprint,
    /// The fields of the request that the user set.
    pub settings: Map<String, Value>,
}

fn openai() -> String {
    "openai".into()
}

fn is_openai(provider: &str) -> bool {
    provider == "openai"
}

impl ChatModel {
    /// A model below a provider's `root` address.
    pub(crate) fn new(
        provider: &Provider,
        format: Format,
        name: &str,
        settings: Map<String, Value>,
        root: &Endpoint,
    ) -> Self {
        let address = provider.endpoint_of(format, name, root).address();
        Self { provider: provider.prefix.into(), format, name: name.into(), address, settings }
    }

    /// The hash of the model, its address and its settings.
    pub fn identity(&self) -> Fingerprint {
        let mut settings = self.settings.clone();
        // Writing out the default changes no request.
        let temperature = settings.get("temperature").map_or(Some(0.0), Value::as_f64);
        settings.insert("temperature".into(), temperature.into());
        let kind =
            if is_openai(&self.provider) { json!(self.format) } else { json!([self.provider, self.format]) };
        Fingerprint::of_json(json!([kind, self.name, self.address, settings]))
    }

    /// What one request of this size costs in US dollars, if the price table knows the model.
    pub fn list_price(&self, tokens: Tokens) -> Option<f64> {
        price::listed(Provider::find(&self.provider)?.seller?, &self.name, tokens, Cached::default())
    }

    /// Whether its replies will have a cost, from the provider or from the price table.
    pub fn has_listed_price(&self) -> bool {
        self.provider == "openrouter" || self.list_price(Tokens { input: 1, output: 0 }).is_some()
    }

    /// Whether `root` is an address of this model's provider, and the one that the model was asked at.
    pub fn is_served_at(&self, root: &Endpoint) -> bool {
        let provider =
            Provider::find(&self.provider).filter(|provider| root.service == Some(provider.prefix));
        provider.is_some_and(|provider| {
            provider.endpoint_of(self.format, &self.name, root).address() == self.address
        })
    }

    /// The way to ask it below its provider's `root` address.
    pub(crate) fn access(&self, provider: &'static Provider, root: &Endpoint) -> Access {
        let (mut model, mut endpoint) = (self.clone(), provider.endpoint_of(self.format, &self.name, root));
        if provider.prefix == "anthropic" {
            let version = messages::take_version(&mut model.settings);
            endpoint = endpoint.with_header(HeaderName::from_static("anthropic-version"), Ok(version));
        }
        let is_free = provider.prefix == "openrouter" && self.name.ends_with(":free");
        Access {
            backend: Arc::new(ModelBackend::new(provider, model, endpoint)),
            account: root.account(),
            pool: Fingerprint::of([self.address.as_ref(), self.name.as_bytes()]),
            concurrency: None,
            requests_per_minute: is_free.then_some(FREE_REQUESTS_PER_MINUTE),
        }
    }
}

/// The way to ask a stored target again, if it is a model at one of `endpoints`.
///
/// The stored target only chooses among those, so it cannot send a key anywhere new. It keeps to the limits
/// of the first of `present` that shares its account.
pub fn revive<'a>(
    target: &Target,
    endpoints: &[Endpoint],
    mut present: impl Iterator<Item = &'a Access>,
) -> Option<Access> {
    let model = target.model.as_ref();
    let model = model.filter(|model| model.identity() == target.identity)?;
    let root = endpoints.iter().find(|root| model.is_served_at(root))?;
    let mut access = model.access(Provider::find(&model.provider)?, root);
    if let Some(present) = present.find(|present| present.account == access.account) {
        access.concurrency = present.concurrency;
        access.requests_per_minute = present.requests_per_minute.or(access.requests_per_minute);
    }
    Some(access)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_stored_without_a_provider_is_openais_chat_model_under_the_same_hashes() {
        let address = Fingerprint::of(["https://api.openai.com", "/v1/chat/completions", ""]);
        let stored = json!({"name": "m", "address": address, "settings": {}});
        let model: ChatModel = serde_json::from_value(stored.clone()).unwrap();
        let (openai, root) =
            (Provider::find("openai").unwrap(), Endpoint::new("https://api.openai.com/v1").unwrap());
        assert_eq!(model, ChatModel::new(openai, Format::Chat, "m", Map::new(), &root));
        assert_eq!(
            model.identity(),
            Fingerprint::of_json(json!(["chat", "m", address, {"temperature": 0.0}]))
        );
        assert_eq!(json!(model), stored);
    }
}
