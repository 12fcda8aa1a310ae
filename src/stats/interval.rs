//! The mean of a sample, and how sure it is.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A sample's size, sum and sum of squares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    /// How many values.
    pub count: usize,
    /// Their sum.
    pub sum: f64,
    /// The sum of their squares.
    pub squares: f64,
}

impl Moments {
    /// The mean, or 0 of nothing.
    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// The standard error of the mean. It takes two values.
    pub fn standard_error(&self) -> Option<f64> {
        let count = (self.count > 1).then_some(self.count as f64)?;
        let variance = (self.squares - self.sum * self.mean()).max(0.0) / (count - 1.0);
        Some((variance / count).sqrt())
    }

    /// Half the width of Student's interval.
    pub fn reach(&self, confidence: f64) -> Option<f64> {
        let error = self.standard_error()?;
        // Past this many degrees the curve no longer moves, and statrs loses digits.
        let degrees = (self.count - 1).min(10_000) as f64;
        Some(error * StudentsT::new(0.0, 1.0, degrees).ok()?.inverse_cdf(0.5 + confidence / 2.0))
    }

    /// Student's interval for the mean.
    pub fn interval(&self, confidence: f64) -> Option<(f64, f64)> {
        self.reach(confidence).map(|reach| (self.mean() - reach, self.mean() + reach))
    }
}

/// Wilson's interval for a score from 0 to 1 on `count` values, whose standard error is `error`.
///
/// Values that vary less than hits and misses would count as more of them, as in Korn and Graubard (1998).
pub fn wilson(score: f64, error: f64, count: usize, confidence: f64) -> (f64, f64) {
    let (share, count) = (score.clamp(0.0, 1.0), count.max(1) as f64);
    let of_a_coin = share * (1.0 - share);
    // A few values may be alike by luck, so they are taken to vary somewhat as a coin does.
    let doubt = 3.0 / count;
    let dispersion = (count * (count - 1.0) * error * error + doubt) / (count * of_a_coin + doubt);
    let pull = super::normal_quantile(0.5 - confidence / 2.0).powi(2) * dispersion / count;
    let reach = (pull * of_a_coin + pull * pull / 4.0).sqrt();
    let end = |reach: f64| (share + pull / 2.0 + reach) / (1.0 + pull);
    (end(-reach).clamp(0.0, share), end(reach).clamp(share, 1.0))
}

/// Half the width of the interval of a difference between two scores from 0 to 1, on `count` pairs.
///
/// It allows for one more gap as wide as the widest, as Agresti and Min (2005) do for hits and misses. So two
/// sides that agree on a few pairs are not taken to be the same.
pub fn reach_of_gaps(gaps: &[f64], count: usize, confidence: f64) -> Option<f64> {
    let mut moments: Moments = gaps.iter().copied().collect();
    let widest = gaps.iter().map(|gap| gap.abs()).fold(0.0, f64::max);
    let one_pair = gaps.len() as f64 / count as f64;
    moments.squares += if widest > super::EPSILON { widest } else { one_pair }.powi(2);
    moments.reach(confidence)
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), |so_far, value| Self {
            count: so_far.count + 1,
            sum: so_far.sum + value,
            squares: so_far.squares + value * value,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_scores(scores: &[f64]) -> (f64, f64) {
        let moments: Moments = scores.iter().copied().collect();
        wilson(moments.mean(), moments.standard_error().unwrap_or(0.0), scores.len(), 0.95)
    }

    #[test]
    fn hits_and_misses_get_wilsons_own_interval() {
        // scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
        for (hits, count, expected) in
            [(3, 3, (0.438_503, 1.0)), (0, 1, (0.0, 0.793_451)), (8, 10, (0.490_162, 0.943_318))]
        {
            let (low, high) = of_scores(&(0..count).map(|row| f64::from(row < hits)).collect::<Vec<_>>());
            assert!((low - expected.0).abs() < 1e-6 && (high - expected.1).abs() < 1e-6, "{low} {high}");
        }
    }

    #[test]
    fn intervals_cover_the_mean_of_skewed_scores() {
        use rand::{RngExt, SeedableRng};
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for count in [5, 20, 200] {
            // The mean of a uniform number's cube is a quarter.
            let mut draw =
                || of_scores(&(0..count).map(|_| random.random::<f64>().powi(3)).collect::<Vec<_>>());
            let covered =
                (0..2000).map(|_| draw()).filter(|(low, high)| (*low..*high).contains(&0.25)).count();
            assert!((1870..1995).contains(&covered), "{covered} of 2000 on {count} rows");
        }
    }

    #[test]
    fn sides_that_agree_on_a_few_pairs_may_still_differ() {
        assert!(reach_of_gaps(&[0.0; 3], 3, 0.95).unwrap() > 0.5);
        assert!((0.01..0.03).contains(&reach_of_gaps(&[0.0; 100], 100, 0.95).unwrap()));
    }

    #[test]
    fn the_interval_is_students() {
        // scipy.stats.t.interval(0.95, 4, loc=3, scale=sem([1, 2, 3, 4, 5]))
        let (low, high) = (1..=5).map(f64::from).collect::<Moments>().interval(0.95).unwrap();
        assert!((low - 1.036_757).abs() < 1e-5 && (high - 4.963_243).abs() < 1e-5, "{low} {high}");
        assert_eq!(Moments::from_iter([1.0]).interval(0.95), None);
    }
}
