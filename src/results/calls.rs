//! A results file as a cache: its calls, read without holding the file, its rows or its scores.

use std::io::{BufReader, Read};
use std::sync::Arc;

use foldhash::HashSet;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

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
    trials: Calls,
    #[serde(default)]
    base_trials: Calls,
}

#[derive(Deserialize)]
struct Trial {
    calls: Box<[Arc<Call>]>,
    aides: Option<Box<Aides>>,
}

/// The reusable calls of a list of trials. Rows that ask the same each hold a copy, of which one is kept.
#[derive(Default)]
struct Calls(Vec<Arc<Call>>);

impl<'de> Deserialize<'de> for Calls {
    fn deserialize<D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        list.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Calls {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list of trials")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut trials: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::default();
        while let Some(Trial { calls, aides }) = trials.next_element()? {
            let all = calls.iter().chain(aides.iter().flat_map(|aides| aides.calls()));
            self.0.extend(all.filter(|call| call.is_reusable() && seen.insert(call.fingerprint)).cloned());
        }
        Ok(self)
    }
}

/// All that can be reused of [`Results::calls`](super::Results::calls), if the file is whole and of this release's format.
pub fn read_calls(file: impl Read) -> Option<Vec<Arc<Call>>> {
    let file: File =
        serde_json::from_reader(BufReader::with_capacity(1 << 16, file.take(LARGEST_FILE))).ok()?;
    let runs = file.tasks.into_iter().flat_map(|task| task.runs);
    let of_trials = runs.flat_map(|run| run.trials.0.into_iter().chain(run.base_trials.0));
    let calls = of_trials.chain(file.generation).chain(file.other_calls).collect();
    (file.format == FORMAT).then_some(calls)
}
