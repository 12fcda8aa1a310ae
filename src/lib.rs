//! Tells whether a change made an LLM feature worse, and fails only when the drop is real.
//!
//! ```no_run
//! use eval_action::config::Plan;
//! use eval_action::pipeline::{self, Baseline, Options};
//! use eval_action::results::Results;
//! use eval_action::secrets::Environment;
//! use eval_action::source::WorkingTree;
//!
//! # async fn example() -> eval_action::error::Result<()> {
//! let plan = Plan::load(&WorkingTree::default(), "eval.yaml".as_ref(), &Environment::of_process())?;
//! let baseline = Baseline::Stored(Box::new(Results::load("main.json".as_ref())?));
//! let (_results, report) = pipeline::run(&plan, Options { baseline, ..Options::new(".eval") }).await?;
//! println!("{}", report.headline);
//! # Ok(())
//! # }
//! ```
//!
//! A module imports only from the groups above its own.

#![warn(missing_docs)]

pub mod error;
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

/// Property tests are seeded, so that they give the same result on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
