//! A model that writes rows.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Row;
use crate::call::{Call, Message, Request, Role, Target};
use crate::error::{Error, Result};
use crate::jinja::{self, Template};
use crate::json::one_or_many;
use crate::runner::{Runner, STARTING_CONCURRENCY};

/// How many of a source's earlier rows a model is shown, so that it writes others.
const MOST_REMINDERS: usize = 20;

/// A model, and what it is asked about each source row.
#[derive(Clone)]
pub struct Writer {
    /// The model.
    pub model: Target,
    system: Option<Template>,
    user: Template,
    /// The JSON Schema of each column that it writes.
    properties: Row,
}

/// Where requests go, and the calls that came of them.
pub struct Desk<'a> {
    pub runner: &'a Runner,
    pub calls: Vec<Arc<Call>>,
}

impl Writer {
    /// The prompts are Jinja on `source`.
    pub fn new(model: Target, system: Option<&str>, user: &str, properties: Row) -> Result<Self> {
        if properties.is_empty() {
            return Err(Error::Config("name the columns to write in `sample_properties`".into()));
        }
        let template = |text| Template::new(text, &["source"]);
        Ok(Self { model, system: system.map(template).transpose()?, user: template(user)?, properties })
    }

    pub(super) fn draft(&self, sources: &[Row], wanted: Option<usize>) -> Result<Vec<Row>> {
        sources.iter().try_for_each(|source| self.request(source, &[]).map(drop))?;
        let row = |(source, number): (&Row, usize)| {
            let values = self
                .properties
                .iter()
                .map(|(name, schema)| (name.clone(), stand_in(schema, &format!("<{name} {number}>"))));
            source.clone().into_iter().chain(values).collect()
        };
        Ok(sources.iter().cycle().zip(1..=wanted.unwrap_or(sources.len())).map(row).collect())
    }

    /// Asks about each source in turn, and then again, until there are enough rows or no new one comes.
    ///
    /// No request says how many are wanted, so raising that number keeps the rows that there were.
    pub(super) async fn rows(
        &self,
        sources: &[Row],
        wanted: Option<usize>,
        desk: &mut Desk<'_>,
    ) -> Result<Vec<Row>> {
        let (runner, lane) = (desk.runner, desk.runner.lane(&self.model));
        let objection = |text: &str| self.read(text).err();
        let (mut rows, mut seen, mut asked) = (Vec::new(), HashSet::new(), 0);
        let mut written: Vec<Vec<Row>> = vec![Vec::new(); sources.len()];
        loop {
            let (before, mut next) = (rows.len(), 0);
            while next < sources.len() && wanted.is_none_or(|wanted| rows.len() < wanted) {
                let likely_needed = |wanted: usize| match rows.len() {
                    0 => wanted.min(STARTING_CONCURRENCY),
                    so_far => ((wanted - so_far) * asked).div_ceil(so_far),
                };
                let batch = next..sources.len().min(next + wanted.map_or(sources.len(), likely_needed));
                let requests: Vec<Request> = batch
                    .clone()
                    .map(|at| self.request(&sources[at], &written[at]))
                    .collect::<Result<_>>()?;
                let calls = join_all(
                    requests.iter().map(|request| runner.call_for_use(&lane, request, b"rows", &objection)),
                )
                .await;
                (next, asked) = (batch.end, asked + batch.len());
                for (at, call) in batch.zip(calls) {
                    let reply = call
                        .reply()
                        .ok_or_else(|| Error::Data(call.trouble().unwrap_or_default().to_owned()))?;
                    for sample in self.read(&reply.text).map_err(Error::Data)? {
                        let row: Row = sources[at].clone().into_iter().chain(sample.clone()).collect();
                        if seen.insert(json!(row).to_string()) {
                            written[at].push(sample);
                            rows.push(row);
                        }
                    }
                    desk.calls.push(call);
                }
            }
            if rows.len() == before || wanted.is_none_or(|wanted| rows.len() >= wanted) {
                rows.truncate(wanted.unwrap_or(usize::MAX));
                return Ok(rows);
            }
        }
    }

    fn request(&self, source: &Row, written: &[Row]) -> Result<Request> {
        let variables = jinja::value(&json!({"source": source}));
        let object = |properties: Value| {
            let names: Vec<&String> = properties.as_object().into_iter().flat_map(Row::keys).collect();
            json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
        };
        let schema = object(json!({"samples": {"type": "array", "items": object(json!(self.properties))}}));
        let mut task = format!(
            "{}\n\nReply with JSON and nothing else, by this schema: {schema}",
            self.user.render(&variables)?
        );
        if !written.is_empty() {
            let latest = json!(written[written.len().saturating_sub(MOST_REMINDERS)..]);
            task += &format!(
                "\n\nThere are {} samples already, such as these. Write others.\n{latest}",
                written.len()
            );
        }
        let system = self.system.as_ref().map(|system| system.render(&variables)).transpose()?;
        let messages = system
            .map(|text| Message::new(Role::System, text))
            .into_iter()
            .chain([Message::new(Role::User, task)]);
        Ok(Request { schema: Some(schema.into()), ..messages.collect::<Vec<_>>().into() })
    }

    /// The samples in a reply: under `samples`, in a bare list, or one alone.
    fn read(&self, reply: &str) -> Result<Vec<Row>, String> {
        let json = reply.find(['{', '[']).and_then(|start| {
            serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>().next()
        });
        let json = json.and_then(Result::ok).ok_or("its reply is no JSON")?;
        let samples = one_or_many(json.get("samples").unwrap_or(&json));
        let row = |sample: &Value| {
            let value = |name: &String| sample.get(name).filter(|value| !value.is_null()).cloned();
            self.properties
                .keys()
                .map(|name| Ok((name.clone(), value(name).ok_or(format!("a sample lacks `{name}`"))?)))
                .collect()
        };
        if samples.is_empty() {
            Err("its reply holds no sample".into())
        } else {
            samples.iter().map(row).collect()
        }
    }
}

fn stand_in(schema: &Value, text: &str) -> Value {
    match schema["type"].as_str() {
        _ if schema["enum"].get(0).is_some() => schema["enum"][0].clone(),
        Some("integer" | "number") => 1.into(),
        Some("boolean") => true.into(),
        // Several, for a template that takes the second or third.
        Some("array") => vec![stand_in(&schema["items"], text); 8].into(),
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            fields.map(|(name, schema)| (name.clone(), stand_in(schema, text))).collect()
        }
        _ => text.into(),
    }
}
