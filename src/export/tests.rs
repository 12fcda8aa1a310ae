//! Other people's text stays text in every export.

use std::sync::Arc;

use calamine::{Data, Reader, Xlsx};
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};

use super::*;
use crate::call::{Call, Outcome};
use crate::results::Base;

/// Found only where the text under test went.
const MARK: &str = "zq";

/// A few of the example's rows, all of which broke, with `text` wherever a user or a model can put one.
fn results_holding(text: &str) -> Results {
    let mut results = Results::parse(include_bytes!("../../examples/triage/baseline.json")).unwrap();
    let task = &mut results.tasks[0];
    let dataset = Arc::make_mut(&mut task.dataset);
    dataset.records.truncate(2);
    for record in &mut dataset.records {
        let lists = record.expected.iter_mut().chain(&mut record.slices).flatten();
        lists.chain(&mut record.fields).chain([&mut record.id]).for_each(|own| *own = text.into());
    }
    let run = &mut task.runs[0];
    run.trials.truncate(2);
    for trial in &mut run.trials {
        let outcome = Outcome::Answered(text.to_owned().into());
        trial.calls = vec![Arc::new(Call { outcome, ..(*trial.calls[0]).clone() })];
        trial.scores.fill(Some(crate::metric::hit(true)));
    }
    (run.base_trials, run.base) = (run.trials.clone(), Some(Base { label: text.into(), lacks: Vec::new() }));
    run.trials.iter_mut().for_each(|trial| trial.scores.fill(Some(crate::metric::hit(false))));
    for name in [
        &mut task.key,
        &mut run.target.label,
        &mut task.metrics[0].label,
        &mut dataset.layout.input[0],
        &mut dataset.path,
    ] {
        *name = text.into();
    }
    (results.config["prompt"], results.report) = (text.into(), None);
    results
}

fn hostile() -> impl Strategy<Value = String> {
    let pieces = [
        "=cmd|' /C calc'!A0",
        "+",
        "-",
        "@",
        "<script>",
        "</script>",
        "<!--",
        "]]>",
        "\\input{x}",
        "}",
        "%",
        "^^5c",
        "\0",
        "\u{1}",
        "\u{1b}[2J",
        "\u{7f}",
        "\u{85}",
        "\u{202e}",
        "\u{ffff}",
        "\r",
        "\n",
        "\t",
        " ",
        "\"",
        "`",
        "|",
        ",",
        "&",
        "é",
        "中",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..6)
        .prop_map(|pieces| pieces.concat() + MARK)
}

fn count_of(text: &str, letters: &[char]) -> usize {
    text.matches(letters).count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    #[test]
    fn text_stays_text(text in hostile()) {
        let (results, plain, folder) = (results_holding(&text), results_holding(MARK), tempfile::tempdir().unwrap());
        write_all(&results, folder.path()).unwrap();
        let read = |format: Format| std::fs::read_to_string(format.path_in(folder.path())).unwrap();
        for format in Format::ALL.into_iter().filter(|format| *format != Format::Excel) {
            prop_assert!(read(format).contains(MARK), "{format:?}");
            prop_assert!(!read(format).contains(|letter: char| letter.is_control() && !"\n\t".contains(letter)), "{format:?}");
        }

        // The markup is the same as around a plain word.
        let page = html_page(&plain, &HtmlOptions::default()).unwrap();
        prop_assert_eq!(count_of(&read(Format::Html), &['<']), count_of(&page, &['<']));
        let markup = |page: &str| count_of(page.split("application/json").next().unwrap(), &['"', '>']);
        prop_assert_eq!(markup(&read(Format::Html)), markup(&page));
        prop_assert_eq!(count_of(&read(Format::Junit), &['<', '>', '"']), count_of(&junit(&plain).unwrap(), &['<', '>', '"']));
        let events = |markdown: &str| Parser::new_ext(markdown, Options::all()).filter(|event| !matches!(event, Event::Code(_))).count();
        prop_assert_eq!(events(&read(Format::Markdown)), events(&markdown(&plain).unwrap()));

        let harmless = regex::Regex::new(r"^([^\\{}%$&#^_~]|\\[%$&#_{}]|\\text[a-z]+\{\}|\\'\{e\}|\{[^\\{}]*\})*$").unwrap();
        prop_assert!(read(Format::Latex).is_ascii() && !read(Format::Latex).contains("\\input"));
        prop_assert!(harmless.is_match(&latex::escaped(&text)), "{}", latex::escaped(&text));

        let yaml: serde_json::Value = serde_yaml::from_str(&read(Format::Repro)).unwrap();
        prop_assert_eq!(yaml["config"]["prompt"].as_str(), Some(&*text));

        let table = read(Format::Csv);
        let lines: Vec<_> = ::csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes()).into_records().map(Result::unwrap).collect();
        prop_assert_eq!(lines.len(), 3);
        prop_assert!(lines.iter().flatten().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])));

        let mut workbook: Xlsx<_> = calamine::open_workbook(Format::Excel.path_in(folder.path())).unwrap();
        for name in workbook.sheet_names() {
            prop_assert!(workbook.worksheet_formula(&name).unwrap().is_empty());
        }
        prop_assert_eq!(&workbook.worksheet_range("Outputs").unwrap()[(1, 1)], &Data::String(visible(&text).into()));
    }
}

#[test]
fn a_cell_that_is_too_long_for_excel_is_cut_and_marked() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_excel(&results_holding(&"😀".repeat(20_000)), file.path()).unwrap();
    let mut workbook: Xlsx<_> = calamine::open_workbook(file.path()).unwrap();
    let cell = workbook.worksheet_range("Outputs").unwrap()[(1, 1)].to_string();
    assert!(cell.ends_with("😀… [cut]") && cell.encode_utf16().count() == 32_767);
}
