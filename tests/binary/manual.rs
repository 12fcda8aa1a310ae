//! The manual, against the product.

#[cfg(unix)]
mod configs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use crate::support::model::Model;
use crate::support::project::Project;

fn pages() -> Vec<(PathBuf, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "md");
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The words that the manual writes as code.
fn names() -> BTreeSet<String> {
    let text: String = pages().into_iter().map(|(_, text)| text + "\n").collect();
    let code = text.split('`').skip(1).step_by(2);
    let words =
        code.flat_map(|code| code.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)));
    words.map(str::to_owned).collect()
}

fn keys_in(schema: &Value) -> Vec<String> {
    let own = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys().cloned());
    let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
    own.chain(fields.chain(schema.as_array().into_iter().flatten()).flat_map(keys_in)).collect()
}

#[test]
fn every_key_of_the_schema_is_in_the_manual() {
    let schema = serde_json::from_str(&Project::new(&Model::echo()).run("schema").log).unwrap();
    let keys: BTreeSet<String> = keys_in(&schema).into_iter().collect();
    assert!(keys.contains("max_attempts") && keys.contains("rubric"));
    assert_eq!(keys.difference(&names()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_command_and_option_of_run_is_in_the_manual() {
    let project = Project::new(&Model::echo());
    let listed = |arguments: &str, heading: &str| -> Vec<String> {
        let help = project.run(arguments).log;
        let lines = help.split_once(heading).unwrap().1.lines().take_while(|line| !line.is_empty());
        lines.filter_map(|line| line.split_whitespace().next()).map(str::to_owned).collect()
    };
    let (commands, options) = (listed("-h", "Commands:\n"), listed("run -h", "Options:\n"));
    let mut wanted: BTreeSet<String> = commands.into_iter().chain(options).collect();
    assert!(wanted.remove("help") && wanted.remove("-h,"));
    assert_eq!(wanted.difference(&names()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_link_leads_somewhere() {
    let has_heading = |page: &Path, anchor: &str| {
        let slug = |line: &str| {
            let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            title.replace(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter), "")
        };
        std::fs::read_to_string(page)
            .unwrap()
            .lines()
            .any(|line| line.starts_with('#') && slug(line) == anchor)
    };
    for (page, text) in pages() {
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url: link, .. }) = event
                && !link.starts_with("https:")
            {
                let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
                let to = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
                assert!(to.exists() && (anchor.is_empty() || has_heading(&to, anchor)), "{link} in {page:?}");
            }
        }
    }
}
