//! A table of typed cells, of which the workbook and the CSV file are thin renderings.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::metric::Scale;

pub struct Sheet<'a> {
    pub name: &'static str,
    pub columns: Vec<String>,
    pub rows: Box<dyn Iterator<Item = Vec<Cell<'a>>> + 'a>,
}

#[derive(Clone)]
pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Number(f64),
    /// A number that is shown as its metric's are.
    Score(Scale, f64),
}

impl<'a> Sheet<'a> {
    /// A repeated title gets a number, as the data may have a column that is named like one of ours.
    pub fn new(
        name: &'static str,
        titles: impl IntoIterator<Item = impl Into<String>>,
        rows: impl Iterator<Item = Vec<Cell<'a>>> + 'a,
    ) -> Self {
        let mut taken = HashSet::new();
        let distinct = |title: String| {
            let numbered = (2..).map(|number| format!("{title}_{number}"));
            std::iter::once(title.clone()).chain(numbered).find(|title| taken.insert(title.clone()))
        };
        Self {
            name,
            columns: titles.into_iter().map(Into::into).filter_map(distinct).collect(),
            rows: Box::new(rows),
        }
    }
}

impl Cell<'_> {
    pub fn score(scale: Scale, value: Option<f64>) -> Self {
        value.filter(|value| value.is_finite()).map_or(Self::Empty, |value| Self::Score(scale, value))
    }

    pub fn interval(scale: Scale, interval: Option<(f64, f64)>) -> [Self; 2] {
        let (low, high) = interval.unzip();
        [Self::score(scale, low), Self::score(scale, high)]
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Cell<'_> {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
