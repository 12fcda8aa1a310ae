//! Data files as people save them.

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};

use crate::support::model::Model;
use crate::support::project::{Outcome, Project};

/// Runs a file with the columns `Text` and `Label`, and gives what the model was asked.
fn read(name: &str, content: impl AsRef<[u8]>) -> (Outcome, Vec<String>) {
    let model = Model::echo();
    let project = Project::new(&model);
    project.write(name, content);
    let config = format!(
        "dataset: {name}\nmapping: {{input: Text, expected: Label}}\nmodels: [openai/m]\nmetrics: [exact_match]\nconcurrency: 1"
    );
    project.write("eval.yaml", config);
    (project.run("run"), model.take().into_iter().map(|ask| ask.user).collect())
}

#[test]
fn each_way_of_saving_a_table_gives_the_same_rows() {
    let tabs = "Text\tLabel\ncafé, s'il vous plaît\tcafé\n007\t007\n";
    let utf_16: Vec<u8> = format!("\u{FEFF}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content) in [
        ("plain.csv", "Text,Label\n\"café, s'il vous plaît\",café\n007,007\n".as_bytes()),
        ("excel.CSV", "\u{FEFF}sep=;\r\nTEXT ; label\r\ncafé, s'il vous plaît;café\r\n;\r\n007;007\r\n".as_bytes()),
        ("titled.txt", "Export of May\n\nId|Text|Label\n1|cafe\u{301}, s'il vous plaît|café\n2|007|007".as_bytes()),
        ("windows.tsv", &encoding_rs::WINDOWS_1252.encode(tabs).0),
        ("unicode.txt", &utf_16),
        ("spaced.csv", "Label; Text\ncafé; café, s'il vous plaît\n007; 007".as_bytes()),
        ("lines.jsonl", "{\"text\": \"café, s'il vous plaît\", \"label\": \"café\"}\n\n{\"text\": \"007\", \"label\": [\"7\", \"007\"]}".as_bytes()),
        ("array.json", r#"[{"Text": "caf\u00e9, s'il vous plaît", "Label": "café"}, {"Text": "007", "Label": "007"}]"#.as_bytes()),
    ] {
        let (outcome, asked) = read(name, content);
        assert_eq!(asked, ["café, s'il vous plaît", "007"], "{name}: {}", outcome.log);
        assert_eq!(outcome.score()["value"], 0.5, "{name}");
    }
}

#[test]
fn long_numbers_keep_every_digit() {
    assert_eq!(read("a.csv", "Text,Label\n9007199254740993001,x").1, ["9007199254740993001"]);
    assert_eq!(
        read("a.jsonl", "{\"Text\": 9007199254740993001, \"Label\": 1}\n{\"Text\": 1.50, \"Label\": 1}").1,
        ["9007199254740993001", "1.50"]
    );
}

#[test]
fn braces_in_a_row_are_only_text() {
    assert_eq!(read("a.csv", "Text,Label\n{Label} {{ 7 }} {% if %},x").1, ["{Label} {{ 7 }} {% if %}"]);
}

fn workbook(fill: impl FnOnce(&mut rust_xlsxwriter::Worksheet), rows: u32) -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_hidden(true).write_row(0, 0, ["Text", "Label"]).unwrap();
    let sheet = workbook.add_worksheet().set_active(true);
    sheet.write(0, 0, "A title").unwrap().write_row(2, 1, ["Text", "Label"]).unwrap();
    sheet.write_column(3, 2, (0..rows).map(|_| "x")).unwrap();
    fill(sheet);
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_workbooks_cells_read_as_they_were_typed() {
    let fill = |sheet: &mut rust_xlsxwriter::Worksheet| {
        let (day, format) =
            (ExcelDateTime::from_ymd(2024, 1, 2).unwrap(), Format::new().set_num_format("dd/mm/yy hh:mm"));
        sheet.write(3, 1, 3).unwrap().write(4, 1, true).unwrap().write(5, 1, 0.1 + 0.2).unwrap();
        sheet.write_with_format(6, 1, &day, &format).unwrap();
        sheet.write_with_format(7, 1, day.and_hms(3, 4, 0).unwrap(), &format).unwrap();
        sheet.write(8, 1, Formula::new("=2*21").set_result("42")).unwrap();
    };
    assert_eq!(
        read("a.xlsx", workbook(fill, 6)).1,
        ["3", "TRUE", "0.3", "2024-01-02", "2024-01-02T03:04:00", "42"]
    );
}

/// LibreOffice made the workbook from the CSV, and stored its numbers, its truth value and its date as such.
#[test]
fn an_xls_file_reads_as_the_same_csv_does() {
    let (of_csv, rows) = read("a.csv", include_bytes!("data/made-up.csv"));
    let (of_xls, asked) = read("a.xls", include_bytes!("data/made-up.xls"));
    assert_eq!((asked.len(), asked), (6, rows));
    assert_eq!(of_xls.expect(0, "no_baseline").score(), of_csv.score());
}

#[test]
fn a_broken_file_names_its_place_before_any_request() {
    let error_cell =
        workbook(|sheet| _ = sheet.write(3, 1, Formula::new("=1/0").set_result("#DIV/0!")).unwrap(), 1);
    for (name, content, words) in [
        ("a.csv", &b"Text,Label\na,b\n\n\"open,c\nd,e\n"[..], &["a.csv", "row 4", "quote"][..]),
        ("a.csv", b"Text,Label\na,b\nc,d,e\n", &["row 3", "3 cells"]),
        ("a.csv", b"Txet,Label\na,b\n", &["`Text`", "Did you mean `Txet`?"]),
        ("a.csv", b"Text,Text,Label\na,b,c\n", &["more than one column"]),
        ("a.csv", b"Text,Label\n", &["empty_dataset"]),
        ("a.csv", b"", &["empty_dataset"]),
        ("a.csv", b"Text,Label\na,\nb,\n", &["empty_expected"]),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]),
        ("a.jsonl", b"{\"Text\": \"a\", \"Label\": \"b\"}\n{\"Text\": \n", &["a.jsonl", "line 2"]),
        (
            "a.jsonl",
            b"{\"Text\": {\"a\": 1}, \"Label\": \"b\"}",
            &["line 1", "input_serializer: json_to_string"],
        ),
        ("a.xlsx", b"not a workbook", &["a.xlsx", "workbook"]),
        ("a.xlsx", &error_cell, &["row 4", "`Text`", "#DIV/0!"]),
        ("a.parquet", b"", &[".csv"]),
    ] {
        let (outcome, asked) = read(name, content);
        outcome.refused(words);
        assert!(asked.is_empty());
    }
}

