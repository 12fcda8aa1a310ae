//! Holds the code to the order of modules in ARCHITECTURE.md.

#![allow(clippy::unwrap_used)]

use std::path::Path;

#[test]
fn a_module_imports_only_from_the_lines_above_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let lines =
        page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let order: Vec<&str> = lines.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let rank = |module: &str| order.iter().position(|name| *name == module);
    let import = regex::Regex::new(r"crate::(\w+)").unwrap();

    for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(root.join("src")).unwrap().with_extension("");
        let module = path.iter().next().unwrap_or_default().to_str().unwrap();
        if file.path().extension().is_none_or(|extension| extension != "rs")
            || ["lib", "main"].contains(&module)
        {
            continue;
        }
        assert!(rank(module).is_some(), "ARCHITECTURE.md lacks `{module}`");
        let source = std::fs::read_to_string(file.path()).unwrap();
        // Documentation may link to anything, and tests may use anything.
        let code = source
            .split("#[cfg(test)]")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        for used in code.flat_map(|line| import.captures_iter(line)).filter(|used| &used[1] != "seeded") {
            assert!(
                rank(&used[1]).is_some_and(|used| Some(used) <= rank(module)),
                "{} uses {}",
                path.display(),
                &used[0]
            );
        }
    }
}
