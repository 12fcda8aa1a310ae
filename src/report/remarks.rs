//! The small print: how the run went, what to do next, and the footer.

use std::time::Duration;

use super::markup::{Text, code, quoted};
use super::movements::Movement;
use super::view::Fold;
use super::{Reporter, Venue, numbers};
use crate::call::{Finish, Reply, Trust};
use crate::results::firsts;
use crate::runner::Requests;
use crate::text::{count, short_commit, thousands};
use crate::verdict::Verdict;
use crate::verdict::gate::Method;

impl Reporter<'_> {
    pub(super) fn method_fold(&self, is_brief: bool) -> Option<Fold> {
        let mut lines: Vec<String> =
            self.sensitivity().filter(|_| !is_brief && !self.is_incomplete()).into_iter().collect();
        if self.comparisons().any(|comparison| comparison.contest.rounds > 0) {
            lines.push(
                "Rows were asked again to rule out luck. A count such as (4 of 5) says how many of a row's \
                 answers scored like the one shown."
                    .into(),
            );
        }
        if let Some(baseline) = self.assessment.baseline.filter(|_| self.cannot_see_drift()) {
            lines.push(format!(
                "Only this version could be asked again. The answers of {} are {} old, and a provider's \
                 drift since then would look like this change.",
                self.base,
                numbers::age(self.assessment.results.started.as_second() - baseline.started.as_second()),
            ));
        }
        for subject in &self.assessment.subjects {
            let (target, model) = (&subject.run.target, code(&subject.run.target.label));
            let task = self.on_key(&subject.task.key);
            let replies = |test: fn(&Reply) -> bool| {
                firsts(&subject.run.trials).filter(|trial| trial.reply().is_some_and(test)).count()
            };
            if replies(|reply| reply.temperature_dropped) > 0 {
                lines.push(format!(
                    "{model} refused the default temperature of 0, and was asked without one."
                ));
            }
            if let cut_off @ 1.. = replies(|reply| reply.finish == Finish::CutOff) {
                lines.push(format!(
                    "{model} was cut off in {}{task}. A higher `max_tokens` lets it finish.",
                    count(cut_off, "answer")
                ));
            }
            if let empty @ 1.. = replies(|reply| reply.finish == Finish::Stop && reply.text.trim().is_empty())
            {
                lines.push(format!("{model} gave {}{task}.", count(empty, "empty answer")));
            }
            if let refused @ 1.. = replies(|reply| reply.finish == Finish::Refused) {
                lines.push(format!("{model} refused {}{task}.", count(refused, "request")));
            }
            if target.trust == Trust::Opaque {
                let line = match target.model {
                    Some(_) => "If its server always behaves the same, add `pinned: true` to its entry",
                    None => "Add `depends_on: [its files]` to its entry",
                };
                lines.push(format!(
                    "{model} is asked afresh on every run. {line}, and unchanged rows cost nothing."
                ));
            }
        }
        lines.extend(self.presentation.remarks.iter().map(|remark| remark.0.clone()));
        (!lines.is_empty()).then(|| Fold {
            title: "About this run".into(),
            lines: lines.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().map(Text).collect(),
            ..Fold::default()
        })
    }

    pub(super) fn new_model_versions(&self) -> impl Iterator<Item = String> {
        self.assessment.subjects.iter().filter_map(|subject| {
            let comparison = subject
                .comparison
                .as_ref()
                .filter(|comparison| comparison.contest.method == Method::BothSides)?;
            let version = code(comparison.partner.new_model_version(subject.run)?);
            Some(format!(
                "The provider now serves {version}, so {} was asked afresh wherever the requests differ.",
                self.base
            ))
        })
    }

    /// Who accepted the failure, or that an earlier acceptance no longer holds.
    pub(super) fn acceptance(&self) -> Option<String> {
        if let Some(lapsed) = &self.assessment.lapsed {
            return Some(format!(
                "The acceptance {} has lapsed: it was given for other behaviour than this run's.",
                code(&lapsed.id)
            ));
        }
        let accepted = self.assessment.accepted.as_ref()?;
        let by =
            accepted.by.as_deref().map_or_else(|| "with `--accept`".into(), |by| format!("by {}", code(by)));
        let reason = accepted.reason.as_deref().map(|reason| format!(": {}", quoted(reason, 300)));
        Some(format!(
            "Accepted as intended {by}{}. This lapses when the behaviour changes again.",
            reason.unwrap_or_default()
        ))
    }

    pub(super) fn advice(&self) -> Text {
        let (presentation, id) = (self.presentation, &self.assessment.accept_id);
        let reproduce = self.moved(Movement::Broke).first().map(|listed| {
            let task = self.assessment.subjects[listed.subject].task;
            let row = &task.dataset.records[listed.row].id;
            let words = ["eval-action", "show"]
                .into_iter()
                .chain(presentation.show_options.iter().map(String::as_str));
            let words = words.chain(["--only", &task.key].into_iter().filter(|_| self.is_suite()));
            let words = words.chain(row.starts_with('-').then_some("--")).chain([&**row]);
            format!("Reproduce: {}.", quoted(&shlex::try_join(words).unwrap_or_default(), 300))
        });
        let accept = match presentation.venue {
            Venue::PullRequest => {
                Some(format!("Intended? Comment `/eval accept {id} <reason>` and re-run the job."))
            }
            Venue::Terminal => Some(format!("Intended? Run again with `--accept {id}`.")),
            Venue::Branch => None,
        };
        let sentences = match self.assessment.verdict {
            Verdict::Failed => [reproduce, accept],
            Verdict::Warning | Verdict::Accepted => [reproduce, None],
            Verdict::Incomplete if presentation.venue != Venue::Terminal => {
                [Some("Re-run the job once the cause is gone.".into()), None]
            }
            Verdict::Incomplete => [Some(self.way_to_go_on()), None],
            Verdict::NoBaseline | Verdict::Passed => [None, None],
        };
        Text(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    fn way_to_go_on(&self) -> String {
        let resume = "Once the cause is gone, add `--resume` to the same command, and it asks only for what is missing.";
        let caution = " Leave that out if you change the app or its server, or their old answers will count.";
        let is_opaque = self.assessment.results.runs().any(|run| run.target.trust == Trust::Opaque);
        format!("{resume}{}", if is_opaque { caution } else { "" })
    }

    pub(super) fn footer(&self, requests: Requests, took: Option<Duration>) -> Text {
        let results = self.assessment.results;
        let candidate = self
            .presentation
            .head_commit
            .as_deref()
            .or(results.commit.as_deref())
            .and_then(short_commit)
            .map(str::to_owned);
        let against = self.assessment.baseline.map(|baseline| {
            let commit = baseline
                .commit
                .as_deref()
                .and_then(short_commit)
                .map(|commit| format!(" {commit}"))
                .unwrap_or_default();
            let age = results.started.as_second() - baseline.started.as_second();
            let age = (age >= 60).then(|| format!("{} old", numbers::age(age)));
            let distance = self
                .assessment
                .ancestry
                .map(|ancestry| format!("{} back", count(ancestry.distance, "commit")));
            let age = distance.into_iter().chain(age).reduce(|distance, age| format!("{distance}, {age}"));
            let age = age.map(|age| format!(" ({age})")).unwrap_or_default();
            format!("against {}{commit}{age}", self.base)
        });
        let parts = [
            Some(candidate.into_iter().chain(against).collect::<Vec<_>>().join(" ")),
            took.map(|_| {
                format!("{}, {} reused", count(requests.sent, "request"), thousands(requests.reused))
            }),
            took.filter(|_| requests.sent > 0)
                .map(|_| requests.cost_usd.map_or_else(|| "cost unknown".into(), numbers::dollars)),
            took.map(|took| numbers::seconds(took.as_secs_f64())),
            self.presentation.link.as_ref().map(|link| Text::link("full report", link).0),
        ];
        Text(parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "))
    }
}