#[test]
fn recorded_answers_join_by_id_and_need_no_request() {
    let model = Model::echo();
    let project = Project::new(&model);
    project.write(
        "data.csv",
        "id,q,a,old,private\n1,x,\"1,200\",so 1200.0,unmapped\n2,y,5,It is 6,unmapped\n3,z,,7,unmapped\n",
    );
    project.write("new.jsonl", "{\"id\": 2, \"out\": {\"text\": \"5\"}}\n{\"id\": 3, \"out\": {\"text\": \"\"}}\n{\"id\": 1, \"out\": {\"text\": \"1200\"}}");
    let models = "[{outputs: old}, {label: new, outputs: {path: new.jsonl, column: out.text}}]";
    project.write("eval.yaml", format!("dataset: data.csv\nmapping: {{input: q, expected: a, id: id}}\nmodels: {models}\nmetrics: [numeric]"));
    let outcome = project.run("run").expect(0, "no_baseline");
    let scores: Vec<_> = outcome.report["scores"]
        .as_array()
        .unwrap()
        .iter()
        .map(|score| (score["value"].as_f64(), score["rows"].as_u64()))
        .collect();
    assert_eq!(scores, [(Some(0.5), Some(2)), (Some(1.0), Some(2))]);
    assert!(outcome.log.contains("row 4: `a` is empty") && model.take().is_empty());
    assert!(!project.read(".eval/results.json").contains("unmapped"));

    project.edit("data.csv", "\n2,", "\n1,");
    project.run("run").refused(&["rows 2, 3", "duplicate_id"]);
}

