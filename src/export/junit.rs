//! The verdict and the scores as JUnit's test cases. A case fails only if the run does.

use std::path::Path;

use super::digest::{Digest, Entry};
use super::{visible, write_text};
use crate::error::Result;
use crate::report::numbers;
use crate::results::Results;
use crate::text::{count, one_line};
use crate::verdict::gate::Status;
use crate::verdict::{Score, Verdict};

/// How a case ended, where it did not pass.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Failure,
    Error,
    Skipped,
}

struct Case {
    name: String,
    ending: Option<Ending>,
    message: String,
}

/// JUnit XML, with a case for the verdict and one for each score.
pub fn junit(results: &Results) -> Result<String> {
    let digest = Digest::of(results)?;
    let ending = match digest.verdict {
        None => Some(Ending::Skipped),
        Some(Verdict::Incomplete) => Some(Ending::Error),
        Some(verdict) => (verdict.exit_code(results.gate.strict) != 0).then_some(Ending::Failure),
    };
    let message = format!("{}: {}", digest.verdict_name(), digest.headline);
    let mut suites = vec![("eval-action".to_owned(), vec![Case { name: "verdict".into(), ending, message }])];
    for entry in digest.entries() {
        let cases = digest.scores_of(entry).map(|score| case(&digest, entry, score, ending));
        suites.push((format!("{}.{}", entry.task.key, entry.run.target.label), cases.collect()));
    }
    let totals = totals(suites.iter().flat_map(|(_, cases)| cases));
    let suites: String = suites.iter().map(|(name, cases)| suite(name, cases)).collect();
    Ok(format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"eval-action\" {totals}>\n{suites}</testsuites>\n"
    ))
}

/// Writes [`junit`] to a file.
pub fn write_junit(results: &Results, path: &Path) -> Result<()> {
    write_text(path, &junit(results)?)
}

fn case(digest: &Digest, entry: Entry, score: &Score, of_run: Option<Ending>) -> Case {
    let limits = entry.task.metrics.iter().find(|spec| spec.label == score.metric && score.slice.is_none());
    let is_out_of_bounds =
        limits.zip(score.value).is_some_and(|(spec, value)| spec.common.broken_bound(value).is_some());
    let is_warned_of =
        digest.results.gate.strict && matches!(score.status, Status::Slipped | Status::Unclear);
    let is_to_blame = score.gated && (score.status == Status::Regressed || is_out_of_bounds || is_warned_of);
    let ending = match of_run {
        Some(Ending::Error | Ending::Skipped) => Some(Ending::Skipped),
        _ if score.value.is_none() => Some(Ending::Skipped),
        _ => of_run.filter(|_| is_to_blame),
    };
    let value = score
        .value
        .map(|value| format!("{} on {}", numbers::value(score.scale, value), count(score.rows, "row")));
    let change = score.delta.zip(score.baseline).map(|(delta, baseline)| {
        format!(
            "{} from {}",
            numbers::change(score.scale, delta, baseline),
            numbers::value(score.scale, baseline)
        )
    });
    let status = if is_out_of_bounds { "outside its `min` or `max`".into() } else { digest.status(score) };
    let parts: Vec<String> =
        value.into_iter().chain(change).chain([status]).filter(|part| !part.is_empty()).collect();
    let slice = score.slice.as_ref().map(|slice| format!(" [{slice}]")).unwrap_or_default();
    Case { name: format!("{}{slice}", score.metric), ending, message: parts.join(", ") }
}

fn suite(name: &str, cases: &[Case]) -> String {
    let name = escaped(name);
    let element = |case: &Case| {
        let message = escaped(&case.message);
        let inside = match case.ending {
            Some(Ending::Failure) => format!("<failure message=\"{message}\">{message}</failure>"),
            Some(Ending::Error) => format!("<error message=\"{message}\">{message}</error>"),
            Some(Ending::Skipped) => format!("<skipped message=\"{message}\"/>"),
            None => format!("<system-out>{message}</system-out>"),
        };
        format!("    <testcase classname=\"{name}\" name=\"{}\">{inside}</testcase>\n", escaped(&case.name))
    };
    let elements: String = cases.iter().map(element).collect();
    format!("  <testsuite name=\"{name}\" {}>\n{elements}  </testsuite>\n", totals(cases.iter()))
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let [failures, errors, skipped] = [Ending::Failure, Ending::Error, Ending::Skipped]
        .map(|ending| cases.clone().filter(|case| case.ending == Some(ending)).count());
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"", cases.count())
}

fn escaped(text: &str) -> String {
    quick_xml::escape::escape(one_line(&visible(text))).into_owned()
}
