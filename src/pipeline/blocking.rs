//! A run for code that is not async.

use std::path::Path;

use super::{Options, run};
use crate::config::Plan;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::results::Results;

/// [`run`], for code that is not async. It has a thread and a runtime of its own, so it works inside another too.
pub fn run_blocking(plan: &Plan, options: Options) -> Result<(Results, Report)> {
    let work = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(Error::io("start", Path::new("the runtime")))?.block_on(run(plan, options))
    };
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
