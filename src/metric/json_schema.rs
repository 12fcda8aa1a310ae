//! `json_schema`: the answer is JSON of a given shape.

use jsonschema::{Draft, Validator};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Definition, Recipe, References, Rows, Sample, Scorer, Tally, extract, hit};
use crate::error::{Error, Result};
use crate::text::shorten;

pub const DEFINITION: Definition =
    Definition::new::<Options>("json_schema", "The answer is JSON, and fits `schema` if there is one");

/// Keywords that check nothing, and are not meant to.
const ANNOTATIONS: &str = "$comment $defs $id $vocabulary default deprecated description discriminator example \
    examples nullable propertyOrdering readOnly title writeOnly";

/// The formats that are checked, but for `uuid`, beside which `guid` and `uuid4` are no slips. Others, such as
/// OpenAPI's `int32`, only describe.
const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 iri iri-reference \
                       json-pointer regex relative-json-pointer time uri uri-reference uri-template";

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// A JSON Schema, written out or as JSON text. Without it, any JSON fits.
    schema: Option<Value>,
    /// The JSON may stand in a code fence.
    allow_fence: bool,
    /// The answer is right when it does not fit.
    negate: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { schema: None, allow_fence: true, negate: false }
    }
}

struct Shape {
    validator: Validator,
    allow_fence: bool,
    negate: bool,
}

impl Recipe for Options {
    fn references(&self) -> References {
        References::Unused
    }

    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        let schema = match self.schema.clone().unwrap_or(Value::Bool(true)) {
            Value::String(text) => serde_json::from_str(&text).map_err(|error| {
                Error::Config(format!(
                    "`schema` is no JSON: {error}. For a file, write `!include schema.json`"
                ))
            })?,
            schema => schema,
        };
        let options = jsonschema::options().offline().should_validate_formats(true);
        let validator = options.build(&schema).map_err(|error| {
            let (place, fault) = (error.instance_path(), shorten(&error.to_string(), 200));
            Error::Config(format!(
                "`schema{place}` is no valid JSON Schema: {fault}. Correct it, with all that it refers to inside it"
            ))
        })?;
        let draft = Draft::default().detect(&schema);
        if let Some((format, meant)) = find_within(&schema, draft, &misspelt_format) {
            return Err(Error::Config(format!(
                "`schema` holds `format: {format}`, which would check nothing. Did you mean `{meant}`?"
            )));
        }
        if let Some(key) = find_within(&schema, draft, &|part| unknown_keyword(part, draft)) {
            return Err(Error::Config(format!(
                "`schema` holds `{key}`, which is no keyword of its JSON Schema draft and would check nothing. \
                 Correct it, move it under `properties`, or name it `x-{key}`"
            )));
        }
        Ok(Box::new(Shape { validator, allow_fence: self.allow_fence, negate: self.negate }))
    }
}

/// JSON Schema ignores what it does not know, so with `requried` or `{age: integer}` every answer would pass.
fn unknown_keyword(schema: &Value, draft: Draft) -> Option<&String> {
    let is_known = |key: &str| {
        draft.is_known_keyword(key)
            || key.starts_with("x-")
            || ANNOTATIONS.split(' ').any(|known| known == key)
    };
    schema.as_object()?.keys().find(|key| !is_known(key))
}

fn misspelt_format(schema: &Value) -> Option<(&str, &'static str)> {
    let format = schema["format"].as_str()?;
    let distances =
        FORMATS.split(' ').map(|known| (strsim::osa_distance(&format.to_lowercase(), known), known));
    distances
        .min()
        .filter(|&(distance, known)| distance <= 1 && format != known)
        .map(|(_, known)| (format, known))
}

/// The first finding in a schema, or in one that it holds.
fn find_within<'a, T>(schema: &'a Value, draft: Draft, find: &dyn Fn(&'a Value) -> Option<T>) -> Option<T> {
    find(schema).or_else(|| draft.subresources_of(schema).find_map(|part| find_within(part, draft, find)))
}

impl Scorer for Shape {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let fits = |answer| {
            extract::json(answer, self.allow_fence).is_some_and(|json| self.validator.is_valid(&json))
        };
        Some(hit(sample.answer.map(fits) == Some(!self.negate)))
    }
}
