//! Prompts with `{Column name}` placeholders. A value is inserted once, and never scanned again.

use serde::{Deserialize, Serialize};

use crate::call::{Message, Request, Role};
use crate::data::{Layout, Record, same_name};
use crate::error::{Error, Result};
use crate::text::{shorten, suggest};

/// A config's `prompt`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PromptSpec {
    /// The system message.
    pub system: Option<String>,
    /// The user's message. Without one, it is the one input column.
    pub user: Option<String>,
}

/// A prompt whose placeholders have all been found among the columns.
pub struct Prompt {
    messages: Vec<(Role, Vec<Part>)>,
}

#[derive(Debug, PartialEq)]
enum Part {
    Text(String),
    Field(usize),
}

impl Prompt {
    /// Checks a prompt against the columns that it may use.
    pub fn new(spec: &PromptSpec, layout: &Layout) -> Result<Self> {
        let mut messages = Vec::new();
        if let Some(system) = spec.system.as_deref().filter(|system| !system.trim().is_empty()) {
            messages.push((Role::System, parse(system, layout)?));
        }
        let first_input = layout.input.first().map_or("", String::as_str);
        messages.push(match &spec.user {
            Some(user) => (Role::User, parse(user, layout)?),
            None if layout.fields().count() == 1 => (Role::User, vec![Part::Field(0)]),
            None => {
                return Err(Error::Template(format!(
                    "with several columns, a prompt must say where each goes. Write one, such as \
                     \"{{{first_input}}}\""
                )));
            }
        });
        if !messages.iter().flat_map(|(_, parts)| parts).any(|part| matches!(part, Part::Field(_))) {
            return Err(Error::Template(format!(
                "the prompt has no placeholder, so every row would get the same request. Add \
                 {{{first_input}}}, in single braces"
            )));
        }
        Ok(Self { messages })
    }

    /// The request for a row.
    pub fn request(&self, record: &Record) -> Request {
        let message = |(role, parts): &(Role, Vec<Part>)| {
            let texts = parts.iter().map(|part| match part {
                Part::Text(text) => &**text,
                Part::Field(field) => &*record.fields[*field],
            });
            Message::new(*role, texts.collect::<String>())
        };
        self.messages.iter().map(message).collect::<Vec<_>>().into()
    }
}

fn parse(template: &str, layout: &Layout) -> Result<Vec<Part>> {
    let (mut parts, mut text) = (Vec::new(), String::new());
    // For each brace that is still open, whether it was doubled.
    let mut open = Vec::new();
    let mut rest = template;
    while let Some(at) = rest.find(['{', '}']) {
        text.push_str(&rest[..at]);
        let (brace, after) = rest[at..].split_at(1);
        rest = after;
        let is_doubled = if brace == "}" {
            open.pop() == Some(true)
        } else if let Some((field, after)) = placeholder(rest, layout)? {
            parts.extend([Part::Text(std::mem::take(&mut text)), Part::Field(field)]);
            rest = after;
            continue;
        } else {
            open.push(rest.starts_with('{'));
            true
        };
        text.push_str(brace);
        rest = rest.strip_prefix(brace).filter(|_| is_doubled).unwrap_or(rest);
    }
    parts.push(Part::Text(text + rest));
    Ok(parts)
}

/// The field that the text after an opening brace names, and the text after the closing one.
fn placeholder<'a>(text: &'a str, layout: &Layout) -> Result<Option<(usize, &'a str)>> {
    let Some((name, after)) =
        text.find(['{', '}']).and_then(|end| Some((&text[..end], text[end..].strip_prefix('}')?)))
    else {
        return Ok(None);
    };
    let exact = layout.fields().position(|field| field == name);
    if let Some(field) = exact.or_else(|| layout.fields().position(|field| same_name(field, name))) {
        return Ok(Some((field, after)));
    }
    if layout.answer_keys.iter().any(|key| same_name(key, name)) {
        return Err(Error::Template(format!(
            "{{{name}}} is the expected answer, which a target must not see. Remove it"
        )));
    }
    if name.trim().is_empty() || name.contains(['"', '\'', ':', '\n']) {
        return Ok(None);
    }
    let name = shorten(name, 80);
    Err(Error::Template(format!(
        "{{{name}}} is not a mapped column. {}. Add it to `mapping.input` or `mapping.context`, or write \
         {{{{{name}}}}} for the braces themselves",
        suggest(&name, layout.fields().map(String::as_str))
    )))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn render(template: &str, value: &str) -> Result<String> {
        let layout =
            Layout { input: vec!["My text".into()], answer_keys: vec!["Label".into()], ..Layout::default() };
        let prompt = Prompt::new(&PromptSpec { system: None, user: Some(template.into()) }, &layout)?;
        Ok(prompt.request(&Record { fields: vec![value.into()], ..Record::default() }).text())
    }

    #[test]
    fn json_examples_and_doubled_braces_stay_text() {
        for (template, rendered) in [
            ("{my  TEXT}", "v"),
            (r#"{"a": {"b": 1}} {My text}"#, r#"{"a": {"b": 1}} v"#),
            (r#"{{"a": {"b": {My text}}}}"#, r#"{"a": {"b": v}}"#),
            ("{{x}} {{{My text}}} {} } {", "{x} {v} {} } {"),
        ] {
            assert_eq!(render(template, "v").unwrap(), rendered);
        }
    }

    #[test]
    fn a_wrong_placeholder_is_named() {
        let error = |template| render(template, "").unwrap_err().to_string();
        assert!(error("{My txt}").contains("Did you mean `My text`?"));
        assert!(error("{My text} {Label}").contains("expected answer"));
        assert!(error("{{My text}}").contains("no placeholder"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_is_never_scanned(value in r"[{}a-z :\n]{0,20}|\{My text\}") {
            prop_assert_eq!(render("<{My text}>", &value).unwrap(), format!("<{value}>"));
        }

        #[test]
        fn any_text_with_its_braces_doubled_is_itself(text in r#"(\{[a-zé":]{0,4}\}|[a-z ]){0,8}"#) {
            let doubled = text.replace('{', "{{").replace('}', "}}");
            prop_assert_eq!(render(&format!("{doubled} {{My text}}"), "v").unwrap(), format!("{text} v"));
        }
    }
}
