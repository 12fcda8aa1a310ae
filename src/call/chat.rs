//! OpenAI's chat format, which most servers speak.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::http::{Complaint, Endpoint};
use super::{
    Access, Attempt, Backend, Fault, FaultKind, Fingerprint, Finish, Message, Reply, Request, Tokens, price,
};

/// A model and the settings that decide its answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatModel {
    /// The name that the provider knows it by.
    pub name: String,
    /// A hash of where it is served.
    pub address: Fingerprint,
    /// The fields of the request that the user set.
    pub settings: Map<String, Value>,
}

impl ChatModel {
    /// The hash of the model, its address and its settings.
    pub fn identity(&self) -> Fingerprint {
        let mut settings = self.settings.clone();
        // Writing out the default changes no request.
        let temperature = settings.get("temperature").map_or(Some(0.0), Value::as_f64);
        settings.insert("temperature".into(), temperature.into());
        Fingerprint::of_json(serde_json::json!(["chat", self.name, self.address, settings]))
    }

    /// Whether the price table knows the model.
    pub fn has_listed_price(&self) -> bool {
        price::listed(&self.name, Tokens { input: 1, output: 1 }, 0).is_some()
    }
}

/// A chat model at an endpoint.
pub struct Chat {
    model: ChatModel,
    endpoint: Endpoint,
    refuses_default_temperature: AtomicBool,
    wants_max_completion_tokens: AtomicBool,
    /// Cleared at the first miss, as a miss searches the whole price table.
    may_be_listed: AtomicBool,
}

impl Chat {
    /// The way to ask `model` at `endpoint`, with no limit on its pace yet.
    pub fn access(model: ChatModel, endpoint: Endpoint) -> Access {
        let (account, pool) =
            (endpoint.account(), Fingerprint::of([model.address.as_ref(), model.name.as_bytes()]));
        let chat = Self {
            refuses_default_temperature: AtomicBool::new(false),
            wants_max_completion_tokens: AtomicBool::new(endpoint.is_hosted()),
            may_be_listed: AtomicBool::new(true),
            model,
            endpoint,
        };
        Access { backend: Arc::new(chat), account, pool, concurrency: None, requests_per_minute: None }
    }

    fn body<'a>(&'a self, request: &'a Request) -> Body<'a> {
        let mut settings = self.model.settings.clone();
        if !settings.contains_key("temperature") && !self.refuses_default_temperature.load(Relaxed) {
            settings.insert("temperature".into(), 0.into());
        }
        if self.wants_max_completion_tokens.load(Relaxed)
            && let Some(limit) = settings.remove("max_tokens")
        {
            settings.insert("max_completion_tokens".into(), limit);
        }
        settings.retain(|_, value| !value.is_null());
        Body { model: &self.model.name, messages: &request.messages, settings }
    }

    /// Gives way on a choice of ours that the model refused. Says whether there was one.
    fn adapt(&self, sent: &Body, complaint: &Complaint) -> bool {
        let our_temperature =
            sent.settings.contains_key("temperature") && !self.model.settings.contains_key("temperature");
        let flag = if our_temperature && complaint.mentions("temperature") {
            &self.refuses_default_temperature
        } else if sent.settings.contains_key("max_tokens") && complaint.mentions("max_completion_tokens") {
            &self.wants_max_completion_tokens
        } else {
            return false;
        };
        flag.store(true, Relaxed);
        true
    }

