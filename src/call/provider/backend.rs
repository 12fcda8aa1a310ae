//! Asking a model in any format: our choices that give way, refusals, reasoning and costs.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use serde::de::IgnoredAny;

use super::body::{Choices, Settings};
use super::complaint::Complaint;
use super::wire::Answer;
use super::{ChatModel, Hosting, Provider};
use crate::call::{Attempt, Backend, Endpoint, Fault, FaultKind, Finish, Reply, Request, price};
use crate::json::is_said;
use crate::sync::lock;

/// A provider's model at an endpoint.
pub struct ModelBackend {
    provider: &'static Provider,
    model: ChatModel,
    endpoint: Endpoint,
    settings: Settings,
    /// Those that the server has not been found to refuse.
    choices: Mutex<Choices>,
    /// Cleared at the first miss, as a miss searches the whole price table.
    may_be_listed: AtomicBool,
}

impl ModelBackend {
    pub fn new(provider: &'static Provider, model: ChatModel, endpoint: Endpoint) -> Self {
        let settings = Settings::of(&model);
        let older_limit = settings.open.older_limit && !(provider.has_completion_limit)(&endpoint);
        let choices = Mutex::new(Choices { older_limit, ..settings.open });
        Self { provider, model, endpoint, settings, choices, may_be_listed: AtomicBool::new(true) }
    }

    /// Gives way on one choice of ours that the server may have refused, or else says what is wrong.
    fn give_way(&self, sent: &mut Choices, request: &Request, complaint: &Complaint) -> Result<(), Fault> {
        if !complaint.may_be_about_fields() {
            return Err(complaint.fault());
        } else if sent.temperature && complaint.names("temperature") {
            (sent.temperature, lock(&self.choices).temperature) = (false, false);
        } else if sent.older_limit && complaint.names("max_completion_tokens") {
            (sent.older_limit, lock(&self.choices).older_limit) = (false, false);
        } else if sent.schema && request.schema.is_some() {
            // Servers share no words for this one. It is dropped for good only if the request then works.
            sent.schema = false;
        } else {
            let setting = self.settings.named(|name| complaint.names(name));
            return Err(setting.map_or_else(|| complaint.fault(), |setting| complaint.blaming(setting)));
        }
        Ok(())
    }

    fn reply(&self, answer: Answer, sent: Choices) -> Reply {
        Reply {
            text: without_reasoning(&answer.text).to_owned(),
            finish: answer.finish,
            tokens: answer.tokens,
            cost_usd: answer.cost_usd.or_else(|| self.listed_price(&answer)),
            model_version: answer.model_version,
            temperature_dropped: self.settings.open.temperature && !sent.temperature,
            extra: None,
        }
    }

    fn listed_price(&self, answer: &Answer) -> Option<f64> {
        let (seller, tokens) =
            self.provider.seller.zip(answer.tokens).filter(|_| self.may_be_listed.load(Relaxed))?;
        // A deployment can have any name, but its reply says which model it is.
        let served = answer.model_version.as_deref().filter(|_| self.provider.hosting == Hosting::Deployed);
        let mut names = served.into_iter().chain([&*self.model.name]);
        let cost = names.find_map(|name| price::listed(seller, name, tokens, answer.cached));
        self.may_be_listed.store(cost.is_some(), Relaxed);
        cost
    }
}

#[async_trait]
impl Backend for ModelBackend {
    fn obstacle(&self) -> Option<&str> {
        self.endpoint.obstacle()
    }

    async fn prepare(&self) {
        if self.provider.seller.is_some() {
            price::load().await;
        }
        self.endpoint.prepare().await;
    }

    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let mut choices = *lock(&self.choices);
        loop {
            let body = serde_json::to_vec(&self.settings.body(&self.model, request, choices));
            let body = body.map_err(|error| FaultKind::BadTarget.because(error.to_string()))?;
            let response = self.endpoint.post(body, attempt.timeout).await?;
            let json =
                (response.status == 200).then(|| serde_json::from_slice(&response.body).ok()).flatten();
            let json = json.filter(|json: &serde_json::Value| !is_said(&json["error"]));
            if let Some(answer) = json.and_then(|json| (self.model.format.wire().read)(&json, request)) {
                lock(&self.choices).schema &= choices.schema;
                return Ok(self.reply(answer, choices));
            }
            let complaint = Complaint::new(response);
            if complaint.is_refusal() {
                return Ok(Reply { finish: Finish::Refused, ..Reply::default() });
            }
            self.give_way(&mut choices, request, &complaint)?;
        }
    }
}

/// Some servers leave reasoning in front of the answer. A template may have swallowed the opening tag, and
/// a cut-off the closing one.
fn without_reasoning(text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        let opens = text.trim_start().starts_with(open);
        match text.split_once(close) {
            // JSON that quotes the tag, as a judge's may, is all answer.
            Some(_) if serde_json::from_str::<IgnoredAny>(text).is_ok() => {}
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
        assert_eq!(without_reasoning(r#"{"why": "a </think>"}"#), r#"{"why": "a </think>"}"#);
        assert_eq!(without_reasoning("<thinking>maybe 3"), "");
        assert_eq!(without_reasoning("Use <think>x</think> tags"), "Use <think>x</think> tags");
    }
}
