//! The user's own HTTP service as a target. Templates write its requests and read its replies.

use std::sync::Mutex;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::history::History;
use super::{Attempt, Backend, Endpoint, Fault, FaultKind, Reply, Request, Response, Tokens};
use crate::error::Result;
use crate::jinja::{self, Template};
use crate::json::{is_said, json_text};
use crate::sync::lock;

/// A request's body.
pub enum Body {
    /// Sent as it is rendered.
    Text(Template),
    /// JSON, in which no value can break out of its string.
    Json(Tree),
}

/// JSON with templates for texts.
pub enum Tree {
    Template(Template),
    List(Vec<Tree>),
    Object(Vec<(String, Tree)>),
    Fixed(Value),
}

/// How a response becomes an answer.
pub enum Reading {
    /// All of its body.
    Whole,
    /// What a JSON pointer finds.
    Pointer(String),
    /// What a template makes of it.
    Answer(Template),
    /// A template renders a chat completion, or an error, from a response of any status.
    Completion(Template),
}

/// A service and its templates.
pub struct Service {
    pub endpoint: Endpoint,
    pub body: Body,
    pub reading: Reading,
    pub model_key: Option<String>,
    pub history: Mutex<History>,
}

impl Tree {
    /// Compiles each text in `value`.
    pub fn new(value: &Value, compile: &dyn Fn(&str) -> Result<Template>) -> Result<Self> {
        let field = |(key, value): (&String, _)| Ok((key.clone(), Self::new(value, compile)?));
        Ok(match value {
            Value::String(text) => Self::Template(compile(text)?),
            Value::Array(items) => {
                Self::List(items.iter().map(|item| Self::new(item, compile)).collect::<Result<_>>()?)
            }
            Value::Object(fields) => Self::Object(fields.iter().map(field).collect::<Result<_>>()?),
            other => Self::Fixed(other.clone()),
        })
    }

    fn render(&self, variables: &minijinja::Value) -> Result<Value> {
        match self {
            Self::Template(template) => template.value(variables),
            Self::List(items) => items.iter().map(|item| item.render(variables)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, field)| Ok((key.clone(), field.render(variables)?))).collect()
            }
            Self::Fixed(value) => Ok(value.clone()),
        }
    }
}

impl Service {
    /// The variables of a body's template, besides the request's arguments.
    pub const OF_REQUEST: [&str; 5] = ["prompt", "messages", "sample", "input", "model_info"];
    /// The variables of a template that reads a response.
    pub const OF_RESPONSE: [&str; 3] = ["body", "json", "status_code"];

    /// The bytes to send.
    pub fn body(&self, request: &Request) -> Result<Vec<u8>> {
        let mut input = request.arguments.clone();
        input.insert("messages".into(), json!(request.messages));
        let mut variables = json!({
            "prompt": request.text(),
            "messages": request.messages,
            "sample": request.arguments,
            "input": input,
            "model_info": {"model_key": self.model_key},
        });
        request.arguments.iter().for_each(|(name, value)| variables[name] = value.clone());
        let variables = jinja::value(&variables);
        Ok(match &self.body {
            Body::Text(template) => template.render(&variables)?.into(),
            Body::Json(tree) => tree.render(&variables)?.to_string().into(),
        })
    }

