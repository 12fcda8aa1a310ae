//! Which row, and which target, of the baseline each one of this run is compared with.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::gate::Method;
use crate::call::{Target, Trust};
use crate::data::{Dataset, Record, same_name};
use crate::metric::Scale;
use crate::results::{Results, Run, State, TaskResults, Trial};

/// A task of the baseline, lined up with one of this run.
pub struct Lineup<'a> {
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
    /// Lines a task of `results` up with its namesake in the baseline. No one is to be asked again until the caller says so.
    pub fn find(baseline: &'a Results, results: &Results, task: usize) -> Option<Self> {
        let task = &results.tasks[task];
        let base = baseline
            .tasks
            .iter()
            .find(|base| base.key == task.key)
            .or_else(|| renamed(baseline, results, task))?;
        let (base_rows, mut removed) = pair_rows(&base.dataset, &task.dataset);
        if results.state == State::Partial {
            removed.clear();
        }
        let (left, came) = (without_namesake(base, task), without_namesake(task, base));
        // The best that came takes the place of the best that left, and so on down. Any extra one meets the best.
        let partner = |run: &Run| {
            let partner = match came.iter().position(|other| std::ptr::eq(*other, run)) {
                Some(rank) => left.get(rank).or(left.first()).copied(),
                None => base.runs.iter().find(|other| other.target.label == run.target.label),
            };
            partner.map(|run| Partner { run, method: Method::FirstAnswers })
        };
        Some(Self { base, base_rows, removed, partners: task.runs.iter().map(partner).collect() })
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

/// The baseline's task that `task` was before it got a new key: the one that left and shares most rows with it.
fn renamed<'a>(baseline: &'a Results, results: &Results, task: &TaskResults) -> Option<&'a TaskResults> {
    let left = baseline.tasks.iter().filter(|base| results.tasks.iter().all(|task| task.key != base.key));
    let shared =
        |base: &'a TaskResults| (pair_rows(&base.dataset, &task.dataset).0.iter().flatten().count(), base);
    let (shared, base) = left.map(shared).max_by_key(|(shared, _)| *shared)?;
    (2 * shared > base.dataset.records.len().min(task.dataset.records.len())).then_some(base)
}

/// The runs of `task` whose label `other` lacks, best first.
fn without_namesake<'a>(task: &'a TaskResults, other: &TaskResults) -> Vec<&'a Run> {
    let lacks = |run: &&Run| other.runs.iter().all(|other| other.target.label != run.target.label);
    let mut runs: Vec<&Run> = task.runs.iter().filter(lacks).collect();
    runs.sort_by(|a, b| merit(task, b).total_cmp(&merit(task, a)));
    runs
}

/// A stored run's score on its first metric of quality.
fn merit(task: &TaskResults, run: &Run) -> f64 {
    let metrics = task.scorers().unwrap_or_default();
    let quality = metrics.iter().enumerate().find(|(_, metric)| metric.scale == Scale::Share);
    let firsts = run.trials.iter().filter(|trial| trial.is_first());
    quality
        .and_then(|(at, metric)| metric.aggregate(firsts.filter_map(|trial| trial.scores[at].as_ref())))
        .unwrap_or(0.0)
}

/// Rows pair when their inputs are equal. Among equal inputs the id decides, or else the rest of the row, or else order.
fn pair_rows(base: &Dataset, candidate: &Dataset) -> (Vec<Option<usize>>, Vec<usize>) {
    let columns = shared_inputs(base, candidate);
    let has_ids = base.layout.id.is_some() && candidate.layout.id.is_some();
    let mut matcher = Matcher {
        base: &base.records,
        candidate: &candidate.records,
        base_rows: vec![None; candidate.records.len()],
        is_taken: vec![false; base.records.len()],
    };
    if !columns.is_empty() {
        let inputs = |record, side: usize| inputs_of(record, columns.iter().map(|positions| positions[side]));
        if has_ids {
            matcher.pair_by(|record, side| (&record.id, inputs(record, side)));
        } else {
            matcher.pair_by(|record, side| (&record.fields, &record.expected, inputs(record, side)));
        }
        matcher.pair_by(inputs);
    }
    let removed = (0..base.records.len()).filter(|&row| !matcher.is_taken[row]).collect();
    (matcher.base_rows, removed)
}

fn inputs_of(record: &Record, columns: impl Iterator<Item = usize>) -> Vec<&str> {
    columns.map(|column| &*record.fields[column]).collect()
}

/// The positions, in the base and the candidate, of the input columns that both have. Renamed ones go by order.
fn shared_inputs(base: &Dataset, candidate: &Dataset) -> Vec<[usize; 2]> {
    let (old, new) = (&base.layout.input, &candidate.layout.input);
    let by_name =
        |(at, name): (usize, &String)| Some([old.iter().position(|other| same_name(other, name))?, at]);
    let shared: Vec<_> = new.iter().enumerate().filter_map(by_name).collect();
    if shared.len() < new.len() && old.len() == new.len() && shared.iter().all(|[old, new]| old == new) {
        return (0..new.len()).map(|at| [at, at]).collect();
    }
    shared
}

struct Matcher<'a> {
    base: &'a [Record],
    candidate: &'a [Record],
    base_rows: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Matcher<'a> {
    /// Pairs the rows that are still free and have equal keys, in their order. The base is side 0.
    fn pair_by<Key: Hash + Eq>(&mut self, key: impl Fn(&'a Record, usize) -> Key) {
        let mut free: HashMap<Key, Vec<usize>> = HashMap::new();
        for row in (0..self.base.len()).rev().filter(|&row| !self.is_taken[row]) {
            free.entry(key(&self.base[row], 0)).or_default().push(row);
        }
        for (record, base_row) in
            self.candidate.iter().zip(&mut self.base_rows).filter(|(_, row)| row.is_none())
        {
            *base_row =
                free.get_mut(&key(record, 1)).and_then(Vec::pop).inspect(|&row| self.is_taken[row] = true);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::data::Layout;

    fn dataset(has_ids: bool, rows: &[(&str, &str)]) -> Dataset {
        let record = |&(id, input): &(&str, &str)| Record {
            id: id.into(),
            fields: vec![input.into()],
            ..Record::default()
        };
        let layout =
            Layout { id: has_ids.then(|| "id".into()), input: vec!["input".into()], ..Layout::default() };
        Dataset { layout, records: rows.iter().map(record).collect(), ..Dataset::default() }
    }

    #[test]
    fn an_id_pairs_only_while_the_input_is_the_same() {
        let base = dataset(true, &[("a", "same"), ("b", "same"), ("c", "old"), ("d", "renumbered")]);
        let candidate = dataset(true, &[("b", "same"), ("a", "same"), ("c", "new"), ("e", "renumbered")]);
        assert_eq!(pair_rows(&base, &candidate), (vec![Some(1), Some(0), None, Some(3)], vec![2]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_row_finds_itself_in_any_order(
            (inputs, shuffled) in prop::collection::vec("[a-c]{0,2}", 0..30).prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle()))
        ) {
            let of = |inputs: &[String]| dataset(false, &inputs.iter().map(|input| ("", &**input)).collect::<Vec<_>>());
            let (base_rows, removed) = pair_rows(&of(&inputs), &of(&shuffled));
            prop_assert!(removed.is_empty());
            prop_assert_eq!(base_rows.iter().map(|row| inputs[row.unwrap()].clone()).collect::<Vec<_>>(), shuffled);
        }
    }
}
