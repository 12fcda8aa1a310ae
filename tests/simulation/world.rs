//! Simulated pull requests, put through the product's own gate.

use eval_action::config::GateSettings;
use eval_action::verdict::gate::{self, Contest, Decision, Method, Pair, Row, Series, Status};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const STEADILY_RIGHT: f64 = 0.85;
/// The spread of a graded row's score from one answer to the next.
const GRADE_NOISE: f64 = 0.1;

/// What a pull request does. Shares are of all rows.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// Nothing, yet every row is asked again.
    Same,
    /// On average this share breaks for good, and as many are fixed.
    Reshuffle(f64),
    /// This share breaks on both sides, after the baseline was stored.
    Drift(f64),
    /// This share breaks for good.
    Break(f64),
    /// A break, and a reshuffle of 3%.
    Mixed(f64),
    /// Every row's chance shrinks in proportion, for this drop in all.
    Diffuse(f64),
    /// So many rows of the first slice break for good.
    SliceLoses(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct World {
    pub rows: usize,
    /// The share of rows that are right with their own chance, between 0.1 and 0.9.
    pub noisy: f64,
    pub change: Change,
    pub slices: usize,
    /// Each metric has its own noisy rows, which is the hardest case for one shared error rate.
    pub metrics: usize,
    /// Whether scores are grades around each row's mean, and not right or wrong.
    pub graded: bool,
    /// How many pairs of a task and a model there are. A reshuffle is in all, and any other change in the first.
    pub contests: usize,
}

/// Each row's expected score: when the baseline was stored, on the base now, and on the candidate.
struct Truth {
    stored: Vec<f64>,
    base: Vec<f64>,
    candidate: Vec<f64>,
}

pub struct Rates {
    pub percent_failed: f64,
    pub requests_a_row: f64,
}

impl World {
    pub const fn new(rows: usize, noisy: f64, change: Change) -> Self {
        Self { rows, noisy, change, slices: 0, metrics: 1, graded: false, contests: 1 }
    }

    pub fn simulate(&self, method: Method, pull_requests: usize) -> Rates {
        let mut random = ChaCha8Rng::seed_from_u64(self.rows as u64);
        let (mut failed, mut requests) = (0, 0);
        for _ in 0..pull_requests {
            let (has_failed, sent) = self.pull_request(method, &mut random);
            failed += usize::from(has_failed);
            requests += sent;
        }
        Rates {
            percent_failed: 100.0 * failed as f64 / pull_requests as f64,
            requests_a_row: requests as f64 / (pull_requests * self.rows * self.contests) as f64,
        }
    }

    fn pull_request(&self, method: Method, random: &mut ChaCha8Rng) -> (bool, usize) {
        let is_in_all = matches!(self.change, Change::Reshuffle(_));
        let others = Self { change: if is_in_all { self.change } else { Change::Same }, ..*self };
        let worlds = [self].into_iter().chain(std::iter::repeat(&others)).take(self.contests);
        let (truths, mut contests): (Vec<_>, Vec<_>) =
            worlds.map(|world| world.contest(method, random)).unzip();
        let mut requests = self.rows * self.contests;
        loop {
            let retests = match gate::decide(&contests, &GateSettings::default()) {
                Decision::Ask(retests) => retests,
                Decision::Decided(findings) => {
                    let mut all = findings
                        .iter()
                        .flatten()
                        .flat_map(|metric| metric.slices.iter().chain([&metric.whole]));
                    return (all.any(|finding| finding.status == Status::Regressed), requests);
                }
            };
            for retest in retests {
                let contest = &mut contests[retest.contest];
                contest.rounds = *retest.rounds.end();
                for row in retest.rounds.flat_map(|_| &retest.rows) {
                    requests += 1 + usize::from(retest.both_sides);
                    for (series, truth) in contest.series.iter_mut().zip(&truths[retest.contest]) {
                        let pair = series.pairs[*row].as_mut().unwrap();
                        pair.candidate_again.push(self.draw(truth.candidate[*row], random));
                        pair.base_again
                            .extend(retest.both_sides.then(|| self.draw(truth.base[*row], random)));
                    }
                }
            }
        }
    }

    /// One task on one model, with its first answers.
    fn contest(&self, method: Method, random: &mut ChaCha8Rng) -> (Vec<Truth>, Contest) {
        let truths: Vec<Truth> = (0..self.metrics).map(|_| self.truth(random)).collect();
        let mut series = |truth: &Truth| {
            let pair = |(&stored, &candidate)| {
                Some(Pair {
                    base: self.draw(stored, random),
                    candidate: Some(self.draw(candidate, random)),
                    ..Pair::default()
                })
            };
            let pairs = truth.stored.iter().zip(&truth.candidate).map(pair).collect();
            Series { gated: true, is_spend: false, tolerance: None, pairs, weighed: None, unit: 1.0 }
        };
        let contest = Contest {
            method,
            series: truths.iter().map(&mut series).collect(),
            rows: (0..self.rows).map(|_| Row { unit: random.random(), must_pass: false }).collect(),
            slices: (0..self.slices).map(|slice| (slice..self.rows).step_by(self.slices).collect()).collect(),
            rounds: 0,
            repeats: 1,
            lost_retests: false,
        };
        (truths, contest)
    }

    fn draw(&self, expected: f64, random: &mut ChaCha8Rng) -> f64 {
        if !self.graded {
            return f64::from(random.random::<f64>() < expected);
        }
        // Three uniform numbers make a bell with a deviation of 1.
        let bell: f64 = (0..3).map(|_| random.random_range(-1.0..1.0)).sum();
        (expected + GRADE_NOISE * bell).clamp(0.0, 1.0)
    }

    fn truth(&self, random: &mut ChaCha8Rng) -> Truth {
        let noisy_rows = self.share(self.noisy);
        let mut chance = |row| match row {
            _ if self.graded => random.random_range(0.4..0.9),
            row if row < noisy_rows => random.random_range(0.1..0.9),
            _ => f64::from(random.random_bool(STEADILY_RIGHT)),
        };
        let mut stored: Vec<f64> = (0..self.rows).map(&mut chance).collect();
        stored.shuffle(random);
        let mut candidate = stored.clone();
        match self.change {
            Change::Same => {}
            Change::Reshuffle(share) => self.reshuffle(&stored, &mut candidate, share, random),
            Change::Drift(drop) if self.graded => candidate.iter_mut().for_each(|mean| *mean -= drop),
            Change::Break(share) | Change::Drift(share) => {
                break_rows(&stored, &mut candidate, self.share(share), 1)
            }
            Change::Mixed(share) => {
                self.reshuffle(&stored, &mut candidate, 0.03, random);
                break_rows(&stored, &mut candidate, self.share(share), 1);
            }
            Change::Diffuse(drop) => {
                let kept = 1.0 - drop * self.rows as f64 / stored.iter().sum::<f64>();
                candidate.iter_mut().for_each(|chance| *chance *= kept);
            }
            Change::SliceLoses(rows) => break_rows(&stored, &mut candidate, rows, self.slices),
        }
        let base = if matches!(self.change, Change::Drift(_)) { candidate.clone() } else { stored.clone() };
        Truth { stored, base, candidate }
    }

    fn share(&self, share: f64) -> usize {
        (share * self.rows as f64).round() as usize
    }

    fn reshuffle(&self, stored: &[f64], candidate: &mut [f64], share: f64, random: &mut ChaCha8Rng) {
        let count = |chance: f64| stored.iter().filter(|&&other| other == chance).count() as f64;
        let (right, wrong) = (count(1.0), count(0.0));
        let swapped = (share * self.rows as f64).min(right).min(wrong);
        for chance in candidate.iter_mut().filter(|chance| chance.fract() == 0.0) {
            if random.random::<f64>() < swapped / if *chance == 1.0 { right } else { wrong } {
                *chance = 1.0 - *chance;
            }
        }
    }
}

/// Breaks the first rows that are steadily right, among every `step`th. The rows are in random order.
fn break_rows(stored: &[f64], candidate: &mut [f64], count: usize, step: usize) {
    let right = candidate
        .iter_mut()
        .zip(stored)
        .step_by(step)
        .filter(|(now, before)| **now == 1.0 && **before == 1.0);
    right.take(count).for_each(|(chance, _)| *chance = 0.0);
}
