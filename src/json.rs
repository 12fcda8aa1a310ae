//! JSON values as people, programs and models really write them.

use serde_json::Value;

/// A JSON string without its quotes, and any other value as JSON.
pub fn json_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a field such as `error` says something. Programs fill one with `false` or nothing when all is well.
pub fn is_said(field: &Value) -> bool {
    !is_blank(field) && *field != false
}

/// Whether a value is null or an empty text.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// The items of a list, or else the value alone.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A finite number, also where it stands in quotes.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}
