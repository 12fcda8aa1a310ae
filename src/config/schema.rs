//! The config's JSON Schema, put together from the types that read it.

use serde_json::{Value, json};

use super::field_map::FieldMap;
use super::metrics::options_schema;
use super::run_config::Limits;
use super::short_form::PromptEntry;
use super::targets::{self, Defaults};
use super::{GateSettings, StatisticsSettings, suite};
use crate::data::{ColumnMapping, DatasetSpec, InputSerializer};
use crate::metric::{self, CommonOptions, Definition};
use crate::schema::{merged, of};

/// The schema that lets an editor complete and check a config.
pub fn schema() -> Value {
    let run = json!({"properties": {"gate": of::<GateSettings>(), "statistics": of::<StatisticsSettings>()}});
    let suite: Value = suite::KEYS
        .into_iter()
        .map(|(key, description)| (key, json!({"description": description})))
        .collect();
    let mut schema = merged([
        json!({"description": "An eval-action config.", "properties": suite}),
        task(),
        run,
        of::<Limits>(),
    ]);
    let of_suite = json!({"type": "object", "anyOf": [{"required": ["key"]}, {"required": ["$provider"]}]});
    schema["properties"]["tasks"]["items"] = json!({"type": "object", "properties": task()["properties"]});
    schema["properties"]["models"]["anyOf"][0]["items"] =
        json!({"anyOf": [{"$ref": "#/definitions/model"}, of_suite]});
    allow_references(&mut schema);
    let mut definitions = json!({"model": model(), "metric": metric()});
    allow_references(&mut definitions);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["definitions"] = definitions;
    schema
}

fn task() -> Value {
    let text_or = |description: &str, schema: Value| json!({"description": description, "anyOf": [{"type": "string"}, schema]});
    let list_of = |description: &str, name: &str| {
        let item = json!({"$ref": format!("#/definitions/{name}")});
        json!({"description": description, "anyOf": [{"type": "array", "items": item}, item]})
    };
    let properties = json!({
        "dataset": text_or("The data file.", of::<DatasetSpec>()),
        "mapping": of::<ColumnMapping>(),
        "field_map": of::<FieldMap>(),
        "system_prompt": {"type": "string", "description": "The system message, as plain text."},
        "input_serializer": of::<InputSerializer>(),
        "prompt": text_or("What a target is told, with {Column} placeholders.", of::<PromptEntry>()),
        "models": list_of("What answers.", "model"),
        "metrics": list_of("What scores.", "metric"),
    });
    merged([json!({"properties": properties}), of::<Defaults>()])
}

fn model() -> Value {
    let id = json!({"type": "string", "examples": ["openai/gpt-6-luna"]});
    json!({"anyOf": ([id].into_iter().chain(targets::KINDS.map(targets::schema_of)).collect::<Vec<_>>())})
}

fn metric() -> Value {
    let metrics = metric::available();
    let in_full = |definition: &Definition| {
        let options =
            json!({"properties": merged([options_schema(definition), of::<CommonOptions>()])["properties"]});
        let properties = json!({
            "name": {"const": definition.name},
            "label": {"type": "string", "description": "Its name in reports, which also pairs it with the baseline's."},
            "params": {"type": "object", "description": "Its options, if they do not stand beside `name`."},
        });
        merged([
            json!({"description": definition.description, "properties": properties, "required": ["name"]}),
            options,
        ])
    };
    let names = json!({"enum": metrics.iter().map(|definition| definition.name).collect::<Vec<_>>()});
    json!({"anyOf": ([names].into_iter().chain(metrics.iter().map(in_full)).collect::<Vec<_>>())})
}

/// Any object may take its keys from another file, so an editor cannot know that one is missing.
fn allow_references(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.values_mut().for_each(allow_references);
            if fields.get("additionalProperties") == Some(&Value::Bool(false)) {
                fields.insert("patternProperties".into(), json!({"^\\$ref$": {"type": "string"}}));
                fields.shift_remove("required");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(allow_references),
        _ => {}
    }
}
