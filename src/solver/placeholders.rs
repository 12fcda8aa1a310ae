//! Texts with `{Column name}` placeholders. A value is inserted once, and never scanned again.

use crate::data::same_name;
use crate::error::{Error, Result};
use crate::text::{shorten, suggest};

/// A text whose placeholders have all been found among some names.
#[derive(Clone)]
pub struct Placeholders(Vec<Part>);

#[derive(Clone)]
enum Part {
    Text(String),
    Field(usize),
}

impl Placeholders {
    /// Checks a text against the `names` that it may use, and the `answer_keys` that it may not.
    pub fn new(template: &str, names: &[&str], answer_keys: &[String]) -> Result<Self> {
        parse(template, names, answer_keys).map(Self)
    }

    /// Jinja in which each `{name}` between the tags has become `{{ holder["name"] }}`.
    pub fn within_jinja(template: &str, names: &[&str], holder: &str) -> Result<String> {
        let expressions: Vec<String> =
            names.iter().map(|name| format!("{{{{ {holder}[{}] }}}}", serde_json::json!(name))).collect();
        let piece = |(text, is_tag): (&str, bool)| {
            Ok(if is_tag {
                text.to_owned()
            } else {
                Self::new(text, names, &[])?.fill(|name| &expressions[name])
            })
        };
        crate::jinja::pieces(template).map(piece).collect()
    }

    /// The value of one name, and nothing else.
    pub fn only(name: usize) -> Self {
        Self(vec![Part::Field(name)])
    }

    /// The positions of the names that it uses.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|part| if let Part::Field(name) = part { Some(*name) } else { None })
    }

    /// The text, given the value of the name at each position.
    pub fn fill<'a>(&'a self, value: impl Fn(usize) -> &'a str) -> String {
        let text = |part: &'a Part| match part {
            Part::Text(text) => text,
            Part::Field(name) => value(*name),
        };
        self.0.iter().map(text).collect()
    }
}

fn parse(template: &str, names: &[&str], answer_keys: &[String]) -> Result<Vec<Part>> {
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
        } else if let Some((field, after)) = placeholder(rest, names, answer_keys)? {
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
fn placeholder<'a>(
    text: &'a str,
    names: &[&str],
    answer_keys: &[String],
) -> Result<Option<(usize, &'a str)>> {
    let Some((name, after)) =
        text.find(['{', '}']).and_then(|end| Some((&text[..end], text[end..].strip_prefix('}')?)))
    else {
        return Ok(None);
    };
    let exact = names.iter().position(|field| *field == name);
    if let Some(field) = exact.or_else(|| names.iter().position(|field| same_name(field, name))) {
        return Ok(Some((field, after)));
    }
    if answer_keys.iter().any(|key| same_name(key, name)) {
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
        suggest(&name, names.iter().copied())
    )))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn render(template: &str, value: &str) -> Result<String> {
        Ok(Placeholders::new(template, &["My text"], &["Label".into()])?.fill(|_| value))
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
