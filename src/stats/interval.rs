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

    #[test]
    fn the_interval_is_students() {
        // scipy.stats.t.interval(0.95, 4, loc=3, scale=sem([1, 2, 3, 4, 5]))
        let (low, high) = (1..=5).map(f64::from).collect::<Moments>().interval(0.95).unwrap();
        assert!((low - 1.036_757).abs() < 1e-5 && (high - 4.963_243).abs() < 1e-5, "{low} {high}");
        assert_eq!(Moments::from_iter([1.0]).interval(0.95), None);
    }
}
