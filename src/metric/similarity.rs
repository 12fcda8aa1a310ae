//! `similarity`: the cosine of two embeddings.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Asks, Definition, Recipe, Rows, Sample, Scorer, Tally, hit};
use crate::call::{Message, Request, Role};
use crate::error::Result;

pub const DEFINITION: Definition =
    Definition::new::<Similarity>("similarity", "The cosine of the two texts' embeddings")
        .asking(Asks::Embeddings);

#[derive(Deserialize, JsonSchema)]
struct Similarity {}

impl Recipe for Similarity {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Self {}))
    }
}

/// Providers refuse to embed an empty text.
fn answer<'a>(sample: &Sample<'a>) -> Option<&'a str> {
    sample.answer.filter(|answer| !answer.trim().is_empty())
}

/// The backend gives the cosines alone, as the vectors would make a results file many times larger.
fn best_cosine(opinion: &str) -> Option<f64> {
    serde_json::from_str::<Vec<f64>>(opinion).ok()?.into_iter().reduce(f64::max)
}

impl Scorer for Similarity {
    fn question(&self, sample: &Sample) -> Result<Option<Request>> {
        Ok(answer(sample).map(|answer| {
            let texts = [answer].into_iter().chain(sample.references.iter().map(|text| &**text));
            texts.map(|text| Message::new(Role::User, text)).collect::<Vec<_>>().into()
        }))
    }

    fn objection(&self, opinion: &str) -> Option<String> {
        best_cosine(opinion).is_none().then(|| "its reply is no list of cosines".to_owned())
    }

    fn score(&self, sample: &Sample) -> Option<Tally> {
        match answer(sample) {
            Some(_) => Some(Box::new([best_cosine(sample.opinion?)?.clamp(0.0, 1.0)])),
            None => Some(hit(false)),
        }
    }
}
