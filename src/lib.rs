pub mod call;
pub mod config;
pub mod data;
pub mod error;
pub mod metric;
pub mod pipeline;
pub mod report;
pub mod results;
pub mod runner;
pub mod secrets;
pub mod solver;
pub mod source;
pub mod stats;
mod text;
pub mod verdict;

/// Property tests are seeded, so that they give the same result on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
