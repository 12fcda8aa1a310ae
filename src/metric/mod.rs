//! Metrics. A [`Scorer`] gives each trial a few numbers that add up, and an [`Aggregate`] turns their sum into a score.

mod accuracy;
mod bleu;
mod bleu_tokens;
mod chrf;
mod contains;
mod edit_similarity;
mod exact_match;
mod extract;
mod f1;
mod json_match;
mod json_schema;
mod labels;
mod ngrams;
mod normalize;
mod numeric;
mod overlap;
mod pattern;
mod ready;
mod registry;
mod scorer;
mod search;
mod spec;
mod spend;
mod sql_match;
mod tokens;

pub use labels::extract_label;
pub use normalize::Normalizer;
pub use ready::{Answer, Metric};
pub use registry::{Asks, Definition, available, find, register};
pub use scorer::{Aggregate, Mean, Recipe, References, Rows, Sample, Scorer, Spend, Tally, hit};
pub use spec::{CommonOptions, MetricSpec, Scale};
pub use tokens::tokenize;
