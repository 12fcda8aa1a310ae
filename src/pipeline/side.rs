//! One side of a comparison: a target that is asked, recorded answers, or a results file's.

use std::sync::Arc;

use super::jobs::{Job, Respondent};
use crate::call::{Call, Fingerprint, Message, Outcome, Role, Target, Trust};
use crate::config::Plan;
use crate::data::{Dataset, Record};
use crate::results::{Run, Trial, firsts, trials_of};
use crate::runner::{Lane, Runner};
use crate::secrets::Scrubber;
use crate::solver::{self, Cast, Exchange, Prompt, PromptSpec};
use crate::verdict::Lineup;

/// A target that can be asked about this run's rows.
pub struct Side<'a> {
    runner: &'a Runner,
    cast: Cast,
    records: &'a [Record],
    /// None for a base whose prompt needs a column that this run's rows lack.
    prompt: Option<Prompt>,
    /// For a base, its own rows and prompt, so that it is asked exactly what it was asked before.
    stored: Option<Stored<'a>>,
}

impl<'a> Side<'a> {
    pub fn new(runner: &'a Runner, target: &Target, prompt: &PromptSpec, dataset: &'a Dataset) -> Self {
        let simulators = prompt.simulators().into_iter().map(|model| runner.lane(model)).collect();
        Self {
            runner,
            cast: Cast { target: runner.lane(target), simulators },
            records: &dataset.records,
            prompt: Prompt::new(prompt, &dataset.layout, target.takes_columns).ok(),
            stored: None,
        }
    }

    /// The baseline's target, if it is pinned, one of `plans` vouches for it, and `rows` can be put to it as they were.
    pub fn revived(
        runner: &'a Runner,
        stored: Stored<'a>,
        dataset: &'a Dataset,
        plans: &[&Plan],
        rows: &[usize],
    ) -> Option<Self> {
        let revive = |target: &Target| plans.iter().find_map(|plan| plan.revive(target));
        let target = revive(&stored.run.target).filter(|target| target.trust == Trust::Pinned)?;
        let prompt = stored
            .lineup
            .base
            .prompt
            .map(&str::to_owned, &|model| revive(model).unwrap_or_else(|| model.clone()));
        if stored.prompt.is_none() || prompt.simulators().iter().any(|model| model.access().is_none()) {
            return None;
        }
        let side = Self { stored: Some(stored), ..Self::new(runner, &target, &prompt, dataset) };
        // Where a secret was scrubbed from the stored prompt or rows, the old requests cannot be made again.
        let is_faithful = |&row: &usize| {
            let before = side.stored.as_ref().and_then(|stored| stored.trials(row).first()?.calls.first());
            before
                .zip(side.fingerprint(&Job::first(row)))
                .is_none_or(|(before, now)| before.fingerprint == now)
        };
        rows.iter().all(is_faithful).then_some(side)
    }

    /// The fingerprint of a job's first request, where that is known before anyone has spoken.
    pub fn fingerprint(&self, job: &Job) -> Option<Fingerprint> {
        let (prompt, record) = self.question(job.row)?;
        Some(prompt.opening(record)?.fingerprint(self.cast.target.target().identity, &job.occasion()))
    }

    fn question(&self, row: usize) -> Option<(&Prompt, &Record)> {
        let stored = self.stored.as_ref().and_then(|stored| stored.question(row));
        stored.or_else(|| Some((self.prompt.as_ref()?, &self.records[row])))
    }
}

impl Respondent for Side<'_> {
    async fn answer(&self, job: Job) -> Option<Exchange> {
        let (prompt, record) = self.question(job.row)?;
        Some(solver::solve(prompt, record, self.runner, &self.cast, &job.occasion()).await)
    }

    fn transcript(&self, row: usize, exchange: &Exchange) -> Vec<Message> {
        transcript(self.question(row), exchange)
    }

    fn lanes(&self) -> Vec<&Lane> {
        [&self.cast.target].into_iter().chain(&self.cast.simulators).collect()
    }
}

/// The answers in a results file, by this run's rows.
pub struct Stored<'a> {
    lineup: &'a Lineup<'a>,
    run: &'a Run,
    trials: &'a [Trial],
    prompt: Option<Prompt>,
}

impl<'a> Stored<'a> {
    pub fn new(lineup: &'a Lineup<'a>, run: &'a Run) -> Self {
        let prompt =
            Prompt::new(&lineup.base.prompt, &lineup.base.dataset.layout, run.target.takes_columns).ok();
        Self { lineup, run, trials: &run.trials, prompt }
    }

    /// The answers that the run's own baseline gave, whose prompt the file does not hold.
    pub fn of_its_base(lineup: &'a Lineup<'a>, run: &'a Run) -> Self {
        Self { lineup, run, trials: &run.base_trials, prompt: None }
    }

    /// The trials on one of this run's rows.
    pub fn trials(&self, row: usize) -> &'a [Trial] {
        self.lineup.base_rows[row].map_or(&[], |base_row| trials_of(self.trials, base_row))
    }

    /// A job for each first answer that there is.
    pub fn first_jobs(&self) -> Vec<Job> {
        let of_row = |row| firsts(self.trials(row)).map(move |trial| Job::unsalted(row, trial.draw));
        (0..self.lineup.base_rows.len()).flat_map(of_row).collect()
    }

    fn question(&self, row: usize) -> Option<(&Prompt, &'a Record)> {
        Some((self.prompt.as_ref()?, &self.lineup.base.dataset.records[self.lineup.base_rows[row]?]))
    }
}

impl Respondent for Stored<'_> {
    async fn answer(&self, job: Job) -> Option<Exchange> {
        let trials = self.trials(job.row);
        Some(trials[trials.binary_search_by_key(&job.draw, |trial| trial.draw).ok()?].exchange())
    }

    fn transcript(&self, row: usize, exchange: &Exchange) -> Vec<Message> {
        transcript(self.question(row), exchange)
    }
}

/// The answers that are in the data.
pub struct Recorded<'a> {
    pub answers: &'a [Option<String>],
    pub records: &'a [Record],
    pub scrubber: &'a Scrubber,
}

impl Recorded<'_> {
    pub fn fingerprint(&self, row: usize) -> Fingerprint {
        let (record, answer) = (&self.records[row], self.answers[row].as_deref().unwrap_or_default());
        Fingerprint::of(
            ["recorded", &record.id, answer].into_iter().chain(record.fields.iter().map(String::as_str)),
        )
    }
}

impl Respondent for Recorded<'_> {
    async fn answer(&self, Job { row, .. }: Job) -> Option<Exchange> {
        let outcome = match &self.answers[row] {
            Some(answer) => Outcome::Answered(self.scrubber.clean(answer).into_owned().into()),
            None => Outcome::Unreached("the file of answers has no row with this id".into()),
        };
        Some(Exchange {
            calls: vec![Arc::new(Call::new(self.fingerprint(row), outcome, None))],
            simulated: Vec::new(),
        })
    }

    fn transcript(&self, _: usize, exchange: &Exchange) -> Vec<Message> {
        transcript(None, exchange)
    }
}

/// Where the questions are not known, the answers alone.
pub fn transcript(
    question: Option<(&Prompt, &Record)>,
    Exchange { calls, simulated }: &Exchange,
) -> Vec<Message> {
    match question {
        Some((prompt, record)) => prompt.transcript(record, calls, simulated),
        None => {
            calls.iter().filter_map(|call| Some(Message::new(Role::Assistant, &call.reply()?.text))).collect()
        }
    }
}
