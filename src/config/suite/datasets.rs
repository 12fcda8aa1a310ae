//! A suite's `datasets` and `dataset_generators`.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Suite;
use super::directives::{configured, fill_config};
use super::entities::{self, check_entity};
use crate::call::{Fingerprint, Trust};
use crate::config::node::Node;
use crate::config::rows::{self, Sampling};
use crate::config::{Generated, read_data_file};
use crate::data::{DatasetSpec, Table};
use crate::error::Result;
use crate::generate::{self, Combinations, Filter, Generator, MOST_ROWS, Row, Synthesizer, Writer};
use crate::source::{decode, route, tidy};

const SOURCES: [(&str, &[&str]); 2] = [
    ("local", &["file_path", "sheet", "delimiter", "encoding"]),
    ("folder", &["directory_path", "extension"]),
];
const STARTS: [(&str, &[&str]); 4] = [
    ("empty", &[]),
    ("inline_samples", &["samples"]),
    ("dataset_samples", &["key"]),
    ("dataset_sample_combinations", &["keys"]),
];
const SYNTHESIZERS: [(&str, &[&str]); 4] = [
    ("template", &["template", "fields"]),
    ("drop_columns", &["columns"]),
    ("empty", &[]),
    ("llm", &["model_key", "system_prompt", "user_prompt_template", "sample_properties"]),
];

/// A dataset's rows, with all their columns.
pub struct Data {
    pub table: Table,
    /// Set where the table only stands in for rows that a model will write.
    generated: Option<Generated>,
}

impl Data {
    /// How a task that takes this sample gets its rows, where a model writes them.
    pub fn generated(&self, sampling: Sampling) -> Option<Generated> {
        self.generated.clone().map(|generated| Generated { sampling, ..generated })
    }
}

