//! What a template's source shows without being run.

/// The expression of a template that is nothing else.
pub fn lone_expression(source: &str) -> Option<&str> {
    let inside = source.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    (!inside.contains("{{")).then(|| inside.trim_start_matches('-').trim_end_matches('-').trim())
}

/// A template's source in pieces, each with whether it is a tag.
pub fn pieces(mut source: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let end_of = |close: &str| source.find(close).map_or(source.len(), |at| at + close.len());
        let (end, is_tag) = match source.get(..2) {
            Some("{{") => (end_of("}}"), true),
            Some("{%") => (end_of("%}"), true),
            _ => {
                let mut braces = source.match_indices('{').map(|(at, _)| at);
                (braces.find(|&at| source[at + 1..].starts_with(['{', '%'])).unwrap_or(source.len()), false)
            }
        };
        let piece;
        (piece, source) = source.split_at(end);
        (!piece.is_empty()).then_some((piece, is_tag))
    })
}

/// For each use of a variable in a template's tags, the field that it takes, or none where it takes all of it.
pub fn fields_of<'a>(source: &'a str, variable: &'a str) -> impl Iterator<Item = Option<&'a str>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let tags = pieces(source).filter(|(_, is_tag)| *is_tag);
    let uses = tags.flat_map(move |(tag, _)| {
        tag.match_indices(variable).map(move |(at, _)| (&tag[..at], &tag[at + variable.len()..]))
    });
    let is_in_quotes = |before: &str| ['"', '\''].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
    let uses = uses.filter(move |(before, after)| {
        !before.ends_with(|last| is_word(last) || last == '.')
            && !after.starts_with(is_word)
            && !is_in_quotes(before)
    });
    uses.map(move |(_, after)| match after.strip_prefix('[').or(after.strip_prefix(".get(")) {
        Some(key) => {
            let quote = key.chars().next().filter(|quote| ['"', '\''].contains(quote))?;
            key[1..]
                .split_once(quote)
                .filter(|(_, rest)| rest.starts_with([']', ')', ',']))
                .map(|(name, _)| name)
        }
        None => {
            let name = after.strip_prefix('.')?;
            let (name, rest) = name.split_at(name.find(|letter| !is_word(letter)).unwrap_or(name.len()));
            (!rest.starts_with('(')).then_some(name)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_that_a_template_takes_are_found() {
        let source = r#"A sample. {{ sample.a.b ~ 'sample' }}{% if sample["b c"] %}{{ samples }}{{ sample.get('d', 1) }}{{ sample.items() }}"#;
        assert_eq!(
            fields_of(source, "sample").collect::<Vec<_>>(),
            [Some("a"), Some("b c"), Some("d"), None]
        );
    }
}
