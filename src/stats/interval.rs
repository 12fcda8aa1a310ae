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

    /// Student's interval for the mean.
    pub fn interval(&self, confidence: f64) -> Option<(f64, f64)> {
        let error = self.standard_error()?;
        // Past this many degrees the curve no longer moves, and statrs loses digits.
        let degrees = (self.count - 1).min(10_000) as f64;
        let reach = error * StudentsT::new(0.0, 1.0, degrees).ok()?.inverse_cdf(0.5 + confidence / 2.0);
        Some((self.mean() - reach, self.mean() + reach))
    }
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
