//! Which task is put to which model.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::directives::{configured, fill_config};
use super::entities::{Entities, check_entity};
use super::policies::{self, Candidate};
use super::scorers::Names;
use super::{Lowered, Suite, task};
use crate::config::checks::check_distinct;
use crate::config::node::Node;
use crate::config::rows::Sampling;
use crate::config::targets::{Defaults, Entry};
use crate::config::{Place, Task, short_form};
use crate::error::Result;
use crate::schema::keys_of;

/// The keys of a task specification that set its task up.
const SET_UP: [&str; 3] = ["task_config", "num_samples", "trials"];

/// A task as some specifications set it up, and the models that they put it to.
struct Group<'n> {
    key: String,
    task: Node<'n>,
    /// The first of the specifications, or a node with no keys.
    set_up: Node<'n>,
    /// Each specification's key with its model's. None where the suite has no `evaluation`.
    models: Option<Vec<(String, String)>>,
}

impl Suite<'_, '_> {
    pub(super) fn evaluate(&mut self, root: &Node) -> Result<Lowered> {
        let tasks = Entities::new("task", root.required("tasks")?.items())?;
        let evaluation = root.get("evaluation");
        let groups = match &evaluation {
            Some(evaluation) => self.specified(evaluation, &tasks)?,
            None => {
                let group = |(key, task): (String, _)| Group {
                    key,
                    set_up: Node::with_value(&task, &Value::Null),
                    task,
                    models: None,
                };
                tasks.entries.into_iter().map(group).collect()
            }
        };
        if groups.is_empty() {
            return Err(root.error_at(
                "tasks",
                "there is nothing to evaluate. Add a task, and any `evaluation` must name it",
            ));
        }
        let filled: Vec<Value> = groups.iter().map(|group| self.filled(group)).collect::<Result<_>>()?;
        // Defined tasks are read first, since only then is it known which models are helpers.
        let mut defined = Vec::new();
        for (group, filled) in groups.iter().zip(&filled) {
            let node = group.task.with_value(filled);
            let trials = group
                .set_up
                .get("trials")
                .or(node.get("definition").and_then(|definition| definition.get("trials")));
            let defaults = task::repeats(trials.as_ref(), self.defaults)?;
            let sampling = Sampling {
                most: group.set_up.optional("num_samples")?.or(self.sampling.most),
                ..self.sampling
            };
            let task = node
                .get("definition")
                .map(|_| self.defined_task(&group.key, &node, trials.as_ref(), sampling));
            defined.push((task.transpose()?, node, defaults, sampling));
        }

        let (mut lowered, mut candidates) = (Lowered::default(), Vec::new());
        let evaluation = evaluation.map(|evaluation| evaluation.optional("key")).transpose()?.flatten();
        for (group, (task, node, defaults, sampling)) in groups.iter().zip(defined) {
            let (task, names) = self.complete(group, task, &node, defaults, sampling)?;
            for (at, target) in task.targets.iter().enumerate() {
                let specification = group.models.as_ref().map(|models| &models[at].0);
                lowered
                    .specifications
                    .extend(specification.map(|key| (key.clone(), (task.key.clone(), target.label.clone()))));
                candidates.extend(task.metrics.iter().zip(&names).map(|(metric, names)| Candidate {
                    place: Place {
                        task: task.key.clone(),
                        model: target.label.clone(),
                        metric: metric.spec.label.clone(),
                        extra: None,
                    },
                    scale: metric.scale,
                    names: names.clone(),
                    evaluation: evaluation.clone(),
                    specification: specification.unwrap_or(&task.key).clone(),
                }));
            }
            lowered.tasks.push(task);
        }
        Ok(Lowered { policies: policies::read(root, &candidates, &mut self.reader.warnings)?, ..lowered })
    }

