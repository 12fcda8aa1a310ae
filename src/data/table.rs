//! A data file with all its columns, before any mapping.

use std::borrow::{Borrow, Cow};
use std::path::Path;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::cell::{Cell, Row};
use super::header::{Header, Selection, missing_column};
use super::{Dataset, DatasetSpec, Format, Layout, Record, delimited, json, limits, workbook};
use crate::error::Result;
use crate::source::{Source, WorkingTree};

/// Rows under named columns. Cells from JSON keep their type, and those from a spreadsheet are text.
///
/// ```
/// use eval_action::data::{ColumnMapping, DatasetSpec, Table};
///
/// let csv = "Export of May\n\ninput;expected_output;Done\nhi;hello;yes\nbye;;no\n";
/// let mut table = Table::read(csv.into(), &DatasetSpec::of("rows.csv"))?;
/// table.retain(|row| row["Done"] == "yes");
/// assert_eq!(table.map(ColumnMapping::default())?.records[0].fields, ["hi"]);
/// # Ok::<(), eval_action::error::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The file that the rows came from.
    pub path: String,
    /// The sheet that they came from, in a workbook.
    pub sheet: Option<String>,
    /// The SHA-256 of the file's bytes, in hex.
    pub sha256: Option<String>,
    pub(super) is_json: bool,
    pub(super) header: Header,
    pub(super) rows: Vec<Row>,
}

/// Where a name leads: to a column, and perhaps along a dotted path inside its JSON.
type Place<'a> = (usize, Option<&'a str>);

impl Table {
    /// Reads a file on disk.
    pub fn load(spec: &DatasetSpec) -> Result<Self> {
        Self::read(WorkingTree::default().read(Path::new(&spec.path))?, spec)
    }

    /// Reads a file's bytes. The header is the first row that is no title.
    pub fn read(bytes: Vec<u8>, spec: &DatasetSpec) -> Result<Self> {
        Self::read_expecting(bytes, spec, &[])
    }

    /// The same, with names that help to tell the header from a title.
    pub(crate) fn read_expecting(bytes: Vec<u8>, spec: &DatasetSpec, likely_names: &[&str]) -> Result<Self> {
        let table = Self::select(&bytes, spec, Selection::All { likely_names })?;
        let cells = table.len().saturating_mul(table.columns().len());
        limits::check_cells(cells, limits::MOST_CELLS).map_err(|error| error.at(&spec.path))?;
        Ok(table)
    }

    pub(super) fn select(bytes: &[u8], spec: &DatasetSpec, selection: Selection) -> Result<Self> {
        let read = || match Format::of(Path::new(&spec.path))? {
            Format::Delimited => delimited::read(&spec.text(bytes)?, spec.delimiter.as_deref(), selection),
            Format::Json => json::read(&spec.text(bytes)?, selection),
            Format::Workbook => workbook::read(bytes, spec.sheet.as_ref(), selection),
        };
        let table = read().map_err(|error| error.at(&spec.path))?;
        Ok(Self { path: spec.path.clone(), sha256: Some(format!("{:x}", Sha256::digest(bytes))), ..table })
    }

    /// A table of JSON objects, with its columns in the order in which they first appear.
    /// Messages call it `name`.
    pub fn from_records(
        name: &str,
        records: impl IntoIterator<Item = impl Borrow<Map<String, Value>>>,
    ) -> Self {
        let mut table = Self { path: name.to_owned(), is_json: true, ..Self::default() };
        for (record, number) in records.into_iter().zip(1..) {
            let cell = |(key, value): (&String, &Value)| {
                let cell = match value {
                    Value::Null => Cell::Null,
                    Value::String(text) => Cell::Text(text.clone()),
                    other => Cell::Json(other.to_string()),
                };
                (table.header.column_for(key), cell)
            };
            let mut cells: Vec<_> = record.borrow().iter().map(cell).collect();
            cells.sort_by_key(|(column, _)| *column);
            table.rows.push(Row { number, line: None, cells });
        }
        table
    }

