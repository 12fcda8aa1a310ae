//! A conversation as a pure function of its row and the replies so far, so that a stored one can be played again.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value;

use super::prompt::{Kind, Move, Prompt};
use super::variables::{columns, variables};
use crate::call::{Call, Message, Reply, Request, Role};
use crate::data::Record;
use crate::error::{Error, Result};
use crate::jinja::Template;

/// The calls of one conversation.
#[derive(Clone, Default)]
pub struct Exchange {
    /// Those to the target. The last one decides how the conversation ended.
    pub calls: Vec<Arc<Call>>,
    /// Those to the models that play a part.
    pub simulated: Vec<Arc<Call>>,
}

/// A request that a conversation needs next.
pub struct Turn {
    /// Which of the prompt's simulators to ask, or none for the target.
    pub simulator: Option<usize>,
    /// What to ask.
    pub request: Request,
    /// Whether nothing follows the reply.
    pub is_last: bool,
}

type Replies<'a> = Box<dyn Iterator<Item = &'a Reply> + 'a>;

impl Prompt {
    /// What to ask after these calls, or none if the conversation is over.
    pub fn next_turn(&self, record: &Record, exchange: &Exchange) -> Result<Option<Turn>> {
        self.play(record, replies(&exchange.calls), replies(&exchange.simulated)).map(|(_, turn)| turn)
    }

    /// The first request to the target, unless a simulator speaks before it.
    pub fn opening(&self, record: &Record) -> Option<Request> {
        let turn = self.next_turn(record, &Exchange::default()).ok()??;
        turn.simulator.is_none().then_some(turn.request)
    }

    /// Every message of a conversation that was held.
    pub fn transcript(&self, record: &Record, calls: &[Arc<Call>], simulated: &[Arc<Call>]) -> Vec<Message> {
        match self.play(record, replies(calls), replies(simulated)) {
            Ok((_, Some(Turn { simulator: None, request, .. }))) => request.messages,
            played => played.map(|(messages, _)| messages).unwrap_or_default(),
        }
    }

    fn play<'a>(
        &'a self,
        record: &'a Record,
        answers: Replies<'a>,
        simulated: Replies<'a>,
    ) -> Result<(Vec<Message>, Option<Turn>)> {
        let mut request = Request::default();
        if self.passes_columns {
            request.arguments = columns(&self.layout, record);
        }
        let mut stage = Stage { prompt: self, record, request, answers, simulated };
        let turn = stage.run(&self.moves)?.break_value().flatten();
        Ok((stage.request.messages, turn))
    }
}

fn replies(calls: &[Arc<Call>]) -> Replies<'_> {
    Box::new(calls.iter().map_while(|call| call.reply()))
}

struct Stage<'a> {
    prompt: &'a Prompt,
    record: &'a Record,
    /// The conversation so far.
    request: Request,
    answers: Replies<'a>,
    simulated: Replies<'a>,
}

impl Stage<'_> {
    /// Breaks with the turn that is needed, or with none where a message ended these moves.
    fn run(&mut self, moves: &[Move]) -> Result<ControlFlow<Option<Turn>>> {
        for present in moves {
            if let Some(turn) = self.make(present)? {
                return Ok(ControlFlow::Break(Some(turn)));
            }
            let last = self.request.messages.last().map_or("", |message| &message.content);
            if present.until.as_ref().is_some_and(|text| last.contains(text)) {
                return Ok(ControlFlow::Break(None));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn make(&mut self, present: &Move) -> Result<Option<Turn>> {
        let fields = &self.record.fields;
        match &present.kind {
            Kind::Fill(role, text) => self.say(Message::new(*role, text.fill(|field| &fields[field]))),
            Kind::Turns(field) => self.request.messages.extend(turns(serde_json::from_str(&fields[*field]))?),
            Kind::Say(role, content) => self.say(Message::new(*role, self.render(content)?)),
            Kind::Input(template) => self.set_input(self.render(template)?)?,
            Kind::Answer => match self.answers.next() {
                Some(reply) => self.say(Message {
                    extra: reply.extra.clone(),
                    ..Message::new(Role::Assistant, &reply.text)
                }),
                None => {
                    let is_last = self.prompt.moves.last().is_some_and(|last| std::ptr::eq(last, present));
                    return Ok(Some(Turn {
                        simulator: None,
                        request: std::mem::take(&mut self.request),
                        is_last,
                    }));
                }
            },
            Kind::Simulate { simulator, instructions, role } => {
                let told =
                    |(role, content): &(Role, Template)| Ok(Message::new(*role, self.render(content)?));
                let instructions = instructions.iter().map(told).collect::<Result<_>>()?;
                let Some(reply) = self.simulated.next() else {
                    let request = self.for_simulator(instructions, *role).into();
                    return Ok(Some(Turn { simulator: Some(*simulator), request, is_last: false }));
                };
                self.say(Message::new(*role, &reply.text));
            }
            Kind::Loop(moves, times) => {
                for _ in 0..*times {
                    if let ControlFlow::Break(turn) = self.run(moves)? {
                        return Ok(turn);
                    }
                }
            }
        }
        Ok(None)
    }

    fn say(&mut self, message: Message) {
        self.request.messages.push(message);
    }

    fn render(&self, template: &Template) -> Result<String> {
        template.render(&variables(&columns(&self.prompt.layout, self.record), &self.request.messages))
    }

    /// An object's `messages` are the turns, and its other fields go to an adapter. Any other text is what the user says.
    fn set_input(&mut self, text: String) -> Result<()> {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
        self.request.messages = match fields.shift_remove("messages") {
            Some(messages) => turns(serde_json::from_value(messages))?,
            None => vec![Message::new(Role::User, text)],
        };
        self.request.arguments.extend(fields);
        Ok(())
    }

    /// Instructions that end in a user's message follow the conversation. Others come first, and the simulator then
    /// sees its own part as the assistant's, since that is the one that a model continues.
    fn for_simulator(&self, instructions: Vec<Message>, part: Role) -> Vec<Message> {
        let said = self.request.messages.iter();
        if instructions.last().is_some_and(|last| last.role == Role::User) {
            return said
                .map(|message| Message::new(message.role, &message.content))
                .chain(instructions)
                .collect();
        }
        let recast = said.filter(|message| message.role != Role::System).map(|message| {
            Message::new(if message.role == part { Role::Assistant } else { Role::User }, &message.content)
        });
        instructions.into_iter().chain(recast).collect()
    }
}

fn turns(parsed: serde_json::Result<Vec<Message>>) -> Result<Vec<Message>> {
    parsed.map_err(|error| {
        Error::Template(format!(
            "this is no list of messages ({error}). Give each a `role` and a text as `content`"
        ))
    })
}
