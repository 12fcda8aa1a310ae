//! A classifier's counts, and its scores. A tally is the numbers of the expected and the answered class, and a sum
//! is the [`Counts`] of each class.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ngrams::ratio;
use super::{Fraction, Tally};

/// The class number of an answer that is none of the classes.
pub const NO_CLASS: f64 = -1.0;

/// How many trials expected a class, answered it, and did both.
pub type Counts = [f64; 3];

/// One of the scores of a class.
pub type Measure = fn(Counts) -> Fraction;
pub const PRECISION: Measure = |[_, answered, right]| [right, answered];
pub const RECALL: Measure = |[expected, _, right]| [right, expected];
pub const F1: Measure = |[expected, answered, right]| [2.0 * right, expected + answered];

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Average {
    #[default]
    Macro,
    Micro,
    Weighted,
}

impl Average {
    pub fn of(self, classes: impl Iterator<Item = Counts>, measure: Measure) -> Fraction {
        let term = |counts @ [expected, ..]: Counts| match self {
            Self::Macro => [share(measure(counts)), 1.0],
            Self::Weighted => [expected * share(measure(counts)), expected],
            Self::Micro => measure(counts),
        };
        classes.map(term).fold([0.0; 2], |sum, term| [sum[0] + term[0], sum[1] + term[1]])
    }
}

pub fn share([part, whole]: Fraction) -> f64 {
    ratio(part, whole)
}

/// Adds a tally to a sum that has room for its classes.
pub fn count(sum: &mut [f64], tally: &[f64], weight: f64) {
    let &[expected, answered] = tally else { return };
    let classes: &mut [Counts] = sum.as_chunks_mut().0;
    // Resampling spends its time here. `NO_CLASS` wraps round to a position past the end.
    let position = |class: f64| class as i32 as usize;
    if let Some([as_expected, _, as_both]) = classes.get_mut(position(expected)) {
        *as_expected += weight;
        *as_both += weight * f64::from(expected == answered);
    }
    if let Some([_, as_answered, _]) = classes.get_mut(position(answered)) {
        *as_answered += weight;
    }
}

/// The number and the counts of each class that some tallies name, or else of every class.
pub fn named<'a>(
    sum: &'a [f64],
    tallies: Option<&[&Tally]>,
) -> impl Iterator<Item = (usize, Counts)> + use<'a> {
    let all: &[Counts] = sum.as_chunks().0;
    let numbers =
        tallies.into_iter().flatten().flat_map(|tally| tally.iter()).filter(|class| **class != NO_CLASS);
    let mut named: Vec<usize> = numbers.map(|&class| class as usize).collect();
    named.sort_unstable();
    named.dedup();
    let every = 0..if tallies.is_none() { all.len() } else { 0 };
    every.chain(named).filter_map(|class| Some((class, *all.get(class)?)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_tally_moves_only_the_terms_of_the_classes_that_it_names(pairs in prop::collection::vec((0..6, -1..6), 1..20)) {
            let tallies: Vec<Tally> = pairs.into_iter().map(|pair| <[i32; 2]>::from(pair).map(f64::from).into()).collect();
            let [before, after] = [&tallies[1..], &tallies[..]].map(|tallies| {
                let mut sum = vec![0.0; 18];
                tallies.iter().for_each(|tally| count(&mut sum, tally, 1.0));
                sum
            });
            for average in [Average::Macro, Average::Micro, Average::Weighted] {
                let change = |among| {
                    let [old, new] = [&before, &after].map(|sum| average.of(named(sum, among).map(|(_, counts)| counts), F1));
                    [new[0] - old[0], new[1] - old[1]]
                };
                let touched = [&tallies[0]; 2];
                let (whole, part) = (change(None), change(Some(&touched)));
                prop_assert!((whole[0] - part[0]).abs() + (whole[1] - part[1]).abs() < 1e-9);
            }
        }
    }
}
