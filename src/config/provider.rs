//! Where a model is served, and which key may go there.

use reqwest::header::{AUTHORIZATION, HeaderName};
use url::Url;

use crate::call::Endpoint;
use crate::call::provider::{AddressVariable, Hosting, KeyHeader, PROVIDERS, Provider};
use crate::error::{Error, Result};
use crate::secrets::{Environment, Setting, unset};
use crate::text::suggest;

/// Routes that people paste along with an address.
const ROUTES: [&str; 4] = ["/chat/completions", "/responses", "/messages", "/embeddings"];
const OLLAMA_PORT: u16 = 11434;

/// What an entry says about where its model is. The environment gives the rest.
#[derive(Default)]
pub struct Site {
    pub base_url: Option<Setting>,
    pub api_key: Option<Setting>,
    /// Azure's.
    pub api_version: Option<Setting>,
    /// Bedrock's or Vertex's.
    pub region: Option<Setting>,
    /// Vertex's.
    pub project: Option<Setting>,
}

/// An id's provider, and what follows its prefix.
pub fn of_id(id: &str) -> Result<(&'static Provider, &str)> {
    let (prefix, rest) = id.trim().split_once('/').unwrap_or(("", id.trim()));
    let provider = Provider::find(prefix).ok_or_else(|| {
        Error::Config(format!(
            "`{id}` names no provider that we have. For a server that speaks OpenAI's chat format, write \
             `openai/{rest}` and add a `base_url`. {}",
            suggest(prefix, PROVIDERS.iter().map(|provider| provider.prefix))
        ))
    })?;
    Ok((provider, rest))
}

/// Each provider that the environment alone gives an address and a key. A baseline's model may be at one.
pub fn usable_endpoints(environment: &Environment) -> impl Iterator<Item = Endpoint> {
    let endpoints =
        PROVIDERS.iter().filter_map(|provider| Site::default().endpoint(provider, environment).ok());
    endpoints.filter(|endpoint| endpoint.obstacle().is_none())
}

