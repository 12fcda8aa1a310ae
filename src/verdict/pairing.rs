//! Which row, and which target, of the baseline each one of this run is compared with.

mod partners;
mod rows;

use std::collections::HashSet;

use indexmap::IndexSet;

use super::gate::Method;
use crate::call::{Target, Trust};
use crate::data::{Dataset, Record};
use crate::results::{Results, Run, State, TaskResults, Trial};

/// A task of the baseline, lined up with one of this run.
pub struct Lineup<'a> {
    /// The position of this run's task.
    pub task: usize,
    /// The baseline's task.
    pub base: &'a TaskResults,
    /// For each of this run's rows, the baseline's.
    pub base_rows: Vec<Option<usize>>,
    /// The baseline's rows that are gone.
    pub removed: Vec<usize>,
    /// For each of this run's targets, the baseline's.
    pub partners: Vec<Option<Partner<'a>>>,
}

/// The baseline's side of a comparison.
#[derive(Clone, Copy)]
pub struct Partner<'a> {
    /// Its stored answers.
    pub run: &'a Run,
    /// Who can be asked again.
    pub method: Method,
}

impl<'a> Lineup<'a> {
    /// Each task of `results` against each of the baseline's that holds a partner of one of its targets.
    /// No one is to be asked again until the caller says so.
    pub fn all(baseline: &'a Results, results: &Results) -> Vec<Self> {
        let mut lineups: Vec<Self> = Vec::new();
        for (at, (task, partners)) in results.tasks.iter().zip(partners::of(baseline, results)).enumerate() {
            let bases: IndexSet<usize> = partners.iter().flatten().map(|(base, _)| *base).collect();
            for position in bases {
                let base = &baseline.tasks[position];
                let (base_rows, mut removed) = rows::pair_rows(&base.dataset, &task.dataset);
                removed.retain(|_| results.state != State::Partial);
                let here = |partner: &Option<(usize, &'a Run)>| {
                    partner
                        .filter(|(base, _)| *base == position)
                        .map(|(_, run)| Partner { run, method: Method::FirstAnswers })
                };
                lineups.push(Self {
                    task: at,
                    base,
                    base_rows,
                    removed,
                    partners: partners.iter().map(here).collect(),
                });
            }
        }
        lineups
    }

    /// The lineup and the partner of a task's target, both given by position.
    pub fn of_target<'l>(lineups: &'l [Self], task: usize, target: usize) -> Option<(&'l Self, Partner<'a>)> {
        lineups[lineups.partition_point(|lineup| lineup.task < task)..]
            .iter()
            .take_while(|lineup| lineup.task == task)
            .find_map(|lineup| Some((lineup, lineup.partners[target]?)))
    }

    /// This run's rows that the baseline lacks.
    pub fn added(&self) -> impl Iterator<Item = usize> {
        self.base_rows.iter().enumerate().filter(|(_, base_row)| base_row.is_none()).map(|(row, _)| row)
    }

    /// Each paired row of `dataset`: its position, then the baseline's record, then its own.
    pub fn records<'b>(
        &'b self,
        dataset: &'b Dataset,
    ) -> impl Iterator<Item = (usize, &'b Record, &'b Record)> {
        let rows = self.base_rows.iter().zip(&dataset.records).enumerate();
        rows.filter_map(|(row, (base_row, record))| {
            Some((row, &self.base.dataset.records[(*base_row)?], record))
        })
    }

    /// The rows of `dataset` whose expected answer has changed.
    pub fn relabelled(&self, dataset: &Dataset) -> Vec<usize> {
        let differs =
            |old: &Record, new: &Record| old.expected.iter().zip(&new.expected).any(|(old, new)| old != new);
        self.records(dataset).filter(|(_, old, new)| differs(old, new)).map(|(row, ..)| row).collect()
    }
}

impl<'a> Partner<'a> {
    /// Whose prices apply to the base's answers. Correcting a model's price must move both sides alike.
    pub fn priced_like<'b>(&self, candidate: &'b Target) -> &'b Target
    where
        'a: 'b,
    {
        let name = |target: &'b Target| target.model.as_ref().map(|model| (&model.provider, &model.name));
        if name(candidate) == name(&self.run.target) { candidate } else { &self.run.target }
    }

    /// The version that the provider now serves under the base's model name, if the base's answers are of another.
    pub fn new_model_version<'b>(&self, run: &'b Run) -> Option<&'b str>
    where
        'a: 'b,
    {
        let versions =
            |run: &'b Run| run.trials.iter().filter_map(|trial| trial.reply()?.model_version.as_deref());
        let name = |run: &'b Run| run.target.model.as_ref().map(|model| (&model.name, model.address));
        let known: HashSet<&str> = versions(self.run).collect();
        let is_comparable =
            self.run.target.trust == Trust::Pinned && name(run) == name(self.run) && !known.is_empty();
        versions(run).filter(|version| is_comparable && !known.contains(version)).max()
    }

    /// Whether `trial` and the base's may have been put to different code or different requests.
    pub fn may_differ(&self, trial: &Trial, base_trial: &Trial) -> bool {
        self.run.target.trust == Trust::Opaque || !trial.asks_same_as(base_trial)
    }
}
