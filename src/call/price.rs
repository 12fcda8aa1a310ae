//! What tokens cost.

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::Tokens;

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Of input.
    pub input: f64,
    /// Of output.
    pub output: f64,
}

impl Price {
    /// What the tokens cost at this price.
    pub fn of(self, tokens: Tokens) -> f64 {
        (self.input * f64::from(tokens.input) + self.output * f64::from(tokens.output)) / 1e6
    }
}

/// The parts of the input that a provider's cache served or stored, which have rates of their own.
#[derive(Clone, Copy, Default)]
pub struct Cached {
    pub read: u32,
    pub written: u32,
}

/// Loads the price table. That is on another thread, as it would hold up the replies that are being timed.
pub async fn load() {
    static LOADED: OnceCell<()> = OnceCell::const_new();
    LOADED.get_or_init(async || drop(tokio::task::spawn_blocking(Calculator::bundled).await)).await;
}

/// The list price, from the genai-prices table, in which `seller` is the provider's id.
pub fn listed(seller: &str, model: &str, tokens: Tokens, cached: Cached) -> Option<f64> {
    let read = cached.read.min(tokens.input);
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, f64::from(tokens.input)),
        (UsageKey::OUTPUT_TOKENS, f64::from(tokens.output)),
        (UsageKey::CACHE_READ_TOKENS, f64::from(read)),
        (UsageKey::CACHE_WRITE_TOKENS, f64::from(cached.written.min(tokens.input - read))),
    ]);
    let priced = genai_prices::calculate(&PriceRequest::new(model, &usage).with_provider_id(seller));
    Some(priced.ok()?.total_price)
}
