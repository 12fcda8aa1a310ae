//! `accuracy`: the answer names the right label.

use super::exact_match::same_reading;
use super::labels::{LabelOptions, LabelReader};
use super::{Definition, Recipe, Rows, Sample, Scorer, Tally};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<LabelOptions>("accuracy", "The answer names the right label");

struct Accuracy(LabelReader);

impl Recipe for LabelOptions {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Accuracy(self.reader()?)))
    }
}

impl Scorer for Accuracy {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        same_reading(self, sample)
    }

    fn reads_labels(&self) -> bool {
        true
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        self.0.doubt(reference)
    }

    fn reading(&self, text: &str) -> Option<String> {
        Some(self.0.read(text))
    }
}
