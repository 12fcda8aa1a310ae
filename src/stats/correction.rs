//! P-values that allow for how many tests were made.

/// Each p-value times their number.
pub fn bonferroni(p_values: &[f64]) -> Vec<f64> {
    p_values.iter().map(|p| (p * p_values.len() as f64).min(1.0)).collect()
}

/// Holm's step-down method, which is as safe as Bonferroni's and finds more.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut highest) = (vec![0.0; p_values.len()], 0.0_f64);
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max(p_values[at] * (p_values.len() - rank) as f64);
        corrected[at] = highest.min(1.0);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holm_steps_down_and_keeps_the_order() {
        let p_values = [0.25, 0.031_25, 0.156_25, 0.125];
        assert_eq!(holm(&p_values), [0.375, 0.125, 0.375, 0.375]);
        assert_eq!(bonferroni(&p_values), [1.0, 0.125, 0.625, 0.5]);
    }
}
