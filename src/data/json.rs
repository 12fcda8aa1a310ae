//! JSON Lines and JSON arrays. Numbers keep their spelling.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::table::{Cell, Row, Table, Wanted, missing_column, same_name};
use crate::error::{Error, Result};

/// Raw values are parsed a level at a time, which sidesteps serde_json's own limit on nesting.
const DEEPEST_NESTING: usize = 128;

type Object<'a> = IndexMap<String, &'a RawValue>;

pub fn read(text: &str, wanted: &[Wanted]) -> Result<Table> {
    let mut found = vec![false; wanted.len()];
    let mut first_keys = Vec::new();
    let mut rows = Vec::new();
    for (number, json) in items(text)? {
        let at_line = |error: serde_json::Error| {
            let reason = error.to_string();
            let reason = reason.split(" at line ").next().unwrap_or_default();
            Error::Data(format!(
                "line {number} is not a JSON object: {reason}. Write one whole object a line, or a JSON \
                 array of objects"
            ))
        };
        let object: Object = serde_json::from_str(json).map_err(at_line)?;
        if object.is_empty() {
            continue;
        }
        if rows.is_empty() {
            first_keys = key_paths(&object);
        }
        let mut cells = Vec::with_capacity(wanted.len());
        for (column, found) in wanted.iter().zip(&mut found) {
            let value = look_up(&object, &column.name);
            *found |= value.is_some();
            cells.push(value.map_or(Ok(Cell::EMPTY), cell).map_err(at_line)?);
        }
        rows.push(Row { number, line: Some(number), cells });
    }
    match wanted.iter().zip(found).find(|(_, found)| !found) {
        Some((column, _)) if !rows.is_empty() => Err(missing_column(&column.name, &first_keys)),
        _ => Ok(Table { place: "line", rows }),
    }
}

/// Each row's JSON, with the line that it starts on.
fn items(text: &str) -> Result<Vec<(usize, &str)>> {
    if !text.trim_start().starts_with('[') {
        return Ok((1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect());
    }
    let items: Vec<&RawValue> = serde_json::from_str(text)
        .map_err(|error| Error::Data(format!("this is not a JSON array: {error}. Correct it there")))?;
    let (mut line, mut counted) = (1, 0);
    let with_line = |item: &&'_ RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        (line, &text[start..start + item.get().len()])
    };
    Ok(items.iter().map(with_line).collect())
}

/// The value under a literal key, or else along a dotted path.
fn look_up<'a>(object: &Object<'a>, name: &str) -> Option<&'a RawValue> {
    let key = |name: &str| {
        let loosely = || object.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value);
        object.get(name).or_else(loosely).copied()
    };
    let below = |(dot, _)| look_up(&children(key(&name[..dot])?)?, &name[dot + 1..]);
    key(name).or_else(|| name.match_indices('.').find_map(below))
}

fn children(value: &RawValue) -> Option<Object<'_>> {
    if value.get().starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
        return Some((0..).map(|index: usize| index.to_string()).zip(items).collect());
    }
    serde_json::from_str(value.get()).ok()
}

/// The names that a mapping could use, two levels deep.
fn key_paths(object: &Object) -> Vec<String> {
    let mut paths: Vec<String> = object.keys().cloned().collect();
    for (key, value) in object {
        let inner: Object = serde_json::from_str(value.get()).unwrap_or_default();
        paths.extend(inner.keys().map(|inner| format!("{key}.{inner}")));
    }
    paths
}

fn cell(value: &RawValue) -> serde_json::Result<Cell> {
    let json = value.get();
    Ok(match json.as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            Cell::List(items.into_iter().map(text_of).collect::<Result<_, _>>()?, compact(value, 0)?)
        }
        Some(b'{') => Cell::Object(compact(value, 0)?),
        _ => Cell::Text(text_of(value)?),
    })
}

fn text_of(value: &RawValue) -> serde_json::Result<String> {
    match value.get() {
        "null" => Ok(String::new()),
        json if json.starts_with('"') => serde_json::from_str(json),
        _ => compact(value, 0),
    }
}

/// JSON without spaces, in the file's key order, with non-ASCII text unescaped.
fn compact(value: &RawValue, depth: usize) -> serde_json::Result<String> {
    if depth > DEEPEST_NESTING {
        return Err(serde::de::Error::custom(format!("it nests over {DEEPEST_NESTING} levels deep")));
    }
    let json = value.get();
    let joined = |parts: serde_json::Result<Vec<String>>| Ok::<_, serde_json::Error>(parts?.join(","));
    Ok(match json.as_bytes().first() {
        Some(b'"') => serde_json::to_string(&serde_json::from_str::<String>(json)?)?,
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            format!("[{}]", joined(items.iter().map(|item| compact(item, depth + 1)).collect())?)
        }
        Some(b'{') => {
            let field = |(key, value): (&String, &&RawValue)| {
                Ok(format!("{}:{}", serde_json::to_string(key)?, compact(value, depth + 1)?))
            };
            format!("{{{}}}", joined(serde_json::from_str::<Object>(json)?.iter().map(field).collect())?)
        }
        _ => json.to_owned(),
    })
}
