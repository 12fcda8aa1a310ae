//! Which row of the baseline each row is.

use std::hash::Hash;

use foldhash::HashMap;

use crate::data::{Dataset, Record, same_name};

/// Rows pair when their inputs are equal. Among equal inputs the id decides, or else the rest of the row, or else order.
pub fn pair_rows(base: &Dataset, candidate: &Dataset) -> (Vec<Option<usize>>, Vec<usize>) {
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
        let mut free: HashMap<Key, Vec<usize>> = HashMap::default();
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
