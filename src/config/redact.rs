//! The secrets that a config holds or names.

use serde_json::Value;

use crate::secrets::{Environment, REDACTED, Scrubber, Setting, url_credentials, visit_texts};

const KEY_SETTING: &str = "api_key";
const ADDRESS_SETTINGS: [&str; 2] = ["base_url", "api_base"];

/// Literal keys, the values of the variables that stand for keys and addresses, and credentials in URLs.
pub fn named_secrets(config: &Value, environment: &Environment) -> Vec<String> {
    let mut secrets = Vec::new();
    visit_texts(&mut config.clone(), "", &mut |key, text| {
        let setting = Setting(text.clone());
        match setting.variable() {
            Some((name, _)) if key == KEY_SETTING || ADDRESS_SETTINGS.contains(&key) => {
                secrets.extend(environment.get(name).map(str::to_owned));
            }
            None if key == KEY_SETTING => secrets.push(text.clone()),
            _ if !text.contains(char::is_whitespace) => {
                secrets.extend(url_credentials(text).into_iter().map(str::to_owned))
            }
            _ => {}
        }
    });
    secrets
}

/// The config without secrets, even those too short for the scrubber. Variables keep their names.
pub fn for_storing(config: &Value, scrubber: &Scrubber) -> Value {
    let mut config = config.clone();
    visit_texts(&mut config, "", &mut |key, text| {
        if key == KEY_SETTING && Setting(text.clone()).variable().is_none() {
            *text = REDACTED.to_owned();
        } else if ADDRESS_SETTINGS.contains(&key) {
            let credentials = url_credentials(text).into_iter().filter(|secret| !secret.is_empty());
            *text = credentials.fold(text.clone(), |text, secret| text.replacen(secret, REDACTED, 1));
        }
        scrubber.scrub(text);
    });
    config
}
