//! The rows whose scores changed, and what changed them.

use std::collections::HashSet;

use crate::verdict::Subject;
use crate::verdict::gate::{Method, Pair, Status};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Movement {
    Broke,
    /// It scores differently from one answer to the next, without this change too as far as we can tell.
    Varies,
    Drifted,
    Fixed,
}

/// A row of a subject, seen through one metric.
#[derive(Clone, Copy)]
pub struct Listed {
    pub subject: usize,
    pub metric: Option<usize>,
    pub row: usize,
}

/// Each changed row under each metric of quality, the most telling first.
pub fn movements(subjects: &[Subject]) -> Vec<(Movement, Listed)> {
    let mut found = Vec::new();
    for (subject, comparison) in
        subjects.iter().enumerate().filter_map(|(at, subject)| Some((at, subject.comparison.as_ref()?)))
    {
        let contest = &comparison.contest;
        let all_series = contest.series.iter().zip(&comparison.findings).enumerate();
        for (metric, (series, findings)) in all_series.filter(|(_, (series, _))| !series.is_spend) {
            let slices = || contest.slices.iter().zip(&findings.slices);
            let in_bad_slice: HashSet<usize> = slices()
                .filter(|(_, slice)| slice.status == Status::Regressed)
                .flat_map(|(rows, _)| rows)
                .copied()
                .collect();
            let drifted: HashSet<&usize> = findings
                .slices
                .iter()
                .chain([&findings.whole])
                .flat_map(|finding| &finding.drifted)
                .collect();
            let pairs = series.pairs.iter().enumerate().filter_map(|(row, pair)| Some((row, pair.as_ref()?)));
            for (row, pair) in pairs.filter(|(_, pair)| pair.has_changed()) {
                let movement = match pair.gap() {
                    _ if drifted.contains(&row) => Movement::Drifted,
                    _ if !findings.whole.must_pass_lost.contains(&row) && varies(pair, contest.method) => {
                        Movement::Varies
                    }
                    ..0.0 => Movement::Fixed,
                    _ => Movement::Broke,
                };
                let rank = (
                    !series.gated,
                    findings.whole.status,
                    !contest.rows[row].must_pass,
                    !in_bad_slice.contains(&row),
                );
                found.push((
                    rank,
                    pair.loss(false).abs(),
                    movement,
                    Listed { subject, metric: Some(metric), row },
                ));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    found.into_iter().map(|(.., movement, listed)| (movement, listed)).collect()
}

/// Whether a retest landed nearer to the other side's first answer than to its own.
fn varies(pair: &Pair, method: Method) -> bool {
    let crosses =
        |first: f64, again: &[f64], towards: f64| again.iter().any(|score| (score - first) / towards > 0.5);
    match method {
        Method::BothSides => crosses(pair.base, &pair.base_again, -pair.gap()),
        _ => crosses(pair.base - pair.gap(), &pair.candidate_again, pair.gap()),
    }
}
