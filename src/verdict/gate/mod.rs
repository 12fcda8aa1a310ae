//! The gate: a pure function from the evidence to either findings or the retests that it still needs.
//!
//! It sees numbers only, so the simulation drives the very code that decides a build.
//! `docs/verdict.md` explains the method.

mod background;
mod claim;
mod effect;
mod luck;
mod peers;
mod sample;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::config::GateSettings;
use crate::stats::{EPSILON, mean};
use claim::Claim;
pub(super) use claim::{LARGE_DROP, NOTICEABLE_DROP};
use sample::Sample;

/// How many more times a changed row is asked on each side.
pub const RETESTS: u8 = 4;
/// The most extra passes over all rows, where the base cannot be asked.
pub const MOST_PASSES: u8 = 8;
/// The part of alpha that slices share, when any has changed enough to be tested.
const SLICE_SHARE_OF_ALPHA: f64 = 0.25;

/// Who can be asked again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Both sides: the base is pinned.
    BothSides,
    /// The candidate alone: the base was the user's own app, or is out of reach.
    CandidateOnly,
    /// No one: the answers were recorded.
    FirstAnswers,
}

/// The evidence on one target and its partner in the baseline.
#[derive(Clone, Debug)]
pub struct Contest {
    /// Who can be asked again.
    pub method: Method,
    /// The task's rows.
    pub rows: Vec<Row>,
    /// The rows of each slice.
    pub slices: Vec<Vec<usize>>,
    /// An entry a metric.
    pub series: Vec<Series>,
    /// The rounds of retests so far.
    pub rounds: u8,
    /// The requests that one more answer takes, on either side.
    pub repeats: usize,
    /// Whether so many retests were unreached that the rest cannot clear the candidate.
    pub lost_retests: bool,
}

/// What the gate knows of a row, besides its scores.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// A hash of its requests. Rows with the same one share their answers, and count as one piece of evidence.
    pub unit: u128,
    /// Whether a confirmed loss on it fails the build.
    pub must_pass: bool,
}

/// One metric's scores on both sides, turned so that higher is better.
#[derive(Clone, Debug)]
pub struct Series {
    /// Whether it may fail the build.
    pub gated: bool,
    /// Whether it is a cost or a time, whose tolerance is relative and which has no slices.
    pub is_spend: bool,
    /// The tolerance that the user set.
    pub tolerance: Option<f64>,
    /// An entry a row. None where the sides cannot be compared.
    pub pairs: Vec<Option<Pair>>,
    /// For a score that is no mean of rows, the same entries with each answer weighed by what it does to that score.
    pub weighed: Option<Vec<Option<Pair>>>,
    /// What a gain of 1 is in the metric's own numbers.
    pub unit: f64,
}

impl Series {
    /// The entries whose mean gap is the drop on all rows. A slice goes by its rows' own scores.
    pub fn pairs_for(&self, is_slice: bool) -> &[Option<Pair>] {
        self.weighed.as_ref().filter(|_| !is_slice).unwrap_or(&self.pairs)
    }
}

/// One row's scores.
#[derive(Clone, Debug, Default)]
pub struct Pair {
    /// The base's first answer.
    pub base: f64,
    /// The candidate's first answer. None if it was unreached.
    pub candidate: Option<f64>,
    /// The base's retests that were reached.
    pub base_again: Vec<f64>,
    /// The candidate's retests that were reached.
    pub candidate_again: Vec<f64>,
}

impl Pair {
    /// What the row lost between the first answers.
    pub fn gap(&self) -> f64 {
        self.candidate.map_or(0.0, |candidate| self.base - candidate)
    }

    /// What the row lost over all its answers. `ignore_first` leaves out a first answer that has retests.
    pub fn loss(&self, ignore_first: bool) -> f64 {
        let overall = |first: f64, again: &[f64]| {
            let first = (!ignore_first || again.is_empty()).then_some(first);
            mean(again.iter().copied().chain(first)).unwrap_or_default()
        };
        overall(self.base, &self.base_again) - overall(self.base - self.gap(), &self.candidate_again)
    }

    /// Whether the first answers scored differently.
    pub fn has_changed(&self) -> bool {
        self.gap().abs() > EPSILON
    }
}

/// What became of a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It fell past the tolerance, and not by luck.
    Regressed,
    /// It fell within the tolerance, and not by luck.
    Slipped,
    /// It fell past the tolerance, perhaps by luck.
    Unclear,
    /// The baseline has it, and this run does not.
    Removed,
    /// It rose, and not by luck.
    Improved,
    /// It has nothing to be compared with.
    New,
    /// None of the above.
    Steady,
}

