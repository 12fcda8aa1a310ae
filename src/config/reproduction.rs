//! A reproducibility file as a config.

use std::path::Path;

use serde_json::Value;

use super::Task;
use super::document::{Document, Origins};
use crate::secrets::REDACTED;
use crate::source::{Source, folder_of, tidy};

/// What the file says of the run that wrote it.
#[derive(Clone)]
pub struct Reproduction {
    hashes: Vec<String>,
    lost_secret: bool,
}

impl Reproduction {
    /// Leaves only the config in `document`, if it is a reproducibility file.
    pub fn unwrap(document: &mut Document, path: &Path, source: &dyn Source) -> Option<Self> {
        let is_config =
            |value: &Value| ["mapping", "dataset", "tasks"].iter().any(|key| value.get(key).is_some());
        if !is_config(&document.value["config"]) || document.value.get("tasks").is_some() {
            return None;
        }
        let file = std::mem::take(&mut document.value);
        // The config's paths are relative to the files that held it, unless this one has been moved away.
        let origins: Origins = serde_json::from_value(file["origins"].clone()).unwrap_or_default();
        let origins: Origins =
            origins.into_iter().map(|(key, origin)| (key, tidy(&folder_of(path).join(origin)))).collect();
        if origins.get("").is_some_and(|config| source.read(config).is_ok()) {
            document.origins = origins;
        }
        document.value = file["config"].clone();
        let data = file["data"].as_array().into_iter().flatten().chain([&file["data"], &file["dataset"]]);
        Some(Self {
            hashes: data.filter_map(|data| Some(data["sha256"].as_str()?.to_owned())).collect(),
            lost_secret: document.value.to_string().contains(REDACTED),
        })
    }

    /// How this run differs from that one.
    pub fn warnings(&self, tasks: &[Task]) -> Vec<String> {
        let differs = |task: &&Task| {
            !self.hashes.is_empty()
                && task.dataset.sha256.as_ref().is_some_and(|hash| !self.hashes.contains(hash))
        };
        let data = tasks.iter().filter(differs).map(|task| {
            format!("{} differs from the data of the run that this file reproduces", task.dataset.path)
        });
        let secret =
            format!("a secret was removed from this config. Write its $VARIABLE in place of {REDACTED}");
        data.chain(self.lost_secret.then_some(secret)).collect()
    }
}
