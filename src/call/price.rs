//! What tokens cost.

use genai_prices::{PriceRequest, Usage, UsageKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// The list price, from the genai-prices table. `cached` is the part of the input read from the provider's cache.
pub fn listed(model: &str, tokens: Tokens, cached: u32) -> Option<f64> {
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, f64::from(tokens.input)),
        (UsageKey::OUTPUT_TOKENS, f64::from(tokens.output)),
        (UsageKey::CACHE_READ_TOKENS, f64::from(cached.min(tokens.input))),
    ]);
    let priced = genai_prices::calculate(&PriceRequest::new(model, &usage).with_provider_id("openai"));
    Some(priced.ok()?.total_price)
}
