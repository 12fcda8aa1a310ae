//! Where a model is served, and which key may go there.

use crate::call::Endpoint;
use crate::error::{Error, Result};
use crate::secrets::{Environment, Setting};

const HOSTED_ADDRESS: &str = "https://api.openai.com/v1";
const KEY_VARIABLE: &str = "OPENAI_API_KEY";
const ADDRESS_VARIABLES: [&str; 2] = ["OPENAI_BASE_URL", "OPENAI_API_BASE"];

/// The name that the provider knows a model by.
pub fn model_name(id: &str) -> Result<&str> {
    let name = id.trim().strip_prefix("openai/").filter(|name| !name.is_empty());
    name.ok_or_else(|| {
        Error::Config(format!(
            "`{id}` names no provider that we have. Write `openai/{}`, and add a `base_url` for any other \
             server that speaks OpenAI's chat format",
            id.split_once('/').map_or(id, |(_, name)| name)
        ))
    })
}

/// An address in a config gets only the key that is written beside it.
pub fn endpoint(
    base_url: Option<&Setting>,
    api_key: Option<&Setting>,
    environment: &Environment,
) -> Result<Endpoint> {
    let resolve = |key: &Setting| key.resolve(environment).map(Some).map_err(|error| error.to_string());
    if let Some(base_url) = base_url {
        return Endpoint::new(&base_url.resolve(environment)?, api_key.map_or(Ok(None), resolve));
    }
    let address = ADDRESS_VARIABLES.iter().find_map(|name| Some((name, environment.get(name)?)));
    let key = match api_key {
        Some(key) => resolve(key),
        // A local server may need no key.
        None if address.is_some() => Ok(environment.get(KEY_VARIABLE).map(str::to_owned)),
        None => resolve(&Setting(format!("${KEY_VARIABLE}"))),
    };
    let endpoint = match address {
        Some((variable, address)) => Endpoint::new(address, key).map_err(|error| error.at(variable))?,
        None => Endpoint::new(HOSTED_ADDRESS, key)?,
    };
    Ok(endpoint
        .with_header("openai-organization", environment.get("OPENAI_ORG_ID"))
        .with_header("openai-project", environment.get("OPENAI_PROJECT_ID")))
}
