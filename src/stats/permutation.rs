//! A permutation test on a sum of independent terms, computed and not sampled.
//!
//! Each term's possible values are few, so the sum's distribution is their convolution. That needs no
//! seed, and gives the very small p-values that a report with many slices must tell apart.

use statrs::distribution::{ContinuousCDF, Normal};

use super::EPSILON;

/// With more terms than this, their sum is as good as normal.
const MOST_EXACT_TERMS: usize = 300;
/// Terms are rounded to a grid, the observed ones too, so the test stays exact for the rounded sum.
const STEPS_PER_DEVIATION: f64 = 50.0;
/// For a p-value that is read to three decimals.
const FINE_STEPS_PER_DEVIATION: f64 = 500.0;
const NEGLIGIBLE_CHANCE: f64 = 1e-14;

/// One term of the sum.
pub struct Shuffled {
    /// Its value as it was seen.
    pub observed: f64,
    /// Its value under each equally likely shuffle, the observed one included.
    pub possible: Vec<f64>,
}

impl Shuffled {
    /// A difference that could as well have had the other sign.
    pub fn flipped(difference: f64) -> Self {
        Self { observed: difference, possible: vec![difference, -difference] }
    }

    fn mean(&self) -> f64 {
        super::mean(self.possible.iter().copied()).unwrap_or(0.0)
    }

    fn variance(&self) -> f64 {
        let mean = self.mean();
        super::mean(self.possible.iter().map(|value| (value - mean).powi(2))).unwrap_or(0.0)
    }
}

/// The chance that shuffling gives a sum at least as large as the observed one.
pub fn p_value(terms: impl IntoIterator<Item = Shuffled>) -> f64 {
    tail(terms, STEPS_PER_DEVIATION)
}

/// The chance that random signs give these differences a sum at least as far from 0.
pub fn two_sided_p_value(differences: &[f64]) -> f64 {
    let direction = differences.iter().sum::<f64>().signum();
    let terms = differences.iter().map(|difference| Shuffled::flipped(direction * difference));
    (2.0 * tail(terms, FINE_STEPS_PER_DEVIATION)).min(1.0)
}

fn tail(terms: impl IntoIterator<Item = Shuffled>, steps_per_deviation: f64) -> f64 {
    let terms: Vec<_> = terms.into_iter().filter(|term| term.variance() > EPSILON * EPSILON).collect();
    if terms.is_empty() {
        return 1.0;
    }
    let deviation = terms.iter().map(Shuffled::variance).sum::<f64>().sqrt();
    if terms.len() > MOST_EXACT_TERMS {
        let excess: f64 = terms.iter().map(|term| term.observed - term.mean()).sum();
        // Half a typical step stands for the chance of a tie.
        let tie = deviation / (terms.len() as f64).sqrt();
        return Normal::standard().sf((excess - tie) / deviation);
    }
    let rounded = |value: f64| (value * steps_per_deviation / deviation).round() as i64;
    // Hits and misses lie many steps apart, and the steps between them could hold no chance.
    let stride =
        terms.iter().flat_map(|term| &term.possible).fold(0, |so_far, &value| gcd(so_far, rounded(value)));
    let on_grid = |value: f64| rounded(value) / stride.max(1);
    let mut sum = Distribution { lowest: 0, chances: vec![1.0] };
    for term in &terms {
        sum = sum.plus(term.possible.iter().map(|&value| on_grid(value)).collect());
    }
    let observed: i64 = terms.iter().map(|term| on_grid(term.observed)).sum();
    sum.chances.iter().skip((observed - sum.lowest).max(0) as usize).sum()
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// The chance of each whole number from `lowest` up.
struct Distribution {
    lowest: i64,
    chances: Vec<f64>,
}

impl Distribution {
    fn plus(&self, mut values: Vec<i64>) -> Self {
        values.sort_unstable();
        let (least, most) = (values[0], values[values.len() - 1]);
        let mut chances = vec![0.0; self.chances.len() + (most - least) as usize];
        for equal in values.chunk_by(i64::eq) {
            let share = equal.len() as f64 / values.len() as f64;
            for (after, before) in chances[(equal[0] - least) as usize..].iter_mut().zip(&self.chances) {
                *after += before * share;
            }
        }
        let matters = |chance: &f64| *chance > NEGLIGIBLE_CHANCE;
        chances.truncate(chances.iter().rposition(matters).map_or(0, |last| last + 1));
        let skipped = chances.iter().position(matters).unwrap_or(0);
        chances.drain(..skipped);
        Self { lowest: self.lowest + least + skipped as i64, chances }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs(losses: usize, gains: usize) -> f64 {
        let differences = std::iter::repeat_n(1.0, losses).chain(std::iter::repeat_n(-1.0, gains));
        p_value(differences.map(Shuffled::flipped))
    }

    #[test]
    fn flipping_equal_differences_is_the_sign_test() {
        // scipy.stats.binomtest(k, n, alternative="greater")
        assert!((signs(7, 0) - 0.007_812_5).abs() < 1e-12);
        assert!((signs(15, 5) - 0.020_694_733).abs() < 1e-8);
        assert!((signs(225, 175) - 0.007_092).abs() < 2e-4);
        assert_eq!(signs(0, 0), 1.0);
    }

    #[test]
    fn unequal_differences_agree_with_counting_every_flip() {
        let differences = [0.9, 0.45, -0.3, 0.7, 0.15, -0.55, 0.8, 0.35];
        let observed: f64 = differences.iter().sum();
        let flipped = |mask: u32| {
            (0..8).map(|i| differences[i] * if mask >> i & 1 == 1 { -1.0 } else { 1.0 }).sum::<f64>()
        };
        let counted = (0..256).filter(|&mask| flipped(mask) >= observed - 1e-9).count() as f64 / 256.0;
        assert!((p_value(differences.map(Shuffled::flipped)) - counted).abs() < 0.01);
    }
}
