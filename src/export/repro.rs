//! The reproducibility file: what it takes to make a run again, and to tell whether it was the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::digest::{Digest, Entry};
use crate::error::Result;
use crate::results::{Results, TaskResults, versions};
use crate::source::{folder_of, folder_or_here, route, write_atomically};

/// The versions, the data's SHA-256, the models that were served, the scores, and the whole config under `config`.
pub fn reproducibility(results: &Results) -> Result<Value> {
    Digest::of(results).map(|digest| of(&digest))
}

/// Writes [`reproducibility`] as YAML, which `run` takes as a config.
pub fn write_repro(results: &Results, path: &Path) -> Result<()> {
    let mut content = reproducibility(results)?;
    let whole = |path: &Path| std::path::absolute(folder_or_here(path)).unwrap_or_default();
    let from_here =
        |(key, origin): (&String, &PathBuf)| (key.clone(), route(&whole(folder_of(path)), &whole(origin)));
    content["origins"] = json!(results.origins.iter().map(from_here).collect::<BTreeMap<_, _>>());
    write_atomically(path, |file| serde_yaml::to_writer(file, &content).map_err(std::io::Error::other))
}

pub(super) fn of(digest: &Digest) -> Value {
    let results = digest.results;
    let data = |TaskResults { key, dataset, .. }: &TaskResults| json!({"path": dataset.path, "sha256": dataset.sha256, "task": key, "rows": dataset.records.len()});
    let model = |entry: Entry| {
        let served = entry.run.model_versions();
        let of_aides =
            versions(entry.run.trials.iter().flat_map(|trial| trial.all_calls().skip(trial.calls.len())));
        let wholes = digest.wholes_of(entry);
        let scores: Value = wholes.filter_map(|score| Some((&score.metric, score.value?))).collect();
        json!({
            "label": entry.run.target.label,
            "task": entry.task.key,
            "served_versions": served,
            "served_versions_of_judges_and_simulators": of_aides,
            "scores": scores,
        })
    };
    json!({
        "written_by": results.written_by,
        "results_format": results.format,
        "started": results.started,
        "commit": results.commit,
        "verdict": digest.verdict,
        "data": results.tasks.iter().map(data).collect::<Value>(),
        "models": digest.entries().map(model).collect::<Value>(),
        "statistics": results.statistics,
        "origins": results.origins,
        "config": results.config,
    })
}
