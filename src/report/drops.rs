//! A score's drop in one sentence, with the rows and the slice that caused it.

use super::causes::Cause;
use super::markup::code;
use super::movements::Movement;
use super::scores::Spending;
use super::{Reporter, numbers};
use crate::metric::Scale;
use crate::text::{count, some_of};
use crate::verdict::gate::Status;
use crate::verdict::{Score, Verdict};

const MOST_NAMED_ROWS: usize = 3;

impl Reporter<'_> {
    /// The worst that happened to a metric: on all rows, in a slice, or on must-pass rows.
    pub(super) fn drop_of(&self, whole: &Score) -> Option<(Verdict, Cause)> {
        let loss = |score: &Score| score.delta.unwrap_or(0.0) * score.shared_rows as f64;
        let worst_slice =
            self.slices_of(whole).min_by(|a, b| a.status.cmp(&b.status).then(loss(a).total_cmp(&loss(b))));
        let score = worst_slice.filter(|slice| slice.status < whole.status).unwrap_or(whole);
        let subject = &self.assessment.subjects[score.place?.0];
        let (name, broke) = (self.name_of(score), self.broken_rows(whole, None));
        let lost = &score.finding.as_ref()?.must_pass_lost;
        let ids =
            some_of(lost.iter().map(|&row| code(&subject.task.dataset.records[row].id)), MOST_NAMED_ROWS);
        let must_pass = count(lost.len(), "must-pass row");
        let what = match (score.status, lost.len()) {
            (Status::Unclear, _) if score.slice.is_none() && self.is_must_pass_in_doubt(score) => {
                format!("a must-pass row broke on {name}")
            }
            (Status::Regressed | Status::Slipped | Status::Unclear, 0) => {
                self.fall(whole, score, worst_slice)?
            }
            (_, 0) => return None,
            (_, lost) if broke > lost && loss(whole) < 0.0 => {
                format!("{}, including {must_pass} ({ids})", self.fall(whole, score, worst_slice)?)
            }
            _ => format!("{must_pass} broke on {name}: {ids}"),
        };
        Some(match score.status {
            Status::Regressed => (Verdict::Failed, Cause::new(what, self.not_to_blame(whole))),
            Status::Slipped => {
                let detail = "The loss is real, but small or about evened out by rows that got better, so \
                              it is only a warning.";
                (Verdict::Warning, Cause::new(what, detail.to_owned()))
            }
            _ => {
                let why = match subject.comparison.as_ref()?.contest.rounds {
                    0 => "These answers were not asked for again",
                    _ => "Asking again did not rule that out",
                };
                let detail = format!("{why}, so it is only a warning. More rows would tell.");
                (Verdict::Warning, Cause::new(format!("{what}, which may be luck"), detail))
            }
        })
    }

    /// `accuracy fell 4.0 points: 6 rows broke, 4 of them in refund`. `score` is `whole` or its worst slice.
    fn fall(&self, whole: &Score, score: &Score, worst_slice: Option<&Score>) -> Option<String> {
        let size = numbers::size_of_change(score.scale, score.delta?, score.baseline?);
        let (name, swap) = (self.name_of(score), self.swap(score));
        let fell = if score.delta? < 0.0 || (score.delta? == 0.0 && score.scale.higher_is_better()) {
            "fell"
        } else {
            "rose"
        };
        if score.scale.is_spend() {
            return Some(format!("{name} {fell} {size}{swap}"));
        }
        if let Some(slice) = &score.slice {
            let (broke, rows) = (self.broken_rows(whole, Some(score)), count(score.shared_rows, "row"));
            return Some(format!("{name} {fell} {size} in {}: {broke} of its {rows} broke", code(slice)));
        }
        let broke = self.broken_rows(whole, None);
        if score.scale == Scale::Loss && score.delta? <= 0.0 {
            return Some(format!("{} broke on {name}{swap}", count(broke, "row")));
        }
        let culprit = worst_slice.filter(|slice| slice.status == Status::Regressed).and_then(|slice| {
            let share = match self.broken_rows(whole, Some(slice)) {
                all if all >= broke => "all".to_owned(),
                some => format!("{some} of them"),
            };
            Some(format!(", {share} in {}", code(slice.slice.as_ref()?)))
        });
        Some(format!(
            "{name} {fell} {size}{swap}: {} broke{}",
            count(broke, "row"),
            culprit.unwrap_or_default()
        ))
    }

    /// Why the table counts more broken rows than the headline does.
    fn not_to_blame(&self, whole: &Score) -> Option<String> {
        let others = whole.broke?.checked_sub(self.broken_rows(whole, None)).filter(|&others| others > 0)?;
        let cause =
            match self.movements_of(whole).filter(|(movement, _)| *movement == Movement::Drifted).count() {
                0 => "answers that vary from run to run",
                drifted if drifted >= others => "the provider's drift",
                _ => "the provider's drift, or answers that vary from run to run",
            };
        Some(format!("The table also counts {} that scored worse through {cause}.", count(others, "row")))
    }

    fn is_must_pass_in_doubt(&self, score: &Score) -> bool {
        let is_must_pass = |&(_, row): &(Movement, usize)| {
            score.place.is_some_and(|(subject, _)| {
                self.assessment.subjects[subject].task.dataset.records[row].must_pass
            })
        };
        let visible = score.finding.as_ref().map_or(0.0, |finding| finding.visible_drop);
        -score.delta.unwrap_or(0.0) < visible && self.movements_of(score).any(is_must_pass)
    }

    /// The rows that broke for good, or else all that scored worse.
    fn broken_rows(&self, whole: &Score, slice: Option<&Score>) -> usize {
        let rows = slice.and_then(|slice| {
            let contest = &self.assessment.subjects[slice.place?.0].comparison.as_ref()?.contest;
            contest.slices.get(self.slices_of(whole).position(|other| std::ptr::eq(other, slice))?)
        });
        let broken = self.movements_of(whole).filter(|(movement, row)| {
            *movement == Movement::Broke && rows.is_none_or(|rows| rows.binary_search(row).is_ok())
        });
        Some(broken.count()).filter(|&broken| broken > 0).or(slice.unwrap_or(whole).broke).unwrap_or(0)
    }

    fn movements_of(&self, score: &Score) -> impl Iterator<Item = &(Movement, usize)> {
        score.place.and_then(|place| self.movements_by_place.get(&place)).into_iter().flatten()
    }

    /// ` with new in place of old, at 60% less cost`, where the model was swapped.
    pub(super) fn swap(&self, score: &Score) -> String {
        let swap = || {
            let subject = &self.assessment.subjects[score.place?.0];
            let (new, old) = (&subject.run.target, &subject.comparison.as_ref()?.partner.run.target);
            let (new, old) = match new.model.as_ref().zip(old.model.as_ref()) {
                Some((new, old)) if new.name != old.name => (&new.name, &old.name),
                Some((new, old)) if new == old => return None,
                _ => Some((&new.label, &old.label)).filter(|(new, old)| new != old)?,
            };
            let cost = Spending::of(subject, Scale::Dollars)
                .filter(|_| score.scale == Scale::Share)
                .and_then(|cost| {
                    let (baseline, delta) = (cost.baseline?, cost.value - cost.baseline?);
                    let direction = if delta < 0.0 { "less" } else { "more" };
                    (delta.abs() > baseline / 100.0).then(|| {
                        format!(
                            ", at {} {direction} cost",
                            numbers::size_of_change(Scale::Dollars, delta, baseline)
                        )
                    })
                });
            Some(format!(" with {} in place of {}{}", code(new), code(old), cost.unwrap_or_default()))
        };
        swap().unwrap_or_default()
    }
}
