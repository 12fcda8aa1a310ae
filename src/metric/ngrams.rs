//! Counts the n-grams that texts share, and turns counts into shares.

use foldhash::{HashMap, HashMapExt};

use crate::stats::EPSILON;

/// A word's or a character's number.
pub type Symbol = u32;

/// Gives equal words equal numbers.
pub struct Vocabulary<'a>(HashMap<&'a str, Symbol>);

impl<'a> Vocabulary<'a> {
    /// With room for the words of a few sentences.
    pub fn new() -> Self {
        Self(HashMap::with_capacity(200))
    }

    pub fn number(&mut self, words: impl IntoIterator<Item = &'a str>) -> Vec<Symbol> {
        let number = |word| {
            let next = self.0.len() as Symbol;
            *self.0.entry(word).or_insert(next)
        };
        words.into_iter().map(number).collect()
    }
}

/// An n-gram in a text. Equal n-grams have equal numbers.
struct Gram {
    end: u32,
    number: u32,
}

impl Gram {
    /// An empty one at each place.
    fn all(text: &[Symbol]) -> Vec<Self> {
        (0..text.len() as u32).map(|end| Self { end, number: 0 }).collect()
    }

    /// Takes in the next symbol. Its old number and that symbol name it exactly, however long it is.
    fn grow(&mut self, text: &[Symbol]) -> Option<u64> {
        let symbol = *text.get(self.end as usize)?;
        self.end += 1;
        Some(u64::from(self.number) << 32 | u64::from(symbol))
    }
}

/// For n from 1 to `longest`, how many of the answer's n-grams the references hold.
/// Each counts at most as often as one reference has it.
pub fn shared(answer: &[Symbol], references: &[impl AsRef<[Symbol]>], longest: usize) -> Vec<f64> {
    let mut own = Gram::all(answer);
    let mut theirs: Vec<_> =
        references.iter().map(|text| (text.as_ref(), Gram::all(text.as_ref()))).collect();
    let mut numbers = HashMap::with_capacity(answer.len());
    let (mut allowed, mut seen) = (Vec::new(), Vec::new());
    let next_order = |_| {
        numbers.clear();
        own.retain_mut(|gram| {
            let next = numbers.len() as u32;
            gram.grow(answer).map(|name| gram.number = *numbers.entry(name).or_insert(next)).is_some()
        });
        allowed.clear();
        allowed.resize(numbers.len(), 0_u32);
        // What one side lacks cannot begin a longer n-gram that both have, so it is dropped.
        for (text, grams) in &mut theirs {
            seen.clear();
            seen.resize(numbers.len(), 0);
            grams.retain_mut(|gram| {
                let Some(&number) = gram.grow(text).and_then(|name| numbers.get(&name)) else { return false };
                gram.number = number;
                seen[number as usize] += 1;
                true
            });
            allowed.iter_mut().zip(&seen).for_each(|(allowed, seen)| *allowed = *seen.max(allowed));
        }
        own.retain(|gram| allowed[gram.number as usize] > 0);
        let mut count = 0;
        for gram in &own {
            let left = &mut allowed[gram.number as usize];
            count += u32::from(*left > 0);
            *left = left.saturating_sub(1);
        }
        f64::from(count)
    };
    (0..longest).map(next_order).collect()
}

/// How many n-grams a text has.
pub fn total(text: &[Symbol], n: usize) -> f64 {
    (text.len() + 1).saturating_sub(n) as f64
}

/// Whether a sum is more than what rounding leaves of tallies that were added and taken out again.
pub fn is_some(sum: f64) -> bool {
    sum > EPSILON
}

/// A share from 0 to 1, and 0 of nothing.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if is_some(part) && is_some(whole) { (part / whole).min(1.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn shared_n_grams_are_those_of_a_plain_count(
            answer in vec(0..3_u32, 0..30),
            references in vec(vec(0..4_u32, 0..30), 0..4),
        ) {
            let count = |text: &[u32], gram: &[u32]| text.windows(gram.len()).filter(|it| *it == gram).count();
            let plain = |n| {
                let grams: std::collections::BTreeSet<_> = answer.windows(n).collect();
                let most = |gram| references.iter().map(|text| count(text, gram)).max().unwrap_or(0);
                grams.into_iter().map(|gram| count(&answer, gram).min(most(gram))).sum::<usize>() as f64
            };
            prop_assert_eq!(shared(&answer, &references, 6), (1..=6).map(plain).collect::<Vec<_>>());
        }
    }
}
