//! `eval-action metrics`, `schema` and `completions`: what the program knows without reading a file.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, console};
use crate::config::{self, options_schema};
use crate::error::Result;
use crate::json::json_text;
use crate::metric::{self, CommonOptions, Definition};
use crate::report::plain_table;
use crate::schema;

pub fn metrics(name: Option<&str>) -> Result<u8> {
    console::print(&match name {
        Some(name) => {
            let definition = metric::find(name)?;
            let options = schema::merged([options_schema(&definition), schema::of::<CommonOptions>()]);
            let line = |(name, option): (&String, &serde_json::Value)| {
                let default = Some(&option["default"]).filter(|default| !default.is_null()).map(json_text);
                vec![
                    name.clone(),
                    default.unwrap_or_default(),
                    option["description"].as_str().unwrap_or_default().replace('\n', " "),
                ]
            };
            let lines = options["properties"].as_object().into_iter().flatten().map(line);
            format!(
                "{name}: {}.\n{}",
                definition.description,
                plain_table(&["option", "default", "meaning"], false, lines)
            )
        }
        None => {
            let line = |metric: &Definition| {
                vec![
                    metric.name.to_owned(),
                    metric.description.to_owned(),
                    schema::keys(&options_schema(metric)).join(", "),
                ]
            };
            let table = plain_table(
                &["metric", "what it measures", "options"],
                false,
                metric::available().iter().map(line),
            );
            format!("{table}\n`eval-action metrics NAME` explains a metric's options.")
        }
    });
    Ok(0)
}

pub fn schema() -> u8 {
    console::command(&format!("{:#}", config::schema()));
    0
}

pub fn completions(shell: Shell) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    console::command(&String::from_utf8_lossy(&script));
    0
}
