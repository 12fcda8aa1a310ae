pub mod call;
pub mod data;
pub mod error;
pub mod runner;
pub mod secrets;
pub mod source;
pub mod stats;
mod text;
