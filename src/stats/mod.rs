//! Statistics on plain numbers. Nothing here knows of rows, models or files.

mod interval;
mod permutation;

pub use interval::{Moments, normal_quantile};
pub use permutation::{Shuffled, p_value};

/// Differences smaller than this are rounding.
pub const EPSILON: f64 = 1e-9;

/// The mean, or none of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
