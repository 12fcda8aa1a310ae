//! One or two models' tallies on the same rows, and how far their score could move by luck.
//!
//! It knows only how to add tallies and score the sum, so it serves every metric.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::metric::{Aggregate, Metric, Tally};
use crate::stats::EPSILON;

/// The jackknife leaves out groups of rows past this many, so that its cost does not grow with rows times labels.
const MOST_GROUPS: usize = 4096;

/// A row's tallies, one for each repeat, on each side.
pub type Row<'a, const SIDES: usize> = [Vec<&'a Tally>; SIDES];

/// The statistic is the first side's score, less the second's if there is one.
pub struct Paired<'a, const SIDES: usize> {
    aggregator: &'a dyn Aggregate,
    rows: Vec<Row<'a, SIDES>>,
    random: ChaCha8Rng,
}

/// Each side's summed tallies, and how many they are.
#[derive(Clone)]
struct Sums<'a, const SIDES: usize> {
    aggregator: &'a dyn Aggregate,
    sides: [(Vec<f64>, f64); SIDES],
}

impl<const SIDES: usize> Sums<'_, SIDES> {
    fn add(&mut self, side: usize, tallies: &[&Tally], weight: f64) {
        let (sum, trials) = &mut self.sides[side];
        tallies.iter().for_each(|tally| self.aggregator.add(sum, tally, weight));
        *trials += weight * tallies.len() as f64;
    }

    fn add_row(&mut self, row: &Row<SIDES>, weight: f64) {
        row.iter().enumerate().for_each(|(side, tallies)| self.add(side, tallies, weight));
    }

    fn statistic(&self) -> f64 {
        let scores = self.sides.iter().map(|(sum, trials)| self.aggregator.score(sum, *trials));
        scores.reduce(|first, second| first - second).unwrap_or_default()
    }
}

impl<'a, const SIDES: usize> Paired<'a, SIDES> {
    pub fn new(metric: &'a Metric, mut rows: Vec<Row<'a, SIDES>>, seed: i64) -> Self {
        fn bits<const SIDES: usize>(row: &Row<SIDES>) -> impl Iterator<Item = u64> {
            let numbers = row.iter().flatten().flat_map(|tally| tally.iter().map(|number| number.to_bits()));
            row.iter().map(|side| side.len() as u64).chain(numbers)
        }
        // Sorted first, so that the order of the data has no say.
        rows.sort_unstable_by(|a, b| bits(a).cmp(bits(b)));
        let mut random = ChaCha8Rng::seed_from_u64(seed.cast_unsigned());
        rows.shuffle(&mut random);
        Self { aggregator: metric.aggregator(), rows, random }
    }

    /// The jackknife's pseudo-values, which vary as the rows of a mean would.
    pub fn pseudo_values(&self) -> Vec<f64> {
        let (mut sums, count) = (self.total(), self.rows.len());
        let (whole, groups) = (sums.statistic(), count.min(MOST_GROUPS));
        let leave_out = |group: usize| {
            let rows = &self.rows[group * count / groups..(group + 1) * count / groups];
            rows.iter().for_each(|row| sums.add_row(row, -1.0));
            let without = sums.statistic();
            rows.iter().for_each(|row| sums.add_row(row, 1.0));
            whole + (groups - 1) as f64 * (whole - without)
        };
        if groups > 1 { (0..groups).map(leave_out).collect() } else { vec![whole] }
    }

    fn nothing(&self) -> Sums<'a, SIDES> {
        Sums { aggregator: self.aggregator, sides: std::array::from_fn(|_| (Vec::new(), 0.0)) }
    }

    fn total(&self) -> Sums<'a, SIDES> {
        let mut sums = self.nothing();
        self.rows.iter().for_each(|row| sums.add_row(row, 1.0));
        sums
    }
}

impl Paired<'_, 2> {
    /// The chance of a difference this large, either way, if each row's answers were swapped at random.
    pub fn permutation_test(mut self, resamples: u32) -> f64 {
        let observed = self.total().statistic();
        let mut alike = self.nothing();
        self.rows.extract_if(.., |[first, second]| first == second).for_each(|row| alike.add_row(&row, 1.0));
        share_as_large(observed, resamples, || {
            let mut sums = alike.clone();
            for [first, second] in &self.rows {
                let side = usize::from(self.random.random::<bool>());
                sums.add(side, first, 1.0);
                sums.add(1 - side, second, 1.0);
            }
            sums.statistic()
        })
    }

    /// The chance that rows drawn with replacement move the difference by as much as its own size.
    pub fn bootstrap_test(mut self, resamples: u32) -> f64 {
        let (observed, count) = (self.total().statistic(), self.rows.len());
        share_as_large(observed, resamples, || {
            let (mut sums, mut draws) = (self.nothing(), vec![0_u32; count]);
            (0..count).for_each(|_| draws[self.random.random_range(0..count)] += 1);
            for (row, times) in self.rows.iter().zip(draws).filter(|(_, times)| *times > 0) {
                sums.add_row(row, times.into());
            }
            sums.statistic() - observed
        })
    }
}

/// What was observed counts as one more draw, so the share is never 0.
fn share_as_large(observed: f64, resamples: u32, mut draw: impl FnMut() -> f64) -> f64 {
    let as_large =
        (0..resamples).filter(|_| draw().abs() >= observed.abs() * (1.0 - EPSILON) - EPSILON.powi(2));
    (as_large.count() + 1) as f64 / f64::from(resamples + 1)
}
