//! One run on several machines.

use crate::support::github::GitHub;
use crate::support::triage::{self, HARMFUL_PROMPT};

#[test]
fn merged_shards_equal_one_run_to_the_last_digit() {
    // Two providers that behave alike, as this model's noise follows the count of equal requests.
    let [(whole, whole_model), (split, split_model)] = [(); 2].map(|()| triage::project());
    for project in [&whole, &split] {
        project.store_baseline();
        project.write("prompt.txt", HARMFUL_PROMPT);
    }
    let expected = whole.against_baseline().expect(1, "failed");
    for shard in 1..=3 {
        assert_eq!(split.run(&format!("run --shard {shard}/3 --out s{shard}")).code, 0);
    }
    let merged = split
        .run("merge s3/results.json s1/results.json s2/results.json --baseline base/results.json")
        .expect(1, "failed");
    assert_eq!(merged.report["scores"], expected.report["scores"]);
    assert_eq!(split_model.take().len(), whole_model.take().len());
    split.run("run --baseline .eval/results.json --out next").expect(0, "passed");
}

#[test]
fn a_missing_doubled_or_foreign_shard_is_an_error() {
    let (project, model) = triage::project();
    project.store_baseline();
    for (shard, out) in [("1/2", "a"), ("2/2", "b"), ("2/3", "c")] {
        project.run(&format!("run --shard {shard} --out {out} --baseline base/results.json"));
    }
    assert_eq!(model.take().len(), triage::ROWS, "shards reuse the baseline's answers");
    project.run("merge a/results.json").refused(&["shard 2/2 is missing"]);
    project.run("merge a/results.json a/results.json").refused(&["1/2 is given twice"]);
    project.run("merge a/results.json c/results.json").refused(&["not of the same run"]);
    project.run("merge base/results.json").refused(&["no shard"]);
    project.run("run --baseline a/results.json").refused(&["one shard"]);
    project.run("compare base/results.json a/results.json").refused(&["one shard"]);
    project.run("run --shard 3/2").refused(&["2/4"]);
    project.write("prompt.txt", HARMFUL_PROMPT);
    project.run("merge a/results.json b/results.json").refused(&["another config"]);
    assert!(model.take().is_empty());
}

#[test]
fn a_matrix_posts_one_comment_and_stores_one_baseline() {
    let ((project, model), github) = (triage::project(), GitHub::start());
    let matrix = |mut job: crate::support::job::Job| {
        for shard in ["1", "2"] {
            job = job.input("shard", &format!("{shard}/2")).input("out", &format!(".shards/{shard}"));
            assert_eq!(job.run().code, 0);
        }
        job.input("shard", "").input("out", "").input("results", ".shards").run()
    };
    matrix(github.push(&project)).expect(0, "no_baseline");
    assert_eq!((model.take().len(), github.state().storage.baselines()), (triage::ROWS, 1));
    project.write("prompt.txt", HARMFUL_PROMPT);
    matrix(github.pull_request(&project)).expect(1, "failed");
    assert!(github.comment().contains("in `refund`"));
    assert_eq!(github.state().checks.len(), 2);
}
