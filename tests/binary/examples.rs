//! The bundled example, and the README's account of it.

use crate::support::model::Model;
use crate::support::project::Project;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run(arguments: &str) -> crate::support::project::Outcome {
    let project = Project::new(&Model::echo());
    let out = project.path(".eval");
    project.outcome(
        project.command(arguments).arg("--out").arg(out).current_dir(ROOT).output().unwrap(),
        ".eval",
    )
}

#[cfg(unix)]
#[test]
fn the_readmes_command_catches_the_regression() {
    let readme = std::fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let arguments = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    run(arguments).expect(1, "failed").says(&["accuracy fell 12.5 points: 5 rows broke, all in `refund`"]);
}

/// The file is also a sample of format 1, which every later release must still read.
#[test]
fn the_bundled_baseline_is_what_main_would_store() {
    let outcome =
        run("run examples/triage/main.yaml --baseline examples/triage/baseline.json").expect(0, "passed");
    assert_eq!(outcome.report["requests"]["sent"], 0);
}
