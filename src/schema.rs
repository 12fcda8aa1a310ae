//! A settings type's JSON Schema, which is also the one list of its keys.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// The schema of `T`, with no reference to anything outside it.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// The keys that a schema's object takes.
pub fn keys(schema: &Value) -> Vec<String> {
    schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned()).collect()
}

/// The keys that `T` takes.
pub fn keys_of<T: JsonSchema>() -> Vec<String> {
    keys(&of::<T>())
}

/// The schema of an object that takes the keys of all these, and no others.
pub fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    let (mut properties, mut required, mut description) = (serde_json::Map::new(), Vec::new(), None);
    for part in parts {
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        required.extend(part["required"].as_array().cloned().unwrap_or_default());
        description = description.or(part.get("description").cloned());
    }
    let mut schema = serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    description.into_iter().for_each(|description| schema["description"] = description);
    schema
}
