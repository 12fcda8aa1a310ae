//! Talking to the runner: outputs, the job summary, and the lines of the log that it acts on.

use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};
use crate::report::Annotation;
use crate::secrets::Environment;
use crate::text::is_disruptive;

/// A line that neither a terminal nor the runner will act on.
///
/// The runner obeys `::command` at the start of a line, even after spaces, and `##[command]` anywhere in one.
/// It may skip invisible characters, so it takes visible ones to defuse those.
pub fn harmless_line(line: &str) -> String {
    let mut harmless = String::with_capacity(line.len());
    // The last two visible characters, and whether the line has had one that is not a colon.
    let (mut last, mut is_at_start) = (['\0'; 2], true);
    for letter in line.chars().map(|letter| if is_disruptive(letter) { ' ' } else { letter }) {
        if (letter == '[' && last == ['#'; 2]) || (letter == ':' && is_at_start && last[1] == ':') {
            harmless.push('\\');
            is_at_start = false;
        }
        harmless.push(letter);
        if letter.is_ascii_graphic() {
            last = [last[1], letter];
            is_at_start &= letter == ':';
        }
    }
    harmless
}

/// The command that shows a message of a level, such as `warning`, on the run's page.
pub fn message_command(level: &str, message: &str) -> String {
    format!("::{level} title=eval-action::{}", escaped(message))
}

/// The command that shows a warning at a line of a file.
pub fn annotation_command(Annotation { path, line, message }: &Annotation) -> String {
    let path = escaped(path).replace(':', "%3A").replace(',', "%2C");
    format!("::warning file={path},line={line},title=eval-action::{}", escaped(message))
}

fn escaped(text: &str) -> String {
    harmless_line(text).replace('%', "%25")
}

pub(super) fn set_outputs(environment: &Environment, outputs: &[(&str, &str)]) -> Result<()> {
    let line = |(name, value): &(&str, &str)| format!("{name}={}\n", value.replace(is_disruptive, " "));
    append(environment.get("GITHUB_OUTPUT"), &outputs.iter().map(line).collect::<String>())
}

pub(super) fn add_summary(environment: &Environment, markdown: &str) -> Result<()> {
    append(environment.get("GITHUB_STEP_SUMMARY"), markdown)
}

fn append(path: Option<&str>, text: &str) -> Result<()> {
    let Some(path) = path.map(Path::new) else {
        return Ok(());
    };
    let file = std::fs::File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::io("write", path))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_line_is_a_command(line in r"(::|:|##|#|\[| |\r|\u{200B}|\u{A0}|\x1b|error){0,8}") {
            let seen = harmless_line(&line).replace('\u{200B}', "");
            prop_assert!(!seen.trim_start().starts_with("::") && !seen.contains("##[") && !seen.contains(char::is_control));
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        assert_eq!(harmless_line("std::fs [1] # ok: é"), "std::fs [1] # ok: é");
    }
}
