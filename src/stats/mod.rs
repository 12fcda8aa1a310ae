//! Statistics on plain numbers. Nothing here knows of rows, models or files.

mod correction;
mod interval;
mod permutation;

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};

pub use correction::{bonferroni, holm};
pub use interval::{Moments, reach_of_gaps, wilson};
pub use permutation::{Shuffled, p_value, two_sided_p_value};

/// Differences smaller than this are rounding.
pub const EPSILON: f64 = 1e-9;

/// The mean, or none of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The value that a standard normal variable passes with chance `tail`.
pub fn normal_quantile(tail: f64) -> f64 {
    -Normal::standard().inverse_cdf(tail)
}

/// The chance of at least `hits` in `tries`.
pub fn binomial_tail(hits: u64, tries: u64, chance: f64) -> f64 {
    let distribution = Binomial::new(chance.clamp(0.0, 1.0), tries).ok();
    distribution.zip(hits.checked_sub(1)).map_or(1.0, |(distribution, fewer)| distribution.sf(fewer))
}
