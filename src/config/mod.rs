//! A YAML config, and the files that it names, to a [`Plan`]. All that can be wrong is found here, before any request.

mod depends_on;
mod document;
pub(crate) mod field_map;
mod gate;
mod metrics;
mod model;
mod provider;
mod redact;
mod short_form;
mod statistics;
mod targets;
mod yaml_limits;

use std::path::Path;
use std::sync::Arc;

pub use gate::GateSettings;
pub use statistics::{Correction, Significance, StatisticsSettings};

use crate::call::{Endpoint, Target};
use crate::data::{Dataset, DatasetSpec, Layout};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::runner::RetrySettings;
use crate::secrets::{Environment, Scrubber};
use crate::solver::PromptSpec;
use crate::source::{Source, tidy};
use document::{Document, Node};

/// The config's path, unless another is given.
pub const DEFAULT_CONFIG: &str = "eval.yaml";
/// The output folder, unless another is given.
pub const DEFAULT_OUT: &str = ".eval";

/// Everything that a run is to do.
pub struct Plan {
    /// The evaluations.
    pub tasks: Vec<Task>,
    /// How the verdict is decided.
    pub gate: GateSettings,
    /// The intervals, and how models are compared with each other.
    pub statistics: StatisticsSettings,
    /// When requests are tried again.
    pub retry: RetrySettings,
    /// The most to spend, in US dollars.
    pub budget_usd: Option<f64>,
    /// The addresses that this config and environment vouch for, each with its key.
    pub endpoints: Vec<Endpoint>,
    /// The config with its directives resolved and its secrets removed.
    pub config: serde_json::Value,
    /// Knows the secrets of the config and the environment.
    pub scrubber: Scrubber,
    /// What is odd in the data, but does not stop the run.
    pub warnings: Vec<String>,
}

/// One dataset, with the targets that answer it and the metrics that score them.
pub struct Task {
    /// Its name in reports, which also pairs it with the baseline's.
    pub key: String,
    /// The rows.
    pub dataset: Arc<Dataset>,
    /// The prompt, which has been checked against the rows' columns if any target is asked.
    pub prompt: PromptSpec,
    /// What answers.
    pub targets: Vec<Target>,
    /// What scores.
    pub metrics: Vec<Metric>,
}

impl Plan {
    /// Reads the config at `path`, and every file that it names, from `source`.
    pub fn load(source: &dyn Source, path: &Path, environment: &Environment) -> Result<Self> {
        let document = Document::load(source, path)?;
        let scrubber = Scrubber::new(environment, &redact::named_secrets(&document.value, environment))?;
        let config = redact::for_storing(&document.value, &scrubber);
        short_form::lower(&document.root(), source, environment, config, scrubber.clone())
            .map_err(|error| error.map_message(|message| scrubber.clean(&message).into_owned()))
    }
}

/// Reads the data file that `node` names.
fn read_dataset(source: &dyn Source, node: &Node, mut spec: DatasetSpec, layout: Layout) -> Result<Dataset> {
    let path = tidy(&node.folder("path").join(&spec.path));
    let path = field_map::data_file(source, &path).map_err(|error| node.locate("", error))?;
    spec.path = path.display().to_string();
    let advised = |error: Error| Error::Config(format!("{error}. Paths are relative to the config"));
    Dataset::read(source.read(&path).map_err(|error| node.locate("", advised(error)))?, &spec, layout)
}
