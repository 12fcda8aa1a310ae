//! Whether each of a suite's rules holds.

use std::collections::{HashMap, HashSet};

use super::evidence::{first_extras, share_of_first};
use super::{Concern, Score, Subject};
use crate::config::{Place, Rule};
use crate::metric::Scale;
use crate::results::{Results, State, Trial};

/// A rule, applied to one score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    /// The rule's position among the results' policies.
    pub rule: usize,
    /// The score's position and the value that counts. None where the rule found no value.
    pub found: Option<(usize, f64)>,
    /// Whether the rule is met.
    pub holds: bool,
}

/// A ruling for each value in each rule's scope, and one for each rule that finds none.
pub(super) fn rulings(results: &Results, subjects: &[Subject], scores: &[Score]) -> Vec<Ruling> {
    let wholes =
        scores.iter().enumerate().take_while(|(_, score)| score.slice.is_none() && score.place.is_some());
    let positions: HashMap<_, usize> =
        wholes.map(|(at, score)| ((&score.task, &score.model, &score.metric), at)).collect();
    let position = |place: &Place| positions.get(&(&place.task, &place.model, &place.metric)).copied();
    let of_rule = |(at, rule): (usize, &Rule)| {
        let found = rule.places.iter().filter_map(|place| Some((position(place)?, place)));
        let found: Vec<_> =
            found.map(|(score, place)| Some((score, value(&scores[score], place, subjects)?))).collect();
        // A partial run has nothing to say of the scores that it left out.
        let is_left_out = results.state == State::Partial && found.is_empty() && !rule.places.is_empty();
        let mut rulings: Vec<Ruling> = found
            .into_iter()
            .flatten()
            .map(|found| Ruling { rule: at, found: Some(found), holds: rule.allows(found.1) })
            .collect();
        rulings.extend((rulings.is_empty() && !is_left_out).then_some(Ruling {
            rule: at,
            found: None,
            holds: false,
        }));
        rulings
    };
    results.policies.iter().enumerate().flat_map(of_rule).collect()
}

fn value(score: &Score, place: &Place, subjects: &[Subject]) -> Option<f64> {
    let (Some(wanted), Some((subject, at))) = (&place.extra, score.place) else {
        return score.value;
    };
    let Subject { task, run, metrics, .. } = &subjects[subject];
    let extras = first_extras(&run.trials, task.dataset.records.len(), at, &metrics[at]);
    extras.into_iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
}

/// The broken rules, and the rulings that unreached rows could turn.
pub(super) fn concerns(
    rulings: &[Ruling],
    results: &Results,
    subjects: &[Subject],
    scores: &[Score],
) -> Vec<Concern> {
    let close_call = |ruling: &Ruling| {
        let (score, value) = ruling.found.filter(|(score, _)| scores[*score].scale == Scale::Share)?;
        let (subject, _) = scores[score].place?;
        let unreached = share_of_first(subjects[subject].run, Trial::unreached);
        let [worst, best] = [0.0, unreached]
            .map(|rest| results.policies[ruling.rule].allows(value * (1.0 - unreached) + rest));
        (worst != best).then_some(Concern::Unreached { subject, is_close_call: true })
    };
    let concern =
        |ruling: &Ruling| close_call(ruling).or((!ruling.holds).then_some(Concern::BrokenRule(*ruling)));
    rulings.iter().filter_map(concern).collect()
}

/// The rules of the baseline that are gone, or that now let more through.
pub(super) fn loosened(baseline: &Results, results: &Results) -> Vec<String> {
    let runs =
        results.tasks.iter().flat_map(|task| task.runs.iter().map(|run| (&task.key, &run.target.label)));
    let scored: HashSet<_> = runs.collect();
    let mut covering: HashMap<&Place, Vec<&Rule>> = HashMap::new();
    for rule in &results.policies {
        rule.places.iter().for_each(|place| covering.entry(place).or_default().push(rule));
    }
    let is_kept = |old: &Rule| {
        let upholds = |new: &Rule| new.metric == old.metric && is_as_strict(new, old);
        let mut places =
            old.places.iter().filter(|place| scored.contains(&(&place.task, &place.model))).peekable();
        match places.peek() {
            Some(_) => places
                .all(|place| covering.get(place).is_some_and(|rules| rules.iter().copied().any(upholds))),
            None => results.policies.iter().any(upholds),
        }
    };
    baseline.policies.iter().filter(|old| !is_kept(old)).map(|old| format!("policies.{}", old.key)).collect()
}

/// A rule lets more through if it does so at or beside one of the two thresholds.
fn is_as_strict(new: &Rule, old: &Rule) -> bool {
    let thresholds = [old, new].into_iter().filter_map(|rule| rule.threshold);
    thresholds
        .flat_map(|(_, at)| [at - 1e-6, at, at + 1e-6])
        .all(|value| old.allows(value) || !new.allows(value))
}
