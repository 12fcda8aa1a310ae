//! The user's Python function as a target, and their own metrics.

use serde_json::json;

use crate::support::model::Model;
use crate::support::project::{Project, assert_holds};

fn project(function: &str, more: &str) -> Project {
    let project = Project::new(&Model::echo());
    let row = |row| format!("say {row},doc {row},{row}\n");
    project.write(
        "data.csv",
        ["User Question,Context,Gold\n".to_owned()].into_iter().chain((0..12).map(row)).collect::<String>(),
    );
    project.write("app/rag.py", function);
    let metrics = if more.contains("metrics") { "" } else { "metrics: [exact_match]" };
    project.write(
        "eval.yaml",
        format!(
            "dataset: data.csv\nmapping: {{input: User Question, context: Context, expected: Gold}}\n\
             models: [{{label: app, python: 'app.rag:answer', concurrency: 1}}]\n{metrics}\n{more}"
        ),
    );
    project
}

#[test]
fn a_function_gets_columns_by_name_and_may_print_be_async_or_return_a_dict() {
    for function in [
        "def answer(user_question, context):\n    assert context[4:] == user_question[4:]\n    return context[4:]",
        "import asyncio\nasync def answer(context):\n    await asyncio.sleep(0)\n    return int(context[4:])",
        "import os\ndef answer(**row):\n    print('{\"answer\": 1}')\n    os.system('echo {}; cat')\n    \
         assert list(row) == ['User Question', 'Context']\n    return {'answer': row['Context'][4:], 'cost_usd': 0.5}",
        "def answer(context, gold=None):\n    assert gold is None\n    yield from context[4:]",
    ] {
        let project = project(&format!("print('imported')\n{function}"), "");
        let outcome = project.run("run").expect(0, "no_baseline");
        assert_eq!(outcome.score()["value"], 1.0, "{}", outcome.log);
        assert_eq!(outcome.log.matches("| imported").count(), 1);
    }
}

#[test]
fn a_lone_parameter_gets_the_prompt_and_a_dict_can_be_extracted_from() {
    let more = "prompt: 'Q: {User Question}'\nmetrics: [{name: exact_match, extract: /number}]";
    let project = project("def answer(text):\n    return {'number': text[7:]}", more);
    assert_eq!(project.run("run").score()["value"], 1.0);
}

#[test]
fn an_exception_fails_its_row_and_exit_code_75_leaves_it_out() {
    let function = "import sys\ndef answer(context):\n    if context == 'doc 1':\n        raise KeyError('lost')\n    \
                    if context == 'doc 2':\n        sys.exit(75)\n    return context[4:]";
    let outcome = project(function, "gate: {max_unreached: 0.1}").run("run").expect(0, "no_baseline");
    assert_eq!((&outcome.score()["value"], &outcome.score()["rows"]), (&json!(10.0 / 11.0), &json!(11)));
    assert_holds(&outcome.says(&["KeyError: 'lost'"]).log, &["| Traceback"]);
}

#[test]
fn a_function_that_cannot_be_called_is_incomplete_and_says_why() {
    for (function, cause) in [
        ("import missing_package", "No module named 'missing_package'"),
        ("def other(): pass", "has no attribute 'answer'"),
        ("def answer(query, documents): pass", "nothing is called `query`"),
        ("def answer(): pass", "takes none of the row's columns"),
    ] {
        let outcome = project(function, "").run("run").expect(3, "incomplete").says(&[cause]);
        assert_eq!(outcome.report["requests"]["sent"], 1);
    }
}

#[test]
fn own_metrics_score_and_are_gated_in_their_own_direction() {
    let metrics = "metrics:\n\
         - {name: python, label: right, python: 'app/score.py:right', depends_on: [app/score.py]}\n\
         - {name: python, label: length, python: 'app.score:length', higher_is_better: false}\n\
         - {name: command, label: ten, max_score: 10, command: [sh, -c, 'grep -q references && echo 5']}";
    let project = project("def answer(context):\n    return context[4:]", metrics);
    project.write(
        "app/score.py",
        "def right(output, expected, context):\n    return output.startswith(expected)\n\
         def length(answer):\n    return {'score': len(answer) / 1000, 'reason': 'counted'}",
    );
    let scores = project.run("run --out base").expect(0, "no_baseline").report["scores"].clone();
    assert_eq!([&scores[0]["value"], &scores[2]["value"]], [1.0, 0.5]);
    project.edit("app/rag.py", "[4:]", "[4:] + ', I think'");
    project.against_baseline().expect(1, "failed").says(&["length rose 0.00900: 12 rows broke"]);
}

#[test]
fn a_crash_counts_against_a_score_in_which_less_is_better() {
    let project = project(
        "def answer(context):\n    return context",
        "metrics: [{name: python, python: 'score:of', higher_is_better: false}]",
    );
    project.write("score.py", "def of(answer):\n    return len(answer)");
    project.store_baseline();
    project.edit("app/rag.py", "return context", "assert '1' not in context\n    return context");
    project.against_baseline().expect(1, "failed").says(&["3 rows broke on python"]);
}

#[test]
fn a_functions_own_file_counts_though_depends_on_leaves_it_out() {
    let project = project("def answer(context):\n    return context[4:]", "");
    project.edit("eval.yaml", "concurrency: 1", "depends_on: [data.csv]");
    project.store_baseline();
    assert_eq!(project.against_baseline().report["requests"]["sent"], 0);
    project.edit("app/rag.py", "[4:]", "");
    project.against_baseline().expect(1, "failed");
}

#[test]
fn a_metric_that_crashes_or_is_out_of_range_is_never_a_score() {
    for (body, cause) in [
        ("return 1 / 0", "ZeroDivisionError"),
        ("return 7", "7 is not from 0 to 1"),
        ("pass", "holds no score"),
    ] {
        let project = project(
            "def answer(context):\n    return context",
            "metrics: [{name: python, python: 'score:of'}]",
        );
        project.write("score.py", format!("def of(answer):\n    {body}"));
        assert!(project.run("run").expect(3, "incomplete").says(&[cause]).score()["value"].is_null());
    }
}

#[test]
fn what_the_last_row_prints_reaches_the_log() {
    let function =
        "def answer(context):\n    for line in range(20):\n        print('note', line)\n    return ''";
    let project = project(function, "");
    for _ in 0..5 {
        assert_eq!(project.run("run --limit 1").log.matches("| note ").count(), 20);
    }
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_seen() {
    let project = project("def answer(context):\n    return context[4:]", "");
    let file = || std::fs::File::options().append(true).open(project.path("app/rag.py")).unwrap();
    let written = file().metadata().unwrap().modified().unwrap();
    assert_eq!(project.run("run").score()["value"], 1.0);
    project.edit("app/rag.py", "[4:]", "[:3]");
    file().set_modified(written).unwrap();
    assert_eq!(project.run("run").score()["value"], 0.0);
}
