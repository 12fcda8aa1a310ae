//! A prompt or a conversation, as a results file keeps it.

use serde::{Deserialize, Serialize};

use crate::call::{Role, Target};

/// What a target is told about a row.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PromptSpec {
    /// The system message, with `{Column}` placeholders.
    pub system: Option<String>,
    /// The user's message, likewise. Without one, it is the one input column.
    pub user: Option<String>,
    /// A conversation in Jinja, in place of those two.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

/// One step of a conversation.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// What happens.
    pub action: Action,
    /// A message that holds this text ends the loop around it, or else the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

/// What a [`Step`] does.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Adds a message.
    Say(Line),
    /// Sets the target's whole input, from a template that renders JSON.
    Input(String),
    /// The target answers.
    Answer,
    /// Another model plays a part.
    Simulate {
        /// That model.
        model: Box<Target>,
        /// What it is told besides the conversation.
        instructions: Vec<Line>,
        /// Whose part it plays.
        role: Role,
    },
    /// Repeats some steps.
    Loop {
        /// Which ones.
        steps: Vec<Step>,
        /// How often, at most.
        times: usize,
    },
}

/// A message whose content is a template.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: String,
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self { action, until: None }
    }
}

impl PromptSpec {
    /// The models that play a part, in order.
    pub fn simulators(&self) -> Vec<&Target> {
        fn within(steps: &[Step]) -> Vec<&Target> {
            let models = steps.iter().flat_map(|step| match &step.action {
                Action::Simulate { model, .. } => vec![&**model],
                Action::Loop { steps, .. } => within(steps),
                _ => Vec::new(),
            });
            models.collect()
        }
        within(&self.steps)
    }

    /// The same prompt, with each of its texts and models changed.
    pub fn map(&self, text: &dyn Fn(&str) -> String, model: &dyn Fn(&Target) -> Target) -> Self {
        Self {
            system: self.system.as_deref().map(text),
            user: self.user.as_deref().map(text),
            steps: self.steps.iter().map(|step| step.map(text, model)).collect(),
        }
    }
}

impl Step {
    fn map(&self, text: &dyn Fn(&str) -> String, change: &dyn Fn(&Target) -> Target) -> Self {
        let line = |line: &Line| Line { role: line.role, content: text(&line.content) };
        let action = match &self.action {
            Action::Say(said) => Action::Say(line(said)),
            Action::Input(template) => Action::Input(text(template)),
            Action::Answer => Action::Answer,
            Action::Simulate { model, instructions, role } => Action::Simulate {
                model: Box::new(change(model)),
                instructions: instructions.iter().map(line).collect(),
                role: *role,
            },
            Action::Loop { steps, times } => Action::Loop {
                steps: steps.iter().map(|step| step.map(text, change)).collect(),
                times: *times,
            },
        };
        Self { action, until: self.until.as_deref().map(text) }
    }
}