    /// The columns' names.
    pub fn columns(&self) -> &[String] {
        &self.header.names
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each row's value in one column, which is named as in a mapping.
    pub fn column(&self, name: &str) -> Result<Vec<Value>> {
        let place = self.place_of(name).map_err(|error| error.at(&self.path))?;
        Ok(self.rows.iter().map(|row| self.cell(row, place).value()).collect())
    }

    /// The columns that hold a number, a boolean, a list or an object in some row.
    pub fn typed_columns(&self) -> Vec<String> {
        let mut is_typed = vec![false; self.columns().len()];
        for (column, cell) in self.rows.iter().flat_map(|row| &row.cells) {
            is_typed[*column] |= matches!(cell, Cell::Json(_));
        }
        self.columns()
            .iter()
            .zip(is_typed)
            .filter(|(_, typed)| *typed)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Makes numbers of a spreadsheet's columns that hold nothing else, where that changes no cell's spelling.
    pub fn infer_numbers(&mut self) {
        let is_number =
            |text: &str| text.parse::<serde_json::Number>().is_ok_and(|number| number.to_string() == text);
        let mut is_numeric = vec![!self.is_json; self.columns().len()];
        for (column, cell) in self.rows.iter().flat_map(|row| &row.cells) {
            is_numeric[*column] = is_numeric[*column] && (cell.text().is_empty() || is_number(cell.text()));
        }
        for (column, cell) in self.rows.iter_mut().flat_map(|row| &mut row.cells) {
            if let Cell::Text(text) = cell
                && is_numeric[*column]
                && !text.is_empty()
            {
                *cell = Cell::Json(std::mem::take(text));
            }
        }
    }

    /// A row, counted from 0, with a value for every column.
    pub fn row(&self, index: usize) -> Option<Map<String, Value>> {
        self.rows.get(index).map(|row| self.object(row))
    }

    /// Every row, as [`Self::row`] gives it.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Map<String, Value>> {
        self.rows.iter().map(|row| self.object(row))
    }

    /// Keeps the rows that pass a test. They keep their numbers.
    pub fn retain(&mut self, mut keeps: impl FnMut(&Map<String, Value>) -> bool) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|row| keeps(&self.object(row)));
        self.rows = rows;
    }

    /// The rows at these positions, counted from 0, in this order. They keep their numbers.
    pub fn pick(&self, indexes: impl IntoIterator<Item = usize>) -> Self {
        Self {
            path: self.path.clone(),
            sheet: self.sheet.clone(),
            sha256: self.sha256.clone(),
            is_json: self.is_json,
            header: self.header.clone(),
            rows: indexes.into_iter().filter_map(|index| self.rows.get(index).cloned()).collect(),
        }
    }

    /// Gives the columns their parts, by a [`Layout`] or a [`ColumnMapping`](super::ColumnMapping).
    pub fn map(&self, layout: impl Into<Layout>) -> Result<Dataset> {
        let layout = layout.into();
        let wanted = layout.wanted();
        // JSON with no rows has no columns either, and validation has better words for it.
        let places = wanted.iter().filter(|_| !self.is_empty()).map(|column| self.place_of(&column.name));
        let places = places.collect::<Result<Vec<_>>>().map_err(|error| error.at(&self.path))?;
        self.dataset(self.rows.iter(), &places, layout)
    }

    /// Maps a table that holds just the layout's columns, and lets go of each row as it does.
    pub(super) fn into_dataset(mut self, layout: Layout) -> Result<Dataset> {
        let places: Vec<Place> = (0..layout.wanted().len()).map(|column| (column, None)).collect();
        let rows = std::mem::take(&mut self.rows);
        self.dataset(rows.into_iter(), &places, layout)
    }

    fn dataset(
        &self,
        rows: impl ExactSizeIterator<Item = impl Borrow<Row>>,
        places: &[Place],
        layout: Layout,
    ) -> Result<Dataset> {
        let mapper = layout.mapper();
        let mut records: Vec<Record> = Vec::with_capacity(rows.len());
        for row in rows {
            let row = row.borrow();
            let cells: Vec<_> = places.iter().map(|place| self.cell(row, *place)).collect();
            let unit = if self.is_json && row.line.is_some() { "line" } else { "row" };
            let located =
                |error: crate::error::Error| error.at(format!("{}: {unit} {}", self.path, row.number));
            records.push(mapper.record(row, &cells, records.len() + 1).map_err(located)?);
        }
        Ok(Dataset { path: self.path.clone(), sha256: self.sha256.clone(), layout, records })
    }

    fn place_of<'a>(&self, name: &'a str) -> Result<Place<'a>> {
        if let Some(column) = self.header.find(name)? {
            return Ok((column, None));
        }
        for (dot, _) in name.match_indices('.') {
            let place = self.header.find(&name[..dot])?.map(|column| (column, Some(&name[dot + 1..])));
            if let Some(place) = place.filter(|place| self.rows.iter().any(|row| held(row, *place).is_some()))
            {
                return Ok(place);
            }
        }
        Err(missing_column(name, self.columns()))
    }

    fn cell<'a>(&self, row: &'a Row, place: Place) -> Cow<'a, Cell> {
        let blank = || Cow::Owned(if self.is_json { Cell::Null } else { Cell::Text(String::new()) });
        held(row, place).unwrap_or_else(blank)
    }

    fn object(&self, row: &Row) -> Map<String, Value> {
        let entry = |(column, name): (usize, &String)| (name.clone(), self.cell(row, (column, None)).value());
        self.columns().iter().enumerate().map(entry).collect()
    }
}

