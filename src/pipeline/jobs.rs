//! Trials to make, and the making of many at once.

use futures_util::{StreamExt, stream};

use super::marking::Marker;
use super::{Event, Observer, Progress};
use crate::call::{Fingerprint, Message, Target};
use crate::results::{Draw, Trial};
use crate::runner::Lane;
use crate::solver::Exchange;

/// How many trials are under way at once, waiting ones included. This bounds memory, not concurrency.
const WINDOW: usize = 2048;

/// A trial to make.
#[derive(Clone, Copy)]
pub struct Job {
    pub row: usize,
    pub draw: Draw,
    /// Sets an answer apart from stored ones to the same request, where it has to be a fresh one.
    pub salt: Fingerprint,
}

impl Job {
    /// Each repeat of a row's answer in one round.
    pub fn repeated(
        row: usize,
        retest: u8,
        target: &Target,
        salt: Fingerprint,
    ) -> impl Iterator<Item = Self> + use<> {
        (0..target.repeats).map(move |repeat| Self { row, draw: Draw { retest, repeat }, salt })
    }

    pub fn first(row: usize) -> Self {
        Self::unsalted(row, Draw::default())
    }

    pub fn unsalted(row: usize, draw: Draw) -> Self {
        Self { row, draw, salt: Fingerprint::default() }
    }

    pub fn occasion(&self) -> [u8; 19] {
        let mut bytes = [self.draw.retest; 19];
        bytes[1..3].copy_from_slice(&self.draw.repeat.to_le_bytes());
        bytes[3..].copy_from_slice(self.salt.as_ref());
        bytes
    }
}

/// Where the answers to jobs come from.
pub trait Respondent {
    /// The calls that answer a job, if it can be answered.
    async fn answer(&self, job: Job) -> Option<Exchange>;

    /// Every message of a row's conversation.
    fn transcript(&self, row: usize, exchange: &Exchange) -> Vec<Message>;

    /// The lanes that it asks.
    fn lanes(&self) -> Vec<&Lane> {
        Vec::new()
    }
}

/// Makes and scores the trials. Those still unreached get more rounds, as long as the round before got an answer.
pub async fn make(
    mut jobs: Vec<Job>,
    respondent: &impl Respondent,
    marker: &Marker<'_>,
    observer: &Observer,
) -> Vec<Trial> {
    let lanes: Vec<&Lane> = respondent.lanes().into_iter().chain(marker.lanes()).collect();
    let answers = || lanes.iter().map(|lane| lane.answers()).sum::<u64>();
    // Scoring stored answers is over too soon to report on.
    let tell = |event: Event| {
        if !lanes.is_empty() {
            observer(event)
        }
    };
    let reads_conversation = marker.reads_conversation();
    let attempt = |job: Job| async move {
        let exchange = respondent.answer(job).await?;
        let conversation =
            if reads_conversation { respondent.transcript(job.row, &exchange) } else { Vec::new() };
        Some((
            job,
            marker.mark(Trial::new(job.row, job.draw, exchange), &conversation, &job.occasion()).await,
        ))
    };
    let mut trials = Vec::with_capacity(jobs.len());
    let mut progress = Progress { total: jobs.len(), ..Progress::default() };
    let mut end = |trial: Trial| {
        progress.done += 1;
        progress.failed += usize::from(trial.failure().or(trial.unreached()).is_some());
        let (model, row) = (&marker.priced_like.label, &marker.records[trial.row].id);
        tell(Event::Done { model, row, trial: &trial, progress });
        trials.push(trial);
    };
    tell(Event::Planned(jobs.len()));
    let mut is_repeat = false;
    loop {
        lanes.iter().for_each(|lane| lane.begin_round(is_repeat));
        let (answers_before, mut unreached) = (answers(), Vec::new());
        let mut attempts = stream::iter(jobs).map(attempt).buffer_unordered(WINDOW);
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Some((job, trial)) if trial.unreached().is_some() => unreached.push((job, trial)),
                Some((_, trial)) => end(trial),
                None => {}
            }
        }
        if unreached.is_empty() || answers() == answers_before || !marker.runner.allows_more_rounds() {
            unreached.into_iter().for_each(|(_, trial)| end(trial));
            trials.sort_unstable_by_key(|trial| (trial.row, trial.draw));
            marker.combine_repeats(&mut trials);
            return trials;
        }
        // In reverse, so that a block of rows that always fails does not stand in front of the rest again.
        (jobs, is_repeat) = (unreached.into_iter().rev().map(|(job, _)| job).collect(), true);
    }
}
