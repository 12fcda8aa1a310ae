//! The providers: where each is, which variables it reads, and what it speaks.

use AddressVariable::{Base, Host};
use KeyHeader::{Bearer, Named};

use super::Format;
use crate::call::Endpoint;

/// What an id's prefix stands for.
pub struct Provider {
    pub prefix: &'static str,
    pub hosting: Hosting,
    /// Its usual address, which is empty if it has none or if that depends on a region.
    pub home: &'static str,
    /// The path between its host and its routes.
    pub path: &'static str,
    /// The first that is set wins. A config's `base_url` is read like the last.
    pub address_variables: &'static [AddressVariable],
    /// The first that is set wins. A config's `api_key` is sent like the first.
    pub key_variables: &'static [(&'static str, KeyHeader)],
    pub format: Format,
    pub embeddings: Option<Format>,
    /// Whether the chat format's limit on output is `max_completion_tokens` at this address.
    pub has_completion_limit: fn(&Endpoint) -> bool,
    /// Its id in the price table.
    pub seller: Option<&'static str>,
}

/// Who decides what a model's name stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Hosting {
    /// The provider, at its own address.
    Public,
    /// The user, who names a deployment.
    Deployed,
    /// The user, who runs the server. It may need no key.
    Own,
}

/// A variable that holds an address.
#[derive(Clone, Copy)]
pub enum AddressVariable {
    /// The provider's path is added, unless the address ends in it.
    Host(&'static str),
    /// The provider's path is added only to an address that has none.
    Base(&'static str),
}

/// How a key is sent.
#[derive(Clone, Copy)]
pub enum KeyHeader {
    Bearer,
    Named(&'static str),
}

const CHAT: Provider = Provider {
    prefix: "",
    hosting: Hosting::Public,
    home: "",
    path: "/v1",
    address_variables: &[],
    key_variables: &[],
    format: Format::Chat,
    embeddings: Some(Format::Embeddings),
    has_completion_limit: |_| false,
    seller: None,
};

pub static PROVIDERS: [Provider; 15] = [
    Provider {
        prefix: "openai",
        home: "https://api.openai.com/v1",
        path: "",
        address_variables: &[Base("OPENAI_BASE_URL"), Base("OPENAI_API_BASE")],
        key_variables: &[("OPENAI_API_KEY", Bearer)],
        // Other servers under this prefix may ignore the newer name, and so have no limit.
        has_completion_limit: |endpoint| endpoint.is_within("https://api.openai.com"),
        seller: Some("openai"),
        ..CHAT
    },
    Provider {
        prefix: "azure",
        hosting: Hosting::Deployed,
        path: "/openai",
        address_variables: &[Host("AZURE_OPENAI_ENDPOINT"), Host("AZURE_API_BASE")],
        key_variables: &[
            ("AZURE_OPENAI_API_KEY", Named("api-key")),
            ("AZURE_API_KEY", Named("api-key")),
            ("AZURE_OPENAI_AD_TOKEN", Bearer),
            ("AZURE_AD_TOKEN", Bearer),
        ],
        // Older dated versions refuse the newer name.
        has_completion_limit: |endpoint| !endpoint.has_api_version(),
        seller: Some("azure"),
        ..CHAT
    },
    Provider {
        prefix: "anthropic",
        home: "https://api.anthropic.com",
        address_variables: &[Host("ANTHROPIC_BASE_URL"), Host("ANTHROPIC_API_BASE")],
        key_variables: &[("ANTHROPIC_API_KEY", Named("x-api-key")), ("ANTHROPIC_AUTH_TOKEN", Bearer)],
        format: Format::Messages,
        embeddings: None,
        seller: Some("anthropic"),
        ..CHAT
    },
    Provider {
        prefix: "gemini",
        home: "https://generativelanguage.googleapis.com",
        path: "/v1beta",
        address_variables: &[Host("GOOGLE_GEMINI_BASE_URL"), Base("GEMINI_API_BASE")],
        key_variables: &[
            ("GOOGLE_API_KEY", Named("x-goog-api-key")),
            ("GEMINI_API_KEY", Named("x-goog-api-key")),
        ],
        format: Format::Gemini,
        embeddings: Some(Format::GeminiEmbeddings),
        seller: Some("google"),
        ..CHAT
    },
    Provider {
        prefix: "openrouter",
        home: "https://openrouter.ai",
        path: "/api/v1",
        address_variables: &[Base("OPENROUTER_API_BASE")],
        key_variables: &[("OPENROUTER_API_KEY", Bearer), ("OR_API_KEY", Bearer)],
        has_completion_limit: |_| true,
        seller: Some("openrouter"),
        ..CHAT
    },
    Provider {
        prefix: "groq",
        home: "https://api.groq.com",
        path: "/openai/v1",
        address_variables: &[Host("GROQ_BASE_URL"), Base("GROQ_API_BASE")],
        key_variables: &[("GROQ_API_KEY", Bearer)],
        embeddings: None,
        has_completion_limit: |_| true,
        seller: Some("groq"),
        ..CHAT
    },
    Provider {
        prefix: "mistral",
        home: "https://api.mistral.ai",
        address_variables: &[Base("MISTRAL_API_BASE")],
        key_variables: &[("MISTRAL_API_KEY", Bearer)],
        seller: Some("mistral"),
        ..CHAT
    },
    Provider {
        prefix: "deepseek",
        home: "https://api.deepseek.com",
        path: "",
        address_variables: &[Base("DEEPSEEK_API_BASE")],
        key_variables: &[("DEEPSEEK_API_KEY", Bearer)],
        embeddings: None,
        seller: Some("deepseek"),
        ..CHAT
    },
    Provider {
        prefix: "together_ai",
        home: "https://api.together.ai",
        address_variables: &[Host("TOGETHER_BASE_URL"), Base("TOGETHER_AI_API_BASE")],
        key_variables: &[
            ("TOGETHER_API_KEY", Bearer),
            ("TOGETHER_AI_API_KEY", Bearer),
            ("TOGETHERAI_API_KEY", Bearer),
        ],
        seller: Some("together"),
        ..CHAT
    },
    Provider {
        prefix: "xai",
        home: "https://api.x.ai",
        address_variables: &[Base("XAI_API_BASE")],
        key_variables: &[("XAI_API_KEY", Bearer)],
        embeddings: None,
        seller: Some("x-ai"),
        ..CHAT
    },
    Provider {
        prefix: "ollama",
        hosting: Hosting::Own,
        home: "http://localhost:11434",
        address_variables: &[Host("OLLAMA_HOST"), Host("OLLAMA_API_BASE")],
        key_variables: &[("OLLAMA_API_KEY", Bearer)],
        ..CHAT
    },
    Provider {
        prefix: "hosted_vllm",
        hosting: Hosting::Own,
        address_variables: &[Base("HOSTED_VLLM_API_BASE")],
        key_variables: &[("HOSTED_VLLM_API_KEY", Bearer)],
        ..CHAT
    },
    Provider {
        prefix: "llamafile",
        hosting: Hosting::Own,
        home: "http://127.0.0.1:8080",
        address_variables: &[Base("LLAMAFILE_API_BASE")],
        key_variables: &[("LLAMAFILE_API_KEY", Bearer)],
        ..CHAT
    },
    Provider {
        prefix: "bedrock",
        path: "",
        address_variables: &[Base("AWS_BEDROCK_RUNTIME_ENDPOINT")],
        key_variables: &[("AWS_BEARER_TOKEN_BEDROCK", Bearer)],
        format: Format::Converse,
        embeddings: None,
        seller: Some("aws"),
        ..CHAT
    },
    Provider {
        prefix: "vertex_ai",
        address_variables: &[Host("GOOGLE_VERTEX_BASE_URL")],
        key_variables: &[("GOOGLE_OAUTH_ACCESS_TOKEN", Bearer), ("CLOUDSDK_AUTH_ACCESS_TOKEN", Bearer)],
        format: Format::Gemini,
        embeddings: None,
        seller: Some("google"),
        ..CHAT
    },
];

impl Provider {
    pub fn find(prefix: &str) -> Option<&'static Self> {
        let prefix = if prefix == "ollama_chat" { "ollama" } else { prefix };
        PROVIDERS.iter().find(|provider| provider.prefix == prefix)
    }
}

impl AddressVariable {
    pub fn name(self) -> &'static str {
        let (Host(name) | Base(name)) = self;
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scrubber_knows_every_key_variable_and_the_manual_names_every_variable() {
        let manual = std::fs::read_to_string("docs/providers.md").unwrap();
        for provider in &PROVIDERS {
            let keys = provider.key_variables.iter().map(|(name, _)| *name);
            assert!(keys.clone().all(crate::secrets::is_secret_name), "{}", provider.prefix);
            let addresses = provider.address_variables.iter().map(|variable| variable.name());
            for name in keys.chain(addresses).chain([provider.prefix]) {
                assert!(manual.contains(&format!("`{name}`")), "{name}");
            }
        }
    }
}
