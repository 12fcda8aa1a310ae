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

#[cfg(unix)]
#[test]
fn the_rag_example_runs_with_no_key_and_catches_worse_retrieval() {
    let mut project = Project::new(&Model::echo());
    project.variables.retain(|(name, _)| name == "PATH");
    for name in ["eval.yaml", "handbook.txt", "questions.csv", "rag.py", "stand_in_judge.py"] {
        project.write(name, std::fs::read(format!("{ROOT}/examples/rag/{name}")).unwrap());
    }
    let run = |arguments: &str, out: &str| {
        let mut command = project.program("python3");
        command.args(["stand_in_judge.py", env!("CARGO_BIN_EXE_eval-action"), "run", "--out", out]);
        command.args(arguments.split_whitespace());
        project.outcome(command.output().unwrap(), out)
    };
    assert_eq!(run("", "base").expect(0, "no_baseline").score()["value"], 11.0 / 12.0);
    project.edit("rag.py", "return max(", "return min(");
    run("--baseline base/results.json", ".eval").expect(1, "failed").says(&["11 rows broke"]);
}

#[test]
fn both_actions_and_the_manual_list_the_same_inputs_and_outputs() {
    let read = |name: &str| std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
    let [container, native] = ["action.yml", "native/action.yml"]
        .map(|name| serde_yaml::from_str::<serde_json::Value>(&read(name)).unwrap());
    for part in ["inputs", "outputs"] {
        assert_eq!(container[part], native[part]);
        for name in container[part].as_object().unwrap().keys() {
            assert!(read("docs/action.md").contains(&format!("`{name}`")), "{name}");
        }
    }
}
