//! Tells whether a change made an LLM feature worse, and fails only when the drop is real.
//!
//! ```no_run
//! use eval_action::{Baseline, Environment, Options, Plan, Results, WorkingTree};
//!
//! # async fn example() -> eval_action::Result<()> {
//! let plan = Plan::load(&WorkingTree::default(), "eval.yaml".as_ref(), &Environment::of_process())?;
//! let baseline = Baseline::Stored(Box::new(Results::load("main.json".as_ref())?));
//! let (_results, report) = eval_action::run(&plan, Options { baseline, ..Options::new(".eval") }).await?;
//! println!("{}", report.headline);
//! # Ok(())
//! # }
//! ```
//!
//! The everyday names are here at the root. `examples/own_backend.rs` brings its own rows, backend and metric.
//!
//! A module imports only from the groups above its own.

#![warn(missing_docs)]

pub mod error;
mod json;
mod schema;
mod sync;
mod text;

mod jinja;
pub mod secrets;
pub mod source;
pub mod stats;

pub mod data;

pub mod call;

pub mod runner;

pub mod solver;

pub mod generate;

pub mod metric;

pub mod config;

pub mod results;
pub mod scaffold;

pub mod verdict;

pub mod report;

pub mod export;

pub mod pipeline;

pub mod github;

pub mod cli;

pub use async_trait::async_trait;
pub use call::{Attempt, Backend, Fault, FaultKind, Price, Reply, Request, Tokens};
pub use config::{Plan, RunConfig, Supplied};
pub use data::{ColumnMapping, Dataset, DatasetSpec, Table, list_sheets};
pub use error::{Error, Result};
pub use pipeline::{Baseline, Event, Options, Reuse, estimate, rescore, run, run_blocking, scores};
pub use report::Report;
pub use results::Results;
pub use secrets::Environment;
pub use source::WorkingTree;
pub use verdict::Verdict;

/// Property tests are seeded, so that they give the same result on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
