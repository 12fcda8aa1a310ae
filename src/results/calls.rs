//! A results file as a cache: its calls, read without holding the file, its rows or its scores.

use std::io::{BufReader, Read};
use std::sync::Arc;

use serde::Deserialize;

use super::file::LARGEST_FILE;
use super::{Aides, FORMAT};
use crate::call::Call;

#[derive(Deserialize)]
struct File {
    format: u64,
    tasks: Vec<Task>,
    #[serde(default)]
    generation: Vec<Arc<Call>>,
    #[serde(default)]
    other_calls: Vec<Arc<Call>>,
}

#[derive(Deserialize)]
struct Task {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    trials: Vec<Trial>,
    #[serde(default)]
    base_trials: Vec<Trial>,
}

#[derive(Deserialize)]
struct Trial {
    calls: Box<[Arc<Call>]>,
    aides: Option<Box<Aides>>,
}

/// What [`Results::calls`](super::Results::calls) would give, if the file is whole and of this release's format.
pub fn read_calls(file: impl Read) -> Option<Vec<Arc<Call>>> {
    let file: File =
        serde_json::from_reader(BufReader::with_capacity(1 << 16, file.take(LARGEST_FILE))).ok()?;
    let runs = file.tasks.into_iter().flat_map(|task| task.runs);
    let trials = runs.flat_map(|run| run.trials.into_iter().chain(run.base_trials));
    let mut calls = Vec::new();
    for Trial { calls: own, aides } in trials {
        calls.extend(own);
        calls.extend(aides.iter().flat_map(|aides| aides.calls()).cloned());
    }
    calls.extend(file.generation.into_iter().chain(file.other_calls));
    (file.format == FORMAT).then_some(calls)
}
