//! Which format a model is asked in, and at which path.

use super::{Format, Provider};
use crate::call::Endpoint;

/// How OpenAI's own names start. Other makers' names, which come through gateways, hold `-pro` too.
const OPENAI_FAMILIES: [&str; 6] = ["gpt-", "o1", "o3", "o4", "codex", "computer-use"];
const RESPONSES_ONLY: [&str; 9] =
    ["pro", "codex", "research", "computer", "daybreak", "healthcare", "cyber", "rosalind", "law"];

impl Provider {
    /// The format and the name of the model that an id gives after its prefix.
    pub fn route<'a>(&self, rest: &'a str) -> (Format, &'a str) {
        match (self.format, rest.split_once('/')) {
            (Format::Chat, Some(("responses", name))) => (Format::Responses, name),
            (Format::Chat, Some(("chat_completions", name))) => (Format::Chat, name),
            (Format::Converse, Some(("converse", name))) => (Format::Converse, name),
            (Format::Converse, Some(("invoke", name))) => (Format::Messages, name),
            (Format::Gemini, Some(("models", name))) => (Format::Gemini, name),
            _ if self.needs_responses(rest) => (Format::Responses, rest),
            _ if self.prefix == "vertex_ai" && rest.starts_with("claude") => (Format::Messages, rest),
            _ => (self.format, rest),
        }
    }

    fn needs_responses(&self, name: &str) -> bool {
        match self.prefix {
            "openai" => {
                OPENAI_FAMILIES.iter().any(|family| name.starts_with(family))
                    && name.split('-').any(|word| RESPONSES_ONLY.contains(&word))
            }
            "xai" => name.contains("-multi-agent"),
            _ => false,
        }
    }

    /// Where a model is asked, below this provider's `root` address.
    pub(super) fn endpoint_of(&self, format: Format, name: &str, root: &Endpoint) -> Endpoint {
        let root = match (self.prefix, format) {
            ("azure", _) if !root.has_api_version() => root.below(["v1"]),
            ("azure", Format::Chat | Format::Embeddings) => root.below(["deployments", name]),
            ("vertex_ai", Format::Messages) => root.below(["publishers", "anthropic"]),
            ("vertex_ai", _) => root.below(["publishers", "google"]),
            _ => root.clone(),
        };
        let method = |method: &str| root.below(["models", &format!("{name}:{method}")]);
        match (format, self.prefix) {
            (Format::Chat, _) => root.below(["chat", "completions"]),
            (Format::Responses, _) => root.below(["responses"]),
            (Format::Embeddings, _) => root.below(["embeddings"]),
            (Format::Messages, "bedrock") => root.below(["model", name, "invoke"]),
            (Format::Messages, "vertex_ai") => method("rawPredict"),
            (Format::Messages, _) => root.below(["messages"]),
            (Format::Converse, _) => root.below(["model", name, "converse"]),
            (Format::Gemini, _) => method("generateContent"),
            (Format::GeminiEmbeddings, _) => method("batchEmbedContents"),
        }
    }
}

impl Endpoint {
    /// Whether its host is that of `home`, or a region of it such as eu.api.openai.com.
    pub(crate) fn is_within(&self, home: &str) -> bool {
        let home = url::Url::parse(home).ok();
        let hosts = self.url().host_str().zip(home.as_ref().and_then(|home| home.host_str()));
        hosts.is_some_and(|(host, home)| host == home || host.ends_with(&format!(".{home}")))
    }

    /// Whether it names a version of Azure's classic route.
    pub(crate) fn has_api_version(&self) -> bool {
        self.url().query_pairs().any(|(name, _)| name == "api-version")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_models_that_lack_the_chat_format_go_to_responses() {
        let format = |prefix, name| Provider::find(prefix).unwrap().route(name).0;
        for name in ["o1-pro", "gpt-5.5-pro-2026-04-23", "gpt-5.1-codex-max", "o4-mini-deep-research"] {
            assert_eq!(format("openai", name), Format::Responses, "{name}");
        }
        for name in ["gpt-6-luna", "gemini-3-pro", "gpt-4-product-bot", "chat_completions/o1-pro"] {
            assert_eq!(format("openai", name), Format::Chat, "{name}");
        }
        assert_eq!(format("xai", "grok-4.20-multi-agent-0309"), Format::Responses);
        assert_eq!(format("openrouter", "openai/o1-pro"), Format::Chat);
    }
}
