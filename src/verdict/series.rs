//! One metric's trials as the gate's pairs: a number an answer, on a scale where 1 is a row and higher is better.

use super::evidence::{base_failed, is_reused};
use super::gate::{Pair, Series};
use crate::config::GateSettings;
use crate::metric::{Aggregate, Fraction, Metric, Scale, Tally};
use crate::results::{Run, Trial, firsts, trials_of};
use crate::stats::{EPSILON, mean};

/// The series of the metric at `at`.
pub fn of(run: &Run, rows: usize, at: usize, metric: &Metric, gate: &GateSettings) -> Series {
    let sides =
        |row| Sides { base: trials_of(&run.base_trials, row), candidate: trials_of(&run.trials, row), at };
    let (is_spend, options) = (metric.scale.is_spend(), &metric.spec.common);
    let size = match metric.scale {
        Scale::Gain | Scale::Loss => {
            let scores = firsts(&run.base_trials).filter_map(|trial| metric.row_score(&trial.scores[at]));
            mean(scores.map(f64::abs).filter(|&size| size > 0.0)).unwrap_or(1.0)
        }
        _ => 1.0,
    };
    let unit = if metric.scale.higher_is_better() { size } else { -size };
    let best = f64::from(metric.scale == Scale::Loss);
    let own_score = |round: &[Trial]| Some(best + metric.row_score(tallies(round, at))? / unit);
    // An answer that was reused from the baseline has no time of its own.
    let has_no_time =
        |sides: &Sides| metric.scale == Scale::Seconds && is_reused(sides.candidate, sides.base);
    let pair = |row| {
        let sides = Some(sides(row)).filter(|sides| !has_no_time(sides))?;
        // Where less is better there is no worst score to give a failed row, so it counts as one whole row lost.
        let failed = |round: &[Trial]| {
            let is_lost = metric.scale == Scale::Loss
                && options.count_failed
                && round.iter().all(|trial| trial.failure().is_some());
            Some(own_score(sides.firsts()[0]).filter(|_| is_lost)? - 1.0)
        };
        sides.pair(|round| own_score(round).or_else(|| failed(round)))
    };
    let pairs: Vec<Option<Pair>> = (0..rows).map(pair).collect();

    let weighed = metric.scorer().aggregate().filter(|aggregate| aggregate.adds_up()).map(|aggregate| {
        let is_shared = |row: &usize| pairs[*row].as_ref().is_some_and(|pair| pair.candidate.is_some());
        let mut corpus = Corpus::of(aggregate, (0..rows).filter(is_shared).map(sides));
        let weigh = |(row, own): (usize, &Option<Pair>)| match own {
            Some(own) if is_shared(&row) => {
                let sides = sides(row);
                sides.pair(|round| Some(own.base + corpus.gain(&sides, round)? / unit))
            }
            _ => own.clone(),
        };
        pairs.iter().enumerate().map(weigh).collect()
    });
    let tolerance = options.tolerance.map(|own| own / size).or(gate.tolerance.filter(|_| !is_spend));
    Series { gated: options.gate, is_spend, tolerance, pairs, weighed, unit }
}

fn tallies(round: &[Trial], at: usize) -> impl Iterator<Item = &Tally> + Clone {
    round.iter().filter_map(move |trial| trial.scores[at].as_ref())
}

/// A round's repeats count as one answer.
fn rounds(trials: &[Trial]) -> impl Iterator<Item = &[Trial]> {
    trials.chunk_by(|a, b| a.draw.retest == b.draw.retest)
}

/// One row's trials, seen through one metric.
struct Sides<'a> {
    base: &'a [Trial],
    candidate: &'a [Trial],
    at: usize,
}

impl Sides<'_> {
    fn pair(&self, mut score: impl FnMut(&[Trial]) -> Option<f64>) -> Option<Pair> {
        if base_failed(self.base) {
            return None;
        }
        let mut scores = |trials| {
            let mut rounds = rounds(trials).map(&mut score);
            (rounds.next().flatten(), rounds.flatten().collect())
        };
        let ((base, base_again), (candidate, candidate_again)) = (scores(self.base), scores(self.candidate));
        let is_unreached = || firsts(self.candidate).any(|trial| trial.unreached().is_some());
        match base {
            Some(base) => (candidate.is_some() || is_unreached()).then_some(Pair {
                base,
                candidate,
                base_again,
                candidate_again,
            }),
            // What the base's judge did not score could hide a loss, as a row that the candidate did not answer could.
            None if self.base.iter().any(|trial| trial.unjudged().is_some()) => {
                Some(Pair { base: 1.0 - candidate.unwrap_or(0.0), ..Pair::default() })
            }
            None => None,
        }
    }

    fn firsts(&self) -> [&[Trial]; 2] {
        [self.base, self.candidate].map(|trials| rounds(trials).next().unwrap_or_default())
    }
}

/// The summed first answers of each side. A rare class weighs more in macro F1, and a long text in BLEU.
struct Corpus<'a> {
    aggregate: &'a dyn Aggregate,
    sums: [Vec<f64>; 2],
    trials: [f64; 2],
    scores: [Fraction; 2],
    rows: f64,
}

impl<'a> Corpus<'a> {
    fn of<'t>(aggregate: &'a dyn Aggregate, rows: impl Iterator<Item = Sides<'t>>) -> Self {
        let mut corpus = Self {
            aggregate,
            sums: Default::default(),
            trials: [0.0; 2],
            scores: Default::default(),
            rows: 0.0,
        };
        for sides in rows {
            sides
                .firsts()
                .into_iter()
                .enumerate()
                .for_each(|(side, round)| corpus.add(side, round, sides.at, 1.0));
            corpus.rows += 1.0;
        }
        corpus.scores = [0, 1].map(|side| corpus.fraction(side, None));
        corpus
    }

    /// What giving `round` in place of the base's first answer does to the score, in rows. It is the mean of that
    /// among the base's other answers and among the candidate's, so the rows' gains add up to about the change.
    fn gain(&mut self, sides: &Sides, round: &[Trial]) -> Option<f64> {
        let (firsts, at) = (sides.firsts(), sides.at);
        tallies(round, at).next()?;
        if tallies(round, at).eq(tallies(firsts[0], at)) {
            return Some(0.0);
        }
        let touched: Vec<&Tally> =
            firsts.into_iter().chain([round]).flat_map(|round| tallies(round, at)).collect();
        let mut gain = 0.0;
        for (side, first) in firsts.into_iter().enumerate() {
            let (whole, before) = (self.scores[side], self.fraction(side, Some(&touched)));
            self.add(side, first, at, -1.0);
            for (answer, sign) in [(round, 1.0), (firsts[0], -1.0)] {
                self.add(side, answer, at, 1.0);
                let after = self.fraction(side, Some(&touched));
                let [part, of] = [0, 1].map(|at| whole[at] - before[at] + after[at]);
                gain += sign * if of > EPSILON { part / of } else { 0.0 };
                self.add(side, answer, at, -1.0);
            }
            self.add(side, first, at, 1.0);
        }
        Some(self.rows * gain / 2.0)
    }

    fn fraction(&self, side: usize, among: Option<&[&Tally]>) -> Fraction {
        self.aggregate.fraction(&self.sums[side], self.trials[side], among)
    }

    /// Whole weights keep counts exact, so that taking a tally out leaves no trace.
    fn add(&mut self, side: usize, round: &[Trial], at: usize, weight: f64) {
        for tally in tallies(round, at) {
            self.aggregate.add(&mut self.sums[side], tally, weight);
            self.trials[side] += weight;
        }
    }
}
