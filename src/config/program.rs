//! An entry that names the user's program or Python function, as a target or as a metric.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::node::Node;
use crate::call::{Access, Answers, Fingerprint, Program, ProgramBackend, Target, Trust};
use crate::error::Result;
use crate::json::json_text;
use crate::runner::STARTING_CONCURRENCY;
use crate::secrets::Environment;

/// Your own program.
#[derive(Deserialize, JsonSchema)]
pub struct CommandEntry {
    /// The program, then its arguments.
    command: Vec<Value>,
    /// Whether one process answers many rows, in JSON lines.
    #[serde(default)]
    persistent: bool,
}

/// Your own Python function.
#[derive(Deserialize, JsonSchema)]
pub struct PythonEntry {
    /// The function, as module:name or path/to/file.py:name.
    python: String,
    /// The Python to run it with, in place of the `python3` on the PATH.
    interpreter: Option<String>,
}

/// The target of an entry with `command`.
pub fn command(node: &Node, environment: &Arc<Environment>, is_metric: bool) -> Result<Target> {
    let CommandEntry { command, persistent } = node.parse()?;
    let command: Vec<String> = command.iter().map(json_text).collect();
    let label = command.first().cloned();
    let label = label.ok_or_else(|| node.error_at("command", "name a program, such as [python, app.py]"))?;
    let identity = json!(["command", command, persistent]);
    let (folder, environment) = (node.folder("command").to_owned(), environment.clone());
    Ok(target(
        label,
        identity,
        node.subfolder("command"),
        Program { command, folder, environment, persistent, is_metric },
    ))
}

/// The target of an entry with `python`.
pub fn python(node: &Node, environment: &Arc<Environment>, is_metric: bool) -> Result<Target> {
    let PythonEntry { python, interpreter } = node.parse()?;
    if !python.rsplit_once(':').is_some_and(|(module, name)| !module.is_empty() && !name.is_empty()) {
        return Err(node.error_at(
            "python",
            format!("`{python}` names no function. Write module:name, such as app.rag:answer"),
        ));
    }
    let command =
        Program::python(interpreter.as_deref(), if is_metric { "metric" } else { "target" }, &python);
    let (folder, environment) = (node.folder("python").to_owned(), environment.clone());
    let program = Program { command, folder, environment, persistent: true, is_metric };
    let identity = json!(["python", python, interpreter]);
    Ok(Target { takes_columns: !is_metric, ..target(python, identity, node.subfolder("python"), program) })
}

/// One command can be two programs, if files in two folders name it.
pub fn target(label: String, identity: Value, subfolder: Option<String>, program: Program) -> Target {
    let identity =
        Fingerprint::of_json(subfolder.map_or(identity.clone(), |folder| json!([identity, folder])));
    let access = Access::new(Arc::new(ProgramBackend::new(program)), identity);
    let access = Access { concurrency: Some(STARTING_CONCURRENCY), ..access };
    Target::new(label, identity, Trust::Opaque, Answers::Asked(access))
}
