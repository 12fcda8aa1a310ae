//! What a new config is to evaluate.

use super::task::Task;
use super::yaml;
use crate::call::provider::{Hosting, Provider};

const DEFAULT_MODEL: &str = "openai/gpt-6-luna";

/// A provider's model, or the user's own app.
#[derive(Clone, Debug)]
pub enum Answerer {
    /// A model, such as `openai/gpt-6-luna`.
    Model(String),
    /// A Python function, such as `app.rag:answer`.
    Python(String),
    /// A program and its arguments.
    Command(Vec<String>),
}

impl Default for Answerer {
    fn default() -> Self {
        Self::Model(DEFAULT_MODEL.into())
    }
}

impl Answerer {
    /// The variable that holds its key. For an app, that is a guess.
    pub fn secret(&self) -> Option<&'static str> {
        let model = if let Self::Model(model) = self { model } else { DEFAULT_MODEL };
        let provider =
            Provider::find(model.split_once('/')?.0).filter(|provider| provider.hosting != Hosting::Own)?;
        provider.key_variables.first().map(|(name, _)| *name)
    }

    /// What the job must be able to start.
    pub(super) fn program(&self) -> Option<&str> {
        match self {
            Self::Model(_) => None,
            Self::Python(_) => Some("python"),
            Self::Command(words) => words.first().map(String::as_str),
        }
    }

    /// An app has a prompt of its own.
    pub(super) fn prompt_for(&self, task: &Task) -> Option<String> {
        matches!(self, Self::Model(_)).then(|| task.system_prompt())
    }

    /// Its entry under `models`.
    pub(super) fn entry(&self) -> String {
        match self {
            Self::Model(model) => yaml::scalar(model),
            Self::Python(function) => format!("{{label: app, python: {}}}", yaml::quoted(function)),
            Self::Command(words) => format!("{{label: app, command: {}}}", yaml::list(words)),
        }
    }
}
