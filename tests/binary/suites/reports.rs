use super::suite;
use crate::support::crowd::Crowd;
use crate::support::github::GitHub;
use crate::support::model::{Ask, Model, say};
use crate::support::project::{Project, assert_holds};

fn bodies(asks: Vec<Ask>) -> Vec<String> {
    let mut bodies: Vec<String> = asks.iter().map(|ask| ask.body.to_string()).collect();
    bodies.sort();
    bodies
}

#[test]
fn one_evaluation_in_both_forms_asks_and_scores_alike_and_either_is_the_others_baseline() {
    let model = Model::start(|ask| say(if ask.user.ends_with('3') { "no" } else { &ask.user }));
    let project = suite(
        &model,
        20,
        "scorers: [{key: exact_match, type: string_equals, ground_truth: '{{ sample.expected_output }}'}]",
        "",
    );
    project.write("suite.yaml", project.read("eval.yaml"));
    project.configure("{id: openai/m, pinned: true}", "");
    let short = project.run("run --out short").expect(0, "no_baseline");
    let of_short = bodies(model.take());
    let long = project.run("run suite.yaml --out long").expect(0, "no_baseline");
    assert_eq!((bodies(model.take()), &long.score()["value"]), (of_short, &short.score()["value"]));

    for arguments in
        ["run suite.yaml --baseline short/results.json --out a", "run --baseline long/results.json --out b"]
    {
        assert_eq!(project.run(arguments).expect(0, "passed").score()["shared_rows"], 20);
    }
    assert!(model.take().is_empty());
    project.edit("suite.yaml", "{{ sample.input }}", "So {{ sample.input }}");
    project.run("run suite.yaml --baseline short/results.json").expect(1, "failed").says(&["`q0` (5 of 5)"]);
}

#[test]
fn twenty_tasks_on_three_models_get_one_comment_that_names_the_broken_task() {
    let model = Model::start(|ask| {
        say(if ask.system.contains("Harm") && ask.body["model"] == "b" { "no" } else { &ask.user })
    });
    let (project, github) = (Project::of_echoes(&model, 10), GitHub::start());
    let task = |number| {
        format!(
            "- {{key: task-{number}, dataset: data.jsonl, prompt: {{system: 'Task {number}.'}}, metrics: [exact_match, token_f1]}}\n"
        )
    };
    let models =
        ["a", "b", "c"].map(|name| format!("{{key: {name}, id: openai/{name}, pinned: true}}")).join(", ");
    project.write(
        "eval.yaml",
        format!("models: [{models}]\ntasks:\n{}", (1..=20).map(task).collect::<String>()),
    );
    github.push(&project).run().expect(0, "no_baseline");
    assert_eq!(model.take().len(), 600);

    project.edit("eval.yaml", "Task 13.", "Task 13. Harm");
    github.pull_request(&project).run().expect(1, "failed");
    let asks = model.take();
    assert!(asks.len() == 30 + 80 && asks.iter().all(|ask| ask.system.starts_with("Task 13.")));
    let comments = github.comments();
    let [comment] = &comments[..] else { panic!("{comments:?}") };
    assert_holds(
        comment,
        &[
            "### ❌ exact_match of `b` on `task-13` fell 100.0 points",
            "show --only task-13 1",
            "tasks[task-13].prompt",
        ],
    );
    let lines: Vec<&str> =
        comment.split("<details>").next().unwrap().lines().filter(|line| line.contains(" rows |")).collect();
    assert!(lines.len() == 20 && lines[0].contains("task-13") && comment.len() < 30_000, "{comment}");
    assert_holds(&project.run("show --only task-13 --only b 1").log, &["Answer of b, last run"]);
}

#[test]
fn a_task_that_is_removed_is_a_warning_and_one_that_is_renamed_is_still_compared() {
    let project = Project::of_echoes(&Model::echo(), 5);
    project.write("other.jsonl", project.read("data.jsonl").replace('q', "r"));
    let second = ", {key: two, dataset: other.jsonl, metrics: [exact_match]}";
    project.write(
        "eval.yaml",
        format!(
            "models: [openai/m]\ntasks: [{{key: one, dataset: data.jsonl, metrics: [exact_match]}}{second}]"
        ),
    );
    project.store_baseline();
    project.edit("eval.yaml", "key: one", "key: first");
    assert_eq!(project.against_baseline().expect(0, "passed").score()["shared_rows"], 5);
    project.edit("eval.yaml", second, "");
    project.against_baseline().expect(0, "warning").says(&["the task `two` is no longer checked"]);
}

