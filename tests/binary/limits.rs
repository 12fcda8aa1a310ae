//! Files past the stated limits are refused with little memory, and large ones within them are read.

use std::io::{Cursor, Write};
use std::time::Duration;

use eval_action::Results;
use zip::write::SimpleFileOptions;

use crate::support::github::GitHub;
use crate::support::model::{Model, say};
use crate::support::project::{Outcome, Project};
use crate::support::server::{Delivery, Response, serve};

const MIB: usize = 1 << 20;

/// Leaves 400 MiB of address space, which the program's own code counts against.
const LITTLE_MEMORY: &str = "ulimit -v 409600";

fn run_confined(project: &Project) -> Outcome {
    project.outcome(project.limited(LITTLE_MEMORY, "run").output().unwrap(), ".eval")
}

/// The same, with a second of processor time, which a busy machine does not use up.
fn within_a_second(project: &Project, arguments: &str) -> Outcome {
    let setup = format!("{LITTLE_MEMORY} && ulimit -t 1");
    project.outcome(project.limited(&setup, arguments).output().unwrap(), ".eval")
}

fn with_data(name: &str, content: impl AsRef<[u8]>) -> Project {
    let project = Project::new(&Model::echo());
    project.write(name, content);
    let rest = "mapping: {input: q, expected: a}\nmodels: [{outputs: a}]\nmetrics: [exact_match]";
    project.write("eval.yaml", format!("dataset: {name}\n{rest}"));
    project
}

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The archive, with this as the size that its directory declares for its one part.
fn declaring(size: u32, mut archive: Vec<u8>) -> Vec<u8> {
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
    archive
}

