//! A part of a config, read with errors that name its file and its key path.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::{Document, join, place};
use crate::error::{Error, Result};
use crate::source::{folder_of, tidy};
use crate::text::{in_plain_words, suggest};

/// A part of a config, which knows its place for error messages.
#[derive(Clone)]
pub struct Node<'a> {
    document: &'a Document,
    path: String,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self { document, path: String::new(), value: &document.value }
    }

    /// The value under a key, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(Node { document: self.document, path: join(&self.path, key), value })
    }

    /// The items of the list under a key. One item may stand without its list.
    pub fn list(&self, key: &str) -> Vec<Node<'a>> {
        self.get(key).map(|node| node.items()).unwrap_or_default()
    }

    /// The items of this list, or this node alone.
    pub fn items(&self) -> Vec<Node<'a>> {
        let item =
            |(index, value)| Node { document: self.document, path: format!("{}[{index}]", self.path), value };
        match self.value.as_array() {
            Some(items) => items.iter().enumerate().map(item).collect(),
            None => vec![self.clone()],
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.parse_value(self.value)
    }

    /// Reads a text as if it stood under `key`, and anything else as it is.
    pub fn parse_or_short<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        match self.value {
            Value::String(text) => self.parse_value(&serde_json::json!({key: text})),
            _ => self.parse(),
        }
    }

    /// Reads a value that was made from this node.
    pub fn parse_value<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let (path, message) = (error.path().to_string(), error.inner().to_string());
            if message.starts_with("unknown field") {
                return self.unknown_key(&path, message.split('`').skip(3).step_by(2));
            }
            self.error_at(path.trim_matches('.'), in_plain_words(&message))
        })
    }

    pub fn unknown_key<'k>(&self, key_path: &str, valid: impl IntoIterator<Item = &'k str>) -> Error {
        let key = key_path.rsplit('.').next().unwrap_or(key_path);
        self.error_at(key_path, format!("unknown key `{key}`. {}", suggest(key, valid)))
    }

    /// An error about the value at a key path under this node.
    pub fn error_at(&self, key_path: &str, message: impl Into<String>) -> Error {
        self.locate(key_path, Error::Config(message.into()))
    }

    pub fn locate(&self, key_path: &str, error: Error) -> Error {
        let path = join(&self.path, key_path);
        let error = if let Error::Io { .. } = error { Error::Config(error.to_string()) } else { error };
        error.at(place(self.document.file_of(&path), &path))
    }

    /// Fails unless the number under a key is absent or in the range.
    pub fn check_range(&self, key: &str, range: std::ops::RangeInclusive<f64>, advice: &str) -> Result<()> {
        match self.value.get(key).and_then(Value::as_f64) {
            Some(number) if !range.contains(&number) => Err(self.error_at(
                key,
                format!("{number} is not between {} and {}{advice}", range.start(), range.end()),
            )),
            _ => Ok(()),
        }
    }

    /// That folder, seen from the config's own, unless the two are the same.
    pub fn subfolder(&self, key_path: &str) -> Option<String> {
        let (own, folder) = (tidy(folder_of(self.document.file_of(""))), tidy(self.folder(key_path)));
        (own != folder)
            .then(|| folder.strip_prefix(own).unwrap_or(&folder).to_string_lossy().replace('\\', "/"))
    }

    /// A value that was made from this node's, and that errors place where this one stands.
    pub fn with_value<'b>(&self, value: &'b Value) -> Node<'b>
    where
        'a: 'b,
    {
        Node { document: self.document, path: self.path.clone(), value }
    }

    /// Fails on a key that is not among these.
    pub fn check_keys(&self, valid: &[impl AsRef<str>]) -> Result<()> {
        let valid = || valid.iter().map(AsRef::as_ref);
        let mut keys = self.value.as_object().into_iter().flat_map(|fields| fields.keys());
        keys.find(|key| !valid().any(|name| name == *key))
            .map_or(Ok(()), |key| Err(self.unknown_key(key, valid())))
    }

    /// The value under a key, read as a `T`, unless it is absent or null.
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.get(key).map(|node| node.parse()).transpose()
    }

    /// The node under a key that has to be there.
    pub fn required(&self, key: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.error_at("", format!("`{key}` is missing. Add it")))
    }

    /// The folder that paths under a key are relative to: that of the file which holds the key.
    pub fn folder(&self, key_path: &str) -> &'a Path {
        folder_of(self.file(key_path))
    }

    /// The file that holds a key.
    pub fn file(&self, key_path: &str) -> &'a Path {
        self.document.file_of(&join(&self.path, key_path))
    }
}
