//! A YAML config with its directives resolved, which remembers the file that each part came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_yaml::Value as Yaml;

use super::yaml_limits::{self, Weight};
use crate::error::{Error, Result};
use crate::source::{self, Source, folder_of, tidy};
use crate::text::{in_plain_words, suggest};

/// Files that refer to each other many times over could otherwise multiply without end.
const MOST_REFERENCES: usize = 10_000;
const DEEPEST_REFERENCE: usize = 32;

/// Files by key path.
pub type Origins = BTreeMap<String, PathBuf>;

#[derive(Clone)]
pub struct Document {
    pub value: Value,
    /// The file behind each key path that a `$ref` filled, and behind the empty path.
    pub origins: Origins,
}

impl Document {
    pub fn load(source: &dyn Source, path: &Path) -> Result<Self> {
        let origins = Origins::from([(String::new(), path.to_owned())]);
        let mut loader =
            Loader { source, origins, open: Vec::new(), references: 0, weight: Weight::default() };
        let value = loader.file(path, "")?;
        Ok(Self { value, origins: loader.origins })
    }

    /// A config that was made in memory, and that reads files as if it stood at `path`.
    pub fn of_value(value: Value, path: &Path) -> Self {
        Self { value, origins: Origins::from([(String::new(), path.to_owned())]) }
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, path: String::new(), value: &self.value }
    }

    fn file_of(&self, path: &str) -> &Path {
        let ends = path.rmatch_indices(['.', '[']).map(|(end, _)| end);
        let mut enclosing = std::iter::once(path.len()).chain(ends).chain([0]).map(|end| &path[..end]);
        enclosing.find_map(|path| self.origins.get(path)).map_or(Path::new(""), PathBuf::as_path)
    }
}

struct Loader<'a> {
    source: &'a dyn Source,
    origins: Origins,
    open: Vec<PathBuf>,
    references: usize,
    weight: Weight,
}

impl Loader<'_> {
    fn file(&mut self, file: &Path, path: &str) -> Result<Value> {
        self.references += 1;
        if self.open.contains(&tidy(file)) {
            return Err(Error::Config(format!(
                "{} refers to itself through `$ref`. Remove one link",
                file.display()
            )));
        }
        if self.references > MOST_REFERENCES || self.open.len() > DEEPEST_REFERENCE {
            return Err(Error::Config(format!(
                "the config has over {MOST_REFERENCES} `$ref`s, or a chain of over {DEEPEST_REFERENCE}. \
                 Flatten it"
            )));
        }
        let invalid = |error: serde_yaml::Error| {
            Error::Config(format!("{} is not valid YAML: {error}", file.display()))
        };
        let too_much = |message| Error::Config(message).at(file.display());
        let bytes = self.source.read(file)?;
        yaml_limits::check_size(&bytes).map_err(too_much)?;
        let text = source::decode(&bytes, None);
        self.weight.add_yaml(&text).map_err(too_much)?;
        let mut yaml: Yaml = serde_yaml::from_str(&text).map_err(invalid)?;
        yaml.apply_merge().map_err(invalid)?;
        self.open.push(tidy(file));
        let value = self.resolve(yaml, file, path);
        self.open.pop();
        value
    }

    fn resolve(&mut self, yaml: Yaml, file: &Path, path: &str) -> Result<Value> {
        let error = |message: String| Error::Config(message).at(place(file, path));
        let named = |yaml: &Yaml, directive: &str| match yaml.as_str() {
            Some(name) => Ok(tidy(&folder_of(file).join(name))),
            None => Err(error(format!("`{directive}` takes the path of a file"))),
        };
        let naming_place = |failure: Error| match failure {
            Error::Io { .. } => error(failure.to_string()),
            other => other,
        };
        Ok(match yaml {
            Yaml::Tagged(tagged) if tagged.tag == "include" => {
                let bytes = self.source.read(&named(&tagged.value, "!include")?).map_err(naming_place)?;
                self.weight.add(bytes.len()).map_err(error)?;
                source::decode(&bytes, None).trim().into()
            }
            Yaml::Tagged(tagged) => {
                return Err(error(format!("`{}` is not a directive. There is `!include`", tagged.tag)));
            }
            Yaml::Sequence(items) => {
                let items = items.into_iter().enumerate();
                items
                    .map(|(index, item)| self.resolve(item, file, &format!("{path}[{index}]")))
                    .collect::<Result<_>>()?
            }
            Yaml::Mapping(mut entries) => {
                // A JSON Schema's reference to a part of itself names no file.
                let is_inner =
                    entries.get("$ref").and_then(Yaml::as_str).is_some_and(|name| name.starts_with('#'));
                let referred = if is_inner { None } else { entries.shift_remove("$ref") };
                let referred = referred.map(|name| named(&name, "$ref")).transpose()?;
                let mut fields = Map::new();
                for (key, value) in entries {
                    let key = key
                        .as_str()
                        .map_or_else(|| serde_json::json!(key.as_i64()).to_string(), str::to_owned);
                    fields.insert(key.clone(), self.resolve(value, file, &join(path, &key))?);
                }
                let Some(referred) = referred else {
                    return Ok(fields.into());
                };
                match self.file(&referred, path).map_err(naming_place)? {
                    Value::Object(content) => {
                        content.keys().for_each(|key| self.note_origin(join(path, key), &referred));
                        fields.extend(content);
                        fields.into()
                    }
                    content if fields.is_empty() => {
                        self.note_origin(path.to_owned(), &referred);
                        content
                    }
                    _ => {
                        return Err(error(format!(
                            "{} must hold keys, to merge with those beside `$ref`",
                            referred.display()
                        )));
                    }
                }
            }
            Yaml::Number(number) if !number.is_finite() => {
                return Err(error("this must be a finite number".into()));
            }
            scalar => serde_json::to_value(scalar).map_err(|failure| error(failure.to_string()))?,
        })
    }

    /// The innermost file of a chain is noted first, and is the one that holds the value.
    fn note_origin(&mut self, path: String, file: &Path) {
        self.origins.entry(path).or_insert_with(|| file.to_owned());
    }
}

/// A part of a config, which knows its place for error messages.
#[derive(Clone)]
pub struct Node<'a> {
    document: &'a Document,
    path: String,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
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

fn join(path: &str, key: &str) -> String {
    if path.is_empty() || key.is_empty() { format!("{path}{key}") } else { format!("{path}.{key}") }
}

fn place(file: &Path, path: &str) -> String {
    if path.is_empty() { file.display().to_string() } else { format!("{}: {path}", file.display()) }
}
