//! `cost` and `latency`: what an answered row took.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Definition, Recipe, References, Rows, Sample, Scale, Scorer, Tally};
use crate::error::Result;

pub const COST: Definition = Definition::new::<Measure<true>>("cost", "US dollars a row. Lower is better");
pub const LATENCY: Definition =
    Definition::new::<Measure<false>>("latency", "Seconds a row. Lower is better");

#[derive(Deserialize, JsonSchema)]
struct Measure<const IS_MONEY: bool> {}

impl<const IS_MONEY: bool> Recipe for Measure<IS_MONEY> {
    fn references(&self) -> References {
        References::Unused
    }

    fn scale(&self) -> Scale {
        if IS_MONEY { Scale::Dollars } else { Scale::Seconds }
    }

    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Self {}))
    }
}

impl<const IS_MONEY: bool> Scorer for Measure<IS_MONEY> {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        Some(Box::new([if IS_MONEY { sample.spend.cost_usd? } else { sample.spend.seconds? }]))
    }
}
