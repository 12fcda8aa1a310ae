//! What a run would send and cost, found by running it with made-up replies.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use indexmap::IndexMap;
use serde::Serialize;

use super::options::unobserved;
use super::session::Session;
use super::{Options, bout, line_up, start};
use crate::call::{Fingerprint, Reply, Request, Target, Tokens};
use crate::config::{Plan, Task};
use crate::error::Result;
use crate::metric::Metric;
use crate::results::Results;
use crate::runner::{Runner, STARTING_CONCURRENCY, Setup, Unfinished};
use crate::stats::mean;
use crate::sync::lock;

const TOKENS_A_MESSAGE: u32 = 8;
const USUAL_OUTPUT: u32 = 256;

/// What a run's first answers would take, with their judging. Retests come on top, and only after a drop.
#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    /// Each model, program and judge that may be asked.
    pub models: Vec<ModelEstimate>,
    /// Requests that an earlier answer makes needless.
    pub reused: usize,
}

/// What one model would be sent.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelEstimate {
    /// Its label.
    pub label: String,
    /// How many requests.
    pub requests: usize,
    /// Their tokens, by a rule of thumb.
    pub input_tokens: u64,
    /// The tokens of their replies, likewise.
    pub output_tokens: u64,
    /// What they cost in US dollars, if the price is known.
    pub cost_usd: Option<f64>,
    /// How long they take, if concurrency does not grow.
    pub seconds: f64,
}

impl Estimate {
    /// The whole cost in US dollars, unless a price is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        self.models.iter().map(|model| model.cost_usd).sum()
    }

    /// Models are asked side by side, so the slowest sets the time.
    pub fn minutes(&self) -> f64 {
        self.models.iter().map(|model| model.seconds / 60.0).fold(0.0, f64::max)
    }
}

/// Estimates a run with these options, in which a reply takes `latency`. Nothing is sent or written.
pub async fn estimate(plan: &Plan, options: &Options, latency: Duration) -> Result<Estimate> {
    let journal = std::fs::read(options.out.journal()).unwrap_or_default();
    let store = start::store(plan, options, &Unfinished::parse(&journal), &options.out.earlier_calls()?)?;
    let entry = |target: &Target| {
        let estimate =
            ModelEstimate { label: target.label.clone(), cost_usd: Some(0.0), ..Default::default() };
        (target.identity, estimate)
    };
    let models: Arc<Mutex<IndexMap<_, _>>> = Arc::new(Mutex::new(plan.asked().map(entry).collect()));
    let answer_lengths: Arc<Mutex<IndexMap<Fingerprint, u32>>> = Arc::default();
    let (tally, lengths) = (models.clone(), answer_lengths.clone());
    let rehearsal = move |target: &Target, request: &Request, fingerprint: Fingerprint| {
        let tokens = guess_tokens(target, request, lock(&lengths).get(&target.identity).copied());
        lock(&tally)
            .entry(target.identity)
            .and_modify(|model: &mut ModelEstimate| model.add(target, tokens, latency));
        // Each reply differs, or one judge's opinion would serve them all.
        let length = 4 * tokens.output as usize;
        Reply::from(fingerprint.to_string().chars().cycle().take(length.max(12)).collect::<String>())
    };
    let runner = Runner::new(Setup {
        rehearsal: Some(Box::new(rehearsal)),
        ..Setup::new(store, plan.scrubber.clone())
    });

    // Rows that are not stored cannot be made up, so their stand-ins stay.
    let (plan, _) = super::generation::complete(plan, &runner).await;
    let (mut results, observer) = (Results::planned(&plan, None), &unobserved());
    let session = Session { runner: &runner, observer, plan: &plan };
    for (task, results) in plan.tasks.iter().zip(&mut results.tasks) {
        let length = answer_length(task);
        *lock(&answer_lengths) =
            task.targets.iter().filter_map(|target| Some((target.identity, length?))).collect();
        join_all(session.answering(task, results, None)).await;
    }
    lock(&answer_lengths).clear();
    let metrics: Vec<&[Metric]> = plan.tasks.iter().map(|task| &*task.metrics).collect();
    let lineups = line_up(options.baseline.stored(), &results);
    bout::bouts(&mut results, &metrics, &lineups, &runner, observer).await;
    let models = std::mem::take(&mut *lock(&models)).into_values().collect();
    Ok(Estimate { models, reused: runner.finish()?.reused })
}

impl ModelEstimate {
    fn add(&mut self, target: &Target, tokens: Tokens, latency: Duration) {
        self.requests += 1;
        self.input_tokens += u64::from(tokens.input);
        self.output_tokens += u64::from(tokens.output);
        let cost =
            target.price.map(|price| price.of(tokens)).or_else(|| target.model.as_ref()?.list_price(tokens));
        self.cost_usd = self.cost_usd.zip(cost).map(|(so_far, cost)| so_far + cost);
        let slots = target.access().and_then(|access| access.concurrency).unwrap_or(STARTING_CONCURRENCY);
        let spacing =
            target.access().and_then(|access| access.requests_per_minute).map_or(0.0, |rate| 60.0 / rate);
        self.seconds += (latency.as_secs_f64() / slots as f64).max(spacing);
    }
}

/// A little more than the expected answers.
fn answer_length(task: &Task) -> Option<u32> {
    let references = task.dataset.records.iter().filter_map(|record| record.expected.first()?.first());
    mean(references.map(|text| f64::from(count_tokens(text)))).map(|tokens| (1.5 * tokens) as u32 + 16)
}

fn guess_tokens(target: &Target, request: &Request, answer_length: Option<u32>) -> Tokens {
    let input =
        request.messages.iter().map(|message| count_tokens(&message.content) + TOKENS_A_MESSAGE).sum();
    let limit = target
        .model
        .as_ref()
        .and_then(|model| u32::try_from(model.settings.get("max_tokens")?.as_u64()?).ok());
    let is_embedding = target.model.as_ref().is_some_and(|model| model.format.is_embeddings());
    let output = answer_length.into_iter().chain(limit).min().unwrap_or(USUAL_OUTPUT);
    Tokens { input, output: if is_embedding { 0 } else { output } }
}

/// A token for each character of a dense script, such as Chinese, Korean or Thai, and one for four others.
fn count_tokens(text: &str) -> u32 {
    let is_dense = |letter: &char| matches!(letter, '\u{E00}'..='\u{11FF}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..);
    let dense = text.chars().filter(is_dense).count();
    u32::try_from(dense + (text.chars().count() - dense).div_ceil(4)).unwrap_or(u32::MAX)
}