impl<'a> Suite<'a, '_> {
    /// The dataset whose key is at `reference`. Each is read once.
    pub(super) fn dataset(&mut self, reference: &Node) -> Result<Rc<Data>> {
        let (key, node) = self.datasets.find(reference).map(|(key, node)| (key.clone(), node.clone()))?;
        match self.read_datasets.get(&key) {
            Some(Some(data)) => return Ok(data.clone()),
            Some(None) => {
                return Err(reference
                    .error_at("", format!("the dataset `{key}` is made from itself. Remove one link")));
            }
            None => self.read_datasets.insert(key.clone(), None),
        };
        let data = Rc::new(self.read_dataset(&key, &node)?);
        self.read_datasets.insert(key, Some(data.clone()));
        Ok(data)
    }

    fn read_dataset(&mut self, key: &str, node: &Node) -> Result<Data> {
        check_entity(node, &["source", "generator_specification", "filters"])?;
        let filter =
            |node: &Node| Filter::new(node.parse()?, &["sample"]).map_err(|error| node.locate("", error));
        let within_source = node.get("source").map(|source| source.list("filters")).unwrap_or_default();
        let filters: Vec<Filter> =
            within_source.iter().chain(&node.list("filters")).map(filter).collect::<Result<_>>()?;
        let mut table = match (node.get("source"), node.get("generator_specification")) {
            (Some(source), None) => self.read_source(&source)?,
            (None, Some(specification)) => {
                let (generator, owner) = self.generator(&specification)?;
                let table = Table::from_records(
                    key,
                    generator.draft().map_err(|error| owner.locate("definition", error))?,
                );
                if generator.models().next().is_some() {
                    let generated =
                        Generated { generator: Arc::new(generator), filters, sampling: Sampling::default() };
                    return Ok(Data { table, generated: Some(generated) });
                }
                table
            }
            _ => {
                return Err(node
                    .error_at("", "a dataset needs exactly one of `source` and `generator_specification`"));
            }
        };
        rows::filter(&mut table, &filters).map_err(|error| node.locate("filters", error))?;
        if table.is_empty() && !filters.is_empty() {
            return Err(node.error_at("filters", "no row passes these. Check their values"));
        }
        Ok(Data { table, generated: None })
    }

    fn read_source(&self, node: &Node) -> Result<Table> {
        let source = self.reader.source;
        if entities::kind(node, ("type", Some("local")), &SOURCES, &["filters"])? == "local" {
            let spec = DatasetSpec {
                path: node.required("file_path")?.parse()?,
                sheet: node.optional("sheet")?,
                delimiter: node.optional("delimiter")?,
                encoding: node.optional("encoding")?,
            };
            let (bytes, spec) = read_data_file(source, node, "file_path", spec)?;
            let mut table = Table::read(bytes, &spec)?;
            // In Jinja, any text is greater than any number.
            table.infer_numbers();
            return Ok(table);
        }
        let folder =
            tidy(&node.folder("directory_path").join(node.required("directory_path")?.parse::<String>()?));
        let extension = node.optional::<String>("extension")?.unwrap_or_default().to_lowercase();
        let ending = format!(".{}", extension.trim_start_matches('.'));
        let mut rows = Vec::new();
        for file in source.files_under(&folder).map_err(|error| node.locate("directory_path", error))? {
            let name = route(&folder, &file);
            let is_hidden = name.split('/').any(|part| part.starts_with('.'));
            if !is_hidden && (extension.is_empty() || name.to_lowercase().ends_with(&ending)) {
                let content = decode(&source.read(&file)?, None);
                rows.push(Row::from_iter([
                    ("file_name".to_owned(), name.into()),
                    ("content".to_owned(), content.into()),
                ]));
            }
        }
        if rows.is_empty() {
            return Err(node.error_at(
                "directory_path",
                format!("{} holds no such file. Paths are relative to the config", folder.display()),
            ));
        }
        Ok(Table::from_records(&folder.display().to_string(), rows))
    }

    /// The generator that a specification names, and the node that defines it.
    fn generator(&mut self, specification: &Node) -> Result<(Generator, Node<'a>)> {
        check_entity(specification, &["dataset_generator_key", "num_samples", "dataset_generator_config"])?;
        specification.check_range("num_samples", 1.0..=MOST_ROWS as f64, "")?;
        let owner = self.generators.find(&specification.required("dataset_generator_key")?)?.1.clone();
        check_entity(&owner, &["definition", "config_spec"])?;
        let (values, warnings) =
            configured(&owner, (specification, "dataset_generator_config"), &self.config)?;
        self.reader.warnings.extend(warnings);
        let definition = owner.required("definition")?;
        let filled = fill_config(&definition, &values)?;
        let definition = definition.with_value(&filled);
        check_entity(&definition, &["dataset", "synthesizers", "random_seed", "type"])?;

        let start = definition.get("dataset");
        let mut sources = start.as_ref().map_or(Ok(vec![Row::new()]), |start| self.first_rows(start))?;
        if let Some(seed) = start.and_then(|start| start.get("random_seed")).or(definition.get("random_seed"))
        {
            let seed: i64 = seed.parse()?;
            sources.sort_by_cached_key(|row| Fingerprint::of_json(json!([seed, row])));
        }
        let steps = definition.list("synthesizers");
        let synthesizers =
            steps.iter().filter_map(|node| self.synthesizer(node).transpose()).collect::<Result<_>>()?;
        Ok((Generator { sources, synthesizers, wanted: specification.optional("num_samples")? }, owner))
    }

    fn first_rows(&mut self, node: &Node) -> Result<Vec<Row>> {
        let mut rows_of = |reference: &Node| match &*self.dataset(reference)? {
            Data { table, generated: None } => Ok(table.rows().collect()),
            _ => Err(reference
                .error_at("", "a model writes these rows. Add its `llm` step to this generator's own")),
        };
        match entities::kind(node, ("type", None), &STARTS, &["random_seed"])? {
            "empty" => Ok(vec![Row::new()]),
            "inline_samples" => node.required("samples")?.parse(),
            "dataset_samples" => rows_of(&node.required("key")?),
            _ => {
                let lists = node.required("keys")?.items().iter().map(rows_of).collect::<Result<_>>()?;
                generate::product(lists).map_err(|error| node.locate("keys", error))
            }
        }
    }

    fn synthesizer(&mut self, node: &Node) -> Result<Option<Synthesizer>> {
        let made = match entities::kind(node, ("type", None), &SYNTHESIZERS, &[])? {
            "empty" => return Ok(None),
            "drop_columns" => Ok(Synthesizer::Drop(node.required("columns")?.parse()?)),
            "template" => {
                let fields: IndexMap<String, Vec<Value>> = node.optional("fields")?.unwrap_or_default();
                let template: String = node.required("template")?.parse()?;
                Combinations::new(&template, fields.into_iter().collect()).map(Synthesizer::Template)
            }
            _ => {
                let mut model = self.helper(&node.required("model_key")?)?;
                // Rows that changed from run to run could not be compared.
                model.trust = Trust::Pinned;
                let (system, user): (Option<String>, String) =
                    (node.optional("system_prompt")?, node.required("user_prompt_template")?.parse()?);
                let mut properties: Row = node.required("sample_properties")?.parse()?;
                properties
                    .values_mut()
                    .filter(|schema| schema.is_string())
                    .for_each(|schema| *schema = json!({"type": schema}));
                Writer::new(model, system.as_deref(), &user, properties)
                    .map(|writer| Synthesizer::Llm(writer.into()))
            }
        };
        made.map(Some).map_err(|error| node.locate("", error))
    }
}
