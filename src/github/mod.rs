//! The action: read the event, find the baseline, run, store, publish.

mod api;
mod archive;
mod artifact;
mod baseline;
mod cache;
mod check;
mod checkout;
mod comment;
mod evaluate;
mod event;
mod history;
mod inputs;
mod ownership;
mod page;
mod publish;
mod relay;
mod replies;
mod runtime;
mod stored;
pub mod workflow;

use crate::error::{Error, Result};
use crate::pipeline::{Observer, OutFolder};
use crate::report::{Annotation, Report, Text};
use crate::secrets::{Environment, Scrubber};
use crate::verdict::{Acceptance, Verdict};
use api::Api;
use cache::Cache;
use checkout::Checkout;
use comment::Thread;
use evaluate::Evaluation;
use event::{Job, Trigger};
use inputs::{CommentMode, Inputs};
use runtime::Runtime;

/// Variables that hold GitHub's own tokens, which no config or program may see.
const TOKEN_VARIABLES: [&str; 3] =
    ["GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"];

/// Something for the job's log. It holds no secret.
pub enum Notice<'a> {
    /// Something went wrong that does not change the verdict.
    Warning(&'a str),
    /// Why nothing was done.
    Note(&'a str),
    /// A broken row, where no check run could show it.
    Annotation(&'a Annotation),
    /// The report, and whether it fails the job.
    Report(&'a Report, bool),
}

/// How the action ended.
pub enum Ending {
    /// With this exit code.
    Code(u8),
    /// The job was cancelled.
    Cancelled,
}

struct Action<'a> {
    inputs: Inputs,
    job: Job,
    checkout: Checkout,
    api: Api,
    runtime: Runtime,
    /// Without GitHub's tokens.
    environment: Environment,
    scrubber: Scrubber,
    observer: Observer,
    notify: &'a dyn Fn(Notice),
}

/// Runs the action in the current folder. Publishing comes first and the exit code last, so a failure to
/// publish is only a warning.
pub async fn run(
    mut environment: Environment,
    observer: Observer,
    notify: &dyn Fn(Notice),
    cancelled: impl Future,
) -> Result<Ending> {
    let (inputs, job, runtime) =
        (Inputs::read(&environment)?, Job::read(&environment)?, Runtime::read(&environment));
    let tokens =
        TOKEN_VARIABLES.iter().filter_map(|name| environment.get(name)).chain(inputs.token.as_deref());
    tokens.map(str::to_owned).collect::<Vec<_>>().iter().for_each(|token| environment.withhold(token));
    let api = Api::new(&job.api_url, &job.repository, inputs.token.as_deref())
        .map_err(|failure| Error::Config(failure.message))?;
    let scrubber = Scrubber::new(&environment, &[])?;
    let checkout = Checkout::around(&inputs.config);
    let action = Action { inputs, job, checkout, api, runtime, environment, scrubber, observer, notify };
    let _owner = ownership::HandBack::of(&action.out());
    let mut cancelled = std::pin::pin!(cancelled);
    let code = if let Trigger::WorkflowRun(run) = &action.job.trigger {
        unless(cancelled, action.relay(run)).await
    } else if let Some(evaluation) = action.evaluate(&mut cancelled).await.transpose() {
        unless(cancelled, action.conclude(evaluation)).await.transpose()?
    } else {
        None
    };
    Ok(code.map_or(Ending::Cancelled, Ending::Code))
}

/// What `work` gives, unless `cancelled` ends first.
async fn unless<T>(cancelled: impl Future, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        outcome = work => Some(outcome),
        _ = cancelled => None,
    }
}

impl Action<'_> {
    async fn conclude(&self, evaluation: Result<Evaluation>) -> Result<u8> {
        let error = match evaluation {
            Ok(evaluation) => return Ok(self.finish(evaluation).await),
            Err(error) => error.map_message(|message| self.scrubber.clean(&message).into_owned()),
        };
        // An earlier push's green comment must not stand for this one.
        let headline = Text::ours("Incomplete: the evaluation could not run");
        let report = Report::incomplete(headline, &error.to_string(), self.scrubber.clone());
        self.publish(&report, self.pull_number(), false, true).await;
        Err(error)
    }

    async fn finish(&self, evaluation: Evaluation) -> u8 {
        let Evaluation { mut report, has_results, results, was_not_evaluated } = evaluation;
        let is_branch = matches!(self.job.trigger, Trigger::Branch { .. });
        if is_branch && results.is_some() && report.verdict != Verdict::Incomplete {
            let file = std::fs::read(self.out().results()).map_err(api::Failure::other);
            let stored = async { self.store(&self.job.sha, &file?).await };
            self.warn_unless("the results were not stored, so this commit has no baseline", stored.await);
        }
        if let Some(results) = results.filter(|_| !was_not_evaluated) {
            self.warn_unless(
                "the page of results was not uploaded",
                self.link_page(&results, &mut report).await,
            );
        }
        // What has landed on a branch cannot be held back by failing its job.
        let is_excused = (is_branch && report.verdict != Verdict::Incomplete)
            || (was_not_evaluated && self.inputs.skip_forks);
        let code = if self.inputs.fail && !is_excused { report.exit_code } else { 0 };
        self.publish(&report, self.pull_number(), has_results, code != 0).await;
        (self.notify)(Notice::Report(&report, code != 0));
        code
    }

    /// The acceptances on the pull request, and its head commit. A merge queue honours those of its pull request.
    async fn acceptances(&self) -> (Vec<Acceptance>, Option<String>) {
        let (number, head) = match &self.job.trigger {
            Trigger::PullRequest(pull) => (pull.number, Some(pull.head_sha.clone())),
            Trigger::MergeGroup { number: Some(number), .. } => {
                (*number, self.thread(*number).head_sha().await.ok().flatten())
            }
            _ => return Default::default(),
        };
        let acceptances = match self.inputs.shard {
            Some(_) => Ok(Vec::new()),
            None => self.thread(number).acceptances().await,
        };
        let is_worth_a_warning = self.inputs.comment != CommentMode::Never && !self.is_restricted();
        let acceptances = if is_worth_a_warning {
            self.warn_unless("acceptances were not read", acceptances)
        } else {
            acceptances.ok()
        };
        (acceptances.unwrap_or_default(), head)
    }

    fn thread(&self, number: u64) -> Thread<'_> {
        let graphql = self.job.graphql_url.as_deref().and_then(|url| url.strip_suffix("/graphql"));
        Thread::new(&self.api, graphql.map(|url| (url, self.inputs.token.as_deref())), number)
    }

    /// The pull request to comment on.
    fn pull_number(&self) -> Option<u64> {
        if let Trigger::PullRequest(pull) = &self.job.trigger { Some(pull.number) } else { None }
    }

    /// The commit to report on.
    fn head_sha(&self) -> &str {
        match &self.job.trigger {
            Trigger::PullRequest(pull) => &pull.head_sha,
            Trigger::WorkflowRun(run) => &run.head_sha,
            _ => &self.job.sha,
        }
    }

    fn is_restricted(&self) -> bool {
        matches!(&self.job.trigger, Trigger::PullRequest(pull) if pull.is_restricted)
    }

    fn cache(&self) -> Cache<'_> {
        Cache { runtime: &self.runtime, is_enterprise_server: self.job.is_enterprise_server() }
    }

    fn out(&self) -> OutFolder {
        OutFolder(self.inputs.out.clone())
    }

    fn warn(&self, message: impl AsRef<str>) {
        (self.notify)(Notice::Warning(&self.scrubber.clean(message.as_ref())));
    }

    fn warn_unless<T>(&self, what: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
        result.inspect_err(|error| self.warn(format!("{what}: {error}"))).ok()
    }
}
