//! The reproducibility file: what it takes to make a run again, and to tell whether it was the same.

use std::path::Path;

use serde_json::{Value, json};

use crate::error::Result;
use crate::results::Results;
use crate::source::write_atomically;

/// The versions, the data and the whole config.
pub fn reproducibility(results: &Results) -> Value {
    let data: Vec<_> = results.tasks.iter().map(|task| json!({"path": task.dataset.path})).collect();
    json!({"written_by": results.written_by, "data": data, "config": results.config})
}

/// Writes [`reproducibility`] as YAML.
pub fn write_repro(results: &Results, path: &Path) -> Result<()> {
    write_atomically(path, |file| {
        serde_yaml::to_writer(file, &reproducibility(results)).map_err(std::io::Error::other)
    })
}
