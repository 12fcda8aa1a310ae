//! Scores trials, with the help of each metric's judge.

use futures_util::future::join_all;

use crate::call::{Call, Fingerprint, Message, Outcome, Target};
use crate::data::Record;
use crate::metric::{Answer, Metric};
use crate::results::Trial;
use crate::runner::{Lane, Runner};

/// Scores the trials of one target.
pub struct Marker<'a> {
    pub runner: &'a Runner,
    /// The rows, with their answer key.
    pub records: &'a [Record],
    metrics: &'a [Metric],
    /// Whose prices apply.
    pub priced_like: &'a Target,
    /// Each with its metric's position.
    judges: Vec<(usize, Lane)>,
}

impl<'a> Marker<'a> {
    pub fn new(
        runner: &'a Runner,
        records: &'a [Record],
        metrics: &'a [Metric],
        priced_like: &'a Target,
    ) -> Self {
        let judge = |(at, metric): (usize, &Metric)| Some((at, runner.lane(metric.spec.judge.as_ref()?)));
        Self {
            runner,
            records,
            metrics,
            priced_like,
            judges: metrics.iter().enumerate().filter_map(judge).collect(),
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.judges.iter().map(|(_, lane)| lane)
    }

    pub fn reads_conversation(&self) -> bool {
        self.metrics.iter().any(Metric::reads_conversation)
    }

    /// The judges' `occasion` is the trial's own, so a retest is judged afresh even where its answer is the same.
    pub async fn mark(&self, mut trial: Trial, conversation: &[Message], occasion: &[u8]) -> Trial {
        if !self.judges.is_empty() && trial.unreached().is_none() {
            Box::pin(self.consult(&mut trial, conversation, occasion)).await;
        }
        let (record, answer) = (&self.records[trial.row], self.answer(&trial, conversation));
        let score = |(at, metric): (usize, &Metric)| match trial.opinion(at).map(|call| call.reply()) {
            _ if trial.unreached().is_some() => None,
            Some(None) => None,
            opinion => metric.score(record, answer, opinion.flatten().map(|reply| &*reply.text)),
        };
        trial.scores = self.metrics.iter().enumerate().map(score).collect();
        trial
    }

    /// Lets each metric make one score of a row's repeats. The trials are in order of row and then of draw.
    pub fn combine_repeats(&self, trials: &mut [Trial]) {
        for (at, metric) in self.metrics.iter().enumerate() {
            let Some(rule) = metric.spec.over_repeats else {
                continue;
            };
            for round in trials.chunk_by_mut(|a, b| (a.row, a.draw.retest) == (b.row, b.draw.retest)) {
                rule.combine(round.iter_mut().filter_map(|trial| trial.scores[at].as_mut()).collect());
            }
        }
    }

    async fn consult(&self, trial: &mut Trial, conversation: &[Message], occasion: &[u8]) {
        let (record, answer) = (&self.records[trial.row], self.answer(trial, conversation));
        let opinions = self.judges.iter().map(|(at, lane)| async move {
            let metric = &self.metrics[*at];
            let call = match metric.question(record, answer) {
                Ok(question) => {
                    let objection = |opinion: &str| metric.scorer().objection(opinion);
                    let call = self.runner.call_for_use(lane, &question?, occasion, &objection).await;
                    // A reply that several metrics share was checked only by the first to ask for it.
                    match call.reply().and_then(|reply| objection(&reply.text)) {
                        Some(reason) => Call::new(call.fingerprint, Outcome::Unreached(reason), None).into(),
                        None => call,
                    }
                }
                Err(error) => {
                    Call::new(Fingerprint::default(), Outcome::Unreached(error.to_string()), None).into()
                }
            };
            Some((*at, call))
        });
        let opinions: Vec<_> = join_all(opinions).await.into_iter().flatten().collect();
        let aides = trial.aides.get_or_insert_default();
        aides.unjudged = opinions.iter().find_map(|(at, call)| {
            let spec = &self.metrics[*at].spec;
            let reason = call.trouble().filter(|_| spec.common.gate)?;
            Some(format!("the judge of `{}`: {reason}", spec.label))
        });
        aides.opinions = opinions;
    }

    fn answer<'t>(&self, trial: &'t Trial, conversation: &'t [Message]) -> Answer<'t> {
        Answer {
            text: trial.reply().map(|reply| &*reply.text),
            conversation,
            spend: trial.spend(self.priced_like),
        }
    }
}
