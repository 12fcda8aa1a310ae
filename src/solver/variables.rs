//! What a template sees of a row and of a conversation.

use std::sync::Arc;

use minijinja::value::Object;
use minijinja::{ErrorKind, State, Value};
use serde_json::{Map, Value as Json};

use crate::call::{Message, Role};
use crate::data::{Layout, Record};
use crate::jinja;

/// The variables of a template about a row.
pub const VARIABLES: [&str; 4] = ["sample", "trace", "messages", "solver_output"];

/// The columns that a target may see, by name.
pub fn columns(layout: &Layout, record: &Record) -> Map<String, Json> {
    layout.fields().zip(&record.fields).map(|(name, text)| (name.clone(), cell(layout, name, text))).collect()
}

/// Those, and the ones that only a scorer may see.
pub fn all_columns(layout: &Layout, record: &Record) -> Map<String, Json> {
    let mut columns = columns(layout, record);
    for (name, valid) in layout.answer_keys.iter().zip(&record.expected) {
        columns.entry(name).or_insert_with(|| match &valid[..] {
            [] => "".into(),
            [text] => cell(layout, name, text),
            several => several.into(),
        });
    }
    columns
}

fn cell(layout: &Layout, name: &String, text: &str) -> Json {
    if layout.typed.contains(name) { serde_json::from_str(text).unwrap_or_default() } else { text.into() }
}

/// The values of [`VARIABLES`].
pub fn variables(sample: &Map<String, Json>, conversation: &[Message]) -> Value {
    let trace = Arc::new(Trace(conversation.to_vec()));
    Value::from_object(Variables { sample: jinja::value(sample), trace })
}

/// Most templates use `sample` alone, so the rest is made when it is asked for.
#[derive(Debug)]
struct Variables {
    sample: Value,
    trace: Arc<Trace>,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "sample" => Some(self.sample.clone()),
            "trace" | "solver_output" => Some(Value::from_dyn_object(self.trace.clone())),
            "messages" => self.trace.get_value(key),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct Trace(Vec<Message>);

impl Trace {
    fn of(&self, role: Role) -> Vec<&Message> {
        self.0.iter().filter(|message| message.role == role).collect()
    }

    fn last_text(&self, role: Role) -> Value {
        self.of(role).last().map_or("", |message| &message.content).into()
    }
}

impl Object for Trace {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "messages" => Some(jinja::value(&self.0)),
            "assistant_messages" => Some(jinja::value(&self.of(Role::Assistant))),
            "user_messages" => Some(jinja::value(&self.of(Role::User))),
            "output" => Some(self.last_text(Role::Assistant)),
            "trace" => Some(Value::from_dyn_object(self.clone())),
            _ => None,
        }
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        _: &[Value],
    ) -> Result<Value, minijinja::Error> {
        match method {
            "get_last_assistant_text" => Ok(self.last_text(Role::Assistant)),
            "get_last_user_text" => Ok(self.last_text(Role::User)),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}