    fn reply(&self, completion: Completion) -> Option<Reply> {
        let choice = completion.choices.into_iter().next()?;
        let finish = match choice.finish_reason.as_deref() {
            Some("error" | "insufficient_system_resource") => return None,
            _ if choice.error.is_some() => return None,
            Some("length" | "model_length") => Finish::CutOff,
            Some("content_filter") => Finish::Refused,
            _ => Finish::Stop,
        };
        let message = choice.message?;
        let (text, finish) = match (text_of(message.content), message.refusal) {
            (text, Some(refusal)) if text.is_empty() && !refusal.is_empty() => (refusal, Finish::Refused),
            (text, _) => (without_reasoning(&text).to_owned(), finish),
        };
        let usage = completion.usage.unwrap_or_default();
        let tokens =
            usage.prompt_tokens.zip(usage.completion_tokens).map(|(input, output)| Tokens { input, output });
        let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens).unwrap_or(0);
        let cost_usd = usage.cost.as_f64().or_else(|| self.listed_price(tokens?, cached));
        Some(Reply {
            text,
            finish,
            tokens,
            cost_usd,
            model_version: completion.model,
            temperature_dropped: false,
        })
    }

    fn listed_price(&self, tokens: Tokens, cached: u32) -> Option<f64> {
        let cost =
            self.may_be_listed.load(Relaxed).then(|| price::listed(&self.model.name, tokens, cached))?;
        self.may_be_listed.store(cost.is_some(), Relaxed);
        cost
    }
}

#[async_trait]
impl Backend for Chat {
    fn obstacle(&self) -> Option<&str> {
        self.endpoint.missing_key()
    }

    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        loop {
            let body = self.body(request);
            let bytes =
                serde_json::to_vec(&body).map_err(|error| FaultKind::BadTarget.because(error.to_string()))?;
            let response = self.endpoint.post(bytes, attempt.timeout).await?;
            let completion =
                (response.status == 200).then(|| serde_json::from_slice(&response.body).ok()).flatten();
            if let Some(reply) = completion.and_then(|completion| self.reply(completion)) {
                let has_temperature = |settings: &Map<_, _>| settings.contains_key("temperature");
                let temperature_dropped =
                    !has_temperature(&body.settings) && !has_temperature(&self.model.settings);
                return Ok(Reply { temperature_dropped, ..reply });
            }
            let complaint = response.complaint();
            if !complaint.is_about_request() || complaint.is_overflow() {
                return Err(response.fault(&complaint));
            }
            if complaint.mentions("content_filter") || complaint.mentions("invalid_prompt") {
                return Ok(Reply { finish: Finish::Refused, ..Reply::default() });
            }
            if !self.adapt(&body, &complaint) {
                let fault = response.fault(&complaint);
                return Err(match body.settings.keys().find(|name| complaint.mentions(name)) {
                    Some(name) => FaultKind::BadTarget.because(format!(
                        "{}. Change or remove `{name}` in this model's entry",
                        fault.reason
                    )),
                    None => fault,
                });
            }
        }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: &'a [Message],
    #[serde(flatten)]
    settings: Map<String, Value>,
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    model: Option<Box<str>>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Said>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Said {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
}

#[derive(Default, Deserialize)]
struct Usage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<InputDetails>,
    #[serde(default)]
    cost: Value,
}

#[derive(Deserialize)]
struct InputDetails {
    cached_tokens: Option<u32>,
}

/// Content is text, nothing, or a list of parts among which some are thinking.
fn text_of(content: Value) -> String {
    match content {
        Value::String(text) => text,
        Value::Array(parts) => parts
            .iter()
            .filter(|part| part["type"] == "text")
            .filter_map(|part| part["text"].as_str())
            .collect(),
        _ => String::new(),
    }
}

/// Some servers leave reasoning in front of the answer. A template may have swallowed the opening tag, and
/// a cut-off the closing one.
fn without_reasoning(text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        let opens = text.trim_start().starts_with(open);
        match text.split_once(close) {
            Some((before, answer)) if opens || !before.contains(open) => return answer.trim_start(),
            None if opens => return "",
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_not_the_answer() {
        assert_eq!(without_reasoning(" <think>maybe 3</think>\n4"), "4");
        assert_eq!(without_reasoning("maybe 3</think>4"), "4");
        assert_eq!(without_reasoning("<thinking>maybe 3"), "");
        assert_eq!(without_reasoning("Use <think>x</think> tags"), "Use <think>x</think> tags");
    }
}
