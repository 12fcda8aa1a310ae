//! A suite's scorer and one of its metrics, as one metric of ours.

mod grader;
mod summary;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use grader::GraderSpec;
pub use summary::SummarySpec;

use super::{Aggregate, Definition, Recipe, References, Rows, Sample, Scale, Scorer, Tally};
use crate::call::Request;
use crate::data::Layout;
use crate::error::{Error, Result};
use crate::generate::{Filter, FilterSpec, Row};
use crate::jinja::Template;
use crate::json::{is_blank, json_text};
use crate::solver::{VARIABLES, all_columns, variables};
use crate::text::suggest;
use grader::Grader;
use summary::Summary;

/// A config never names it, so it is not among those that are listed.
pub const DEFINITION: Definition = Definition::new::<SuiteMetric>("suite_scorer", "A scorer of a suite");

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SuiteMetric {
    pub grader: GraderSpec,
    pub summary: SummarySpec,
    /// The template of what is graded, in place of the last answer.
    pub value: Option<String>,
    /// A trial that passes one of these is not scored.
    pub exclusions: Vec<FilterSpec>,
    pub higher_is_better: bool,
    /// The column that `ground_truth` is, if it is nothing more.
    pub column: Option<String>,
}

impl SuiteMetric {
    /// All of its templates.
    pub fn templates(&self) -> Vec<String> {
        let exclusions = self.exclusions.iter().map(FilterSpec::template);
        self.grader
            .templates()
            .into_iter()
            .chain(self.grader.ground_truth())
            .chain(self.value.clone())
            .chain(exclusions)
            .collect()
    }

    /// A metric that names a field which its scorer does not give could score nothing.
    fn check_fields(&self, layout: &Layout) -> Result<()> {
        let Some(own) = self.grader.field() else {
            return Ok(());
        };
        let columns = || layout.fields().chain(&layout.answer_keys).map(String::as_str);
        let is_label = own == "label";
        let labels = if is_label { self.grader.labels()? } else { vec!["true".into(), "false".into()] };
        let gives = |answer: &str| labels.iter().any(|label| label.eq_ignore_ascii_case(answer));
        let problem = match (&self.summary, self.summary.field(), self.summary.truth()) {
            (_, Some(field), _) if field != own => {
                format!("this scorer gives no field `{field}`. It gives `{own}`")
            }
            (_, _, Some(truth)) if !columns().any(|column| column == truth) => {
                format!("there is no column `{truth}`. {}", suggest(truth, columns()))
            }
            (SummarySpec::Binary { positive_answer: Some(positive), .. }, ..)
                if !gives(&json_text(positive)) =>
            {
                format!("this scorer never gives {positive}. Correct `positive_answer`")
            }
            (SummarySpec::WeightedAverage { weights, .. }, ..) => {
                match self.grader.labels()?.into_iter().find(|label| is_label && !weights.contains_key(label))
                {
                    Some(label) => format!("the label `{label}` has no weight. Give it one"),
                    None => return Ok(()),
                }
            }
            (SummarySpec::Frequency { .. }, ..) | (_, _, Some(_)) => return Ok(()),
            _ if is_label => "a label is no number. Use `weighted_average` or `frequency`".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Config(problem))
    }
}

impl Recipe for SuiteMetric {
    fn references(&self) -> References {
        if self.column.is_some() { References::Required } else { References::Unused }
    }

    fn scale(&self) -> Scale {
        let is_share = match &self.summary {
            SummarySpec::WeightedAverage { weights, .. } => {
                weights.values().all(|weight| (0.0..=1.0).contains(weight))
            }
            SummarySpec::Frequency { .. } | SummarySpec::Binary { .. } | SummarySpec::Multiclass { .. } => {
                true
            }
            other => {
                self.grader.field().is_some() || other.field().is_some_and(|field| field.starts_with("is_"))
            }
        };
        match (self.higher_is_better, is_share) {
            (false, _) => Scale::Loss,
            (true, true) => Scale::Share,
            (true, false) => Scale::Gain,
        }
    }

