//! Builds the view. Each of its parts has a file.

use std::collections::HashMap;
use std::time::Duration;

use super::movements::{Listed, Movement, movements};
use super::{Presentation, Table, Text, View, markup, scores};
use crate::results::State;
use crate::runner::Requests;
use crate::verdict::{Assessment, Comparison, Subject, Verdict};

pub(super) struct Reporter<'a> {
    pub assessment: &'a Assessment<'a>,
    pub presentation: &'a Presentation,
    /// The baseline's name, which is safe anywhere.
    pub base: String,
    pub movements: Vec<(Movement, Listed)>,
    /// The same, by the place of their score, each with its row.
    pub movements_by_place: HashMap<(usize, usize), Vec<(Movement, usize)>>,
    pub has_several_models: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(assessment: &'a Assessment<'a>, presentation: &'a Presentation) -> Self {
        // The name also goes into titles, where it cannot be quoted.
        let base = presentation
            .base_name
            .clone()
            .filter(|name| markup::is_plain_word(name))
            .unwrap_or_else(|| "the baseline".into());
        let labels = || assessment.results.runs().map(|run| &run.target.label);
        let has_several_models = labels().any(|label| Some(label) != labels().next());
        let (movements, mut movements_by_place) =
            (movements(&assessment.subjects), HashMap::<_, Vec<_>>::new());
        for &(movement, Listed { subject, metric, row }) in &movements {
            metric.into_iter().for_each(|metric| {
                movements_by_place.entry((subject, metric)).or_default().push((movement, row))
            });
        }
        Self { assessment, presentation, base, has_several_models, movements, movements_by_place }
    }

    pub fn view(&self, requests: Requests, took: Option<Duration>) -> View {
        let verdict = self.assessment.verdict;
        let brief = matches!(verdict, Verdict::Passed | Verdict::NoBaseline);
        let (data_changes, data_fold) = self.data_changes().unzip();
        let mut causes = self.causes().into_iter();
        let (headline, detail) = match causes.next() {
            Some(cause) if verdict == Verdict::Incomplete => {
                (format!("Incomplete: {}", cause.what), cause.detail)
            }
            Some(cause) if verdict == Verdict::Accepted => {
                (format!("Accepted: {}", cause.what), cause.detail)
            }
            Some(cause) => (cause.what, cause.detail),
            None => (self.all_clear(data_changes.as_deref()), None),
        };
        let other_causes =
            causes.map(|cause| format!("Also, {}. {}", cause.what, cause.detail.unwrap_or_default()));
        let hint =
            self.presentation.hint_if_incomplete.clone().filter(|_| self.is_incomplete()).map(|hint| hint.0);
        let is_strict =
            self.assessment.results.gate.strict && matches!(verdict, Verdict::Warning | Verdict::NoBaseline);
        let strict = is_strict.then(|| "`gate.strict` is on, so this fails the build.".to_owned());
        let partial = (self.assessment.results.state == State::Partial)
            .then(|| "This run covers only a part of the config, so it cannot be a baseline.".to_owned());
        let notes = self
            .acceptance()
            .into_iter()
            .chain(partial)
            .chain(detail)
            .chain(other_causes)
            .chain(strict)
            .chain(hint);
        let notes = notes.chain(self.new_model_versions());
        let (broken, row_folds) = self.row_tables(brief);
        let folds = self
            .policies_fold()
            .into_iter()
            .chain(self.config_fold())
            .chain(self.scores_fold())
            .chain(row_folds)
            .chain(data_fold)
            .chain(self.slices_fold());
        View {
            verdict: verdict.name(),
            icon: icon(verdict),
            headline: Text(match &self.presentation.title {
                Some(title) => format!("{}: {headline}", markup::code(title)),
                None => headline,
            }),
            brief,
            summary: self.summary(),
            notes: notes.map(|note| Text(note.trim_end().to_owned())).collect(),
            // The score of half a run would be taken for the score.
            scores: if self.is_incomplete() {
                Table::default()
            } else if self.is_suite() {
                self.task_table()
            } else {
                self.score_table()
            },
            broken,
            folds: folds
                .chain(self.standings_fold())
                .chain(self.method_fold(brief))
                .filter(|fold| !self.is_incomplete() || fold.title != scores::SLICES_TITLE)
                .collect(),
            advice: self.advice(),
            footer: self.footer(requests, took),
        }
    }

    /// The baseline's name over a column.
    pub fn base_title(&self) -> &str {
        self.base.trim_start_matches("the ")
    }

    pub fn is_incomplete(&self) -> bool {
        self.assessment.verdict == Verdict::Incomplete
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison<'_>> {
        self.assessment.subjects.iter().filter_map(|subject| subject.comparison.as_ref())
    }

    pub fn of_model(&self, subject: &Subject) -> String {
        self.whose(&subject.task.key, &subject.run.target.label)
    }

    /// ` of model on task`, as far as the report has several of either.
    pub fn whose(&self, task: &str, model: &str) -> String {
        let model = self.has_several_models.then(|| format!(" of {}", markup::code(model)));
        model.unwrap_or_default() + &self.on_key(task)
    }
}

pub(super) fn icon(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Incomplete => "⛔",
        Verdict::Failed => "❌",
        Verdict::Accepted => "☑️",
        Verdict::Warning => "⚠️",
        Verdict::NoBaseline => "ℹ️",
        Verdict::Passed => "✅",
    }
}
