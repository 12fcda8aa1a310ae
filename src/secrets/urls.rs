//! The credentials in a URL.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;

use super::names;

/// A URL's credentials as it writes them, as a server reads them, and as a login is sent.
pub fn url_secrets(url: &str) -> Vec<String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let sent = login_of(url).map(|login| {
        BASE64_STANDARD_NO_PAD.encode(decoded(login) + if login.contains(':') { "" } else { ":" })
    });
    url_credentials(url)
        .into_iter()
        .flat_map(|secret| [secret.to_owned(), decoded(secret)])
        .chain(sent)
        .collect()
}

fn login_of(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.split(['/', '?']).next()?.rsplit_once('@')?.0)
}

/// The `user:password` of a URL, its password, and query values under secret-looking names.
pub fn url_credentials(url: &str) -> Vec<&str> {
    // In a config, a variable may stand for the start of an address.
    if !url.contains("://") && !url.starts_with('$') {
        return Vec::new();
    }
    let login = login_of(url);
    let password = login.and_then(|login| Some(login.split_once(':')?.1));
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let in_query = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .filter(|(name, value)| names::is_secret_parameter(name, value));
    login.into_iter().chain(password).chain(in_query.map(|(_, value)| value)).collect()
}