impl Status {
    /// Its name in `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Slipped => "slipped",
            Self::Unclear => "unclear",
            Self::Removed => "removed",
            Self::Improved => "improved",
            Self::New => "new",
            Self::Steady => "steady",
        }
    }
}

/// The gate's word on one score.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What became of it.
    pub status: Status,
    /// Whether unreached rows or retests could change that.
    pub undecided: bool,
    /// The broken rows that the base now fails as well.
    pub drifted: Vec<usize>,
    /// Whether the provider's drift explains most of the first drop.
    pub is_mostly_drift: bool,
    /// The must-pass rows that are lost.
    pub must_pass_lost: Vec<usize>,
    /// About the smallest drop, in the metric's unit, that would fail the build.
    pub visible_drop: f64,
}

/// A metric's findings: on the whole dataset, and on each slice.
#[derive(Clone, Debug)]
pub struct Findings {
    /// On all rows.
    pub whole: Finding,
    /// In the order of [`Contest::slices`]. None for a cost or a time.
    pub slices: Vec<Finding>,
}

/// Answers that the gate needs.
#[derive(Clone, Debug)]
pub struct Retest {
    /// The contest's position.
    pub contest: usize,
    /// The rows to ask.
    pub rows: Vec<usize>,
    /// The rounds to ask them in.
    pub rounds: RangeInclusive<u8>,
    /// Whether to ask the base as well.
    pub both_sides: bool,
}

/// What the gate makes of the evidence.
pub enum Decision {
    /// It needs more.
    Ask(Vec<Retest>),
    /// For each contest, the findings on each metric.
    Decided(Vec<Vec<Findings>>),
}

/// Decides, or says which retests it needs first.
pub fn decide(contests: &[Contest], settings: &GateSettings) -> Decision {
    let mut claims: Vec<Vec<Claim>> = contests.iter().map(Claim::all_of).collect();
    let peers = peers::of(&claims);
    claims
        .iter_mut()
        .zip(peers)
        .for_each(|(claims, peers)| claims.iter_mut().for_each(|claim| claim.peers = peers));
    let alphas = Alphas::shared_among(claims.iter().flatten(), settings.alpha);
    let in_doubt = claims.iter().filter(|claims| claims.iter().any(Claim::needs_retests)).count();
    let budget =
        settings.retest_budget(contests.iter().map(|contest| contest.rows.len()).sum()) / in_doubt.max(1);

    let (mut retests, mut decided) = (Vec::new(), Vec::new());
    for (index, (contest, claims)) in contests.iter().zip(&claims).enumerate() {
        let sample = Sample::choose(contest, claims, budget);
        if sample.method == Method::BothSides && contest.rounds == 0 {
            retests.push(Retest { contest: index, rows: sample.rows, rounds: 1..=RETESTS, both_sides: true });
            continue;
        }
        let judged: Vec<_> =
            claims.iter().map(|claim| claim.judge(&sample, alphas.of(claim), settings.alpha)).collect();
        if contest.rounds < sample.passes
            && !contest.lost_retests
            && judged.iter().any(|judged| judged.wants_more)
        {
            let next = contest.rounds + 1;
            retests.push(Retest {
                contest: index,
                rows: sample.rows,
                rounds: next..=next,
                both_sides: false,
            });
        }
        let mut findings: Vec<Findings> = Vec::new();
        for (claim, judged) in claims.iter().zip(judged) {
            match findings.last_mut().filter(|_| claim.is_slice) {
                Some(metric) => metric.slices.push(judged.finding),
                None => findings.push(Findings { whole: judged.finding, slices: Vec::new() }),
            }
        }
        decided.push(findings);
    }
    if retests.is_empty() { Decision::Decided(decided) } else { Decision::Ask(retests) }
}

/// Each test's part of the report's one error rate.
///
/// Bonferroni's rule, over the tests that could fail at all and that differ from each other. Whether a test
/// counts does not depend on which side did better, so leaving the others out costs no validity.
struct Alphas {
    whole: f64,
    slice: f64,
}

impl Alphas {
    fn shared_among<'a>(claims: impl Iterator<Item = &'a Claim<'a>>, alpha: f64) -> Self {
        let distinct: HashSet<_> =
            claims.filter_map(|claim| Some((claim.is_slice, claim.signature()?))).collect();
        let slices = distinct.iter().filter(|(is_slice, _)| *is_slice).count();
        let for_slices = if slices > 0 { alpha * SLICE_SHARE_OF_ALPHA } else { 0.0 };
        Self {
            whole: (alpha - for_slices) / (distinct.len() - slices).max(1) as f64,
            slice: for_slices / slices.max(1) as f64,
        }
    }

    fn of(&self, claim: &Claim) -> f64 {
        if claim.is_slice { self.slice } else { self.whole }
    }
}
