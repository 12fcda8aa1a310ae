pub mod data;
pub mod error;
pub mod secrets;
pub mod source;
mod text;
