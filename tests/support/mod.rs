//! What the tests and the benchmark run the real binary against. Every server is on loopback.

// Each program that includes this uses a part of it.
#![allow(dead_code)]

pub mod crowd;
pub mod github;
pub mod job;
pub mod model;
pub mod project;
pub mod providers;
pub mod proxy;
pub mod server;
pub mod storage;
pub mod triage;
