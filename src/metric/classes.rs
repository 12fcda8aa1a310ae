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
    let right = if expected == answered { expected } else { NO_CLASS };
    for (column, class) in [expected, answered, right].into_iter().enumerate() {
        if let Some(counts) = sum.as_chunks_mut::<3>().0.get_mut(class as usize).filter(|_| class != NO_CLASS)
        {
            counts[column] += weight;
        }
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