fn held<'a>(row: &'a Row, (column, path): Place) -> Option<Cow<'a, Cell>> {
    match (row.cell(column)?, path) {
        (cell, None) => Some(Cow::Borrowed(cell)),
        (Cell::Json(outer), Some(path)) => json::below(outer, path).map(Cow::Owned),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(name: &str, text: &str) -> Table {
        Table::read(text.into(), &DatasetSpec::of(name)).unwrap()
    }

    fn layout(input: &str, expected: &str) -> Layout {
        Layout { input: vec![input.into()], answer_keys: vec![expected.into()], ..Layout::default() }
    }

    #[test]
    fn the_header_is_found_without_a_mapping() {
        for (text, columns) in [
            ("a,b\n1,2\n", &["a", "b"][..]),
            ("sep=;\nExport, May\n\na;b\nx, y;1\nz, w;2\n", &["a", "b"]),
            ("Export,,\nBy:,someone,\n,,\na,b,c\n1,2,3\n4,5,6\n", &["a", "b", "c"]),
            (",a\n0,x\n1,y\n", &["column_1", "a"]),
            ("a\tb\t\n1\t2\t3\n4\t5\t6\n", &["a", "b", "column_3"]),
            ("a\none, two\nthree\nfour\nfive\n", &["a"]),
        ] {
            assert_eq!(read("a.csv", text).columns(), columns, "{text}");
        }
    }

    #[test]
    fn json_cells_keep_their_type() {
        let table = read("a.jsonl", "{\"q\": \"a\", \"n\": 1.50}\n{\"tags\": [\"x\", 2], \"q\": \"b\"}");
        assert_eq!(Value::from(table.row(1)), json!({"q": "b", "n": null, "tags": ["x", 2]}));
        assert_eq!(table.typed_columns(), ["n", "tags"]);
        assert_eq!(table.column("tags.1").unwrap(), [json!(null), json!(2)]);

        let typed = vec!["q".into(), "n".into(), "tags".into()];
        let dataset = table.map(Layout { typed, context: vec!["n".into()], ..layout("q", "tags") }).unwrap();
        assert_eq!(dataset.records[0].fields, ["\"a\"", "1.50"]);
        assert!(dataset.records[0].expected[0].is_empty());
        assert_eq!(dataset.records[1].expected, [["[\"x\",2]"]]);
        assert_eq!(table.pick([1]).map(layout("q", "tags")).unwrap().records[0].number, 2);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn mapping_a_table_gives_what_reading_its_columns_does(
            rows in prop::collection::vec(("[a-c,;\"\n é]{0,6}", "[a-c]{1,3}"), 1..6),
        ) {
            let objects: Vec<Value> = rows.iter().map(|(q, a)| json!({"q": q, "a": a})).collect();
            let quoted = |(q, a): &(String, String)| format!("\"{}\",{a}\n", q.replace('"', "\"\""));
            let csv = format!("q,a\n{}", rows.iter().map(quoted).collect::<String>());
            for (name, text) in [("a.csv", csv), ("a.json", Value::from(objects.clone()).to_string())] {
                let direct = Dataset::read(text.clone().into(), &DatasetSpec::of(name), layout("q", "a")).unwrap();
                prop_assert_eq!(read(name, &text).map(layout("q", "a")).unwrap().records, direct.records);
            }
            let built = Table::from_records("rows", objects.iter().filter_map(Value::as_object));
            prop_assert_eq!(built.rows().map(Value::from).collect::<Vec<_>>(), objects);
        }
    }
}
