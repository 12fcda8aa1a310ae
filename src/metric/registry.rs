//! Every metric, by name.

use std::sync::Mutex;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Recipe;
use crate::error::{Error, Result};
use crate::schema;
use crate::sync::lock;
use crate::text::{in_plain_words, suggest};

const BUILT_IN: &[Definition] = &[
    super::exact_match::DEFINITION,
    super::accuracy::DEFINITION,
    super::f1::DEFINITION,
    super::numeric::DEFINITION,
    super::overlap::TOKEN_F1,
    super::overlap::ROUGE_1,
    super::overlap::ROUGE_2,
    super::overlap::ROUGE_L,
    super::bleu::DEFINITION,
    super::chrf::DEFINITION,
    super::edit_similarity::DEFINITION,
    super::contains::DEFINITION,
    super::pattern::DEFINITION,
    super::json_schema::DEFINITION,
    super::json_match::DEFINITION,
    super::sql_match::DEFINITION,
    super::llm_judge::DEFINITION,
    super::similarity::DEFINITION,
    super::own::COMMAND,
    super::own::PYTHON,
    super::spend::COST,
    super::spend::LATENCY,
];

static REGISTERED: Mutex<Vec<Definition>> = Mutex::new(Vec::new());

/// A kind of metric.
#[derive(Clone, Copy)]
pub struct Definition {
    /// Its name in a config.
    pub name: &'static str,
    /// What it measures, in one sentence.
    pub description: &'static str,
    /// What it puts its questions to.
    pub asks: Asks,
    schema: fn() -> Value,
    parse: Parse,
}

type Parse = fn(&Map<String, Value>) -> Result<Box<dyn Recipe>>;

/// What a metric puts its [questions](super::Scorer::question) to, which its entry in a config names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asks {
    /// Nothing.
    Nothing,
    /// The chat model under `model`.
    Model,
    /// The embedding model under `model`.
    Embeddings,
    /// The program under `command`.
    Command,
    /// The function under `python`.
    Python,
}

impl Definition {
    /// A metric whose options are the fields of `R`.
    pub const fn new<R>(name: &'static str, description: &'static str) -> Self
    where
        R: Recipe + DeserializeOwned + JsonSchema + 'static,
    {
        let parse: Parse = |options| Ok(Box::new(parse::<R>(options)?));
        Self { name, description, asks: Asks::Nothing, schema: schema::of::<R>, parse }
    }

    /// The same metric, with a judge.
    pub const fn asking(self, asks: Asks) -> Self {
        Self { asks, ..self }
    }

    /// The JSON Schema of its own options.
    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    /// Reads its own options.
    pub fn recipe(&self, options: &Map<String, Value>) -> Result<Box<dyn Recipe>> {
        (self.parse)(options)
    }
}

/// Makes a metric available by name in every config that this process loads from now on.
pub fn register(definition: Definition) -> Result<()> {
    let mut registered = lock(&REGISTERED);
    if BUILT_IN.iter().chain(&*registered).any(|known| known.name == definition.name) {
        return Err(Error::Config(format!(
            "there is a metric `{}` already. Choose another name",
            definition.name
        )));
    }
    registered.push(definition);
    Ok(())
}

/// The built-in metrics, then the registered ones.
pub fn available() -> Vec<Definition> {
    [BUILT_IN, &lock(&REGISTERED)].concat()
}

/// The metric of that name.
pub fn find(name: &str) -> Result<Definition> {
    let metrics = available();
    metrics.iter().chain([&super::suite::DEFINITION]).find(|metric| metric.name == name).copied().ok_or_else(
        || {
            let hint = suggest(name, metrics.iter().map(|metric| metric.name));
            Error::Config(format!("there is no metric `{name}`. {hint}"))
        },
    )
}

/// Reads a metric's options, naming the one that is wrong.
fn parse<R: DeserializeOwned>(options: &Map<String, Value>) -> Result<R> {
    R::deserialize(options).map_err(|error| {
        // Serde cannot say where a flattened field was. The wrong option is the one whose removal ends this error.
        let is_to_blame = |key: &&String| {
            let mut others = options.clone();
            others.shift_remove(*key);
            R::deserialize(&others).err().is_none_or(|other| other.to_string() != error.to_string())
        };
        let wrong = Error::Config(in_plain_words(&error.to_string()));
        options.keys().find(is_to_blame).into_iter().fold(wrong, |wrong, key| wrong.at(format!("`{key}`")))
    })
}
