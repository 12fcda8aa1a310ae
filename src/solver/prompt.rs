//! A prompt or a conversation, checked against a dataset's columns and compiled.

use super::placeholders::Placeholders;
use super::spec::{Action, Line, PromptSpec, Step};
use super::variables::VARIABLES;
use crate::call::Role;
use crate::data::{InputSerializer, Layout};
use crate::error::{Error, Result};
use crate::jinja::Template;

/// Steps in one conversation, with each loop counted in full.
const MOST_STEPS: usize = 1000;

/// A [`PromptSpec`] that is ready for rows.
pub struct Prompt {
    pub(super) moves: Vec<Move>,
    pub(super) layout: Layout,
    pub(super) passes_columns: bool,
}

pub(super) struct Move {
    pub kind: Kind,
    pub until: Option<String>,
}

pub(super) enum Kind {
    Fill(Role, Placeholders),
    /// The turns that a field holds as JSON.
    Turns(usize),
    Say(Role, Template),
    Input(Template),
    Answer,
    Simulate {
        simulator: usize,
        instructions: Vec<(Role, Template)>,
        role: Role,
    },
    Loop(Vec<Move>, usize),
}

impl Prompt {
    /// Checks a prompt against the columns that it may use. A target that is given the columns needs none.
    pub fn new(spec: &PromptSpec, layout: &Layout, passes_columns: bool) -> Result<Self> {
        let moves = match &spec.steps[..] {
            [] => {
                let kinds = one_turn(spec, layout, passes_columns)?.into_iter().chain([Kind::Answer]);
                kinds.map(|kind| Move { kind, until: None }).collect()
            }
            steps if length(steps) > MOST_STEPS => {
                return Err(Error::Template(format!(
                    "this conversation could take over {MOST_STEPS} steps. Lower `max_iterations`"
                )));
            }
            steps => compile(steps, &mut (0..))?,
        };
        Ok(Self { moves, layout: layout.clone(), passes_columns })
    }

    /// The columns that its `{Column}` placeholders name, in order of first use: the user's message, then the system's.
    pub fn variables(&self) -> Vec<&str> {
        let used = self.moves.iter().rev().flat_map(|step| match &step.kind {
            Kind::Fill(_, text) => text.used().collect(),
            Kind::Turns(field) => vec![*field],
            _ => Vec::new(),
        });
        let (used, names): (indexmap::IndexSet<usize>, Vec<_>) =
            (used.collect(), self.layout.fields().collect());
        used.into_iter().map(|field| names[field].as_str()).collect()
    }
}

fn one_turn(spec: &PromptSpec, layout: &Layout, passes_columns: bool) -> Result<Vec<Kind>> {
    let names: Vec<&str> = layout.fields().map(String::as_str).collect();
    let parse = |text: &str| Placeholders::new(text, &names, &layout.answer_keys);
    let first_input = names.first().copied().unwrap_or_default();
    let system = spec.system.as_deref().filter(|system| !system.trim().is_empty()).map(parse).transpose()?;
    let has_turns = matches!(layout.serializer, Some(InputSerializer::Messages));
    let user = match spec.user.as_deref().map(parse).transpose()? {
        Some(user) if has_turns && user.used().eq([0]) && user.fill(|_| "").trim().is_empty() => {
            Some(Kind::Turns(0))
        }
        Some(_) if has_turns => {
            return Err(Error::Template(
                "`input_serializer: messages` sends the input as turns, so it has no place in a prompt. Remove `user`".into(),
            ));
        }
        Some(user) => Some(Kind::Fill(Role::User, user)),
        None if has_turns => Some(Kind::Turns(0)),
        None if names.len() == 1 => Some(Kind::Fill(Role::User, Placeholders::only(0))),
        None if passes_columns => None,
        None => {
            return Err(Error::Template(format!(
                "with several columns, a prompt must say where each goes. Write one, such as \"{{{first_input}}}\""
            )));
        }
    };
    let kinds: Vec<Kind> =
        system.map(|system| Kind::Fill(Role::System, system)).into_iter().chain(user).collect();
    let is_constant = |kind: &Kind| matches!(kind, Kind::Fill(_, text) if text.used().next().is_none());
    if !passes_columns && kinds.iter().all(is_constant) {
        return Err(Error::Template(format!(
            "the prompt has no placeholder, so every row would get the same request. Add {{{first_input}}}, in \
             single braces"
        )));
    }
    Ok(kinds)
}

fn length(steps: &[Step]) -> usize {
    let of_step = |step: &Step| match &step.action {
        Action::Loop { steps, times } => length(steps).max(1).saturating_mul(*times),
        _ => 1,
    };
    steps.iter().map(of_step).fold(0, usize::saturating_add)
}

/// `simulators` counts them in the order of [`PromptSpec::simulators`].
fn compile(steps: &[Step], simulators: &mut std::ops::RangeFrom<usize>) -> Result<Vec<Move>> {
    let line = |line: &Line| Ok((line.role, Template::new(&line.content, &VARIABLES)?));
    let compiled = |step: &Step| {
        let kind = match &step.action {
            Action::Say(said) => line(said).map(|(role, content)| Kind::Say(role, content))?,
            Action::Input(template) => Kind::Input(Template::new(template, &VARIABLES)?),
            Action::Answer => Kind::Answer,
            Action::Simulate { instructions, role, .. } => Kind::Simulate {
                simulator: simulators.next().unwrap_or_default(),
                instructions: instructions.iter().map(line).collect::<Result<_>>()?,
                role: *role,
            },
            Action::Loop { steps, times } => Kind::Loop(compile(steps, simulators)?, *times),
        };
        Ok(Move { kind, until: step.until.clone() })
    };
    steps.iter().map(compiled).collect()
}
