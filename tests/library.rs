//! The crate as another program uses it.

// Clippy excuses these in tests, but not in their helpers.
#![allow(clippy::unwrap_used)]

#[expect(dead_code, reason = "its `main` is not called here")]
#[path = "../examples/own_backend.rs"]
mod own_backend;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use eval_action::metric::MetricSpec;
use eval_action::pipeline::Progress;
use eval_action::solver::Prompt;
use eval_action::*;
use serde_json::json;
use tempfile::tempdir;
use tokio::time::Instant;

type Script = fn(&str, usize) -> Result<String, Fault>;

/// Answers by a script, which is told how many equal requests came before.
struct Scripted {
    script: Script,
    asked: Mutex<Vec<(String, Instant)>>,
}

#[async_trait]
impl Backend for Scripted {
    async fn ask(&self, request: &Request, _: &Attempt) -> Result<Reply, Fault> {
        let (text, mut asked) = (request.text(), self.asked.lock().unwrap());
        let answer = (self.script)(&text, asked.iter().filter(|(earlier, _)| *earlier == text).count());
        asked.push((text, Instant::now()));
        answer.map(|text| Reply { model_version: Some("served-1".into()), ..text.into() })
    }
}

impl Scripted {
    /// The seconds between requests since this was last called.
    fn gaps(&self) -> Vec<f64> {
        let asked = std::mem::take(&mut *self.asked.lock().unwrap());
        asked.windows(2).map(|pair| (pair[1].1 - pair[0].1).as_secs_f64()).collect()
    }
}

/// A plan whose rows expect their own input, `q0` and so on.
fn plan(rows: usize, more: &str, script: Script) -> (Plan, Arc<Scripted>) {
    let backend = Arc::new(Scripted { script, asked: Mutex::default() });
    let rows: Vec<_> = (0..rows)
        .map(|row| json!({"input": format!("q{row}"), "expected_output": format!("q{row}"), "note": "n"}))
        .collect();
    let served = backend.clone();
    let supplied = Supplied {
        table: Some(Table::from_records("rows", rows.iter().filter_map(|row| row.as_object()))),
        backend: Some(Arc::new(move |_, _| served.clone())),
    };
    let metrics = if more.contains("metrics") { "" } else { "metrics: [exact_match]" };
    let models = if more.contains("models") { "" } else { "models: [own/m]" };
    let config = RunConfig::from_yaml(&format!("{models}\n{metrics}\n{more}")).unwrap();
    (config.plan(&WorkingTree::default(), &Environment::default(), &supplied).unwrap(), backend)
}

async fn evaluate(plan: &Plan) -> (Results, Report) {
    run(plan, Options::new(tempdir().unwrap().path())).await.unwrap()
}

/// It is async so as to show that the blocking run works inside a runtime.
#[tokio::test]
async fn the_example_scores_with_its_own_backend_and_metric() {
    let (results, report) = own_backend::evaluate(tempdir().unwrap().path()).unwrap();
    let scores = scores(&results).unwrap();
    assert_eq!((report.verdict, scores[0].value, scores[0].rows), (Verdict::NoBaseline, Some(0.75), 4));
    assert_eq!(scores[1].per_row, [1.0, 0.0, 0.0, 1.0].map(Some));
    let totals = results.tasks[0].run("keywords").unwrap().totals();
    assert_eq!(
        (totals.input_tokens, totals.output_tokens, totals.cost_usd),
        (Some(80.0), Some(20.0), Some(160e-6))
    );
    assert_eq!(results.tasks[0].output("keywords", "2").unwrap().reply().unwrap().text, "I think it is sad");
    assert!(results.finished >= Some(results.started));
}

#[test]
fn a_run_can_be_spawned_and_driven_by_another_thread() {
    let ((plan, _), out) = (plan(50, "", |text, _| Ok(text.into())), tempdir().unwrap());
    let (options, runtime) = (
        Options::new(out.path()),
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
    );
    let task = runtime.spawn(async move {
        assert_eq!(estimate(&plan, &options, Duration::ZERO).await?.models[0].requests, 50);
        rescore(run(&plan, options).await?.0).await
    });
    let results = std::thread::spawn(move || runtime.block_on(task)).join().unwrap().unwrap().unwrap();
    assert_eq!(scores(&results).unwrap()[0].value, Some(1.0));
}

