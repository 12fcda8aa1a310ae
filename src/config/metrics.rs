//! A config's `metrics`.

use serde_json::{Map, Value, json};

use super::Reader;
use super::gate::AS_A_SHARE;
use super::node::Node;
use super::program::{self, CommandEntry, PythonEntry};
use super::targets::{self, Asking, Defaults};
use crate::call::Target;
use crate::error::Result;
use crate::metric::{self, Asks, CommonOptions, Definition, MetricSpec, Scale};
use crate::schema;

/// The schema of a metric's own options, with those that name its judge.
pub fn options_schema(definition: &Definition) -> Value {
    schema::merged([judge_schema(definition.asks), definition.schema()])
}

fn judge_schema(asks: Asks) -> Value {
    let model = || json!({"description": "The model to ask, written as in `models`.", "anyOf": [{"type": "string"}, targets::schema_of("id")]});
    match asks {
        Asks::Nothing => json!({}),
        Asks::Model | Asks::Embeddings => json!({"properties": {"model": model()}, "required": ["model"]}),
        Asks::Command => schema::merged([schema::of::<CommandEntry>(), schema::of::<Asking>()]),
        Asks::Python => schema::merged([schema::of::<PythonEntry>(), schema::of::<Asking>()]),
    }
}

impl Reader<'_> {
    /// Reads a name, `{name, label, …options}`, or the same with the options under `params`.
    pub(super) fn metric(&mut self, node: &Node, defaults: Defaults) -> Result<MetricSpec> {
        let name = match node.value.as_str() {
            Some(name) => name.to_owned(),
            None => node.optional("name")?.ok_or_else(|| {
                node.error_at(
                    "",
                    "a metric needs a `name`. Write `accuracy`, or `{name: accuracy, min: 0.8}`",
                )
            })?,
        };
        let definition = metric::find(&name).map_err(|error| node.locate("", error))?;
        let (own, shared) = (schema::keys(&definition.schema()), schema::keys_of::<CommonOptions>());
        let valid = [&own[..], &schema::keys(&judge_schema(definition.asks)), &shared].concat();
        node.check_keys(&[&["name", "label", "params"].map(String::from), &valid[..]].concat())?;
        let holders: Vec<Node> =
            [node.clone()].into_iter().chain(node.get("params")).filter(|_| node.value.is_object()).collect();
        let mut given = Map::new();
        for holder in &holders {
            given.extend(
                holder.parse::<Map<String, Value>>()?.into_iter().filter(|(_, value)| !value.is_null()),
            );
        }
        node.get("params").map_or(Ok(()), |params| params.check_keys(&valid))?;
        let among = |keys: &[String]| {
            given.clone().into_iter().filter(|(key, _)| keys.contains(key)).collect::<Map<_, _>>()
        };

        let options = among(&own);
        let scale = definition.recipe(&options).map_err(|error| node.locate("", error))?.scale();
        holders.iter().try_for_each(|holder| check_bounds(holder, scale))?;
        let common: CommonOptions = node.parse_value(&among(&shared).into())?;
        if common.min.zip(common.max).is_some_and(|(min, max)| min > max) {
            return Err(node.error_at("min", "`min` is above `max`, so no score could pass"));
        }
        let holder = |key: &str| holders.iter().find(|holder| holder.get(key).is_some()).unwrap_or(node);
        let judge = self.judge(definition.asks, &holder, Defaults { repeats: None, ..defaults })?;
        let spec = MetricSpec::named(name);
        Ok(MetricSpec {
            label: node.optional("label")?.unwrap_or(spec.label),
            common,
            options,
            judge,
            ..spec
        })
    }

    fn judge<'n>(
        &mut self,
        asks: Asks,
        holder: &dyn Fn(&str) -> &'n Node<'n>,
        defaults: Defaults,
    ) -> Result<Option<Target>> {
        let (target, node) = match asks {
            Asks::Nothing => return Ok(None),
            Asks::Command => {
                (program::command(holder("command"), &self.environment, true)?, holder("command").clone())
            }
            Asks::Python => {
                (program::python(holder("python"), &self.environment, true)?, holder("python").clone())
            }
            Asks::Model | Asks::Embeddings => {
                let node = holder("model").required("model")?;
                if targets::kind_of(&node)? != "id" || node.get("repeats").is_some() {
                    return Err(node.error_at(
                        "",
                        "name a provider's model here, such as openai/gpt-6-luna, without `repeats`",
                    ));
                }
                (
                    if asks == Asks::Model {
                        self.model(&node, defaults.seed)?
                    } else {
                        self.embeddings(&node)?
                    },
                    node,
                )
            }
        };
        self.with_limits(&node, target, defaults).map(Some)
    }
}

pub fn check_bounds(node: &Node, scale: Scale) -> Result<()> {
    for key in ["tolerance", "min", "max"].into_iter().filter(|_| scale == Scale::Share) {
        node.check_range(key, 0.0..=1.0, AS_A_SHARE)?;
    }
    node.check_range("tolerance", 0.0..=1e12, "")
}
