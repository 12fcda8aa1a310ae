//! One side of a comparison, and the asking of it.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{Event, Observer};
use crate::call::{Access, Call, Endpoint, Fingerprint, Outcome, Target, provider};
use crate::data::{Dataset, Record};
use crate::results::{Draw, Run, Scoring, Trial, trials_of};
use crate::runner::{Lane, Runner};
use crate::secrets::Scrubber;
use crate::solver::{self, Prompt, PromptSpec};
use crate::verdict::Lineup;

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
        Self { row, draw: Draw::default(), salt: Fingerprint::default() }
    }

    pub fn occasion(&self) -> Vec<u8> {
        [&[self.draw.retest], &self.draw.repeat.to_le_bytes()[..], self.salt.as_ref()].concat()
    }
}

/// A target that can be asked about this run's rows.
pub struct Side<'a> {
    pub lane: Lane,
    records: &'a [Record],
    /// None for a base whose prompt needs a column that this run's rows lack.
    prompt: Option<Prompt>,
    /// For a base, its own rows and prompt, so that it is asked exactly what it was asked before.
    stored: Option<(&'a Lineup<'a>, Prompt)>,
}

impl<'a> Side<'a> {
    pub fn new(
        runner: &Runner,
        target: &Target,
        access: &Access,
        prompt: &PromptSpec,
        dataset: &'a Dataset,
    ) -> Self {
        let prompt = Prompt::new(prompt, &dataset.layout).ok();
        Self { lane: runner.lane(target, access), records: &dataset.records, prompt, stored: None }
    }

    /// The baseline's target, if it is pinned and its address is one that the present config vouches for.
    pub fn revived(
        runner: &Runner,
        partner: &Run,
        lineup: &'a Lineup<'a>,
        dataset: &'a Dataset,
        endpoints: &[Endpoint],
        limits: Option<&Access>,
    ) -> Option<Self> {
        let target = &partner.target;
        let access = provider::revive(target, endpoints, limits)?;
        let stored = (lineup, Prompt::new(&lineup.base.prompt, &lineup.base.dataset.layout).ok()?);
        // Where a secret was scrubbed from the stored prompt or rows, the old requests cannot be made again.
        let is_faithful = lineup.base.dataset.records.iter().enumerate().all(|(row, record)| {
            let fingerprint =
                stored.1.request(record).fingerprint(target.identity, &Job::first(row).occasion());
            let first_call = trials_of(&partner.trials, row).first().and_then(|trial| trial.calls.first());
            first_call.is_some_and(|call| call.fingerprint == fingerprint)
        });
        is_faithful.then(|| Self {
            stored: Some(stored),
            ..Self::new(runner, target, &access, &lineup.base.prompt, dataset)
        })
    }

    /// The fingerprint of a job's first request, if this side can be asked about its row.
    pub fn fingerprint(&self, target: &Target, job: &Job) -> Option<Fingerprint> {
        let (prompt, record) = self.question(job.row)?;
        Some(prompt.request(record).fingerprint(target.identity, &job.occasion()))
    }

    /// Makes the trials. Those still unreached get more rounds, as long as the round before got an answer.
    pub async fn ask(
        &self,
        mut jobs: Vec<Job>,
        runner: &Runner,
        scoring: &Scoring<'_>,
        observer: &Observer,
    ) -> Vec<Trial> {
        let mut trials = Vec::with_capacity(jobs.len());
        observer(Event::Planned(jobs.len()));
        loop {
            self.lane.try_again();
            let answers_before = self.lane.answers();
            let attempt = |job: Job| async move {
                let (prompt, record) = self.question(job.row)?;
                Some((job, solver::solve(prompt, record, runner, &self.lane, &job.occasion()).await))
            };
            let mut answers = stream::iter(jobs).map(attempt).buffer_unordered(WINDOW);
            let mut unreached = Vec::new();
            while let Some(answer) = answers.next().await {
                match answer.map(|(job, calls)| (job, Trial::scored(job.row, job.draw, calls, scoring))) {
                    Some((job, trial)) if trial.unreached().is_some() => unreached.push((job, trial)),
                    answer => {
                        trials.extend(answer.map(|(_, trial)| trial));
                        observer(Event::Done);
                    }
                }
            }
            if unreached.is_empty() || self.lane.answers() == answers_before || !runner.allows_more_rounds() {
                trials.extend(unreached.into_iter().map(|(_, trial)| trial));
                trials.sort_unstable_by_key(|trial| (trial.row, trial.draw));
                return trials;
            }
            // In reverse, so that a block of rows that always fails does not stand in front of the rest again.
            jobs = unreached.into_iter().rev().map(|(job, _)| job).collect();
        }
    }

    fn question(&self, row: usize) -> Option<(&Prompt, &Record)> {
        let stored = self.stored.as_ref().and_then(|(lineup, prompt)| {
            Some((prompt, &lineup.base.dataset.records[lineup.base_rows[row]?]))
        });
        stored.or_else(|| Some((self.prompt.as_ref()?, &self.records[row])))
    }
}

/// The trial of a row whose answer is in the data.
pub fn recorded(row: usize, answer: Option<&str>, scoring: &Scoring, scrubber: &Scrubber) -> Trial {
    let record = &scoring.records[row];
    let parts = ["recorded", &record.id, answer.unwrap_or_default()]
        .into_iter()
        .chain(record.fields.iter().map(String::as_str));
    let outcome = match answer {
        Some(answer) => Outcome::Answered(scrubber.clean(answer).into_owned().into()),
        None => Outcome::Unreached("the file of answers has no row with this id".into()),
    };
    Trial::scored(
        row,
        Draw::default(),
        vec![Arc::new(Call::new(Fingerprint::of(parts), outcome, None))],
        scoring,
    )
}
