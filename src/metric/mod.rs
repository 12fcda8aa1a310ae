//! Metrics. A [`Scorer`] gives each trial a few numbers that add up, and an [`Aggregate`] turns their sum into a score.

mod accuracy;
mod exact_match;
mod extract;
mod normalize;
mod numeric;
mod ready;
mod registry;
mod scorer;
mod spec;
mod spend;

pub use accuracy::extract_label;
pub use normalize::Normalizer;
pub use ready::{Answer, Metric};
pub use registry::{Asks, Definition, available, find, register};
pub use scorer::{Aggregate, Mean, Recipe, References, Rows, Sample, Scorer, Spend, Tally, hit};
pub use spec::{CommonOptions, MetricSpec, Scale};
