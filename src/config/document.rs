//! A YAML config with its directives resolved, which remembers the file that each part came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use serde_yaml::Value as Yaml;

use super::yaml_limits::{self, Weight};
use crate::error::{Error, Result};
use crate::json::json_text;
use crate::source::{self, Source, folder_of, tidy};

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

    /// The file that holds a key path.
    pub fn file_of(&self, path: &str) -> &Path {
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
                    // YAML reads a key such as `true` or `0.5` as no text.
                    let key =
                        json_text(&serde_json::to_value(key).map_err(|failure| error(failure.to_string()))?);
                    fields.insert(key.clone(), self.resolve(value, file, &join(path, &key))?);
                }
                let Some(referred) = referred else {
                    return Ok(fields.into());
                };
                self.references += 1;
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

pub fn join(path: &str, key: &str) -> String {
    if path.is_empty() || key.is_empty() { format!("{path}{key}") } else { format!("{path}.{key}") }
}

pub fn place(file: &Path, path: &str) -> String {
    if path.is_empty() { file.display().to_string() } else { format!("{}: {path}", file.display()) }
}