    /// Specifications that set a task up alike are one task on several models, under that task's key.
    /// Where a task is run in several ways, those that set it up go by a specification's key.
    fn specified<'n>(&self, evaluation: &Node<'n>, tasks: &Entities<'n>) -> Result<Vec<Group<'n>>> {
        check_entity(evaluation, &["task_specifications", "config_spec"])?;
        let key = |node: &Node| {
            let made_up = || {
                format!(
                    "{}/{}",
                    node.value["task_key"].as_str().unwrap_or_default(),
                    node.value["model_key"].as_str().unwrap_or_default()
                )
            };
            Ok(node.optional("key")?.unwrap_or_else(made_up))
        };
        let specifications = Entities::keyed_by(
            "task specification",
            evaluation.required("task_specifications")?.items(),
            key,
        )?;
        let mut groups: IndexMap<(&String, String), Group> = IndexMap::new();
        for (key, node) in specifications.entries {
            check_entity(&node, &[&["task_key", "model_key"][..], &SET_UP].concat())?;
            node.check_range("num_samples", 1.0..=1e9, "")?;
            let (task_key, task) = tasks.find(&node.required("task_key")?)?;
            let model = self.model_nodes.find(&node.required("model_key")?)?.0.clone();
            let set_up = json!(SET_UP.map(|key| &node.value[key])).to_string();
            let group = groups.entry((task_key, set_up)).or_insert_with(|| Group {
                key: task_key.clone(),
                task: task.clone(),
                set_up: node.clone(),
                models: None,
            });
            let models = group.models.get_or_insert_default();
            if models.iter().any(|(_, other)| *other == model) {
                return Err(node.error_at(
                    "",
                    format!("`{task_key}` is put to `{model}` in this way already. Remove one"),
                ));
            }
            models.push((key, model));
        }
        let mut ways: HashMap<&String, usize> = HashMap::new();
        groups.keys().for_each(|(task_key, _)| *ways.entry(task_key).or_default() += 1);
        let mut groups: Vec<Group> = groups.into_values().collect();
        for group in &mut groups {
            let has_rival = ways[&group.key] > 1;
            let own = group
                .models
                .iter()
                .flatten()
                .map(|(key, _)| key)
                .min()
                .filter(|_| has_rival && SET_UP.iter().any(|key| group.set_up.get(key).is_some()));
            group.key = own.unwrap_or(&group.key).clone();
        }
        let set_ups: Vec<Node> = groups.iter().map(|group| group.set_up.clone()).collect();
        check_distinct(&set_ups, groups.iter().map(|group| &group.key), "another `key`")?;
        Ok(groups)
    }

    fn filled(&mut self, group: &Group) -> Result<Value> {
        let (values, warnings) = configured(&group.task, (&group.set_up, "task_config"), &self.config)?;
        self.reader.warnings.extend(warnings);
        fill_config(&group.task, &values)
    }

    /// Gives a defined task its targets, or reads one that has the short form's keys.
    fn complete(
        &mut self,
        group: &Group,
        defined: Option<(Task, Vec<Names>)>,
        node: &Node,
        defaults: Defaults,
        sampling: Sampling,
    ) -> Result<(Task, Vec<Names>)> {
        let models = self.models.clone();
        let entries: Vec<Entry> = match (&group.models, node.get("models")) {
            (Some(_), Some(own)) => {
                return Err(
                    own.error_at("", "`evaluation` says which models this task is put to. Remove these")
                );
            }
            (Some(specified), None) => specified.iter().map(|(_, key)| models[key].entry()).collect(),
            (None, Some(own)) => {
                own.items().into_iter().map(|node| self.own_entry(node, &models)).collect::<Result<_>>()?
            }
            (None, None) => models
                .iter()
                .filter(|(key, _)| !self.helpers.contains(*key))
                .map(|(_, model)| model.entry())
                .collect(),
        };
        if entries.is_empty() && !self.helpers.is_empty() {
            return Err(node.error_at(
                "",
                "every model is a judge or a helper. Add one, or name the one to evaluate in an `evaluation`",
            ));
        }
        if let Some((mut task, names)) = defined {
            if let Some(entry) = entries.iter().find(|entry| entry.node.get("outputs").is_some()) {
                return Err(entry.node.error_at(
                    "outputs",
                    format!("the task `{}` has a solver, so its answers cannot be recorded ones", group.key),
                ));
            }
            task.targets = self.reader.targets(node, &entries, defaults, &task)?;
            return Ok((task, names));
        }
        let keys = short_form::KEYS
            .into_iter()
            .chain(["config_spec", "definition"])
            .map(String::from)
            .chain(keys_of::<Defaults>());
        check_entity(node, &keys.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())?;
        let data = node
            .get("dataset")
            .and_then(|dataset| dataset.get("key"))
            .map(|key| self.dataset(&key))
            .transpose()?;
        let mut task = self.reader.short_task(
            &group.key,
            node,
            &entries,
            defaults,
            (data.as_ref().map(|data| &data.table), sampling),
        )?;
        task.generated = data.and_then(|data| data.generated(sampling));
        let names = task
            .metrics
            .iter()
            .map(|metric| Names { name: metric.spec.label.clone(), ..Names::default() })
            .collect();
        Ok((task, names))
    }

    /// An entry of a task's own `models`: one of the suite's by its key, or one that is written out.
    fn own_entry<'e>(&self, node: Node<'e>, models: &'e IndexMap<String, super::Model>) -> Result<Entry<'e>> {
        match node.value.as_str() {
            Some(text) if models.contains_key(text) || !text.contains('/') => {
                Ok(models[self.model_nodes.find(&node)?.0].entry())
            }
            _ => Ok(node.into()),
        }
    }
}
