//! JSON Lines and JSON arrays. Numbers keep their spelling.

use indexmap::IndexMap;
use serde::de::{Deserializer, Error as _, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::cell::{Cell, Row, composed};
use super::header::{Selection, missing_column, same_name};
use super::{Table, limits};
use crate::error::{Error, Result};

type Object<'a> = IndexMap<String, &'a RawValue>;

pub fn read(text: &str, selection: Selection) -> Result<Table> {
    let mut table = Table { is_json: true, ..Table::default() };
    let mut first_keys = Vec::new();
    for (number, json) in rows(text)? {
        let at_line = |error: Error| error.at(format!("line {number}"));
        let object: Object = serde_json::from_str(json).map_err(|error| {
            Error::Data(format!(
                "line {number} is not a JSON object: {}. Write one whole object a line, or a JSON array of \
                 objects",
                reason(&error)
            ))
        })?;
        if object.is_empty() {
            continue;
        }
        if table.is_empty() {
            first_keys = key_paths(&object);
        }
        let values: Vec<(usize, &str, &RawValue)> = match selection {
            Selection::Only(wanted) => (wanted.iter().enumerate())
                .filter_map(|(at, column)| Some((at, &*column.name, look_up(&object, &column.name)?)))
                .collect(),
            Selection::All { .. } => {
                limits::check_columns(table.columns().len().max(object.len()))?;
                object.iter().map(|(key, value)| (table.header.column_for(key), &**key, *value)).collect()
            }
        };
        let mut cells = Vec::with_capacity(values.len());
        for (column, name, value) in values {
            let unfit = |error| Error::Data(format!("`{name}` cannot be read: {}", reason(&error)));
            cells.push((column, cell(value).map_err(unfit).map_err(at_line)?));
        }
        cells.sort_by_key(|(column, _)| *column);
        table.rows.push(Row { number, line: Some(number), cells });
    }
    if let (Selection::Only(wanted), false) = (selection, table.is_empty()) {
        let is_absent = |at: &usize| table.rows.iter().all(|row| row.cell(*at).is_none());
        if let Some(absent) = (0..wanted.len()).find(is_absent) {
            return Err(missing_column(&wanted[absent].name, &first_keys));
        }
    }
    Ok(table)
}

/// Serde's message without its place, which counts from the start of the row.
fn reason(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
}

/// Each row's JSON, with the line that it starts on.
fn rows(text: &str) -> Result<Vec<(usize, &str)>> {
    if !text.trim_start().starts_with('[') {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        limits::check_rows(lines.clone())?;
        return Ok(lines.collect());
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    let mut items = Vec::new();
    let parsed = parser.deserialize_seq(Items(&mut items)).and_then(|()| parser.end());
    limits::check_rows(items.iter())?;
    parsed.map_err(|error| Error::Data(format!("this is not a JSON array: {error}. Correct it there")))?;
    let (mut line, mut counted) = (1, 0);
    let with_line = |item: &&'_ RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        (line, &text[start..start + item.get().len()])
    };
    Ok(items.iter().map(with_line).collect())
}

/// Collects an array's items, and stops once there are too many.
struct Items<'a, 'text>(&'a mut Vec<&'text RawValue>);

impl<'text> Visitor<'text> for Items<'_, 'text> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'text>>(self, mut array: A) -> Result<(), A::Error> {
        while self.0.len() <= limits::MOST_ROWS
            && let Some(item) = array.next_element()?
        {
            self.0.push(item);
        }
        Ok(())
    }
}

/// The value under a literal key, or else along a dotted path.
fn look_up<'a>(object: &Object<'a>, name: &str) -> Option<&'a RawValue> {
    let key = |name: &str| {
        let loosely = || object.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value);
        object.get(name).or_else(loosely).copied()
    };
    let below = |(dot, _)| look_up(&children(key(&name[..dot])?.get())?, &name[dot + 1..]);
    key(name).or_else(|| name.match_indices('.').find_map(below))
}

fn children(json: &str) -> Option<Object<'_>> {
    if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        return Some((0..).map(|index: usize| index.to_string()).zip(items).collect());
    }
    serde_json::from_str(json).ok()
}

/// What lies along a dotted path in a cell's JSON.
pub fn below(json: &str, path: &str) -> Option<Cell> {
    cell(look_up(&children(json)?, path)?).ok()
}

/// The items of a cell's list.
pub fn items(list: &str) -> Vec<Cell> {
    let items: Vec<&RawValue> = serde_json::from_str(list).unwrap_or_default();
    items.into_iter().flat_map(cell).collect()
}

/// The names that a mapping could use, two levels deep.
fn key_paths(object: &Object) -> Vec<String> {
    let inner_paths = |(key, value): (&String, &&RawValue)| {
        let inner: Object = serde_json::from_str(value.get()).unwrap_or_default();
        let key = crate::text::shorten(key, 100);
        inner.keys().map(|inner| format!("{key}.{inner}")).collect::<Vec<_>>()
    };
    object.keys().cloned().chain(object.iter().flat_map(inner_paths)).take(limits::MOST_COLUMNS).collect()
}

fn cell(value: &RawValue) -> serde_json::Result<Cell> {
    Ok(match value.get() {
        "null" => Cell::Null,
        json if json.starts_with('"') => Cell::Text(serde_json::from_str(json)?),
        json => Cell::Json(compact(json)?),
    })
}

/// Valid JSON without its spaces, in the file's key order, with non-ASCII text unescaped.
pub fn compact(json: &str) -> serde_json::Result<String> {
    let mut compacted = String::with_capacity(json.len());
    let (mut rest, mut depth) = (json, 0);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match next {
            '"' => {
                let mut texts = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let text = texts.next().transpose()?.unwrap_or_default();
                compacted.push_str(&serde_json::to_string(&composed(&text))?);
                length = texts.byte_offset();
            }
            _ if next.is_whitespace() => {}
            _ => compacted.push(next),
        }
        depth = depth + usize::from(matches!(next, '[' | '{')) - usize::from(matches!(next, ']' | '}'));
        if depth > limits::DEEPEST_JSON {
            let most = limits::DEEPEST_JSON;
            let message = format!("it nests over {most} levels deep, which is the limit. Flatten it");
            return Err(serde_json::Error::custom(message));
        }
        rest = &rest[length..];
    }
    Ok(compacted)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn compacting_changes_only_the_spaces_between_values(text in r#"[\[\]{}"\\ é\n,:a]{0,12}"#) {
            let value = json!({"z": [text, 1.5, {&text: null}], "a": []});
            prop_assert_eq!(super::compact(&format!("{value:#}")).unwrap(), value.to_string());
        }
    }
}
