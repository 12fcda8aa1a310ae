//! `numeric`: the last numbers of the two texts are equal.

use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::{Definition, Recipe, Rows, Sample, Scorer, Tally, hit};
use crate::data::Level;
use crate::error::{Error, Result};
use crate::stats::EPSILON;

pub const DEFINITION: Definition =
    Definition::new::<Tolerance>("numeric", "The last numbers in the two texts are equal");

/// A sign counts only where it is not a dash between two things, as in 5-10 or 16-3.
const NUMBER: &str = r"(?x)
    (?: (?:^|[^0-9A-Za-z)%]) (?<minus>[-−–]) [$€£¥]? )?
    (?<digits> (?:[0-9]{1,3} (?:,[0-9]{3})+ (?-u:\b) | [0-9]+) (?:\.[0-9]+)? | (?-u:\B) \.[0-9]+ )
    (?<exponent> [eE][-+]?[0-9]{1,3} (?-u:\b) )?";

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Tolerance {
    /// The difference to allow.
    abs_tol: f64,
    /// The difference to allow, as a share of the expected number.
    rel_tol: f64,
}

struct Numeric {
    tolerance: Tolerance,
    number: regex::Regex,
}

impl Recipe for Tolerance {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Numeric::new(*self)?))
    }
}

impl Numeric {
    fn new(tolerance: Tolerance) -> Result<Self> {
        if tolerance.abs_tol < 0.0 || tolerance.rel_tol < 0.0 {
            return Err(Error::Config("`abs_tol` and `rel_tol` must be 0 or more".into()));
        }
        let number = regex::Regex::new(NUMBER).map_err(|error| Error::Config(error.to_string()))?;
        Ok(Self { tolerance, number })
    }

    /// Digits are compared as text, because a float cannot tell two 19-digit numbers apart.
    fn agree(&self, answer: &str, reference: &str) -> bool {
        let is_near = |(answer, reference): (f64, f64)| {
            let allowed = self.tolerance.abs_tol.max(self.tolerance.rel_tol * reference.abs());
            allowed > 0.0 && (answer - reference).abs() <= allowed * (1.0 + EPSILON)
        };
        answer == reference || answer.parse().ok().zip(reference.parse().ok()).is_some_and(is_near)
    }
}

impl Scorer for Numeric {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        let mut references = sample.references.iter().filter_map(|text| self.reading(text)).peekable();
        references.peek()?;
        let answer = sample.answer.and_then(|answer| self.reading(answer));
        Some(hit(answer.is_some_and(|answer| references.any(|reference| self.agree(&answer, &reference)))))
    }

    /// Of `12,50`, `1/2` or `1 000` only the end would be read, and many a wrong answer ends the same.
    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        let core = reference.trim_matches(|letter: char| !letter.is_ascii_digit());
        let is_one_quantity =
            core.chars().all(|letter| letter.is_ascii_digit() || ".,/:' \u{A0}\u{202F}".contains(letter));
        let advice =
            "the expected number can be read in two ways. Write it with a decimal point, such as 1250.5";
        (is_one_quantity && !core.contains(", ") && self.number.find_iter(core).count() > 1)
            .then_some((Level::Error, advice))
    }

    /// The last number, in its shortest spelling.
    fn reading(&self, text: &str) -> Option<String> {
        // Full-width digits become digits. The rest stays, or m² would end in the number 2.
        let widened = |letter: char| ('\u{FF01}'..='\u{FF5E}').contains(&letter);
        let narrow =
            |letter: char| if widened(letter) { letter.nfkc().next().unwrap_or(letter) } else { letter };
        // LaTeX writes a thousand as 1{,}000.
        let text = text.chars().map(narrow).collect::<String>().replace("{,}", ",");
        let found = self.number.captures_at(&text, self.number.find_iter(&text).last()?.start())?;
        let mut digits = found["digits"].replace(',', "");
        if let Some(exponent) = found.name("exponent") {
            digits = format!("{digits}{}", exponent.as_str()).parse::<f64>().ok()?.to_string();
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let sign = if found.name("minus").is_some() { "-" } else { "" };
        Some(match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
            ("", "") => "0".to_owned(),
            (whole, "") => format!("{sign}{whole}"),
            (whole, fraction) => format!("{sign}{whole:0>1}.{fraction}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_is_read_as_people_write_it() {
        let numeric = Numeric::new(Tolerance::default()).unwrap();
        for (text, number) in [
            ("3 boxes cost $1,234.50.", "1234.5"),
            ("so 18.00", "18"),
            ("pages 5-10", "10"),
            ("it fell to −4", "-4"),
            ("a loss: -$20", "-20"),
            ("1,2,3", "3"),
            ("1,2345", "2345"),
            ("about .5", "0.5"),
            ("see above.5", "5"),
            ("1.5e3", "1500"),
            (r"\boxed{1{,}000}", "1000"),
            ("４２ m²", "42"),
            ("-0.0", "0"),
            ("9007199254740993001", "9007199254740993001"),
        ] {
            assert_eq!(numeric.reading(text).as_deref(), Some(number), "{text}");
        }
        assert_eq!(numeric.reading("none"), None);
    }
}
