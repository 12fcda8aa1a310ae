//! Lists of things that have keys, and the kinds that a `type` may name.

use indexmap::IndexMap;

use crate::config::node::Node;
use crate::error::{Error, Result};
use crate::text::suggest;

/// The keys that any entity may have. All but the first are for people to read.
pub const COMMON_KEYS: [&str; 5] = ["key", "display_name", "description", "long_description", "tags"];
/// Parts of the names of types that we lack, each with the nearest thing that we have.
const SUBSTITUTES: [(&[&str], &str); 4] = [
    (&["rag"], "Use `model_as_a_judge_scorer`, with the context in its prompt"),
    (&["hugging", "hub", "url"], "Download the data, and use `local`"),
    (&["trace", "langsmith", "langfuse", "phoenix"], "Export the traces as JSONL, and use `local`"),
    (&["agent", "connection"], "Use `custom_connection`, with an adapter"),
];

/// The entries of one list, by key.
pub struct Entities<'a> {
    kind: &'static str,
    pub entries: IndexMap<String, Node<'a>>,
}

impl<'a> Entities<'a> {
    /// Each node has a `key` of its own.
    pub fn new(kind: &'static str, nodes: Vec<Node<'a>>) -> Result<Self> {
        Self::keyed_by(kind, nodes, |node| node.required("key")?.parse())
    }

    pub fn keyed_by(
        kind: &'static str,
        nodes: Vec<Node<'a>>,
        key: impl Fn(&Node) -> Result<String>,
    ) -> Result<Self> {
        let mut entries = IndexMap::new();
        for node in nodes {
            let key = key(&node)?;
            if entries.contains_key(&key) {
                return Err(
                    node.error_at("key", format!("another {kind} has the key `{key}`. Give each its own"))
                );
            }
            entries.insert(key, node);
        }
        Ok(Self { kind, entries })
    }

    /// The entry whose key is the text at `reference`.
    pub fn find(&self, reference: &Node) -> Result<(&String, &Node<'a>)> {
        let key: String = reference.parse()?;
        self.entries
            .get_key_value(&key)
            .ok_or_else(|| dangling(reference, self.kind, &key, self.entries.keys().map(String::as_str)))
    }
}

pub fn dangling<'k>(
    reference: &Node,
    kind: &str,
    key: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> Error {
    reference.error_at("", format!("no {kind} has the key `{key}`. {}", suggest(key, known)))
}

/// Fails unless the node holds keys, all of which are among `own` or those of any entity.
pub fn check_entity(node: &Node, own: &[&str]) -> Result<()> {
    if !node.value.is_object() {
        return Err(node.error_at(
            "",
            format!("expected keys with values, such as `{}`", own.first().unwrap_or(&"key")),
        ));
    }
    node.check_keys(&[own, &COMMON_KEYS].concat())
}

/// The kind that the node names under `key`, or else `default`. It has only that kind's keys, and `shared` ones.
pub fn kind(
    node: &Node,
    (key, default): (&str, Option<&str>),
    kinds: &[(&'static str, &[&str])],
    shared: &[&str],
) -> Result<&'static str> {
    let name: String = match default.filter(|_| node.get(key).is_none()) {
        Some(default) => default.to_owned(),
        None => node.required(key)?.parse()?,
    };
    let Some((kind, own)) = kinds.iter().find(|(kind, _)| *kind == name) else {
        let substitute = SUBSTITUTES.iter().find(|(parts, advice)| {
            parts.iter().any(|part| name.contains(part))
                && kinds.iter().any(|(kind, _)| advice.contains(&format!("`{kind}`")))
        });
        let substitute = substitute.map(|(_, advice)| format!("{advice}. ")).unwrap_or_default();
        let hint = suggest(&name, kinds.iter().map(|(kind, _)| *kind));
        return Err(node.error_at(key, format!("we do not have `{name}`. {substitute}{hint}")));
    };
    check_entity(node, &[&[key], *own, shared].concat())?;
    Ok(kind)
}
