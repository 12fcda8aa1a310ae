//! A YAML config, and the files that it names, to a [`Plan`]. All that can be wrong is found here, before any request.

mod checks;
mod depends_on;
mod document;
pub(crate) mod field_map;
mod gate;
mod metrics;
mod model;
mod node;
mod plan;
mod policy;
mod program;
mod provider;
mod recorded;
mod redact;
mod reproduction;
mod rows;
mod run_config;
mod schema;
mod service;
mod short_form;
mod statistics;
mod suite;
mod targets;
mod yaml_limits;

use std::collections::HashMap;
use std::sync::Arc;

pub use document::Origins;
pub use gate::GateSettings;
pub use metrics::options_schema;
pub use plan::{Plan, Task};
pub use policy::{Operator, Place, Rule};
pub use rows::Generated;
pub use run_config::{BackendFactory, RunConfig, Supplied};
pub use schema::schema;
pub use statistics::{Correction, Significance, StatisticsSettings};

use crate::call::{Endpoint, Target};
use crate::data::{Dataset, DatasetSpec, Layout};
use crate::error::{Error, Result};
use crate::secrets::Environment;
use crate::source::{Source, tidy};
use node::Node;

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
    /// By entry, so that the tasks on one model share its connections, or its processes.
    known_targets: HashMap<String, Target>,
}

/// Reads the data file that `node` names.
fn read_dataset(source: &dyn Source, node: &Node, spec: DatasetSpec, layout: Layout) -> Result<Dataset> {
    let (bytes, spec) = read_data_file(source, node, "path", spec)?;
    Dataset::read(bytes, &spec, layout)
}

/// The bytes of the data file under a key, and the spec with the path that they came from.
fn read_data_file(
    source: &dyn Source,
    node: &Node,
    key: &str,
    spec: DatasetSpec,
) -> Result<(Vec<u8>, DatasetSpec)> {
    let path = tidy(&node.folder(key).join(&spec.path));
    let path = field_map::data_file(source, &path).map_err(|error| node.locate("", error))?;
    let advised = |error: Error| Error::Config(format!("{error}. Paths are relative to the config"));
    let bytes = source.read(&path).map_err(|error| node.locate("", advised(error)))?;
    Ok((bytes, DatasetSpec { path: path.display().to_string(), ..spec }))
}