impl Site {
    /// The address that all of a provider's routes are below, with its key.
    pub fn endpoint(&self, provider: &Provider, environment: &Environment) -> Result<Endpoint> {
        let variables = provider.address_variables.iter().copied();
        let from_environment =
            variables.clone().find_map(|variable| Some((variable, environment.get(variable.name())?)));
        let url = match (&self.base_url, from_environment) {
            (Some(base_url), _) => root(provider, &base_url.resolve(environment)?, variables.last())?,
            (None, Some((variable, address))) => {
                root(provider, address, Some(variable)).map_err(|error| error.at(variable.name()))?
            }
            (None, None) => root(provider, &self.home(provider, environment)?, None)?,
        };
        let mut endpoint = self.within_cloud(provider, url, environment)?;
        endpoint.service = Some(provider.prefix);

        let mut keys = provider.key_variables.iter();
        let usual_header = provider.key_variables.first().map_or(KeyHeader::Bearer, |(_, header)| *header);
        let key =
            match (&self.api_key, keys.find_map(|(name, header)| Some((*header, environment.get(name)?)))) {
                (Some(key), _) => Some((usual_header, key.resolve(environment))),
                // An address in a config gets only the key that is written beside it.
                _ if self.base_url.is_some() => None,
                (None, Some((header, key))) => Some((header, Ok(key.to_owned()))),
                // The user's own server may need no key, and neither may one that stands in for a provider.
                _ if provider.hosting == Hosting::Own => None,
                _ if provider.hosting == Hosting::Public && from_environment.is_some() => None,
                _ => Some((usual_header, Err(unset(provider.key_variables.iter().map(|(name, _)| *name))))),
            };
        endpoint = match key {
            Some((KeyHeader::Named(name), key)) => endpoint.with_header(HeaderName::from_static(name), key),
            Some((KeyHeader::Bearer, key)) => {
                endpoint.with_header(AUTHORIZATION, key.map(|key| format!("Bearer {key}")))
            }
            None => endpoint,
        };
        if provider.prefix == "openai" && self.base_url.is_none() {
            for (header, variable) in
                [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")]
            {
                if let Some(value) = environment.get(variable) {
                    endpoint = endpoint.with_header(HeaderName::from_static(header), Ok(value.to_owned()));
                }
            }
        }
        Ok(endpoint)
    }

    /// Whether this is a hosted provider's own address, where a model's name fixes its behaviour.
    pub fn is_hosted(&self, provider: &Provider, endpoint: &Endpoint, environment: &Environment) -> bool {
        provider.hosting == Hosting::Public
            && self.home(provider, environment).is_ok_and(|home| endpoint.is_within(&home))
    }

    fn home(&self, provider: &Provider, environment: &Environment) -> Result<String> {
        Ok(match provider.prefix {
            "bedrock" => {
                let variables = ["AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"];
                let region = region(self.region.as_ref(), &variables, environment)?;
                format!("https://bedrock-runtime.{}.amazonaws.com", region.ok_or_else(|| unset(variables))?)
            }
            "vertex_ai" => match &*self.vertex_location(environment)? {
                "global" => "https://aiplatform.googleapis.com".into(),
                continent @ ("us" | "eu") => format!("https://aiplatform.{continent}.rep.googleapis.com"),
                region => format!("https://{region}-aiplatform.googleapis.com"),
            },
            _ if provider.home.is_empty() => {
                return Err(unset(provider.address_variables.iter().map(|variable| variable.name())));
            }
            _ => provider.home.into(),
        })
    }

    fn vertex_location(&self, environment: &Environment) -> Result<String> {
        let location =
            region(self.region.as_ref(), &["GOOGLE_CLOUD_LOCATION", "VERTEXAI_LOCATION"], environment)?;
        Ok(location.unwrap_or_else(|| "global".into()))
    }

    /// Azure's version and Vertex's project are part of the address.
    fn within_cloud(&self, provider: &Provider, mut url: Url, environment: &Environment) -> Result<Endpoint> {
        let endpoint = Endpoint::new(url.as_str())?;
        match provider.prefix {
            "azure" if !endpoint.has_api_version() => {
                let version = value(
                    self.api_version.as_ref(),
                    &["OPENAI_API_VERSION", "AZURE_API_VERSION"],
                    environment,
                )?;
                // LiteLLM takes these three words for the route that has no version.
                if let Some(version) =
                    version.filter(|version| !["v1", "latest", "preview"].contains(&&**version))
                {
                    url.query_pairs_mut().append_pair("api-version", &version);
                }
                Endpoint::new(url.as_str())
            }
            "vertex_ai" => {
                let variables = ["GOOGLE_CLOUD_PROJECT", "VERTEXAI_PROJECT"];
                let project =
                    value(self.project.as_ref(), &variables, environment)?.ok_or_else(|| unset(variables))?;
                Ok(endpoint.below(["projects", &project, "locations", &self.vertex_location(environment)?]))
            }
            _ => Ok(endpoint),
        }
    }
}

/// An address as people write it, to the one that the provider's routes are below.
fn root(provider: &Provider, address: &str, source: Option<AddressVariable>) -> Result<Url> {
    let address = match address {
        // Ollama's own variable needs neither a scheme nor a port.
        _ if provider.prefix != "ollama" || address.contains("://") => address.to_owned(),
        _ if address.contains([':', '/']) => format!("http://{address}"),
        _ => format!("http://{address}:{OLLAMA_PORT}"),
    };
    let mut url = Endpoint::new(&address)?.url().clone();
    let path = url.path().trim_end_matches('/');
    let mut path = ROUTES.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
    if provider.prefix == "azure" {
        let mut routes = ["/openai/v1", "/openai/deployments/"].iter();
        path = routes.find_map(|route| path.split_once(route)).map_or(path, |(before, _)| before);
    }
    let lacks_path = match source {
        Some(AddressVariable::Host(_)) => !path.ends_with(provider.path),
        _ => path.is_empty(),
    };
    let path = format!("{path}{}", if lacks_path { provider.path } else { "" });
    url.set_path(&path);
    Ok(url)
}

/// The entry's own value, or else that of the first variable which is set.
fn value(own: Option<&Setting>, variables: &[&str], environment: &Environment) -> Result<Option<String>> {
    let own = own.map(|setting| setting.resolve(environment)).transpose()?;
    Ok(own.or_else(|| variables.iter().find_map(|name| environment.get(name)).map(str::to_owned)))
}

/// A region goes into a host's name, so it must not be able to name another host.
fn region(own: Option<&Setting>, variables: &[&str], environment: &Environment) -> Result<Option<String>> {
    let is_plain =
        |region: &str| region.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    match value(own, variables, environment)? {
        Some(region) if !is_plain(&region) => {
            Err(Error::Config(format!("`{region}` is not a region. Use only letters, digits and hyphens")))
        }
        region => Ok(region),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The address, and whether it is the provider's own.
    fn resolve(prefix: &str, variables: &str) -> (String, bool) {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let environment = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let (site, provider) = (Site::default(), Provider::find(prefix).unwrap());
        let endpoint = site.endpoint(provider, &environment).unwrap();
        (endpoint.url().to_string(), site.is_hosted(provider, &endpoint, &environment))
    }

    #[test]
    fn a_hosted_providers_own_address_is_pinned() {
        for (prefix, variables, address) in [
            ("openai", "", "api.openai.com/v1"),
            ("openai", "OPENAI_BASE_URL=https://eu.api.openai.com/v1/", "eu.api.openai.com/v1"),
            ("anthropic", "", "api.anthropic.com/v1"),
            ("gemini", "", "generativelanguage.googleapis.com/v1beta"),
            ("openrouter", "", "openrouter.ai/api/v1"),
            ("groq", "", "api.groq.com/openai/v1"),
            ("mistral", "", "api.mistral.ai/v1"),
            ("deepseek", "", "api.deepseek.com/"),
            ("together_ai", "", "api.together.ai/v1"),
            ("xai", "", "api.x.ai/v1"),
            ("bedrock", "AWS_REGION=eu-west-1", "bedrock-runtime.eu-west-1.amazonaws.com/"),
            ("vertex_ai", "VERTEXAI_PROJECT=p", "aiplatform.googleapis.com/v1/projects/p/locations/global"),
            (
                "vertex_ai",
                "VERTEXAI_PROJECT=p VERTEXAI_LOCATION=us-east5",
                "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
            ),
            (
                "vertex_ai",
                "VERTEXAI_PROJECT=p VERTEXAI_LOCATION=eu",
                "aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu",
            ),
        ] {
            assert_eq!(resolve(prefix, variables), (format!("https://{address}"), true));
        }
    }

    #[test]
    fn any_other_address_is_not() {
        for (prefix, variables, address) in [
            (
                "openai",
                "OPENAI_API_BASE=https://notapi.openai.com/chat/completions",
                "https://notapi.openai.com/",
            ),
            ("anthropic", "ANTHROPIC_BASE_URL=http://h/v1/team/claude", "http://h/v1/team/claude/v1"),
            ("anthropic", "ANTHROPIC_BASE_URL=http://h/v1/messages", "http://h/v1"),
            ("gemini", "GEMINI_API_BASE=http://h/v1", "http://h/v1"),
            ("ollama", "", "http://localhost:11434/v1"),
            ("ollama", "OLLAMA_HOST=h", "http://h:11434/v1"),
            ("ollama", "OLLAMA_HOST=h:1", "http://h:1/v1"),
            ("llamafile", "", "http://127.0.0.1:8080/v1"),
            ("azure", "AZURE_API_BASE=https://h/openai/v1/ AZURE_API_VERSION=preview", "https://h/openai"),
            (
                "azure",
                "AZURE_API_BASE=https://h/openai/deployments/d/chat/completions?api-version=1 AZURE_API_VERSION=2",
                "https://h/openai?api-version=1",
            ),
        ] {
            assert_eq!(resolve(prefix, variables), (address.to_owned(), false));
        }
    }
}
