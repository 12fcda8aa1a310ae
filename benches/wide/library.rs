//! The library's calls, as a program makes them in a project that has stored results in `base`.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use eval_action::metric::MetricSpec;
use eval_action::{
    Attempt, Backend, Baseline, ColumnMapping, DatasetSpec, Environment, Fault, Options, Plan, Reply,
    Request, Results, RunConfig, Supplied, Table, WorkingTree, async_trait, export,
};

/// The variable that tells the benchmark's own program which call to make.
pub const CALL: &str = "LIBRARY_CALL";

pub const CALLS: [(&str, fn()); 8] = [
    ("run with a baseline", || {
        let options = Options { baseline: Baseline::Stored(Box::new(stored())), ..Options::new(".eval") };
        black_box(eval_action::run_blocking(&plan(), options).unwrap());
    }),
    ("run on its own rows and backend", || {
        let table = Table::from_records("rows", table().rows());
        let supplied = Supplied { table: Some(table), backend: Some(Arc::new(|_, _| Arc::new(Echo))) };
        let config = RunConfig::from_yaml("{models: [own/echo], metrics: [accuracy, f1]}").unwrap();
        let plan = config.plan(&WorkingTree::default(), &Environment::default(), &supplied).unwrap();
        black_box(eval_action::run_blocking(&plan, Options::new(".eval")).unwrap());
    }),
    ("estimate", || {
        black_box(finish(eval_action::estimate(&plan(), &Options::new(".eval"), Duration::ZERO)).unwrap());
    }),
    ("load, map and validate a table", || {
        let dataset = table().map(ColumnMapping::default()).unwrap();
        black_box((dataset.validate(), dataset.to_jsonl()));
    }),
    ("load and save results", || stored().save("copy.json".as_ref()).unwrap()),
    ("scores", || _ = black_box(eval_action::scores(&stored()).unwrap())),
    ("rescore", || {
        let mut results = stored();
        results.tasks.iter_mut().for_each(|task| task.metrics = vec![MetricSpec::named("token_f1")]);
        black_box(finish(eval_action::rescore(results)).unwrap());
    }),
    ("write_all", || _ = export::write_all(&stored(), "exports".as_ref()).unwrap()),
];

pub fn make(name: &str) {
    CALLS.iter().find(|(call, _)| *call == name).unwrap().1();
}

struct Echo;

#[async_trait]
impl Backend for Echo {
    async fn ask(&self, request: &Request, _: &Attempt) -> Result<Reply, Fault> {
        Ok(request.text().into())
    }
}

fn plan() -> Plan {
    Plan::load(&WorkingTree::default(), "eval.yaml".as_ref(), &Environment::default()).unwrap()
}

fn table() -> Table {
    Table::load(&DatasetSpec::of("data.jsonl")).unwrap()
}

fn stored() -> Results {
    Results::load("base/results.json".as_ref()).unwrap()
}

fn finish<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}
