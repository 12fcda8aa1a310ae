//! One thing that may have got worse: a metric, on all rows or on a slice. The rules for its status.

use super::background::{Background, churn};
use super::effect::{Effect, Evidence};
use super::sample::Sample;
use super::{Contest, Finding, MOST_PASSES, Method, Pair, RETESTS, Series, Status};
use crate::stats::{EPSILON, Shuffled, binomial_tail, mean, normal_quantile, p_value};

/// The default tolerance: a drop must be over one point, and either lopsided or large.
pub const NOTICEABLE_DROP: f64 = 0.01;
pub const LARGE_DROP: f64 = 0.05;
/// How often an even reshuffle of rows may look lopsided.
const LOPSIDED_BY_CHANCE: f64 = 0.05;
const SPEND_TOLERANCE: f64 = 0.2;
/// The fewest rows that a slice, or a run without retests, must lose.
const FEWEST_LOST_ROWS: f64 = 3.0;
const LARGE_SLICE_DROP: f64 = 0.2;
/// What a noisy row may add to, or take off, a loss of whole rows.
const HALF_A_ROW: f64 = 0.5;
const LIKELY: f64 = 0.5;
/// Without retests the paired test is blind on few rows, so a drop this large fails by itself.
const GLARING_DROP: f64 = 0.1;
/// The fraction of alpha that is spent on each look between passes, for stopping early.
const EARLY_STOP: f64 = 0.01;

