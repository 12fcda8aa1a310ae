//! A suite's scorer, which gives each answer a few named fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::call::Request;
use crate::error::{Error, Result};
use crate::generate::Row;
use crate::jinja::Template;
use crate::json::json_text;
use crate::metric::labels::wording;
use crate::metric::opinion::{Form, Range};
use crate::metric::{Normalizer, Recipe, Rows, Sample, Scorer, extract_label, find};
use crate::solver::VARIABLES;
use crate::text::some_of;

/// A scorer's own keys, by its type.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GraderSpec {
    StringEquals {
        ground_truth: Value,
    },
    StringEqualsMcqa {
        ground_truth_choice: Value,
        choices: Value,
    },
    Bleu {
        ground_truth: Value,
    },
    ModelAsAJudgeClassifier {
        #[serde(flatten)]
        prompts: Prompts,
        correct_labels: Vec<Value>,
        incorrect_labels: Vec<Value>,
    },
    ModelAsAJudgeScorer {
        #[serde(flatten)]
        prompts: Prompts,
        score_min: Option<f64>,
        score_max: Option<f64>,
    },
    LabelerViaModel {
        #[serde(flatten)]
        prompts: Prompts,
        valid_labels: Vec<Value>,
    },
    Python {
        compute_scores_snippet: String,
    },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Prompts {
    system_prompt: Option<String>,
    user_prompt: String,
    use_structured_outputs: Option<bool>,
}

