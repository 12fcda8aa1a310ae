//! The way from a table to a task's rows, which a generator's rows take once they have been written.

use std::sync::Arc;

use serde::Deserialize;

use crate::call::Fingerprint;
use crate::data::{Dataset, Layout, Table};
use crate::error::{Error, Result};
use crate::generate::{Filter, Generator, Row};
use crate::solver::variables;

/// How rows are chosen where there are more than are wanted.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subsampling {
    #[default]
    Head,
    Random,
}

/// How many rows a task takes, and which.
#[derive(Clone, Copy, Default)]
pub struct Sampling {
    pub most: Option<usize>,
    pub method: Subsampling,
}

impl Sampling {
    pub fn dataset(self, table: &Table, layout: Layout) -> Result<Dataset> {
        Ok(self.of(table.map(layout)?))
    }

    /// A random choice goes by each row's hash, so adding a row to the data replaces at most one of those chosen.
    pub fn of(self, mut dataset: Dataset) -> Dataset {
        let Some(most) = self.most else {
            return dataset;
        };
        if let Subsampling::Random = self.method {
            let inputs = dataset.layout.input.len();
            dataset.records.sort_by_cached_key(|record| Fingerprint::of(&record.fields[..inputs]));
        }
        dataset.records.truncate(most);
        dataset.records.sort_by_key(|record| record.number);
        dataset
    }
}

/// Keeps the rows that pass every filter.
pub fn filter(table: &mut Table, filters: &[Filter]) -> Result<()> {
    let mut outcome = Ok(());
    for filter in filters {
        table.retain(|row| {
            filter
                .holds(&variables(row, &[]))
                .unwrap_or_else(|error| std::mem::replace(&mut outcome, Err(error)).is_ok())
        });
    }
    outcome
}

/// Rows that a model has yet to write. Until then a task holds stand-ins for them.
#[derive(Clone)]
pub struct Generated {
    /// What writes them.
    pub generator: Arc<Generator>,
    pub(super) filters: Vec<Filter>,
    pub(super) sampling: Sampling,
}

impl Generated {
    /// The dataset that takes the place of `draft`.
    pub fn dataset(&self, rows: &[Row], draft: &Dataset) -> Result<Dataset> {
        let mut table = Table::from_records(&draft.path, rows);
        filter(&mut table, &self.filters)?;
        if table.is_empty() {
            return Err(Error::Data("no row passes its filters".into()));
        }
        self.sampling.dataset(&table, draft.layout.clone())
    }
}