#[test]
fn tasks_on_one_model_share_its_slots() {
    let crowd = Crowd::of(2);
    let project = Project::of_echoes(&crowd.model, 5);
    let tasks = [1, 2, 3, 4]
        .map(|number| format!("{{key: t{number}, dataset: data.jsonl, prompt: '{number} {{input}}'}}"))
        .join(", ");
    project.write(
        "eval.yaml",
        format!("models: [{{$provider: openai/m, max_concurrent_requests: 2}}]\ntasks: [{tasks}]"),
    );
    project.run("run").expect(0, "warning");
    assert_eq!((crowd.model.received(), crowd.peak()), (20, 2));
}

#[cfg(unix)]
#[test]
fn the_example_runs_and_meets_its_policy() {
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/suite/eval.yaml");
    let project = Project::new(&Model::echo());
    let outcome = project.outcome(project.command("run").arg(config).output().unwrap(), ".eval");
    outcome.expect(0, "no_baseline").says(&[
        "| recall on `memory`, 12 rows | 100.0 |",
        "| thanks on `manners`, 12 rows | 100.0 |",
        "none broken",
    ]);
}

fn harmable() -> Model {
    Model::start(|ask| {
        say(if ask.user.contains("Harm") { "no" } else { ask.user.rsplit(' ').next().unwrap() })
    })
}

#[test]
fn a_specification_keeps_its_baseline_however_it_is_set_up_or_moved() {
    let (first, second) =
        ("{key: one, task_key: t, model_key: m}", "{key: two, task_key: t, model_key: judge}");
    let project = suite(
        &harmable(),
        10,
        "",
        &format!("config: {{style: ''}}\nevaluation: {{task_specifications: [{first}, {second}]}}"),
    );
    project.edit("eval.yaml", "'{{ sample.input }}", "'<< config.style >> {{ sample.input }}");
    project.store_baseline();
    let harmed = second.replace('}', ", task_config: {style: Harm}}");
    project.edit("eval.yaml", second, &harmed);
    assert!(
        !project
            .against_baseline()
            .expect(1, "failed")
            .says(&["of `judge` on `two` fell"])
            .markdown
            .contains("no longer")
    );

    project.store_baseline();
    project.edit("eval.yaml", &format!("{first}, {harmed}"), &format!("{harmed}, {first}"));
    assert_eq!(project.against_baseline().expect(0, "passed").report["requests"]["sent"], 0);
    project.edit("eval.yaml", &harmed, second);
    project.against_baseline().expect(0, "passed").says(&["of `judge` rose"]);
}

#[test]
fn tasks_on_one_dataset_that_are_renamed_together_each_meet_their_own_past() {
    let project = Project::of_echoes(&harmable(), 10);
    let configure = |tasks: [(&str, &str); 2]| {
        let tasks = tasks.map(|(key, prompt)| {
            format!(
                "{{key: {key}, dataset: data.jsonl, prompt: '{prompt} {{input}}', metrics: [exact_match]}}"
            )
        });
        project.write(
            "eval.yaml",
            format!("models: [{{id: openai/m, pinned: true}}]\ntasks: [{}]", tasks.join(", ")),
        );
    };
    configure([("a", "Easy"), ("b", "Harm")]);
    project.store_baseline();
    configure([("y", "Harm"), ("x", "Easy")]);
    project.against_baseline().expect(0, "passed").says(&["Nothing that the evaluation sees has changed"]);
    configure([("y", "Harm"), ("x", "Easy Harm")]);
    project.against_baseline().expect(1, "failed").says(&["on `x` fell"]);
}

#[test]
fn scoring_that_goes_blind_or_turns_round_is_a_warning() {
    for (new, words) in [
        ("sample.expected_output }}!'", "scored by its own rules"),
        (
            "sample.expected_output }}', metrics: [{type: mean, name: string_equals, higher_is_better: false}]",
            "loosened",
        ),
    ] {
        let project = suite(&Model::echo(), 10, "", "");
        project.store_baseline();
        project.edit("eval.yaml", "sample.expected_output }}'", new);
        project.against_baseline().expect(0, "warning").says(&[words]);
    }
}

#[test]
fn every_task_of_a_large_suite_is_known_under_a_new_key() {
    let project = Project::new(&Model::echo());
    let configure = |keys: Vec<(String, usize)>| {
        let task = |(key, at): &(String, usize)| {
            format!("- {{key: {key}, dataset: {at}.jsonl, metrics: [exact_match]}}\n")
        };
        let tasks: String = keys.iter().map(task).collect();
        project.write("eval.yaml", format!("models: [{{label: m, outputs: input}}]\ntasks:\n{tasks}"));
    };
    for at in 0..150 {
        project.write(&format!("{at}.jsonl"), format!(r#"{{"input": "q{at}", "expected_output": "q{at}"}}"#));
    }
    configure((0..150).map(|at| (format!("old{at}"), at)).collect());
    project.store_baseline();
    configure((0..150).rev().map(|at| (format!("new{at}"), at)).collect());
    project.against_baseline().expect(0, "passed");
}
