//! Which rows to ask again, within the budget. The choice rests on the first answers alone.

use std::collections::{BTreeSet, HashSet};

use super::claim::Claim;
use super::{Contest, MOST_PASSES, Method, RETESTS};

pub struct Sample {
    /// The contest's method, or first answers where nothing is in doubt or the budget allows no retest.
    pub method: Method,
    pub rows: Vec<usize>,
    /// The units that were picked on purpose, and so stand only for themselves.
    pub picked: HashSet<u128>,
    /// How many passes over all rows the budget allows, for the candidate alone.
    pub passes: u8,
}

impl Sample {
    pub fn choose(contest: &Contest, claims: &[Claim], budget: usize) -> Self {
        let none = Self { method: Method::FirstAnswers, rows: Vec::new(), picked: HashSet::new(), passes: 0 };
        let in_doubt: Vec<&Claim> = claims.iter().filter(|claim| claim.needs_retests()).collect();
        let answers = budget / contest.repeats;
        let sample = match contest.method {
            Method::BothSides => Self::changed_rows(contest, &in_doubt, answers / usize::from(2 * RETESTS)),
            Method::CandidateOnly => Self::all_rows(&in_doubt, answers),
            Method::FirstAnswers => return none,
        };
        if sample.rows.is_empty() { none } else { sample }
    }

    fn all_rows(in_doubt: &[&Claim], answers: usize) -> Self {
        let series = in_doubt.iter().map(|claim| &claim.series.pairs).enumerate();
        let distinct =
            series.filter(|&(at, pairs)| at == 0 || !std::ptr::eq(pairs, &in_doubt[at - 1].series.pairs));
        let compared = distinct.flat_map(|(_, pairs)| pairs.iter().enumerate());
        let rows: BTreeSet<usize> = compared
            .filter(|(_, pair)| pair.as_ref().is_some_and(|pair| pair.candidate.is_some()))
            .map(|(row, _)| row)
            .collect();
        let passes = (answers / rows.len().max(1)).min(MOST_PASSES.into()) as u8;
        let rows = rows.into_iter().filter(|_| passes > 0).collect();
        Self { method: Method::CandidateOnly, rows, picked: HashSet::new(), passes }
    }

    /// Must-pass rows first, then the slices that dropped, then a random sample of the rest.
    fn changed_rows(contest: &Contest, in_doubt: &[&Claim], room: usize) -> Self {
        let unit = |row: usize| contest.rows[row].unit;
        let changed = |claim: &Claim| claim.changed().map(|(row, _)| *row).collect::<Vec<_>>();
        let must_pass: BTreeSet<usize> =
            in_doubt.iter().flat_map(|claim| claim.broken_must_pass()).map(|(row, _)| row).collect();
        let mut picked: HashSet<u128> = must_pass.iter().map(|&row| unit(row)).take(room).collect();

        let dropped = || in_doubt.iter().filter(|claim| claim.has_dropped());
        let mut slices: Vec<_> = dropped().filter(|claim| claim.is_slice).collect();
        let starkness = |claim: &Claim| claim.first_loss / (claim.changed().count() as f64).sqrt();
        slices.sort_by(|a, b| starkness(b).total_cmp(&starkness(a)));
        for slice in slices {
            let units: HashSet<u128> =
                changed(slice).into_iter().map(unit).filter(|unit| !picked.contains(unit)).collect();
            // Half of the room stays for the sample, which has to stand for all other rows.
            if picked.len() + units.len() <= room / 2 {
                picked.extend(units);
            }
        }

        let wanted: BTreeSet<usize> = dropped().flat_map(|claim| changed(claim)).chain(must_pass).collect();
        // Units are hashes, so their order is a random one, and the same on every run.
        let others: BTreeSet<u128> =
            wanted.iter().map(|&row| unit(row)).filter(|unit| !picked.contains(unit)).collect();
        let sampled: HashSet<u128> = others.into_iter().take(room - picked.len()).collect();
        let rows = wanted
            .into_iter()
            .filter(|&row| picked.contains(&unit(row)) || sampled.contains(&unit(row)))
            .collect();
        Self { method: Method::BothSides, rows, picked, passes: 0 }
    }
}
