//! Which names say that their value is a secret. A wrong guess erases honest words from answers, so each place has its rule.

const PARTS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// These count only as the last word of a name, since `BYPASS` and `PATH` hold some.
const LAST_WORDS: [&str; 7] = ["PASS", "PASSWD", "PASSPHRASE", "PWD", "PAT", "CREDENTIAL", "CREDENTIALS"];
/// `stop_token` and `sort_key` are settings.
const ENDS_OF_FIELDS: [&str; 10] = [
    "apikey",
    "accesskey",
    "secretkey",
    "secret",
    "password",
    "apitoken",
    "accesstoken",
    "authtoken",
    "sessiontoken",
    "authorization",
];
/// Azure Functions calls its key `code`, which is longer than that of a language or a product.
const SHORTEST_CODE: usize = 32;

/// Whether a variable's name says that its value is a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default();
    PARTS.iter().any(|part| name.contains(part)) || (name != "PWD" && LAST_WORDS.contains(&last_word))
}

/// The same for a header.
pub fn is_secret_header(name: &str) -> bool {
    is_secret_name(name)
        || ["auth", "cookie", "signature"].iter().any(|part| name.to_lowercase().contains(part))
}

/// The same for a field of a request's body, or a program's option.
pub fn is_secret_field(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    name == "token" || ENDS_OF_FIELDS.iter().any(|end| name.ends_with(end))
}

/// The same for a part of a URL's query.
pub fn is_secret_parameter(name: &str, value: &str) -> bool {
    match &*name.to_lowercase() {
        "sig" | "auth" | "pwd" => true,
        "code" => value.len() >= SHORTEST_CODE,
        name => name.ends_with("signature") || is_secret_name(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_that_only_look_like_secrets_are_none() {
        assert!(!["PWD", "OLDPWD", "PATH", "BYPASS", "PASS_RATE"].into_iter().any(is_secret_name));
        assert!(!["stop_token", "sort_key", "max_tokens", "--tokenizer"].into_iter().any(is_secret_field));
        assert!(!is_secret_parameter("code", "en-GB") && !is_secret_parameter("author", "someone"));
    }
}
