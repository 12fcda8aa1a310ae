//! A stand-in for every provider at once, which tells the format from the path.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::model::{Model, completion};
use super::project::Project;
use super::server::{Request, Response, serve};

pub const KEY: &str = "made-up-key-0123";

pub struct Providers {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Providers {
    pub fn start(behave: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let requests: Arc<Mutex<Vec<Request>>> = Arc::default();
        let log = requests.clone();
        let url = serve(move |request| {
            log.lock().unwrap().push(request.clone());
            behave(&request)
        });
        Self { url, requests }
    }

    /// Repeats the first thing that the user says.
    pub fn echo() -> Self {
        Self::start(|request| Response::json(200, answer(request, &question(request))))
    }

    /// A project of echoes with one target. `variables` is like `A=URL/v1 B=KEY`, where both words are filled in.
    pub fn project(&self, rows: usize, target: &str, variables: &str) -> Project {
        let mut project = Project::of_echoes(&Model::echo(), rows);
        project.variables.retain(|(name, _)| name == "PATH");
        for (name, value) in variables.split(' ').filter_map(|pair| pair.split_once('=')) {
            project.set(name, &value.replace("URL", &self.url).replace("KEY", KEY));
        }
        project.configure(&target.replace("URL", &self.url), "");
        project
    }

    /// The requests since this was last called.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    #[track_caller]
    pub fn only_request(&self) -> Request {
        let mut requests = self.take();
        assert_eq!(requests.len(), 1);
        requests.remove(0)
    }
}

/// The row's input: `q0` and so on.
pub fn question(request: &Request) -> String {
    let body = String::from_utf8_lossy(&request.body);
    body.split('"').find(|text| text.starts_with('q')).unwrap_or_default().to_owned()
}

/// A reply in the request's format, with reasoning before the text. It bills 100 tokens of input, and 10 of output.
pub fn answer(request: &Request, text: &str) -> Value {
    match request.path.rsplit(['/', ':']).next().unwrap() {
        "completions" => {
            let mut reply = completion(text);
            reply["choices"][0]["message"]["reasoning_content"] = "Hmm.".into();
            reply
        }
        "responses" => json!({
            "model": "served-1", "status": "completed", "error": null,
            "output": [
                {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hmm."}]},
                {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Looking."}]},
                {"type": "message", "content": [{"type": "output_text", "text": text}]},
            ],
            "usage": {"input_tokens": 100, "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 4}},
        }),
        "messages" | "invoke" | "rawPredict" => json!({
            "model": "served-1", "stop_reason": "end_turn",
            "content": [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": text}],
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }),
        "generateContent" => json!({
            "modelVersion": "served-1",
            "candidates": [{"finishReason": "STOP", "content": {"parts": [{"thought": true, "text": "Hmm."}, {"text": text}]}}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "totalTokenCount": 110},
        }),
        "converse" => json!({
            "stopReason": "end_turn",
            "output": {"message": {"content": [{"reasoningContent": {"reasoningText": {"text": "Hmm."}}}, {"text": text}]}},
            "usage": {"inputTokens": 100, "outputTokens": 10},
        }),
        route => panic!("no format is at {route}"),
    }
}
