//! A YAML config, and the files that it names, to a [`Plan`]. All that can be wrong is found here, before any request.

mod checks;
mod depends_on;
mod document;
pub(crate) mod field_map;
mod gate;
mod metrics;
mod model;
mod plan;
mod program;
mod provider;
mod recorded;
mod redact;
mod reproduction;
mod run_config;
mod schema;
mod service;
mod short_form;
mod statistics;
mod targets;
mod yaml_limits;

use std::sync::Arc;

pub use document::Origins;
pub use gate::GateSettings;
pub use metrics::options_schema;
pub use plan::{Plan, Task};
pub use run_config::{BackendFactory, RunConfig, Supplied};
pub use schema::schema;
pub use statistics::{Correction, Significance, StatisticsSettings};

use crate::call::Endpoint;
use crate::data::{Dataset, DatasetSpec, Layout};
use crate::error::{Error, Result};
use crate::secrets::Environment;
use crate::source::{Source, tidy};
use document::Node;

/// The config's path, unless another is given.
pub const DEFAULT_CONFIG: &str = "eval.yaml";
/// The output folder, unless another is given.
pub const DEFAULT_OUT: &str = ".eval";

/// What all of a config is read with, and what is gathered on the way.
struct Reader<'a> {
    source: &'a dyn Source,
    environment: Arc<Environment>,
    supplied: &'a Supplied,
    budget_usd: Option<f64>,
    endpoints: Vec<Endpoint>,
    warnings: Vec<String>,
}

/// Reads the data file that `node` names.
fn read_dataset(source: &dyn Source, node: &Node, mut spec: DatasetSpec, layout: Layout) -> Result<Dataset> {
    let path = tidy(&node.folder("path").join(&spec.path));
    let path = field_map::data_file(source, &path).map_err(|error| node.locate("", error))?;
    spec.path = path.display().to_string();
    let advised = |error: Error| Error::Config(format!("{error}. Paths are relative to the config"));
    Dataset::read(source.read(&path).map_err(|error| node.locate("", advised(error)))?, &spec, layout)
}
