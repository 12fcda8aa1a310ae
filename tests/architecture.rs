//! Holds the code to the order of modules in ARCHITECTURE.md.

#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use regex::Regex;

/// Each source file by its module's path, such as `runner/pool`, without its tests. A file of tests is left out.
fn modules(src: &Path) -> Vec<(PathBuf, String)> {
    let inline_tests = Regex::new(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$").unwrap();
    let file_of_tests = Regex::new(r"#\[cfg\(test\)\]\nmod (\w+);").unwrap();
    let (mut modules, mut tests) = (Vec::new(), Vec::new());
    for file in walkdir::WalkDir::new(src).into_iter().map(Result::unwrap) {
        if file.path().extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(file.path()).unwrap();
            let mut path = file.path().strip_prefix(src).unwrap().with_extension("");
            if path.ends_with("mod") {
                path.pop();
            }
            tests.extend(file_of_tests.captures_iter(&source).map(|declared| path.join(&declared[1])));
            modules.push((path, inline_tests.replace_all(&source, "").into_owned()));
        }
    }
    modules.retain(|(path, _)| !tests.iter().any(|test| path.starts_with(test)));
    modules
}

#[test]
fn a_module_imports_only_from_the_lines_above_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let lines =
        page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let order: Vec<&str> = lines.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let rank = |module: &str| order.iter().position(|name| *name == module);
    // A group, as in `crate::{a, b}`, has no rank and so is refused.
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();

    for (path, source) in modules(&root.join("src")) {
        let module = path.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        assert!(rank(module).is_some(), "ARCHITECTURE.md lacks `{module}`");
        // Documentation may link to anything.
        let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        for used in code.flat_map(|line| import.captures_iter(line)) {
            assert!(
                rank(&used[1]).is_some_and(|used| Some(used) <= rank(module)),
                "{} uses {}",
                path.display(),
                &used[0]
            );
        }
    }
}
