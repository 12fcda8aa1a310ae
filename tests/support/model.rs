//! A stand-in for a provider that speaks OpenAI's chat format.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, RwLock};

use serde_json::{Value, json};

use super::server::{Response, serve};

/// One request to the model.
#[derive(Clone, Debug)]
pub struct Ask {
    pub system: String,
    pub user: String,
    pub body: Value,
    pub authorization: String,
    /// How many equal requests came before it.
    pub nth: usize,
}

type Behaviour = Box<dyn Fn(&Ask) -> Response + Send + Sync>;

#[derive(Clone)]
pub struct Model {
    pub url: String,
    behaviour: Arc<RwLock<Behaviour>>,
    asks: Arc<Mutex<Vec<Ask>>>,
}

impl Model {
    pub fn start(behave: impl Fn(&Ask) -> Response + Send + Sync + 'static) -> Self {
        let behaviour: Arc<RwLock<Behaviour>> = Arc::new(RwLock::new(Box::new(behave)));
        let asks: Arc<Mutex<Vec<Ask>>> = Arc::default();
        let (present, log, seen) = (behaviour.clone(), asks.clone(), Mutex::new(HashMap::new()));
        let address = serve(move |request| {
            assert_eq!((&*request.method, &*request.path), ("POST", "/v1/chat/completions"));
            let body = request.json();
            let said = |role: &str| {
                let message =
                    body["messages"].as_array().unwrap().iter().find(|message| message["role"] == role);
                message.map_or("", |message| message["content"].as_str().unwrap()).to_owned()
            };
            let nth = *seen
                .lock()
                .unwrap()
                .entry(request.body.clone())
                .and_modify(|count| *count += 1)
                .or_insert(0);
            let ask = Ask {
                system: said("system"),
                user: said("user"),
                authorization: request.header("authorization").into(),
                body,
                nth,
            };
            log.lock().unwrap().push(ask.clone());
            present.read().unwrap()(&ask)
        });
        Self { url: format!("{address}/v1"), behaviour, asks }
    }

    /// A model that repeats what it is told.
    pub fn echo() -> Self {
        Self::start(|ask| say(&ask.user))
    }

    pub fn behave(&self, behave: impl Fn(&Ask) -> Response + Send + Sync + 'static) {
        *self.behaviour.write().unwrap() = Box::new(behave);
    }

    /// The requests since this was last called.
    pub fn take(&self) -> Vec<Ask> {
        std::mem::take(&mut self.asks.lock().unwrap())
    }

    /// How many requests [`Self::take`] would give.
    pub fn received(&self) -> usize {
        self.asks.lock().unwrap().len()
    }
}

pub fn say(text: &str) -> Response {
    Response::json(200, completion(text))
}

pub fn completion(text: &str) -> Value {
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "served-1",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    })
}

pub fn refuse(status: u16, code: &str, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message, "type": code, "code": code}}))
}
