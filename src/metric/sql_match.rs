//! `sql_match`: the two texts are the same query. Tokens are compared, so any dialect and any depth will do.

use schemars::JsonSchema;
use serde::Deserialize;
use sqlparser::dialect::{Dialect, GenericDialect, MySqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::exact_match::same_reading;
use super::{Definition, Recipe, Rows, Sample, Scorer, Tally, extract};
use crate::data::Level;
use crate::error::Result;

pub const DEFINITION: Definition = Definition::new::<SqlMatch>(
    "sql_match",
    "The two texts are the same SQL, whatever its case, spacing and quoting",
);

/// Words that are valid in a name's place without quotes, and then mean something else.
const NO_NAMES: [&str; 8] =
    ["null", "true", "false", "default", "distinct", "current_date", "current_time", "current_timestamp"];

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct SqlMatch {
    /// A value in double quotes is a string, as MySQL and SQLite allow: `= "Paris"` is `= 'Paris'`.
    double_quoted_strings: bool,
}

impl Recipe for SqlMatch {
    fn scorer(&self, _: &Rows) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(*self))
    }
}

impl SqlMatch {
    /// One spelling for all equal queries.
    fn spell(&self, tokens: &[Token]) -> String {
        let (mut words, mut expects_value) = (Vec::new(), false);
        for (at, token) in tokens.iter().enumerate() {
            let is_value = expects_value && tokens.get(at + 1) != Some(&Token::Period);
            words.push(match token {
                Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
                Token::Word(word) if word.quote_style == Some('"') && is_value => {
                    self.spell_value(&word.value)
                }
                Token::Word(word) => spell_name(&word.value),
                Token::DoubleQuotedString(text) if is_value => self.spell_value(text),
                Token::DoubleQuotedString(text) => spell_name(text),
                Token::Number(..) => token.to_string().to_lowercase(),
                _ => token.to_string(),
            });
            expects_value = leads_to_value(token).unwrap_or(expects_value);
        }
        words.join(" ")
    }

    /// Double quotes in a value's place may hold a name or a string, so capitals in them are kept.
    fn spell_value(&self, text: &str) -> String {
        if self.double_quoted_strings {
            format!("'{}'", text.replace("\"\"", "\"").replace('\'', "''"))
        } else if text.contains(char::is_uppercase) {
            format!("\"{text}\"")
        } else {
            spell_name(text)
        }
    }
}

/// A quoted name, in quotes only if it needs them.
fn spell_name(name: &str) -> String {
    let name = name.to_lowercase();
    let is_plain = name.starts_with(|letter: char| !letter.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && !NO_NAMES.contains(&&*name);
    if is_plain { name } else { format!("\"{name}\"") }
}

/// Whether values follow this token. None for a token that changes nothing, such as a comma in a list.
fn leads_to_value(token: &Token) -> Option<bool> {
    use Keyword::{BETWEEN, ELSE, GLOB, ILIKE, IN, LIKE, REGEXP, THEN, VALUES};
    match token {
        Token::Eq | Token::DoubleEq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => {
            Some(true)
        }
        Token::StringConcat => Some(true),
        Token::Period => Some(false),
        Token::Word(word) if word.quote_style.is_none() => {
            Some(matches!(word.keyword, BETWEEN | ELSE | GLOB | ILIKE | IN | LIKE | REGEXP | THEN | VALUES))
        }
        _ => None,
    }
}

/// The tokens, without spaces, comments and last semicolons. None if there are none, or a quote is not closed.
fn tokens(sql: &str) -> Option<Vec<Token>> {
    let read = |dialect: &dyn Dialect| Tokenizer::new(dialect, sql).with_unescape(false).tokenize().ok();
    // Only MySQL's way reads 'it\'s'.
    let all = read(&GenericDialect).or_else(|| read(&MySqlDialect {}))?;
    let (mut tokens, mut rest, mut may_be_indexed) = (Vec::new(), &all[..], false);
    while let [token, after @ ..] = rest {
        rest = after;
        match token {
            Token::Whitespace(_) => {}
            Token::LBracket if !may_be_indexed && let Some((name, after)) = bracketed_name(after) => {
                tokens.push(Token::make_word(&name, Some('[')));
                rest = after;
            }
            _ => tokens.push(token.clone()),
        }
        may_be_indexed = matches!(token, Token::Word(_) | Token::RParen | Token::RBracket);
    }
    tokens.truncate(tokens.iter().rposition(|token| *token != Token::SemiColon)? + 1);
    Some(tokens)
}

/// The name in `[order id]`, and the tokens after it, from the tokens after its first bracket.
fn bracketed_name(tokens: &[Token]) -> Option<(String, &[Token])> {
    let end = tokens
        .iter()
        .position(|token| !matches!(token, Token::Word(_) | Token::Whitespace(_) | Token::Number(..)))?;
    let [Token::RBracket, after @ ..] = &tokens[end..] else { return None };
    Some((tokens[..end].iter().map(Token::to_string).collect(), after))
}

impl Scorer for SqlMatch {
    fn score(&self, sample: &Sample) -> Option<Tally> {
        same_reading(self, sample)
    }

    fn reading(&self, text: &str) -> Option<String> {
        tokens(extract::fenced(text).unwrap_or(text)).map(|tokens| self.spell(&tokens))
    }

    fn doubt(&self, reference: &str) -> Option<(Level, &'static str)> {
        let advice = "the expected answer is no SQL. Close its quotes and comments";
        self.reading(reference).is_none().then_some((Level::Error, advice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_same(metric: SqlMatch, [one, other]: [&str; 2]) -> bool {
        metric.reading(one).unwrap() == metric.reading(other).unwrap()
    }

    #[test]
    fn dress_changes_no_query() {
        for pair in [
            ["SELECT a,b FROM t WHERE c!=1;", "select A, B\nfrom T -- all of it\nwhere c <> 1"],
            ["SELECT \"T\".\"Name\", `b`, [c] FROM [my table]", "select t.name, b, c from \"My Table\""],
            ["Here's one:\n```sql\nSELECT 1;\n```", "select 1"],
            [
                "select 1 where a<-1 and b>=-2 and c=+3*-4",
                "select 1 where a < - 1 and b >= -2 and c = +3 * -4",
            ],
            ["select 1 where \"a\" = \"U\".\"B\" and c = \"d\"", "select 1 where a = u.b and c = d"],
            ["select ARRAY[1,2], 'it\\'s'", "SELECT array[ 1, 2 ],'it\\'s'"],
        ] {
            assert!(are_same(SqlMatch::default(), pair), "{pair:?}");
        }
    }

    #[test]
    fn what_may_change_the_result_changes_the_query() {
        for pair in [
            ["select 'Paris'", "select 'paris'"],
            ["select 'a  b'", "select 'a b'"],
            ["select a in (\"x\", \"Paris\")", "select a in (\"x\", \"paris\")"],
            ["select a = \"b\"", "select a = 'b'"],
            ["select \"a b\"", "select a b"],
            ["select \"null\"", "select null"],
            ["select a[i]", "select a i"],
            ["select ['A']", "select ['a']"],
            ["select 'a'' ''b'", "select 'a' 'b'"],
            ["select 1 / 2", "select 1 / 2.0"],
            ["select 1", "select 1; drop table t"],
        ] {
            assert!(!are_same(SqlMatch::default(), pair), "{pair:?}");
        }
    }

    #[test]
    fn double_quotes_may_hold_strings() {
        let pair = ["select \"A\" from t where b = \"It's\"", "select a from t where b = 'It''s'"];
        assert!(are_same(SqlMatch { double_quoted_strings: true }, pair));
    }
}