/// Excel stores a text once, however many cells hold it.
fn one_text_in_many_cells() -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let row = |texts: [u8; 2]| {
        format!("<row>{}</row>", texts.map(|text| format!(r#"<c t="s"><v>{text}</v></c>"#)).concat())
    };
    let texts = ["q", "a", &"x".repeat(MIB)].map(|text| format!("<si><t>{text}</t></si>")).concat();
    let rows = row([0, 1]) + &row([2, 2]).repeat(600);
    zipped(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/s.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="s" r:id="r1"/></sheets></workbook>"#),
        ("xl/sharedStrings.xml", &format!("<sst>{texts}</sst>")),
        ("xl/worksheets/s.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

/// A sheet with a header, and these rows below it.
fn open_document(rows: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><table:table table:name=\"s\">{}{rows}</table:table></office:document-content>",
        ods_row(1, &(ods_cell(1, "q") + &ods_cell(1, "a")))
    );
    let kind = "application/vnd.oasis.opendocument.spreadsheet";
    zipped(&[("mimetype", kind), ("META-INF/manifest.xml", "<manifest/>"), ("content.xml", &content)])
}

fn ods_row(repeats: usize, cells: &str) -> String {
    format!("<table:table-row table:number-rows-repeated=\"{repeats}\">{cells}</table:table-row>")
}

fn ods_cell(repeats: usize, text: &str) -> String {
    let kind = if text.is_empty() { "" } else { "office:value-type=\"string\"" };
    format!(
        "<table:table-cell table:number-columns-repeated=\"{repeats}\" {kind}><text:p>{text}</text:p></table:table-cell>"
    )
}

#[test]
fn a_file_that_is_too_large_is_not_read() {
    let project = with_data("a.csv", "");
    std::fs::File::create(project.path("a.csv")).unwrap().set_len(1024 * MIB as u64 + 1).unwrap();
    run_confined(&project).refused(&["a.csv", "1,024 MiB"]);
}

#[test]
fn a_text_file_past_a_limit_is_refused() {
    let nested = format!("{{\"a\": 1, \"q\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for (name, content, words) in [
        ("a.csv", format!("q,a\n{}", "1\n".repeat(2_000_001)), &["2,000,000 rows"][..]),
        ("a.jsonl", "1\n".repeat(2_000_001), &["2,000,000 rows"]),
        ("a.json", format!("[{}1]", "1,".repeat(2_000_001)), &["2,000,000 rows"]),
        ("a.csv", format!("q,a{}\n1,2", ",".repeat(20_000)), &["16,384 columns"]),
        (
            "a.jsonl",
            format!("{{\"a\": 1, \"q\": \"{}\"}}", "x".repeat(16 * MIB + 1)),
            &["line 1", "`q`", "16 MiB"],
        ),
        ("a.jsonl", nested, &["line 1", "100 levels"]),
    ] {
        run_confined(&with_data(name, content)).refused(words);
    }
}

#[test]
fn a_workbook_past_a_limit_is_refused() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["q", "a"]).unwrap().write(1_048_575, 16_383, "x").unwrap();
    let far_corner = workbook.save_to_buffer().unwrap();
    let bomb = declaring(1_000_000_000, zipped(&[("xl/sharedStrings.xml", "x")]));
    let far_cell = ods_row(1_000_000, "") + &ods_row(1, &(ods_cell(90, "") + &ods_cell(1, "x")));
    for (name, content, words) in [
        ("a.xlsx", far_corner, &["row 1048576", "100,000,000 cells"][..]),
        ("a.xlsx", one_text_in_many_cells(), &["MiB of text"]),
        ("a.xlsx", bomb, &["unpacks to over 128 MiB"]),
        ("a.ods", open_document(&ods_row(1_000_000, &ods_cell(90, "x"))), &["10,000,000 cells"]),
        ("a.ods", open_document(&far_cell), &["10,000,000 cells"]),
        ("a.ods", open_document(&ods_row(1_000_000, &ods_cell(2, &"x".repeat(9000)))), &["MiB of text"]),
    ] {
        run_confined(&with_data(name, content)).refused(words);
    }
}

#[test]
fn a_config_past_a_limit_is_refused() {
    let laugh =
        |level: usize| format!("k{level}: &k{level} [{}]\n", vec![format!("*k{}", level - 1); 9].join(", "));
    let includes = format!("a: [{}]", "!include a.csv, ".repeat(1000));
    for (config, words) in [
        (format!("k0: &k0 ha\n{}", (1..12).map(laugh).collect::<String>()), &["aliases", "32 MiB"][..]),
        (format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(10_000)), &["aliases", "32 MiB"]),
        (includes, &["directives", "32 MiB"]),
        ("[".repeat(MIB), &["128 levels"]),
        ("- ".repeat(10_000), &["128 levels"]),
        ("#".repeat(4 * MIB + 1), &["4 MiB"]),
    ] {
        let project = with_data("a.csv", "x".repeat(MIB));
        project.write("eval.yaml", config);
        run_confined(&project).refused(&["eval.yaml"]).refused(words);
    }
}

#[test]
fn references_are_followed_up_to_their_limits_and_no_further() {
    let chain = |length: usize| {
        let project = with_data("a.csv", "q,a\n1,2");
        project.edit("eval.yaml", "[exact_match]", "{$ref: 1.yaml}");
        (1..length)
            .for_each(|link| project.write(&format!("{link}.yaml"), format!("$ref: {}.yaml", link + 1)));
        project.write(&format!("{length}.yaml"), "[exact_match]");
        project
    };
    let many = |count: usize| {
        let project = with_data("a.csv", "q,a\n1,2");
        project.write("empty.yaml", "{}");
        let params = format!("[{{id: openai/m, params: {{a: [{}]}}}}]", "{$ref: empty.yaml}, ".repeat(count));
        project.edit("eval.yaml", "[{outputs: a}]", &params);
        project
    };
    for (within, past, words) in
        [(chain(32), chain(33), "a chain of over 32"), (many(10_000), many(10_001), "over 10000 `$ref`s")]
    {
        let outcome = within.run("validate");
        assert_eq!(outcome.code, 0, "{}", outcome.log);
        run_confined(&past).refused(&[words]);
    }
}

#[test]
fn long_cells_wide_sheets_and_empty_repeats_are_read() {
    let names: String = (0..16_000).map(|column| format!(",c{column}")).collect();
    let padded =
        ods_row(3, &(ods_cell(2, "x") + &ods_cell(16_382, ""))) + &ods_row(1_048_572, &ods_cell(16_384, ""));
    for (name, content, rows) in [
        ("a.csv", format!("q,a\n{},x\n", "x".repeat(MIB)).into_bytes(), 1),
        ("a.csv", format!("q,a{names}\n{}", "1,2\n".repeat(500)).into_bytes(), 500),
        ("a.ods", open_document(&padded), 3),
    ] {
        let outcome = with_data(name, content).run("run").expect(0, "no_baseline");
        assert_eq!(outcome.score()["rows"], rows);
    }
}

#[test]
fn a_reply_past_the_limit_is_not_held() {
    let announced = Response::bytes(200, vec![b' '; 33 * MIB]);
    let endless = Response::bytes(200, vec![b' '; MIB]).delivered(Delivery::Endless(Duration::ZERO));
    for (response, rows) in [(announced, 8), (endless, 1)] {
        let mut project = Project::of_echoes(&Model::echo(), rows);
        project.set("APP", &serve(move |_| response.clone()));
        for target in ["{id: openai/m, base_url: $APP, concurrency: 8}", "{url: $APP, concurrency: 8}"] {
            project.configure(target, "");
            let outcome = project.limited(LITTLE_MEMORY, "run").output().unwrap();
            project.outcome(outcome, ".eval").expect(3, "incomplete").says(&["over 32 MiB"]);
        }
    }
    let project = Project::of_echoes(&Model::echo(), 1);
    project.configure("{command: [cat, /dev/zero]}", "");
    within_a_second(&project, "run").expect(3, "incomplete").says(&["over 4 MiB"]);
}

#[test]
fn a_results_file_past_a_limit_is_refused() {
    let project = with_data("a.csv", "q,a\n1,2");
    project.store_baseline();
    let nested = format!(r#""config":{{"deep":{}{},"#, "[".repeat(100_000), "]".repeat(100_000));
    project.write("deep.json", project.read("base/results.json"));
    project.edit("deep.json", r#""config":{"#, &nested);
    std::fs::File::create(project.path("large.json")).unwrap().set_len(4096 * MIB as u64 + 1).unwrap();
    for (file, words) in [("deep.json", "128 levels"), ("large.json", "4,096 MiB")] {
        for arguments in [
            "run --baseline F",
            "run --resume F",
            "compare base/results.json F",
            "merge F",
            "export F a.html",
        ] {
            within_a_second(&project, &arguments.replace('F', file)).refused(&[file, words]);
        }
    }
    // In the output folder, such a file is only a lost cache.
    std::fs::rename(project.path("large.json"), project.path(".eval/results.json")).unwrap();
    within_a_second(&project, "run").expect(0, "no_baseline");
}

#[test]
fn an_artifact_that_unpacks_past_the_limit_or_its_stated_size_is_no_baseline() {
    let (project, github) = (Project::of_echoes(&Model::echo(), 2), GitHub::start());
    project.configure("{command: [cat]}", "");
    github.push(&project).run().expect(0, "no_baseline");
    let archive = github.state().storage.blobs["artifact-1"].clone();
    for (size, words) in [(1024 * MIB as u32 + 1, "over 1 GiB"), (10, "passed over")] {
        github.state().storage.artifacts[0]["digest"].take();
        github.state().storage.blobs.insert("artifact-1".into(), declaring(size, archive.clone()));
        let job = github.pull_request(&project);
        let step = job.command();
        // A shell would drop the variables of inputs, whose names hold a hyphen.
        let variables = step.get_envs().map(|(name, value)| [name, value.unwrap()].join("=".as_ref()));
        let mut command = project.limited(&format!("{LITTLE_MEMORY} && exec env \"$@\" \"$0\" github"), "");
        command.args(variables);
        project.outcome(command.output().unwrap(), ".eval").expect(0, "no_baseline").says(&[words]);
    }
}

#[test]
fn results_larger_than_memory_are_saved_whole_and_reused() {
    // Rows that ask the same share one answer in memory, while the file holds it for each.
    let (rows, topics) = (136, 8);
    let answer = |topic: &str| format!("{topic} {}", "x".repeat(MIB));
    let model = Model::start(move |ask| say(&answer(&ask.user)));
    let project = Project::new(&model);
    let row = |row| format!("{{\"input\": \"q{row}\", \"topic\": \"t{}\"}}\n", row % topics);
    project.write("data.jsonl", (0..rows).map(row).collect::<String>());
    project.configure(
        "{id: openai/m, pinned: true}",
        "prompt: '{topic}'\nmapping: {input: [input, topic]}\nmetrics: [latency]",
    );
    let run = || project.outcome(project.limited("ulimit -d 131072", "run").output().unwrap(), ".eval");
    run().expect(0, "no_baseline");
    assert_eq!(model.take().len(), topics);
    assert!(project.path(".eval/results.json").metadata().unwrap().len() > (rows * MIB) as u64);

    let results = Results::load(&project.path(".eval/results.json")).unwrap();
    for row in 0..rows {
        let output = results.tasks[0].output("m", &(row + 1).to_string()).unwrap();
        assert!(output.reply().unwrap().text == answer(&format!("t{}", row % topics)), "row {row}");
    }
    run().expect(0, "no_baseline");
    assert!(model.take().is_empty());
}