    fn scorer(&self, rows: &Rows) -> Result<Box<dyn Scorer>> {
        self.check_fields(rows.layout)?;
        let template = |text: Option<String>| text.map(|text| Template::new(&text, &VARIABLES)).transpose();
        let looks_at_turns = |text: &String| VARIABLES[1..].iter().any(|name| text.contains(name));
        let labels = if self.grader.field() == Some("label") { self.grader.labels()? } else { Vec::new() };
        Ok(Box::new(Graded {
            grader: Grader::new(&self.grader, rows)?,
            summary: Summary::new(self.summary.clone(), labels),
            truth: template(self.grader.ground_truth().filter(|_| self.column.is_none()))?,
            value: template(self.value.clone())?,
            exclusions: self
                .exclusions
                .iter()
                .map(|spec| Filter::new(spec.clone(), &VARIABLES))
                .collect::<Result<_>>()?,
            layout: rows.layout.clone(),
            reads_conversation: self.grader.field().is_none() || self.templates().iter().any(looks_at_turns),
            counts_failures: self.higher_is_better,
        }))
    }
}

struct Graded {
    grader: Grader,
    summary: Summary,
    /// None where the right answer is a plain column, or there is none.
    truth: Option<Template>,
    value: Option<Template>,
    exclusions: Vec<Filter>,
    layout: Layout,
    reads_conversation: bool,
    /// Where less is better, a failed row's 0 would count as a gain.
    counts_failures: bool,
}

impl Graded {
    fn variables(&self, sample: &Sample) -> minijinja::Value {
        variables(&all_columns(&self.layout, sample.record), sample.conversation)
    }

    fn is_excluded(&self, sample: &Sample) -> bool {
        self.exclusions.iter().any(|filter| filter.holds(&self.variables(sample)).unwrap_or(false))
    }
}

impl Scorer for Graded {
    fn question(&self, sample: &Sample) -> Result<Option<Request>> {
        if sample.answer.is_none() || self.is_excluded(sample) {
            return Ok(None);
        }
        self.grader.question(sample, &all_columns(&self.layout, sample.record), &self.variables(sample))
    }

    fn objection(&self, opinion: &str) -> Option<String> {
        let fields = self.grader.read(opinion);
        let is_column =
            |name: &&str| self.layout.fields().chain(&self.layout.answer_keys).any(|column| column == name);
        let truth = self.summary.spec.truth().filter(|name| !is_column(name));
        let tally = |fields: Row| match self.summary.value(&fields)? {
            _ if let Some(name) = truth.filter(|name| !fields.contains_key(*name)) => {
                Err(format!("`{name}` is neither a column nor one of its fields"))
            }
            serde_json::Value::Null => Ok(()),
            value => self.summary.tally(Some(value), None).map(drop),
        };
        fields.and_then(tally).err()
    }

    fn score(&self, sample: &Sample) -> Option<Tally> {
        if self.is_excluded(sample) {
            return None;
        }
        let rendered = |template: &Template| template.render(&self.variables(sample)).ok();
        let truth = match (&self.truth, sample.references.first()) {
            (Some(template), _) => rendered(template).filter(|truth| !truth.is_empty())?.into(),
            (None, reference) => reference.cloned().unwrap_or_default(),
        };
        // A `value` that cannot be made from the answer makes it wrong, as an `extract` that finds nothing does.
        let answer =
            sample.answer.and_then(|answer| self.value.as_ref().map_or(Some(answer.to_owned()), rendered));
        let fields = match answer {
            Some(answer) => Some(self.grader.fields(sample, &answer, &truth, || self.variables(sample))?),
            None => self.counts_failures.then_some(None)?,
        };
        let value = fields.as_ref().map(|fields| self.summary.value(fields)).transpose().ok()?;
        let true_class = self.summary.spec.truth().map(|name| {
            fields
                .as_ref()
                .and_then(|fields| fields.get(name).cloned())
                .or_else(|| all_columns(&self.layout, sample.record).remove(name))
        });
        if value.is_some_and(serde_json::Value::is_null)
            || true_class.as_ref().is_some_and(|class| class.as_ref().is_none_or(is_blank))
        {
            return None;
        }
        self.summary.tally(value, true_class.flatten().as_ref()).ok()
    }

    fn reads_conversation(&self) -> bool {
        self.reads_conversation
    }

    fn aggregate(&self) -> Option<&dyn Aggregate> {
        (!self.summary.spec.is_mean()).then_some(&self.summary)
    }
}
