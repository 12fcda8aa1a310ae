//! A config's `metrics`.

use serde_json::{Map, Value};

use super::document::Node;
use super::gate::AS_A_SHARE;
use crate::error::Result;
use crate::metric::{self, CommonOptions, MetricSpec, Scale};
use crate::schema;

/// Reads a name, `{name, label, …options}`, or the same with the options under `params`.
pub fn read(node: &Node) -> Result<MetricSpec> {
    let text = |key| node.get(key).map(|value| value.parse::<String>()).transpose();
    let name = match node.value.as_str() {
        Some(name) => name.to_owned(),
        None => text("name")?.ok_or_else(|| {
            node.error_at("", "a metric needs a `name`. Write `accuracy`, or `{name: accuracy, min: 0.8}`")
        })?,
    };
    let definition = metric::find(&name).map_err(|error| node.locate("", error))?;
    let (own, shared) = (schema::keys(&definition.schema()), schema::keys_of::<CommonOptions>());
    let (mut common, mut options) = (Map::new(), Map::new());
    let params = node.get("params");
    let holders = [(Some(node), &["name", "label", "params"][..]), (params.as_ref(), &[])];
    for (holder, own_keys) in holders.into_iter().filter_map(|(holder, keys)| Some((holder?, keys))) {
        let entries: Map<String, Value> = if node.value.is_string() { Map::new() } else { holder.parse()? };
        for (key, value) in entries.into_iter().filter(|(key, _)| !own_keys.contains(&&**key)) {
            let group = match &*key {
                key if shared.iter().any(|known| known == key) => &mut common,
                key if own.iter().any(|known| known == key) => &mut options,
                key => {
                    let valid = own_keys.iter().copied().chain(own.iter().chain(&shared).map(String::as_str));
                    return Err(holder.unknown_key(key, valid));
                }
            };
            group.extend((!value.is_null()).then_some((key, value)));
        }
    }
    let scale = definition.recipe(&options).map_err(|error| node.locate("", error))?.scale();
    for holder in params.iter().chain([node]) {
        holder.check_range("tolerance", 0.0..=f64::MAX, "")?;
        for key in ["tolerance", "min", "max"].into_iter().filter(|_| scale == Scale::Share) {
            holder.check_range(key, 0.0..=1.0, AS_A_SHARE)?;
        }
    }
    let common: CommonOptions = node.parse_value(&common.into())?;
    if common.min.zip(common.max).is_some_and(|(min, max)| min > max) {
        return Err(node.error_at("min", "`min` is above `max`, so no score could pass"));
    }
    Ok(MetricSpec {
        label: text("label")?.unwrap_or_else(|| name.clone()),
        name,
        common,
        options,
        judge: None,
    })
}
