//! The evaluation as the action runs it: with a baseline that it finds, and replies that it keeps.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::baseline::Found;
use super::event::Trigger;
use super::replies::{self, LONGEST_LIFE, Replies};
use super::{Action, unless};
use crate::call::Call;
use crate::config::Plan;
use crate::error::{Error, Result};
use crate::pipeline::{self, Cached, Event, Options};
use crate::report::{Presentation, Report, Template, Text, Venue};
use crate::results::Results;
use crate::source::{self, Source, Watched, WorkingTree};
use crate::sync::lock;
use crate::verdict::Verdict;

/// The runner kills a cancelled step after 7.5 seconds.
const TIME_TO_SAVE: Duration = Duration::from_secs(5);
/// The image sets this.
const CONTAINER_VARIABLE: &str = "EVAL_ACTION_CONTAINER";

pub struct Evaluation {
    pub report: Report,
    /// Whether `results.json` is this run's.
    pub has_results: bool,
    /// What that file holds, unless this is a shard.
    pub results: Option<Results>,
    /// Whether the run had no key, and needed one.
    pub was_not_evaluated: bool,
}

impl Action<'_> {
    /// None if `cancelled` ended first.
    pub(super) async fn evaluate(&self, cancelled: impl Future) -> Result<Option<Evaluation>> {
        self.check_checkout()?;
        let workspace = WorkingTree::confined_to(Path::new("."))?;
        let watched = Watched::new(WorkingTree::confined_to(Path::new("."))?);
        let plan =
            Plan::load(&watched, &self.inputs.config, &self.environment).map_err(explain_missing_config)?;
        plan.warnings.iter().for_each(|warning| self.warn(plan.scrubber.clean(warning)));
        let mut options = self.options(&plan, &workspace)?;

        let (cache, paid) = (self.cache(), Arc::new(Mutex::new(Vec::<Arc<Call>>::new())));
        let (observer, collector) = (options.observer.clone(), paid.clone());
        options.observer = Arc::new(move |event| {
            if let Event::Paid(call) = event {
                lock(&collector).push(call.clone());
            }
            observer(event);
        });
        let replies = Replies::new(
            &cache,
            &self.inputs.key(),
            &self.owner_of_replies(),
            replies::setup(&self.tested_commit(), &self.environment),
        );
        let mut restored = Cached::default();
        let work = async {
            let restore =
                async { if cache.may_restore() { replies.restore().await } else { Ok(Cached::default()) } };
            let paths_read = watched.into_paths();
            let (found, cached, (acceptances, head_commit)) =
                tokio::join!(self.baseline(&plan, &workspace, &paths_read), restore, self.acceptances());
            let found = match found? {
                Ok(found) => found,
                Err(report) => {
                    return Ok(Evaluation {
                        report: *report,
                        has_results: false,
                        results: None,
                        was_not_evaluated: false,
                    });
                }
            };
            restored = cached
                .inspect_err(|failure| self.warn(format!("earlier replies were not restored: {failure}")))
                .unwrap_or_default();
            options.presentation.remarks = found.remarks;
            let (baseline, ancestry, cached) = (found.baseline, found.ancestry, restored.clone());
            let options = Options { baseline, ancestry, cached, acceptances, head_commit, ..options };
            let (results, mut report) = match self.inputs.shard {
                Some(shard) => (None, pipeline::run_shard(&plan, options, shard).await?),
                None => {
                    pipeline::run(&plan, options).await.map(|(results, report)| (Some(results), report))?
                }
            };
            report.annotations.iter_mut().for_each(|note| {
                note.path = self.checkout.tracked_name(note.path.as_ref()).display().to_string()
            });
            Ok(Evaluation { report, has_results: true, results, was_not_evaluated: false })
        };
        let mut evaluation = unless(cancelled, work).await;

        let paid = std::mem::take(&mut *lock(&paid));
        if paid.is_empty() {
            evaluation
                .iter_mut()
                .flatten()
                .for_each(|evaluation| self.explain_lack_of_secrets(evaluation, &plan));
        } else if cache.may_save() {
            let patience = if evaluation.is_none() { TIME_TO_SAVE } else { Duration::MAX };
            match tokio::time::timeout(patience, replies.save(restored, paid)).await {
                Ok(Ok(())) => {}
                Ok(Err(failure)) => self.warn(format!("this run's replies were not cached: {failure}")),
                Err(_) => self.warn("this run's replies were not cached: time ran out"),
            }
        }
        evaluation.transpose()
    }

    /// A job that checked out the base would compare it with itself, and pass any pull request.
    fn check_checkout(&self) -> Result<()> {
        match (&self.job.trigger, self.checkout.commit()) {
            (Trigger::PullRequest(pull), Some(commit))
                if pull.base_sha.as_ref() == Some(&commit)
                    && commit != pull.head_sha
                    && commit != self.job.sha =>
            {
                Err(Error::Config(
                    "the workspace holds the base branch, not this pull request. Remove `ref` from the \
                     checkout step"
                        .into(),
                ))
            }
            _ => Ok(()),
        }
    }

    fn options(&self, plan: &Plan, workspace: &WorkingTree) -> Result<Options> {
        let (inputs, is_branch) = (&self.inputs, matches!(self.job.trigger, Trigger::Branch { .. }));
        let template = |path: &PathBuf| {
            Template::new(source::decode(&workspace.read(path)?, None))
                .map_err(|error| error.at(path.display()))
        };
        let commit = self.tested_commit();
        let options = Options {
            max_age: is_branch.then_some(LONGEST_LIFE),
            shards: self.shards(plan, &commit)?,
            presentation: Presentation {
                base_name: (!is_branch).then(|| self.job.base_branch().to_owned()),
                candidate_name: if is_branch { "this commit" } else { "this PR" }.into(),
                show_rows: inputs.rows,
                venue: if is_branch { Venue::Branch } else { Venue::PullRequest },
                show_options: inputs.show_options(),
                head_commit: Some(self.head_sha().to_owned()),
                link: self.job.link(self.job.run_id),
                title: inputs.title(),
                remarks: Vec::new(),
                hint_if_incomplete: self.container_hint(plan),
                template: inputs.template.as_ref().map(template).transpose()?,
            },
            commit: Some(commit),
            observer: self.observer.clone(),
            ..Options::new(&inputs.out)
        };
        inputs.baseline.as_ref().map_or(Ok(()), |baseline| options.out.check_spares(baseline))?;
        Ok(options)
    }

    /// The baseline, or the report of a run that cannot have a verdict because the look-up failed.
    async fn baseline(
        &self,
        plan: &Plan,
        workspace: &WorkingTree,
        paths_read: &[PathBuf],
    ) -> Result<Result<Found, Box<Report>>> {
        let found = match &self.inputs.baseline {
            Some(path) => match self.given_baseline(path, workspace).await {
                Ok(found) => Ok(found?),
                Err(failure) => Err(failure),
            },
            None => self.find_baseline(plan, paths_read).await,
        };
        Ok(found.or_else(|failure| {
            // A branch must store its results whatever became of the look-up, or one failure would starve every later run.
            if matches!(self.job.trigger, Trigger::Branch { .. }) {
                self.warn(format!("the baseline could not be looked up: {failure}"));
                return Ok(Found {
                    remarks: vec![Text::citing("The baseline could not be looked up:", &failure.message)],
                    ..Found::default()
                });
            }
            let headline = Text::ours("Incomplete: the baseline could not be looked up");
            Err(Box::new(Report::incomplete(headline, &failure.message, plan.scrubber.clone())))
        }))
    }

    /// The shards that the `results` input names: files, folders that hold them, or globs.
    fn shards(&self, plan: &Plan, commit: &str) -> Result<Vec<Results>> {
        if self.inputs.results.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = Vec::new();
        for glob in &self.inputs.results {
            let matches = source::glob(&WorkingTree::default(), Path::new(""), glob)?;
            let is_results = |file: &PathBuf| {
                file.ends_with("results.json") || !matches.iter().any(|other| other.ends_with("results.json"))
            };
            files.extend(matches.iter().filter(|file| is_results(file)).cloned());
        }
        pipeline::check_shards(plan, &files, Some(commit))
    }

    fn owner_of_replies(&self) -> String {
        let owner = match &self.job.trigger {
            Trigger::PullRequest(pull) => format!("pull {}", pull.number),
            Trigger::MergeGroup { number, .. } => format!("queue {number:?}"),
            _ => format!("branch {}", self.job.base_branch()),
        };
        format!("{owner} {:?}", self.inputs.shard.map(|shard| shard.to_string()))
    }

    fn container_hint(&self, plan: &Plan) -> Option<Text> {
        self.environment.get(CONTAINER_VARIABLE)?;
        let needs_the_runner = plan.asked().any(|target| match &target.model {
            Some(model) => {
                plan.endpoints.iter().any(|endpoint| model.is_served_at(endpoint) && endpoint.is_local())
            }
            None => true,
        });
        needs_the_runner.then(|| {
            Text::ours(
                "This action runs in a container, which cannot see the job's programs or its `localhost`. \
                 `org/eval-action/native@v1` can.",
            )
        })
    }

    /// A fork's run that got not one answer is no outage.
    fn explain_lack_of_secrets(&self, evaluation: &mut Evaluation, plan: &Plan) {
        if self.is_restricted() && evaluation.has_results && evaluation.report.verdict == Verdict::Incomplete
        {
            let headline =
                Text::ours("Not evaluated: no request got through, and a fork or Dependabot gets no secrets");
            let mut report = Report::notice(Verdict::Incomplete, headline, plan.scrubber.clone());
            report.view.notes = evaluation.report.view.notes.iter().take(1).cloned().collect();
            report.view.advice = Text::ours(
                "A maintainer can push these commits to a branch of this repository, or let the merge queue \
                 check them.",
            );
            report.requests = evaluation.report.requests;
            (evaluation.report, evaluation.was_not_evaluated) = (report, true);
        }
    }
}

fn explain_missing_config(error: Error) -> Error {
    match error {
        Error::Io { .. } => Error::Config(format!(
            "{error}. Check out the repository first, and name the file in the input `config`"
        )),
        other => other,
    }
}