impl GraderSpec {
    /// The field that it gives, unless that is up to the user's code.
    pub fn field(&self) -> Option<&'static str> {
        match self {
            Self::Bleu { .. } => Some("bleu_score"),
            Self::ModelAsAJudgeScorer { .. } => Some("score"),
            Self::LabelerViaModel { .. } => Some("label"),
            Self::Python { .. } => None,
            _ => Some("is_correct"),
        }
    }

    /// The template of the right answer, if it has one.
    pub fn ground_truth(&self) -> Option<String> {
        match self {
            Self::StringEquals { ground_truth } | Self::Bleu { ground_truth } => {
                Some(json_text(ground_truth))
            }
            Self::StringEqualsMcqa { ground_truth_choice, .. } => Some(json_text(ground_truth_choice)),
            _ => None,
        }
    }

    /// Its other templates.
    pub fn templates(&self) -> Vec<String> {
        match self {
            Self::StringEqualsMcqa { choices, .. } => vec![json_text(choices)],
            Self::ModelAsAJudgeClassifier { prompts, .. }
            | Self::ModelAsAJudgeScorer { prompts, .. }
            | Self::LabelerViaModel { prompts, .. } => {
                prompts.system_prompt.iter().chain([&prompts.user_prompt]).cloned().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The labels that it may give.
    pub fn labels(&self) -> Result<Vec<String>> {
        let labels = match self {
            Self::LabelerViaModel { valid_labels, .. } => valid_labels.clone(),
            Self::ModelAsAJudgeClassifier { correct_labels, incorrect_labels, .. } => {
                [&correct_labels[..], incorrect_labels].concat()
            }
            _ => Vec::new(),
        };
        labels.iter().map(|label| wording("labels", label)).collect()
    }
}

pub enum Grader {
    Equals,
    Choice(Template),
    Bleu(Box<dyn Scorer>),
    Judge(Judge, Offer),
    Python,
}

pub struct Judge {
    system: Option<Template>,
    user: Template,
    form: Form,
}

/// What a judge chooses from.
pub enum Offer {
    Rating(Range),
    /// The labels, of which so many at the front are the correct ones.
    Verdict(Vec<String>, usize),
    Label(Vec<String>),
}

impl Grader {
    pub fn new(spec: &GraderSpec, rows: &Rows) -> Result<Self> {
        let (prompts, offer) = match spec {
            GraderSpec::StringEquals { .. } => return Ok(Self::Equals),
            GraderSpec::StringEqualsMcqa { choices, .. } => {
                return Ok(Self::Choice(Template::typed(&json_text(choices), &VARIABLES)?));
            }
            GraderSpec::Bleu { .. } => {
                return Ok(Self::Bleu(Recipe::scorer(&*find("bleu")?.recipe(&Map::new())?, rows)?));
            }
            GraderSpec::Python { .. } => return Ok(Self::Python),
            GraderSpec::ModelAsAJudgeScorer { prompts, score_min, score_max } => {
                (prompts, Offer::Rating(Range::new(score_min.unwrap_or(0.0), score_max.unwrap_or(1.0))?))
            }
            GraderSpec::ModelAsAJudgeClassifier { prompts, correct_labels, incorrect_labels } => {
                if correct_labels.is_empty() || incorrect_labels.is_empty() {
                    return Err(Error::Config(
                        "list at least one correct label and one incorrect one".into(),
                    ));
                }
                (prompts, Offer::Verdict(spec.labels()?, correct_labels.len()))
            }
            GraderSpec::LabelerViaModel { prompts, .. } => (prompts, Offer::Label(spec.labels()?)),
        };
        let is_structured = prompts.use_structured_outputs.unwrap_or(true);
        let form = match &offer {
            Offer::Rating(range) => range.form(is_structured),
            Offer::Verdict(labels, _) | Offer::Label(labels) => {
                let distinct: std::collections::HashSet<_> =
                    labels.iter().map(|label| Normalizer::default().apply(label)).collect();
                if distinct.len() < labels.len().max(2) {
                    return Err(Error::Config("list at least two labels, each once".into()));
                }
                Form::new(
                    "label",
                    json!({"type": "string", "enum": labels}),
                    &format!("one of {}", json!(labels)),
                    is_structured,
                )
            }
        };
        let template = |text: &String| Template::new(text, &VARIABLES);
        let system = prompts.system_prompt.as_ref().map(template).transpose()?;
        Ok(Self::Judge(Judge { system, user: template(&prompts.user_prompt)?, form }, offer))
    }

    pub fn question(
        &self,
        sample: &Sample,
        columns: &Row,
        variables: &minijinja::Value,
    ) -> Result<Option<Request>> {
        Ok(match self {
            Self::Judge(Judge { system, user, form }, _) => {
                let system = system.as_ref().map(|system| system.render(variables)).transpose()?;
                Some(form.request(system, &user.render(variables)?))
            }
            Self::Python => {
                let arguments = [("sample", json!(columns)), ("conversation", json!(sample.conversation))];
                Some(Request {
                    arguments: arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
                    ..Request::default()
                })
            }
            _ => None,
        })
    }

    /// The fields in a judge's or a snippet's reply.
    pub fn read(&self, opinion: &str) -> Result<Row, String> {
        let Self::Judge(Judge { form, .. }, offer) = self else {
            return serde_json::from_str(opinion).map_err(|_| "it returned no dict".to_owned());
        };
        let position = |labels: &[String]| {
            let normalized = |text: &str| Normalizer::default().apply(text);
            let said = form.read(opinion).map(|label| normalized(&json_text(&label)));
            let position = labels.iter().position(|label| Some(normalized(label)) == said);
            position.ok_or_else(|| format!("its label is none of {}", some_of(labels, 10)))
        };
        Ok(match offer {
            Offer::Rating(range) => field("score", range.share(form.read(opinion))?),
            Offer::Verdict(labels, correct) => field("is_correct", position(labels)? < *correct),
            Offer::Label(labels) => field("label", &*labels[position(labels)?]),
        })
    }

    /// The fields of an answer that is there.
    pub fn fields(
        &self,
        sample: &Sample,
        answer: &str,
        truth: &str,
        variables: impl Fn() -> minijinja::Value,
    ) -> Option<Row> {
        Some(match self {
            Self::Equals => field("is_correct", answer == truth),
            Self::Choice(choices) => {
                let (choices, normalizer) =
                    (self::choices(&choices.value(&variables()).ok()?), Normalizer::default());
                let [given, right] = [answer, truth].map(|text| extract_label(text, &choices, &normalizer));
                field("is_correct", given == right)
            }
            Self::Bleu(bleu) => {
                let tally =
                    bleu.score(&Sample { answer: Some(answer), references: &[truth.into()], ..*sample })?;
                field("bleu_score", bleu.aggregate()?.score_one(&tally))
            }
            Self::Judge(..) | Self::Python => self.read(sample.opinion?).ok()?,
        })
    }
}

fn field(name: &str, value: impl Into<Value>) -> Row {
    Row::from_iter([(name.to_owned(), value.into())])
}

/// A list, or a cell that spells one, as `['A', 'B']` or `A, B` does.
fn choices(choices: &Value) -> Vec<String> {
    let text = json_text(choices);
    let list: Result<Vec<Value>, _> =
        serde_yaml::from_str(&text).or_else(|_| serde_yaml::from_str(&format!("[{text}]")));
    list.unwrap_or_default().iter().map(json_text).collect()
}
