//! One or two models' tallies on the same rows, and how far their score could move by luck.
//!
//! It knows only how to add tallies and score the sum, so it serves every metric.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::metric::{Aggregate, Tally};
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
    pub fn new(aggregator: &'a dyn Aggregate, mut rows: Vec<Row<'a, SIDES>>, seed: i64) -> Self {
        fn bits<const SIDES: usize>(row: &Row<SIDES>) -> impl Iterator<Item = u64> {
            let numbers = row.iter().flatten().flat_map(|tally| tally.iter().map(|number| number.to_bits()));
            row.iter().map(|side| side.len() as u64).chain(numbers)
        }
        // Sorted first, so that the order of the data has no say.
        rows.sort_unstable_by(|a, b| bits(a).cmp(bits(b)));
        let mut random = ChaCha8Rng::seed_from_u64(seed.cast_unsigned());
        rows.shuffle(&mut random);
        Self { aggregator, rows, random }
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
        let (total, mut alike) = (self.total(), self.nothing());
        self.rows
            .extract_if(.., |[first, second]| first == second)
            .for_each(|[own, _]| alike.add(0, &own, 1.0));
        share_as_large(total.statistic(), resamples, || {
            let mut sums = alike.clone();
            for rows in self.rows.chunks(u64::BITS as usize) {
                let coins: u64 = self.random.random();
                rows.iter()
                    .enumerate()
                    .for_each(|(at, row)| sums.add(0, &row[(coins >> at & 1) as usize], 1.0));
            }
            // The second side holds all that the first does not, which spares half the adding.
            let part = |sum: &[f64], at: usize| sum.get(at).copied().unwrap_or_default();
            let ([(a, of_a), (b, of_b)], (first, of_first)) = (&total.sides, &sums.sides[0]);
            let rest = (0..a.len().max(b.len())).map(|at| part(a, at) + part(b, at) - part(first, at));
            sums.sides[1] = (rest.collect(), of_a + of_b - of_first);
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
    let as_large = (0..resamples).filter(|_| draw().abs() >= observed.abs() - EPSILON);
    (as_large.count() + 1) as f64 / f64::from(resamples + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::metric::Mean;
    use crate::stats::Moments;

    /// Hits over tries, which is no mean of rows.
    struct Ratio;

    impl Aggregate for Ratio {
        fn score(&self, sum: &[f64], _: f64) -> f64 {
            sum[0] / sum[1]
        }
    }

    fn paired<'a>(aggregator: &'a dyn Aggregate, tallies: &'a [[Tally; 2]]) -> Paired<'a, 2> {
        Paired::new(aggregator, tallies.iter().map(|[own, other]| [vec![own], vec![other]]).collect(), 1)
    }

    fn tallies(hits: &[(u8, u8, u8)]) -> Vec<[Tally; 2]> {
        let tally = |hits: u8, tries: u8| -> Tally { Box::new([hits.into(), tries.into()]) };
        hits.iter().map(|&(own, other, tries)| [tally(own, tries), tally(other, tries + own)]).collect()
    }

    #[test]
    fn swapping_at_random_agrees_with_counting_every_swap() {
        let rows = tallies(&[(3, 1, 4), (5, 5, 9), (2, 3, 3), (7, 2, 8), (0, 0, 2), (1, 4, 6), (6, 3, 7)]);
        let swapped = |mask: usize| {
            let sum = |side: usize, part: usize| -> f64 {
                rows.iter().enumerate().map(|(at, row)| row[side ^ (mask >> at & 1)][part]).sum()
            };
            (sum(0, 0) / sum(0, 1) - sum(1, 0) / sum(1, 1)).abs()
        };
        let counted = (0..128).filter(|&mask| swapped(mask) >= swapped(0) - EPSILON).count() as f64 / 128.0;
        let sampled = paired(&Ratio, &rows).permutation_test(10_000);
        assert!(counted > 0.05 && (sampled - counted).abs() < 0.015, "{sampled} {counted}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

        #[test]
        fn the_order_of_the_rows_has_no_say(hits in prop::collection::vec((0..5_u8, 0..5_u8, 5..9_u8), 2..20)) {
            let mut rows = tallies(&hits);
            let all = |rows: &[[Tally; 2]]| {
                let paired = || paired(&Ratio, rows);
                (paired().pseudo_values(), paired().permutation_test(100), paired().bootstrap_test(100))
            };
            let before = all(&rows);
            rows.reverse();
            prop_assert_eq!(all(&rows), before);
        }

        #[test]
        fn the_jackknife_of_a_mean_is_its_standard_error(hits in prop::collection::vec((0..5_u8, 0..5_u8, 5..9_u8), 2..20)) {
            let direct: Moments = hits.iter().map(|&(own, other, _)| f64::from(own) - f64::from(other)).collect();
            let jackknife: Moments = paired(&Mean, &tallies(&hits)).pseudo_values().into_iter().collect();
            prop_assert!((jackknife.standard_error().unwrap() - direct.standard_error().unwrap()).abs() < 1e-6);
        }
    }
}
