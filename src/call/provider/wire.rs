//! What a wire format must say about itself, and the parts that several share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ChatModel, chat, converse, embeddings, gemini, messages, responses};
use crate::call::price::Cached;
use crate::call::{Finish, Request, Role, Tokens};

/// The shape of a provider's requests and replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// OpenAI's chat completions, which most servers speak.
    #[default]
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Google's generateContent.
    Gemini,
    /// Bedrock's Converse.
    Converse,
    /// OpenAI's embeddings.
    Embeddings,
    /// Google's batchEmbedContents.
    GeminiEmbeddings,
}

impl Format {
    pub(super) fn is_chat(&self) -> bool {
        *self == Self::Chat
    }

    pub(crate) fn is_embeddings(self) -> bool {
        matches!(self, Self::Embeddings | Self::GeminiEmbeddings)
    }

    pub(crate) fn takes_seed(self) -> bool {
        matches!(self, Self::Chat | Self::Gemini)
    }

    /// The fields of a request that no setting may replace.
    pub(crate) fn reserved(self) -> impl Iterator<Item = &'static str> {
        ["model", "messages", "stream"].iter().chain(self.wire().reserved).copied()
    }

    pub(super) fn wire(self) -> &'static Wire {
        match self {
            Self::Chat => &chat::WIRE,
            Self::Responses => &responses::WIRE,
            Self::Messages => &messages::WIRE,
            Self::Gemini => &gemini::WIRE,
            Self::Converse => &converse::WIRE,
            Self::Embeddings => &embeddings::OPENAI,
            Self::GeminiEmbeddings => &embeddings::GEMINI,
        }
    }
}

/// A format. Places in a body are JSON pointers.
pub struct Wire {
    /// The fields that hold the conversation, besides `messages`.
    pub reserved: &'static [&'static str],
    /// The place of each setting that the chat format names otherwise. Others go in as they are.
    pub places: &'static [(&'static str, &'static str)],
    /// The body, before any setting.
    pub body: fn(&ChatModel, &Request) -> Value,
    /// None for a format that generates nothing, and so takes no temperature either.
    pub structured: Option<Structured>,
    /// The answer in a body. None if it holds a failure, or nothing that we know.
    pub read: fn(&Value, &Request) -> Option<Answer>,
}

/// How a format holds a reply to a JSON Schema.
pub struct Structured {
    /// Where the user would ask for a form of their own.
    pub place: &'static str,
    /// The fields that ask for this schema.
    pub fields: fn(&Value) -> Value,
}

/// What a format finds in a reply.
#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub finish: Finish,
    pub tokens: Option<Tokens>,
    pub cached: Cached,
    pub cost_usd: Option<f64>,
    pub model_version: Option<Box<str>>,
}

/// The system messages as one text, for a format that has one place for them.
pub fn instructions(request: &Request) -> Option<String> {
    let system = request.messages.iter().filter(|message| message.role == Role::System);
    let texts: Vec<&str> = system.map(|message| &*message.content).filter(|text| !is_blank(text)).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// The other messages, for a format that refuses a blank turn and two in a row by one speaker.
pub fn turns(request: &Request) -> Vec<(Role, String)> {
    let mut turns: Vec<(Role, String)> = Vec::new();
    for message in &request.messages {
        match turns.last_mut() {
            _ if message.role == Role::System || is_blank(&message.content) => {}
            Some((role, text)) if *role == message.role => text.extend(["\n\n", &message.content]),
            _ => turns.push((message.role, message.content.clone())),
        }
    }
    turns
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// The items of what may be a list.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// The texts of the parts of one type, joined.
pub fn text_of<'a>(parts: impl Iterator<Item = &'a Value>, kind: &str, field: &str) -> String {
    parts.filter(|part| part["type"] == kind).filter_map(|part| part[field].as_str()).collect()
}

/// A number of tokens, if one was given.
pub fn count(number: &Value) -> Option<u32> {
    number.as_u64()?.try_into().ok()
}

/// What was billed. A missing count is unknown, not zero.
pub fn tokens(input: Option<u32>, output: Option<u32>) -> Option<Tokens> {
    Some(Tokens { input: input?, output: output? })
}

impl Cached {
    pub(super) fn of(read: &Value, written: &Value) -> Self {
        Self { read: count(read).unwrap_or(0), written: count(written).unwrap_or(0) }
    }

    /// All input, for a format whose own count leaves out the cached parts.
    pub(super) fn plus(self, uncached: &Value) -> Option<u32> {
        count(uncached)?.checked_add(self.read)?.checked_add(self.written)
    }
}

/// What OpenRouter or xAI says that it charged, in US dollars.
pub fn reported_cost(usage: &Value) -> Option<f64> {
    // With the user's own upstream key, `cost` is only OpenRouter's fee.
    let upstream =
        usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    let in_dollars = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0));
    in_dollars.or_else(|| Some(usage["cost_in_usd_ticks"].as_f64()? / 1e10)).filter(|cost| *cost >= 0.0)
}
