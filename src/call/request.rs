//! What a target is told.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Fingerprint;

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The instructions.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    /// Its name in the chat format.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: String,
    /// What else a service said with it, and wants back.
    #[serde(flatten, skip_deserializing)]
    pub extra: Option<Box<Map<String, Value>>>,
}

impl Message {
    /// A turn.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), extra: None }
    }
}

/// All that a target is told.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// Named values, for a function or a service that takes the row's columns.
    pub arguments: Map<String, Value>,
    /// The JSON Schema of the reply, for a model that can be held to one.
    pub schema: Option<Arc<Value>>,
}

impl From<Vec<Message>> for Request {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

impl Request {
    /// The messages as one text, for a target that knows no roles.
    pub fn text(&self) -> String {
        self.messages.iter().map(|message| &*message.content).collect::<Vec<_>>().join("\n\n")
    }

    /// The fingerprint of asking this of a target, on one occasion.
    pub fn fingerprint(&self, target: Fingerprint, occasion: &[u8]) -> Fingerprint {
        let turns = self.messages.iter().flat_map(|message| [message.role.name(), &message.content]);
        let extras: Vec<_> = self.messages.iter().filter_map(|message| message.extra.as_ref()).collect();
        let rest = (!self.arguments.is_empty() || self.schema.is_some() || !extras.is_empty())
            .then(|| serde_json::json!([self.arguments, self.schema, extras]).to_string());
        let texts = turns.chain(rest.as_deref()).map(str::as_bytes);
        Fingerprint::of([target.as_ref(), occasion].into_iter().chain(texts))
    }
}
