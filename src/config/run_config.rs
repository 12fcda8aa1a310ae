//! A config before any data is read: YAML in and out, and the way to its [`Plan`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Document;
use super::node::Node;
use super::reproduction::Reproduction;
use super::rows::Sampling;
use super::suite::{self, Lowered};
use super::targets::{Defaults, Entry};
use super::{DEFAULT_CONFIG, GateSettings, Plan, Reader, StatisticsSettings, provider, redact, short_form};
use crate::call::Backend;
use crate::data::Table;
use crate::error::{Error, Result};
use crate::runner::RetrySettings;
use crate::schema::keys_of;
use crate::secrets::{Environment, Scrubber};
use crate::source::{Source, WorkingTree};

const TASK_KEY: &str = "eval";
const SECONDS_IN_A_DAY: f64 = 86_400.0;
/// The keys of a whole run that have no type of their own here.
pub const RUN_KEYS: [&str; 4] = ["gate", "statistics", "budget_usd", "retry"];

/// A config with its directives resolved.
#[derive(Clone)]
pub struct RunConfig {
    document: Document,
    reproduction: Option<Reproduction>,
}

/// Makes the backend for a model, from its id and the keys of its entry.
pub type BackendFactory = Arc<dyn Fn(&str, &Map<String, Value>) -> Arc<dyn Backend> + Send + Sync>;

/// What a program may give in place of a config's own.
#[derive(Clone, Default)]
pub struct Supplied {
    /// The rows, in place of `dataset`.
    pub table: Option<Table>,
    /// What serves every model and judge that has an `id`, in place of its provider.
    pub backend: Option<BackendFactory>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Limits {
    /// Stops the run, as incomplete, once it has spent this many US dollars.
    budget_usd: Option<f64>,
    /// When a request is tried again. Times are in seconds.
    retry: Option<RetrySettings>,
}

impl RunConfig {
    /// Reads a config, or the one in a reproducibility file.
    pub fn load(source: &dyn Source, path: &Path) -> Result<Self> {
        let mut document = Document::load(source, path)?;
        Ok(Self { reproduction: Reproduction::unwrap(&mut document, path, source), document })
    }

    /// Reads YAML whose paths are relative to the current folder.
    pub fn from_yaml(yaml: &str) -> Result<Self> {
        struct InMemory<'a>(&'a str);
        impl Source for InMemory<'_> {
            fn read(&self, path: &Path) -> Result<Vec<u8>> {
                if path == Path::new(DEFAULT_CONFIG) {
                    Ok(self.0.into())
                } else {
                    WorkingTree::default().read(path)
                }
            }

            fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
                WorkingTree::default().files_under(path)
            }
        }
        Self::load(&InMemory(yaml), Path::new(DEFAULT_CONFIG))
    }

    /// A config from its keys, with paths relative to the current folder.
    pub fn from_value(value: Value) -> Self {
        Self { document: Document::of_value(value, Path::new(DEFAULT_CONFIG)), reproduction: None }
    }

    /// Its keys.
    pub fn value(&self) -> &Value {
        &self.document.value
    }

    /// Its keys, to change.
    pub fn value_mut(&mut self) -> &mut Value {
        &mut self.document.value
    }

    /// Its keys as YAML, with any key that was written out in it.
    pub fn to_yaml(&self) -> Result<String> {
        serde_yaml::to_string(self.value()).map_err(|error| Error::Config(error.to_string()))
    }

    /// Reads the files that it names, and checks all that can be checked without a request.
    pub fn plan(&self, source: &dyn Source, environment: &Environment, supplied: &Supplied) -> Result<Plan> {
        let scrubber = Scrubber::new(environment, &redact::named_secrets(self.value(), environment))?;
        let reader = Reader {
            source,
            environment: Arc::new(environment.clone()),
            supplied,
            budget_usd: None,
            endpoints: Vec::new(),
            warnings: Vec::new(),
            known_targets: Default::default(),
        };
        let plan = reader.plan(&self.document, scrubber.clone());
        let mut plan =
            plan.map_err(|error| error.map_message(|message| scrubber.clean(&message).into_owned()))?;
        plan.warnings
            .extend(self.reproduction.iter().flat_map(|reproduction| reproduction.warnings(&plan.tasks)));
        Ok(plan)
    }
}

impl Reader<'_> {
    fn plan(mut self, document: &Document, scrubber: Scrubber) -> Result<Plan> {
        let root = &Node::root(document);
        if !root.value.is_object() {
            return Err(root.error_at("", "this is no config. It needs at least `dataset` and `models`"));
        }
        let is_suite = suite::is_suite(root);
        let own = if is_suite { suite::KEYS.map(|(key, _)| key).to_vec() } else { short_form::KEYS.to_vec() };
        let own = own.into_iter().chain(RUN_KEYS).map(String::from);
        root.check_keys(&own.chain(keys_of::<Defaults>()).collect::<Vec<_>>())?;
        let Limits { budget_usd, retry } = read_limits(root)?;
        let gate = root.get("gate").map_or(Ok(GateSettings::default()), |gate| GateSettings::read(&gate))?;
        self.budget_usd = budget_usd;
        let Lowered { tasks, policies, specifications, is_fresh } = if is_suite {
            suite::lower(&mut self, root)?
        } else {
            let models: Vec<Entry> = root.required("models")?.items().into_iter().map(Entry::from).collect();
            let rows = (self.supplied.table.as_ref(), Sampling::default());
            Lowered {
                tasks: vec![self.short_task(TASK_KEY, root, &models, Defaults::default(), rows)?],
                ..Lowered::default()
            }
        };
        self.endpoints.extend(provider::usable_endpoints(&self.environment));
        Ok(Plan {
            statistics: StatisticsSettings::read(root, &tasks)?,
            tasks,
            policies,
            specifications,
            is_fresh,
            gate,
            retry: retry.unwrap_or_default(),
            budget_usd,
            endpoints: self.endpoints,
            config: redact::for_storing(root.value, &scrubber),
            origins: document.origins.clone(),
            scrubber,
            warnings: self.warnings.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            is_narrowed: false,
        })
    }
}

fn read_limits(root: &Node) -> Result<Limits> {
    root.check_range("budget_usd", 0.0..=1e9, "")?;
    if let Some(retry) = root.get("retry") {
        retry.check_range("max_attempts", 1.0..=1000.0, "")?;
        retry.check_range("base_delay", 0.0..=SECONDS_IN_A_DAY, " seconds")?;
        retry.check_range("max_delay", 0.0..=SECONDS_IN_A_DAY, " seconds")?;
        retry.check_range("timeout", 0.001..=SECONDS_IN_A_DAY, " seconds")?;
    }
    root.parse()
}
