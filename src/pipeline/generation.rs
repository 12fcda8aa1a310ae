//! The rows that a model writes, which come before all else in a run.

use std::borrow::Cow;
use std::sync::Arc;

use crate::call::Call;
use crate::config::{Generated, Plan};
use crate::data::Dataset;
use crate::error::Result;
use crate::generate::{Desk, Row};
use crate::results::Results;
use crate::runner::Runner;

/// The plan with those rows in place of their stand-ins, and the calls that wrote them.
///
/// Where that fails, the run is stopped, and so ends as incomplete with nothing asked about a stand-in.
pub async fn complete<'a>(plan: &'a Plan, runner: &Runner) -> (Cow<'a, Plan>, Vec<Arc<Call>>) {
    let (mut completed, mut desk) = (Cow::Borrowed(plan), Desk { runner, calls: Vec::new() });
    let mut written: Vec<(&Generated, Vec<Row>)> = Vec::new();
    for (at, task) in plan.tasks.iter().enumerate() {
        let Some(generated) = &task.generated else {
            continue;
        };
        let outcome = async {
            let shared =
                written.iter().position(|(other, _)| Arc::ptr_eq(&other.generator, &generated.generator));
            if shared.is_none() {
                written.push((generated, generated.generator.rows(&mut desk).await?));
            }
            let rows = &written[shared.unwrap_or(written.len() - 1)].1;
            completed.to_mut().tasks[at].set_dataset(generated.dataset(rows, &task.dataset)?)
        };
        if let Err(error) = outcome.await {
            runner.stop(format!("the dataset `{}` could not be generated: {error}", task.dataset.path));
        }
    }
    (completed, desk.calls)
}

/// Gives each task whose rows a model writes those that `results` hold for it.
pub fn restore_rows(plan: &mut Plan, results: &Results) -> Result<()> {
    for task in plan.tasks.iter_mut().filter(|task| task.generated.is_some()) {
        let stored = results
            .tasks
            .iter()
            .find(|stored| stored.key == task.key)
            .map(|stored| Dataset::clone(&stored.dataset));
        stored.map_or(Ok(()), |dataset| task.set_dataset(dataset))?;
    }
    Ok(())
}
