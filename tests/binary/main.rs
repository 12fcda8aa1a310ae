//! Tests of the real binary.

// Clippy excuses these in tests, but not in their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod baselines;
mod commands;
mod comments;
mod config;
mod data;
#[cfg(unix)]
mod disk;
mod events;
mod examples;
mod exports;
mod faults;
mod formats;
mod init;
mod judges;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod metric_values;
mod metrics;
#[cfg(unix)]
mod own_app;
mod parsers;
mod properties;
mod provider;
mod pull_requests;
#[cfg(unix)]
mod python;
mod reuse;
mod rules;
mod safety;
#[cfg(unix)]
mod secrets;
mod service;
mod shards;
mod suites;