#[tokio::test(start_paused = true)]
async fn waits_double_up_to_the_longest_and_attempts_are_counted() {
    let script: Script =
        |text, nth| if nth < 4 { Err(FaultKind::Transient.because("busy")) } else { Ok(text.into()) };
    let (plan, backend) = plan(1, "retry: {base_delay: 10, max_delay: 30}", script);
    let (results, report) = evaluate(&plan).await;
    assert_eq!((report.scores[0].value, report.requests.sent), (Some(1.0), 1));
    assert_eq!(results.tasks[0].output("m", "1").unwrap().calls[0].retries, 4);
    let gaps = backend.gaps();
    assert_eq!(gaps.len(), 4);
    for (gap, full) in gaps.into_iter().zip([10.0, 20.0, 30.0, 30.0]) {
        assert!((full / 2.0..=full + 0.01).contains(&gap), "{gap} for {full}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pace_is_kept() {
    let (plan, backend) =
        plan(30, "models: [{id: own/m, requests_per_minute: 30}]", |text, _| Ok(text.into()));
    assert_eq!(evaluate(&plan).await.1.scores[0].value, Some(1.0));
    let gaps = backend.gaps();
    assert!(gaps.len() == 29 && gaps.iter().all(|gap| (1.99..2.1).contains(gap)), "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn a_told_wait_is_kept_and_a_bad_key_is_not_retried() {
    let (told, backend) = plan(1, "", |text, nth| match nth {
        0 => Err(Fault { wait: Some(Duration::from_secs(90)), ..FaultKind::Throttled.because("slow down") }),
        _ => Ok(text.into()),
    });
    assert_eq!(evaluate(&told).await.1.scores[0].value, Some(1.0));
    assert!(matches!(backend.gaps()[..], [gap] if (90.0..100.0).contains(&gap)));

    let (refused, backend) = plan(100, "", |_, _| Err(FaultKind::BadAccount.because("wrong key")));
    assert_eq!(evaluate(&refused).await.1.verdict, Verdict::Incomplete);
    assert!(backend.gaps().len() < 8);
}

#[tokio::test(start_paused = true)]
async fn progress_counts_every_row_and_a_later_run_asks_only_for_the_rest() {
    let (plan, _) = plan(10, "retry: {max_attempts: 2}", |text, nth| match (text, nth) {
        ("q3", ..2) => Err(FaultKind::Transient.because("busy")),
        ("q4", _) => Err(FaultKind::Rejected.because("too long")),
        _ => Ok(text.into()),
    });
    let (last, out) = (Arc::new(Mutex::new(Progress::default())), tempdir().unwrap());
    let heard = last.clone();
    let observer = Arc::new(move |event: Event| {
        if let Event::Done { progress, .. } = event {
            *heard.lock().unwrap() = progress;
        }
    });
    let (results, _) = run(&plan, Options { observer, ..Options::new(out.path()) }).await.unwrap();
    assert_eq!(*last.lock().unwrap(), Progress { done: 10, failed: 2, total: 10 });
    let first = &results.tasks[0].runs[0];
    assert_eq!((first.totals().failed, first.totals().unreached), (1, 1));
    assert_eq!(first.model_versions(), ["served-1"].into());

    let options = Options { cached: (&results).into(), ..Options::new(out.path().join("other")) };
    let (_, report) = run(&plan, options).await.unwrap();
    assert_eq!((report.requests.sent, report.scores[0].value), (1, Some(0.9)));
}

#[tokio::test]
async fn stored_answers_are_scored_again_with_no_request() {
    let script: Script =
        |text, _| Ok(if text.contains("rubric") { "Score: 4".into() } else { format!("{text} or so") });
    let (plan, backend) = plan(3, "metrics: [exact_match, {name: llm_judge, model: own/judge}]", script);
    let (mut results, _) = evaluate(&plan).await;
    backend.gaps();
    results.tasks[0].metrics[0] = MetricSpec::named("token_f1");
    let mut results = rescore(results).await.unwrap();
    assert_eq!(
        scores(&results).unwrap().iter().map(|score| score.value).collect::<Vec<_>>(),
        [Some(0.5), Some(0.75)]
    );
    assert!(export::markdown(&results).unwrap().contains("50.0"));

    results.tasks[0].metrics[1].options.insert("rubric".into(), "Be kind.".into());
    assert!(
        matches!(rescore(results).await, Err(Error::Results(message)) if message.contains("yet to rate row 1"))
    );
    assert!(backend.asked.lock().unwrap().is_empty());
}

#[test]
fn a_prompt_and_a_mapping_name_their_columns() {
    let config = "mapping: {input: input, context: note, expected: expected_output}\n\
                  prompt: {system: 'On {input}', user: '{note} {note}'}";
    let task = &plan(1, config, |text, _| Ok(text.into())).0.tasks[0];
    let prompt = Prompt::new(&task.prompt, &task.dataset.layout, false).unwrap();
    assert_eq!(prompt.variables(), ["note", "input"]);
    assert_eq!(prompt.opening(&task.dataset.records[0]).unwrap().text(), "On q0\n\nn n");
    assert_eq!(task.dataset.layout.columns(), ["input", "note", "expected_output"]);
}
