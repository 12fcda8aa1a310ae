//! What only a suite's report has: a line a task, and the policies.

use std::collections::HashSet;
use std::ptr;

use super::causes::Cause;
use super::markup::{Cell, code, word};
use super::view::{Fold, Table};
use super::{Reporter, numbers};
use crate::text::count;
use crate::verdict::gate::Status;
use crate::verdict::{Ruling, Score};

pub const SCORES_TITLE: &str = "Every score";

impl Reporter<'_> {
    pub(super) fn is_suite(&self) -> bool {
        self.assessment.results.tasks.len() > 1
    }

    /// ` on task`, where the report has several.
    pub(super) fn on_key(&self, task: &str) -> String {
        if self.is_suite() { format!(" on {}", code(task)) } else { String::new() }
    }

    /// The same for the task at a position.
    pub(super) fn on_task(&self, task: usize) -> String {
        self.on_key(&self.assessment.results.tasks[task].key)
    }

    /// Each task's worst score, worst first. That may be one of its slices.
    pub(super) fn task_table(&self) -> Table {
        let broken =
            self.assessment.rulings.iter().filter(|ruling| !ruling.holds).filter_map(|ruling| ruling.found);
        let broken: HashSet<*const Score> =
            broken.map(|(at, _)| ptr::from_ref(&self.assessment.scores[at])).collect();
        let breaks_rule = |score: &Score| broken.contains(&ptr::from_ref(score));
        let rank = |score: &Score| {
            let status = match score.status {
                _ if score.slice.is_none() && breaks_rule(score) => Status::Regressed,
                status if score.gated => status.min(Status::Improved),
                _ => Status::Steady,
            };
            let gain = score.delta.or(score.value).unwrap_or(0.0)
                * if score.scale.higher_is_better() { 1.0 } else { -1.0 };
            ((status, score.slice.is_some(), score.scale.is_spend()), gain)
        };
        let is_worse = |a: &(_, f64), b: &(_, f64)| Ord::cmp(&a.0, &b.0).then(a.1.total_cmp(&b.1));
        let mut worst: indexmap::IndexMap<&str, (_, &Score)> = indexmap::IndexMap::new();
        for score in &self.assessment.scores {
            let ranked = (rank(score), score);
            let so_far = worst.entry(&score.task).or_insert(ranked);
            if is_worse(&ranked.0, &so_far.0).is_lt() {
                *so_far = ranked;
            }
        }
        worst.sort_by(|_, a, _, b| is_worse(&a.0, &b.0));
        let mut table = self.empty_score_table();
        for (_, score) in worst.into_values() {
            let slice = score.slice.as_ref().map(|slice| format!(" in {}", code(slice))).unwrap_or_default();
            let mut line =
                self.line(format!("{}{slice}{}", self.name_of(score), super::scores::unit(score)), score);
            if let Some(status) =
                line.last_mut().filter(|_| self.assessment.baseline.is_some() && breaks_rule(score))
            {
                *status = Cell("❌ breaks a rule".into());
            }
            table.rows.push(line);
        }
        table
    }

    pub(super) fn scores_fold(&self) -> Option<Fold> {
        (self.is_suite() && !self.is_incomplete()).then(|| Fold {
            title: SCORES_TITLE.into(),
            table: self.score_table(),
            ..Fold::default()
        })
    }

    pub(super) fn broken_rule(&self, ruling: &Ruling) -> Cause {
        let [rule, wanted, found, value] = self.ruling(ruling);
        Cause::new(
            match ruling.found {
                Some(_) => format!("{found} is {value}, and the rule {rule} wants {wanted}"),
                None => format!("the rule {rule} finds no value of {found}"),
            },
            None,
        )
    }

    pub(super) fn policies_fold(&self) -> Option<Fold> {
        let (rules, mut rulings) = (&self.assessment.results.policies, self.assessment.rulings.clone());
        rulings.sort_by_key(|ruling| ruling.holds);
        let mut table =
            Table::new([("rule", false), ("wants", false), ("score", false), ("value", true), ("", false)]);
        for ruling in &rulings {
            let status = if ruling.holds { "✅ met" } else { "❌ broken" };
            table.rows.push(self.ruling(ruling).into_iter().chain([status.into()]).map(Cell).collect());
        }
        let broken: HashSet<_> =
            rulings.iter().filter(|ruling| !ruling.holds).map(|ruling| ruling.rule).collect();
        let title = match broken.len() {
            0 => format!("Policies: {}, none broken", count(rules.len(), "rule")),
            broken => format!("Policies: {broken} of {} broken", count(rules.len(), "rule")),
        };
        (!rulings.is_empty() && !self.is_incomplete()).then(|| Fold { title, table, ..Fold::default() })
    }

    /// The rule, what it wants, the score that it looked at, and that score's value.
    fn ruling(&self, ruling: &Ruling) -> [String; 4] {
        let rule = &self.assessment.results.policies[ruling.rule];
        let score = ruling.found.map(|(at, _)| &self.assessment.scores[at]);
        let number =
            |number: f64| score.map_or(number.to_string(), |score| numbers::value(score.scale, number));
        let extra =
            |score: &Score| rule.places.iter().find(|place| place.metric == score.metric)?.extra.as_ref();
        let name = |score| {
            format!(
                "{}{}",
                self.name_of(score),
                extra(score).map(|extra| format!(" ({})", code(extra))).unwrap_or_default()
            )
        };
        [
            code(&rule.key),
            rule.threshold.map_or("a value".into(), |(operator, threshold)| {
                format!("{} {}", operator.words(), number(threshold))
            }),
            score.map_or(word(&rule.metric), name),
            ruling.found.map_or("–".into(), |(_, value)| number(value)),
        ]
    }
}