    async fn exchange(&self, body: &[u8], attempt: &Attempt) -> Result<Reply, Fault> {
        let response = self.endpoint.post(body.to_vec(), attempt.timeout).await?;
        let (text, is_success) =
            (String::from_utf8_lossy(&response.body), (200..300).contains(&response.status));
        let json = || serde_json::from_str::<Value>(&text).ok();
        let variables =
            || jinja::value(&json!({"body": text, "json": json(), "status_code": response.status}));
        let tells_of_error = || json().is_some_and(|json| is_said(&json["error"]));
        let unread = |why: String| {
            // Half of some JSON, a proxy's page or an error that passes says nothing of the row.
            let is_garbled = json().is_none()
                && (text.trim().is_empty() || text.trim_start().starts_with(['{', '[', '<']));
            let kind = if is_garbled || tells_of_error() { FaultKind::Transient } else { FaultKind::Failed };
            kind.because(format!("the reply could not be read: {why}. It was: {text}"))
        };
        let answer = match &self.reading {
            // An adapter may make an answer of a refusal, but none of an outage, a limit or a bad key.
            Reading::Completion(template) if is_success || matches!(response.status, 400 | 422) => {
                let rendered = template.render(&variables()).map_err(|error| error.to_string());
                let reply = rendered.and_then(|rendered| completion(&rendered));
                return reply.map_err(|why| if is_success { unread(why) } else { refusal(&response) });
            }
            Reading::Answer(template) if is_success => {
                template.value(&variables()).map_err(|error| error.to_string())
            }
            Reading::Pointer(pointer) if is_success => json()
                .and_then(|json| json.pointer(pointer).cloned())
                .ok_or_else(|| format!("it has nothing at {pointer}")),
            Reading::Whole if is_success && (response.is_web_page() || tells_of_error()) => {
                Err("it looks like an error. If it is the answer, set `answer: '{{ body }}'`".into())
            }
            Reading::Whole if is_success => Ok(text.trim_end().into()),
            _ => return Err(refusal(&response)),
        };
        match answer.map_err(unread)? {
            Value::Null => Err(unread("its answer is null".into())),
            answer => Ok(json_text(&answer).into()),
        }
    }
}

#[async_trait]
impl Backend for Service {
    fn obstacle(&self) -> Option<&str> {
        self.endpoint.obstacle()
    }

    async fn prepare(&self) {
        self.endpoint.prepare().await;
    }

    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let body = self.body(request).map_err(|error| {
            FaultKind::Unreached.because(format!("the request could not be written: {error}"))
        })?;
        let outcome = self.exchange(&body, attempt).await;
        let answered = {
            let mut history = lock(&self.history);
            match &outcome {
                Ok(_) => {
                    history.note_answer(body);
                    None
                }
                Err(fault) if fault.kind == FaultKind::Transient => {
                    (history.note_fault(&body) && attempt.is_last).then(|| history.answered.clone()).flatten()
                }
                // An address that has answered is not wrong, so a 403 or a 404 may be about this row alone.
                Err(fault) if matches!(fault.kind, FaultKind::BadTarget | FaultKind::BadAccount) => {
                    history.answered.clone()
                }
                Err(_) => None,
            }
        };
        match answered {
            Some(answered) if self.exchange(&answered, attempt).await.is_ok() => {
                outcome.map_err(|fault| Fault { kind: FaultKind::Failed, ..fault })
            }
            _ => outcome,
        }
    }
}

/// A service that refuses one row's request has failed that row.
fn refusal(response: &Response) -> Fault {
    match response.status {
        400 | 413 | 422 => response.fault_of(FaultKind::Failed, ""),
        _ => response.fault(),
    }
}

fn completion(rendered: &str) -> Result<Reply, String> {
    let mut completion: Value =
        serde_json::from_str(rendered).map_err(|error| format!("the adapter wrote no JSON ({error})"))?;
    if let Some(error) = completion.get("error").filter(|error| is_said(error)) {
        return Err(format!("the adapter says {}", json_text(error)));
    }
    let message = completion.pointer_mut("/choices/0/message").and_then(Value::as_object_mut);
    let mut message = std::mem::take(message.ok_or("the adapter wrote no `choices` with a `message`")?);
    message.shift_remove("role");
    let text = message.shift_remove("content").filter(|content| !content.is_null());
    let count = |name: &str| u32::try_from(completion["usage"][name].as_u64()?).ok();
    let tokens = count("num_prompt_tokens").zip(count("num_completion_tokens"));
    Ok(Reply {
        tokens: tokens.map(|(input, output)| Tokens { input, output }),
        extra: (!message.is_empty()).then(|| message.into()),
        ..text.as_ref().map(json_text).unwrap_or_default().into()
    })
}