#[test]
fn an_expected_answer_that_could_mislead_its_metric_is_named() {
    let project = Project::of_echoes(&Model::echo(), 1);
    project.configure("openai/m", "metrics: [{name: accuracy, labels: [q1, q2]}]");
    assert!(
        project
            .run("run")
            .log
            .contains("row 1: for `accuracy`, the expected answer is not among the `labels`")
    );
    project.configure("openai/m", "metrics: [numeric]");
    for (expected, code) in
        [("12,50 €", 2), ("1/2", 2), ("1 000", 2), ("1.000,5", 2), ("$1,250.50", 0), ("3 + 4 = 7", 0)]
    {
        project.write("data.jsonl", format!(r#"{{"input": "7", "expected_output": "{expected}"}}"#));
        assert_eq!(project.run("run").code, code, "{expected}");
    }
}

const QUESTIONS: &str = "{\"question\": \"What is 2+2?\", \"answer\": \"4\", \"other\": \"Spain?\"}\n";
const FIELD_MAP: &str = "field_map:\n  input: \"question\"\n  expected_output: \"answer\"\n";

/// A project whose config names only a `benchmarks` folder.
fn benchmarks(model: &Model, rows: &str, settings: &str) -> Project {
    let project = Project::new(model);
    project.write("benchmarks/rows.jsonl", rows);
    if !settings.is_empty() {
        project.write("benchmarks/config.yaml", settings);
    }
    project.write(
        "eval.yaml",
        "dataset: benchmarks/\nmodels: [{id: openai/m, pinned: true}]\nmetrics: [exact_match]\n",
    );
    project
}

#[test]
fn each_shape_of_benchmark_runs_with_the_settings_beside_it() {
    let structured = "field_map: {input: input, expected_output: sql}\ninput_serializer: \"json_to_string\"";
    for (rows, settings, asked) in [
        (r#"{"input": "The capital is", "expected_output": "Paris"}"#, "", "The capital is"),
        (QUESTIONS, FIELD_MAP, "What is 2+2?"),
        (
            r#"{"input": {"z": "caf\u00e9", "a": [1.50]}, "sql": "SELECT 1"}"#,
            structured,
            r#"{"z":"café","a":[1.50]}"#,
        ),
        (
            r#"{"input": [{"role": "user", "content": "Hi"}], "expected_output": "hola"}"#,
            "input_serializer: json_to_string",
            r#"[{"role":"user","content":"Hi"}]"#,
        ),
    ] {
        let model = Model::echo();
        benchmarks(&model, rows, settings).run("run").expect(0, "no_baseline");
        assert_eq!(model.take()[0].user, asked);
    }
}

#[test]
fn a_system_prompt_is_plain_text_and_the_configs_own_keys_win() {
    let model = Model::echo();
    let text = "} {question} {{x}} {\"a\": {\"b\": 1}} }} {";
    let project = benchmarks(&model, QUESTIONS, &format!("{FIELD_MAP}system_prompt: |\n  {text}\n"));
    project.run("run").expect(0, "no_baseline");
    assert_eq!(model.take()[0].system, text);

    project.edit(
        "eval.yaml",
        "models",
        "field_map: {input: other, expected_output: answer}\nsystem_prompt: Own\nmodels",
    );
    project.run("run").expect(0, "no_baseline");
    let ask = model.take().remove(0);
    assert_eq!((&*ask.system, &*ask.user), ("Own", "Spain?"));

    project.edit("eval.yaml", "models", "prompt: {system: Twice}\nmodels");
    project.run("run").refused(&["system_prompt", "Keep one"]);
}

#[test]
fn the_settings_beside_the_data_are_read_at_the_same_commit() {
    let model = Model::echo();
    let project = benchmarks(&model, r#"{"input": "a", "expected_output": "a"}"#, "");
    project.git("init -q");
    for (prompt, asked) in [("First", ["", "First"]), ("Second", ["First", "Second"])] {
        project.git("add -A");
        project.git("commit -q -m change");
        project.write("benchmarks/config.yaml", format!("system_prompt: {prompt}"));
        project.run("run --base HEAD --fresh").expect(0, "passed");
        let mut systems: Vec<_> = model.take().into_iter().map(|ask| ask.system).collect();
        systems.sort();
        assert_eq!(systems, asked);
    }
}

#[test]
fn unfit_settings_are_never_taken_for_absent_ones() {
    let project = benchmarks(&Model::echo(), QUESTIONS, "field_map: {inptu: question}");
    project.run("run").refused(&["benchmarks/config.yaml: field_map.inptu", "Did you mean `input`?"]);
    std::fs::remove_file(project.path("benchmarks/config.yaml")).unwrap();
    std::fs::create_dir(project.path("benchmarks/config.yaml")).unwrap();
    project.run("run").refused(&["cannot read benchmarks/config.yaml"]);
    std::fs::remove_dir(project.path("benchmarks/config.yaml")).unwrap();
    project.write("benchmarks/second.jsonl", QUESTIONS);
    project.run("run").refused(&["several", "rows.jsonl", "second.jsonl"]);
}

#[test]
fn each_conversation_is_checked() {
    let row = |input: &str| format!("{{\"input\": {input}, \"expected_output\": \"x\"}}\n");
    let good = row(r#"[{"role": "user", "content": "Hi"}]"#);
    benchmarks(&Model::echo(), &good, "")
        .run("run")
        .refused(&["json_to_string", "input_serializer: messages"]);
    for (input, fault) in [
        (r#"[{"role": "tool", "content": "Hi"}]"#, "`role` in message 1"),
        (
            r#"[{"role": "user", "content": "Hi"}, {"role": "user", "content": [1]}]"#,
            "`content` of message 2",
        ),
        ("[]", "no list"),
        ("\"Hi\"", "no list"),
    ] {
        let project = benchmarks(&Model::echo(), &(good.clone() + &row(input)), "input_serializer: messages");
        project.run("run").refused(&["line 2", fault]);
    }
}

#[cfg(unix)]
#[test]
fn the_workbook_and_text_to_sql_examples_run_with_no_key() {
    for (example, rows, value) in [("workbook", 24, 21.0 / 24.0), ("text-to-sql", 10, 0.8)] {
        let mut project = Project::new(&Model::echo());
        project.variables.retain(|(name, _)| name == "PATH");
        let config = format!("{}/examples/{example}/eval.yaml", env!("CARGO_MANIFEST_DIR"));
        let output = project.command("run").arg(config).output().unwrap();
        let outcome = project.outcome(output, ".eval").expect(0, "no_baseline");
        assert_eq!(
            (outcome.score()["rows"].as_u64(), outcome.score()["value"].as_f64()),
            (Some(rows), Some(value))
        );
    }
}