pub struct Claim<'a> {
    pub contest: &'a Contest,
    pub series: &'a Series,
    background: Background,
    pub is_slice: bool,
    /// How many contests a reshuffle could have made lopsided.
    pub peers: f64,
    /// The rows that both sides answered.
    pub pairs: Vec<(usize, &'a Pair)>,
    /// The rows that only the base answered.
    unreached: Vec<(usize, &'a Pair)>,
    /// The net loss between the first answers, in rows.
    pub first_loss: f64,
    /// The net loss, in rows, past which the claim needs a closer look.
    threshold: f64,
}

pub struct Judged {
    pub finding: Finding,
    /// Whether another pass over the rows could change it.
    pub wants_more: bool,
}

impl<'a> Claim<'a> {
    /// Each metric's claim on all rows, followed by those on its slices.
    pub fn all_of(contest: &'a Contest) -> Vec<Self> {
        let mut claims = Vec::new();
        for series in &contest.series {
            let background = Background::of(contest, series);
            claims.push(Self::new(contest, series, background, false, 0..contest.rows.len()));
            let slices = contest.slices.iter().filter(|_| !series.is_spend);
            claims.extend(
                slices.map(|rows| Self::new(contest, series, background, true, rows.iter().copied())),
            );
        }
        claims
    }

    fn new(
        contest: &'a Contest,
        series: &'a Series,
        background: Background,
        is_slice: bool,
        rows: impl Iterator<Item = usize>,
    ) -> Self {
        let (pairs, unreached): (Vec<_>, Vec<_>) = rows
            .filter_map(|row| Some((row, series.pairs_for(is_slice)[row].as_ref()?)))
            .partition(|(_, pair)| pair.candidate.is_some());
        let count = pairs.len() as f64;
        let threshold = match (series.is_spend, is_slice) {
            (true, _) => {
                series.tolerance.unwrap_or(SPEND_TOLERANCE)
                    * pairs.iter().map(|(_, pair)| pair.base.abs()).sum::<f64>()
            }
            (_, true) => (series.tolerance.unwrap_or(0.0) * count).max(FEWEST_LOST_ROWS - 2.0 * EPSILON),
            _ => series.tolerance.unwrap_or(NOTICEABLE_DROP) * count,
        };
        let first_loss = pairs.iter().map(|(_, pair)| pair.gap()).sum();
        Self {
            contest,
            series,
            background,
            is_slice,
            peers: 1.0,
            pairs,
            unreached,
            first_loss,
            threshold: threshold + EPSILON,
        }
    }

    pub fn changed(&self) -> impl Iterator<Item = &(usize, &'a Pair)> {
        self.pairs.iter().filter(|(_, pair)| pair.has_changed())
    }

    /// Whether the first answers dropped enough to look closer.
    pub fn has_dropped(&self) -> bool {
        self.first_loss > self.threshold
    }

    pub fn broken_must_pass(&self) -> impl Iterator<Item = (usize, &'a Pair)> {
        let guarded = self.pairs.iter().filter(|(row, _)| self.guards(*row));
        let own = guarded.filter_map(|&(row, _)| Some((row, self.series.pairs[row].as_ref()?)));
        own.filter(|(_, pair)| pair.gap() > EPSILON)
    }

    pub fn needs_retests(&self) -> bool {
        self.series.gated && (self.has_dropped() || self.broken_must_pass().next().is_some())
    }

    /// What tells this test from others, or none if it could not fail whichever side each change favoured.
    pub fn signature(&self) -> Option<Vec<(u128, u64)>> {
        let movement: f64 = self.changed().map(|(_, pair)| pair.gap().abs()).sum();
        let gaps = self.changed().map(|(row, pair)| (self.contest.rows[*row].unit, pair.gap().to_bits()));
        (self.series.gated && movement > self.threshold).then(|| gaps.collect())
    }

    /// `alpha` is this claim's part of `report_alpha`.
    pub fn judge(&self, sample: &Sample, alpha: f64, report_alpha: f64) -> Judged {
        let (method, alpha) = match self.series.gated {
            true if self.needs_retests() => (sample.method, alpha),
            true => (Method::FirstAnswers, alpha),
            false => (Method::FirstAnswers, report_alpha),
        };
        let evidence = Evidence::gather(self, method, sample);
        let effect = evidence.effect();
        let slack = if self.is_slice { HALF_A_ROW } else { 0.0 };
        let persists =
            self.has_dropped() && (method != Method::CandidateOnly || effect.loss > self.threshold - slack);
        let (mut status, mut wants_more) = (Status::Steady, false);
        if persists && effect.first_loss > self.threshold {
            let has_no_luck = method == Method::CandidateOnly && self.background.is_deterministic;
            let chance = if has_no_luck { 0.0 } else { evidence.p_value(self.contest.rows.len()) };
            let early_looks = if method == Method::CandidateOnly { f64::from(MOST_PASSES) } else { 0.0 };
            status =
                match (chance <= alpha * (1.0 - early_looks * EARLY_STOP), self.is_past_tolerance(&effect)) {
                    _ if method == Method::FirstAnswers && self.is_glaring() => Status::Regressed,
                    (true, true) => Status::Regressed,
                    (true, false) if !self.is_slice || self.is_large(&effect, LARGE_SLICE_DROP) => {
                        Status::Slipped
                    }
                    (false, true) => Status::Unclear,
                    _ => Status::Steady,
                };
            wants_more = status != Status::Regressed || chance > alpha * EARLY_STOP;
        } else if self.has_improved(report_alpha) {
            status = Status::Improved;
        }

        let mut must_pass_lost = Vec::new();
        for (row, pair) in self.broken_must_pass().filter(|(row, _)| !evidence.drifted.contains(row)) {
            let row_status = must_pass_status(pair, method);
            must_pass_lost.extend((row_status == Status::Regressed).then_some(row));
            wants_more |= row_status == Status::Regressed;
            status = status.min(row_status);
        }

        let lacks_retests =
            self.contest.lost_retests && self.needs_retests() && (status != Status::Regressed || wants_more);
        let finding = Finding {
            status,
            undecided: self.series.gated
                && (lacks_retests || (must_pass_lost.is_empty() && self.hangs_on_unreached(status, effect))),
            is_mostly_drift: self.has_dropped() && effect.first_loss <= self.first_loss / 2.0,
            drifted: evidence.drifted,
            must_pass_lost,
            visible_drop: self.visible_drop(report_alpha),
        };
        Judged { finding, wants_more: wants_more && method == Method::CandidateOnly }
    }

    fn guards(&self, row: usize) -> bool {
        !self.is_slice && !self.series.is_spend && self.contest.rows[row].must_pass
    }

    fn is_past_tolerance(&self, effect: &Effect) -> bool {
        let is_lopsided =
            |among: f64| effect.loss >= normal_quantile(LOPSIDED_BY_CHANCE / among) * effect.squares.sqrt();
        if effect.first_loss <= self.threshold || effect.loss <= 0.0 {
            return false;
        }
        if self.is_slice {
            let stands_out = || self.is_large(effect, LARGE_SLICE_DROP) && !self.is_common_in_churn(effect);
            return effect.loss > FEWEST_LOST_ROWS - HALF_A_ROW
                && (is_lopsided(self.contest.slices.len() as f64) || stands_out());
        }
        self.series.is_spend
            || self.series.tolerance.is_some()
            || self.is_large(effect, LARGE_DROP)
            || is_lopsided(self.peers)
    }

    /// One row of twenty is not over five points, and a noisy second row must not tip it over.
    fn is_large(&self, effect: &Effect, share: f64) -> bool {
        let rows = share * self.pairs.len() as f64 + EPSILON;
        effect.loss > rows.max(rows.floor() + HALF_A_ROW)
    }

    /// Whether rows elsewhere break and mend so often that some slice among these would likely lose as many.
    fn is_common_in_churn(&self, effect: &Effect) -> bool {
        let (all, own) = (self.background.churn, churn(self.pairs.iter().map(|(_, pair)| *pair)));
        let [rows, lost, won] = [0, 1, 2].map(|at| all[at] - own[at]);
        let chance =
            binomial_tail(effect.loss.round() as u64, self.pairs.len() as u64, lost.min(won) / rows.max(1.0));
        chance * self.contest.slices.len() as f64 > LIKELY
    }

    fn is_glaring(&self) -> bool {
        let is_large = self.first_loss
            > (GLARING_DROP * self.pairs.len() as f64 + EPSILON).max(FEWEST_LOST_ROWS - EPSILON);
        !self.is_slice && (self.series.tolerance.is_some() || (is_large && !self.series.is_spend))
    }

    fn has_improved(&self, alpha: f64) -> bool {
        let alpha = if self.is_slice { alpha / self.contest.slices.len() as f64 } else { alpha };
        let gains = self.changed().map(|(_, pair)| Shuffled::flipped(-pair.gap()));
        // A time always moves a little, and that is no news.
        let floor = if self.series.is_spend { self.threshold } else { 0.0 };
        -self.first_loss > floor && p_value(gains) <= alpha
    }

    /// Whether the unreached rows, all right or all wrong, would put the drop on the other side of the tolerance.
    fn hangs_on_unreached(&self, status: Status, mut effect: Effect) -> bool {
        let is_regressed = status == Status::Regressed;
        let unreached = self.unreached.iter().filter(|_| !self.series.is_spend);
        let mut matters = false;
        for (row, pair) in unreached {
            let gap = pair.base - f64::from(is_regressed);
            if gap > EPSILON && self.guards(*row) {
                return true;
            }
            matters |= gap.abs() > EPSILON;
            effect.add(gap, gap, 1.0);
        }
        // Counted as answered, those rows would raise the threshold as well.
        effect.first_loss -= self.threshold * self.unreached.len() as f64 / self.pairs.len().max(1) as f64
            * f64::from(!self.is_slice);
        matters && self.is_past_tolerance(&effect) != is_regressed
    }

    /// A rough guide: the fewest rows that, broken for good, would stand out from the changes seen here.
    fn visible_drop(&self, alpha: f64) -> f64 {
        let count = self.pairs.len().max(1) as f64;
        let noise = self.changed().map(|(_, pair)| pair.gap().powi(2)).sum::<f64>() - self.first_loss.abs();
        // The k that solves k = z * sqrt(k + noise).
        let standing_out = |z: f64, noise: f64| (z * z + z * (z * z + 4.0 * noise.max(0.0)).sqrt()) / 2.0;
        let lopsided =
            |noise| standing_out(normal_quantile(LOPSIDED_BY_CHANCE), noise).min(LARGE_DROP * count);
        let rows = match self.contest.method {
            Method::BothSides => lopsided(noise / f64::from(RETESTS + 1)),
            Method::CandidateOnly => {
                lopsided(noise / 2.0).max(normal_quantile(alpha) * (noise.max(0.0) / 2.0).sqrt())
            }
            Method::FirstAnswers => standing_out(normal_quantile(alpha), noise)
                .min(GLARING_DROP * count)
                .max(FEWEST_LOST_ROWS - 1.0),
        };
        ((rows.max(self.threshold).floor() + 1.0) / count).min(1.0)
    }
}

/// A must-pass row is lost when the candidate never recovers, and the base nearly always holds.
fn must_pass_status(pair: &Pair, method: Method) -> Status {
    let holds =
        |scores: &[f64]| scores.iter().filter(|&&score| score >= pair.base - pair.gap() / 2.0).count();
    let base_holds = method != Method::BothSides || 4 * holds(&pair.base_again) >= 3 * pair.base_again.len();
    let base_now = mean(pair.base_again.iter().copied()).unwrap_or(pair.base);
    match mean(pair.candidate_again.iter().copied()) {
        _ if base_holds && holds(&pair.candidate_again) == 0 => Status::Regressed,
        Some(candidate_now) if base_now - candidate_now < pair.gap() / 2.0 => Status::Steady,
        _ => Status::Unclear,
    }
}
