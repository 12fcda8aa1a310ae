//! A task's `solver`, as the steps of a conversation.

use super::Suite;
use super::entities::{self, check_entity};
use super::templates::Templates;
use crate::call::Role;
use crate::config::node::Node;
use crate::error::Result;
use crate::solver::{Action, Line, Step};

const SOLVERS: [(&str, &[&str]); 2] = [
    ("single_turn_solver", &["input_builder"]),
    ("multi_turn_solver", &["message_builders", "terminate_if"]),
];
const INPUT_BUILDERS: [(&str, &[&str]); 2] =
    [("chat_completion", &["input_messages"]), ("generic", &["template"])];
const MESSAGE_BUILDERS: [(&str, &[&str]); 4] = [
    ("chat_message", &["role", "content"]),
    ("generate", &[]),
    ("generate_message", &["model_key", "extra_input_messages", "output_role"]),
    ("loop", &["message_builders", "max_iterations"]),
];
const USUAL_ITERATIONS: usize = 10;

impl Suite<'_, '_> {
    /// Notes each template in `templates`.
    pub(super) fn solver<'n>(&mut self, node: &Node<'n>, templates: &mut Templates<'n>) -> Result<Vec<Step>> {
        if entities::kind(node, ("type", None), &SOLVERS, &[])? == "multi_turn_solver" {
            let steps = self.steps(node, None, templates)?;
            if !asks_target(&steps) {
                return Err(
                    node.error_at("message_builders", "the model is never asked. Add `type: generate`")
                );
            }
            return Ok(steps);
        }
        let builder = node.required("input_builder")?;
        let input = match entities::kind(&builder, ("type", None), &INPUT_BUILDERS, &[])? {
            "generic" => vec![Action::Input(templates.note(&builder.required("template")?)?)],
            _ => lines(&builder.required("input_messages")?.items(), templates)?
                .into_iter()
                .map(Action::Say)
                .collect(),
        };
        Ok(input.into_iter().chain([Action::Answer]).map(Step::from).collect())
    }

    /// The steps under a solver or a loop. Its own `terminate_if` holds for each message that a model writes there.
    fn steps<'n>(
        &mut self,
        holder: &Node<'n>,
        outer: Option<&str>,
        templates: &mut Templates<'n>,
    ) -> Result<Vec<Step>> {
        let shared = until(holder)?.or(outer.map(str::to_owned));
        let step = |node: &Node<'n>| {
            let action = match entities::kind(node, ("type", None), &MESSAGE_BUILDERS, &["terminate_if"])? {
                "chat_message" => {
                    return Ok(Step { action: Action::Say(line(node, templates)?), until: until(node)? });
                }
                "generate" => Action::Answer,
                "generate_message" => Action::Simulate {
                    model: self.helper(&node.required("model_key")?)?.into(),
                    instructions: lines(&node.list("extra_input_messages"), templates)?,
                    role: node.optional("output_role")?.unwrap_or(Role::User),
                },
                _ => {
                    node.check_range("max_iterations", 1.0..=1000.0, "")?;
                    let times = node.optional("max_iterations")?.unwrap_or(USUAL_ITERATIONS);
                    let steps = self.steps(node, shared.as_deref(), templates)?;
                    return Ok(Step { action: Action::Loop { steps, times }, until: shared.clone() });
                }
            };
            Ok(Step { action, until: until(node)?.or(shared.clone()) })
        };
        holder.required("message_builders")?.items().iter().map(step).collect()
    }
}

fn until(node: &Node) -> Result<Option<String>> {
    let Some(condition) = node.get("terminate_if") else {
        return Ok(None);
    };
    check_entity(&condition, &["includes"])?;
    let text = Some(condition.required("includes")?.parse::<String>()?).filter(|text| !text.is_empty());
    text.map(Some)
        .ok_or_else(|| condition.error_at("includes", "every message holds an empty text. Name a word"))
}

fn line<'n>(node: &Node<'n>, templates: &mut Templates<'n>) -> Result<Line> {
    Ok(Line { role: node.required("role")?.parse()?, content: templates.note(&node.required("content")?)? })
}

fn lines<'n>(nodes: &[Node<'n>], templates: &mut Templates<'n>) -> Result<Vec<Line>> {
    nodes
        .iter()
        .map(|node| check_entity(node, &["role", "content"]).and_then(|()| line(node, templates)))
        .collect()
}

fn asks_target(steps: &[Step]) -> bool {
    steps.iter().any(|step| match &step.action {
        Action::Loop { steps, .. } => asks_target(steps),
        action => matches!(action, Action::Answer),
    })
}
