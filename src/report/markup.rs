//! Text in which our words and other people's are kept apart, so that theirs can never act as markup.
//!
//! GitHub finds mentions, references and links after it has parsed Markdown, and no escape stops it.
//! Only code does. So all text of users and models goes into a code span or block.

use serde::{Serialize, Serializer};

use crate::text::{is_disruptive, one_line, shorten};

/// Stands on both sides of foreign text, which cannot hold it because control characters are removed.
const FOREIGN: char = '\u{1}';
const LONGEST_NAME: usize = 60;

/// Foreign text, on one line and cut to `most` characters, ready to be put into a [`Text`].
pub fn quoted(text: &str, most: usize) -> String {
    // The first cut only bounds the work.
    match shorten(&one_line(&shorten(text.trim_start(), most * 8)), most) {
        text if text.is_empty() => "(empty)".to_owned(),
        text => format!("{FOREIGN}{text}{FOREIGN}"),
    }
}

/// A row's id, or a slice's or a model's name.
pub fn code(text: &str) -> String {
    quoted(text, LONGEST_NAME)
}

/// A name that reads as a word where it is one, like `accuracy`.
pub fn word(text: &str) -> String {
    if is_plain_word(text) { text.to_owned() } else { code(text) }
}

pub fn is_plain_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.len() <= LONGEST_NAME
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// One line. A template gets it as Markdown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(pub(super) String);

impl Text {
    /// Our own words.
    pub fn ours(words: &'static str) -> Self {
        Self(words.to_owned())
    }

    /// Our own words, then someone else's, such as an error's.
    pub fn citing(words: &'static str, cited: &str) -> Self {
        Self(format!("{words} {}", quoted(cited, 600)))
    }

    /// A link to an address that the runner gave.
    pub fn link(words: &'static str, address: &str) -> Self {
        Self(format!("[{words}]({address})"))
    }

    /// Points a link at another address.
    pub fn relink(&mut self, old: &str, new: &str) {
        self.0 = self.0.replace(&format!("]({old})"), &format!("]({new})"));
    }

    /// For a terminal or a title.
    pub fn plain(&self) -> String {
        self.0.replace(FOREIGN, "`")
    }

    /// For a comment.
    pub fn markdown(&self) -> String {
        let is_foreign = [false, true].into_iter().cycle();
        let part = |(text, is_foreign): (&str, bool)| {
            if !is_foreign {
                return text.to_owned();
            }
            let ticks = "`".repeat(longest_run_of_backticks(text) + 1);
            let padding = if text.contains('`') { " " } else { "" };
            format!("{ticks}{padding}{text}{padding}{ticks}")
        };
        self.0.split(FOREIGN).zip(is_foreign).map(part).collect()
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.markdown())
    }
}

/// A table's cell, which a pipe would split even inside code.
#[derive(Clone, Debug, Default)]
pub struct Cell(pub(super) String);

impl Cell {
    /// Someone else's text, cut to `most` characters.
    pub fn foreign(text: &str, most: usize) -> Self {
        Self(quoted(text, most))
    }

    /// For a table in Markdown.
    pub fn markdown(&self) -> String {
        Text(self.0.clone()).markdown().replace('|', "\\|")
    }

    /// For a terminal, where the cell's borders are quotes enough.
    pub fn plain(&self) -> String {
        self.0.replace(FOREIGN, "")
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.markdown())
    }
}

/// Foreign lines as a `diff` block that none of them can close.
pub fn diff_block(lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| line.replace(is_disruptive, " ") + "\n").collect();
    let fence = "`".repeat(longest_run_of_backticks(&body).max(2) + 1);
    format!("{fence}diff\n{body}{fence}")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_stays_one_piece_of_code_in_its_cell(text in r"(@ab|`|``|\||\n|\r|<b>|</details>|!\[x\]\(y\)|\x01|\*|-->| |é){1,12}x") {
            let cell = serde_json::to_value(Cell(quoted(&text, 200))).unwrap();
            let table = format!("| a | b |\n|---|---|\n| {} | end |", cell.as_str().unwrap());
            let body = Parser::new_ext(&table, Options::all()).skip_while(|event| *event != Event::Start(Tag::TableRow));
            let content: Vec<_> = body.filter(|event| !matches!(event, Event::Start(_) | Event::End(_))).collect();
            prop_assert_eq!(content, [Event::Code(one_line(&text).into()), Event::Text("end".into())]);
        }

        #[test]
        fn no_line_closes_a_diff_block(lines in prop::collection::vec(r"(`{1,5}|~~~|\r|@ab| ){0,4}", 0..6)) {
            let markdown = format!("{}\nafter", diff_block(&lines));
            let starts = Parser::new(&markdown).filter(|event| matches!(event, Event::Start(_))).count();
            prop_assert_eq!(starts, 2, "{}", markdown);
        }
    }
}
