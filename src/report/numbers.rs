//! Numbers as a reader wants them.

use crate::metric::Scale;
use crate::text::count;

/// A share in points, a cost for 1,000 rows, or a time.
pub fn value(scale: Scale, value: f64) -> String {
    match scale {
        Scale::Share => format!("{:.1}", value * 100.0),
        Scale::Gain | Scale::Loss => plain(value),
        Scale::Dollars => dollars(value * 1000.0),
        Scale::Seconds => seconds(value),
    }
}

/// A change with its sign: in points, or relative to `baseline`.
pub fn change(scale: Scale, delta: f64, baseline: f64) -> String {
    let size = match scale {
        Scale::Share => value(scale, delta.abs()),
        _ => size_of_change(scale, delta, baseline),
    };
    match delta {
        _ if !size.contains(|digit| ('1'..='9').contains(&digit)) => size,
        ..0.0 => format!("−{size}"),
        _ => format!("+{size}"),
    }
}

/// `4.0 points`, or `16%`.
pub fn size_of_change(scale: Scale, delta: f64, baseline: f64) -> String {
    match scale {
        Scale::Share => format!("{} points", value(scale, delta.abs())),
        Scale::Dollars | Scale::Seconds if baseline > 0.0 => {
            format!("{:.0}%", 100.0 * delta.abs() / baseline)
        }
        _ => value(scale, delta.abs()),
    }
}

/// At least three digits that matter.
fn plain(number: f64) -> String {
    let decimals =
        if number == 0.0 { 0 } else { (2.0 - number.abs().log10().floor()).clamp(0.0, 6.0) as usize };
    format!("{number:.decimals$}")
}

/// Cents, or two digits of a smaller sum.
pub fn dollars(amount: f64) -> String {
    let decimals = if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 8.0) as usize } else { 2 };
    format!("${amount:.decimals$}")
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        _ => format!("{:.0} min", seconds / 60.0),
    }
}

/// `2 days`.
pub fn age(seconds: i64) -> String {
    match usize::try_from(seconds / 60).unwrap_or(0) {
        0 => "under a minute".into(),
        minutes @ ..120 => count(minutes, "minute"),
        minutes @ ..2880 => count(minutes / 60, "hour"),
        minutes => count(minutes / 1440, "day"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_small_looks_like_nothing_and_nothing_has_no_sign() {
        assert_eq!([dollars(0.000_43), dollars(0.19), dollars(12.0)], ["$0.00043", "$0.19", "$12.00"]);
        assert_eq!(change(Scale::Share, -0.04, 0.88), "−4.0");
        assert_eq!(change(Scale::Share, -1e-12, 0.88), "0.0");
        assert_eq!(change(Scale::Dollars, 0.03, 0.19), "+16%");
    }
}
