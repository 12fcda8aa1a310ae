//! Every metric, by name.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Scale, Scorer, accuracy, exact_match, numeric, spend};
use crate::error::{Error, Result};
use crate::text::suggest;

const METRICS: &[Definition] =
    &[exact_match::DEFINITION, accuracy::DEFINITION, numeric::DEFINITION, spend::COST, spend::LATENCY];

/// A kind of metric.
pub struct Definition {
    /// Its name in a config.
    pub name: &'static str,
    /// What its numbers mean.
    pub scale: Scale,
    /// The options of its own.
    pub options: &'static [&'static str],
    pub(super) build: fn(Value) -> Result<Box<dyn Scorer>>,
}

/// The metric of that name.
pub fn find(name: &str) -> Result<&'static Definition> {
    METRICS.iter().find(|metric| metric.name == name).ok_or_else(|| {
        Error::Config(format!(
            "there is no metric `{name}`. {}",
            suggest(name, METRICS.iter().map(|metric| metric.name))
        ))
    })
}

/// Reads a metric's options, naming the one that is wrong.
pub(super) fn options<T: DeserializeOwned>(options: &Value) -> Result<T> {
    serde_path_to_error::deserialize(options)
        .map_err(|error| Error::Config(format!("`{}`: {}", error.path(), error.inner())))
}
