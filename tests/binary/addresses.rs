//! Where each provider's requests go, and with which key.

use crate::support::project::assert_holds;
use crate::support::providers::{KEY, Providers, answer};
use crate::support::server::{Request, Response};

const KEY_HEADERS: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

/// An id, its variables, and the path and the key's header that it uses.
///
/// Those of OpenAI, Azure's classic route, Groq, Mistral, Bedrock and Vertex are what their makers' Python SDKs sent.
/// Anthropic's SDK sends its key as a bearer token, and Google's defaults to `/v1`, which lacks the `-latest` names.
const ROUTES: &str = "
    openai/m           | OPENAI_API_BASE=URL/v1 OPENAI_API_KEY=KEY | /v1/chat/completions | authorization
    openai/responses/m | OPENAI_BASE_URL=URL/v1 OPENAI_API_KEY=KEY | /v1/responses | authorization
    openai/o3-pro      | OPENAI_BASE_URL=URL/v1 OPENAI_API_KEY=KEY | /v1/responses | authorization
    azure/m            | AZURE_OPENAI_ENDPOINT=URL/ AZURE_OPENAI_API_KEY=KEY | /openai/v1/chat/completions | api-key
    azure/m            | AZURE_API_BASE=URL AZURE_AD_TOKEN=KEY OPENAI_API_VERSION=2024-10-21 \
                       | /openai/deployments/m/chat/completions?api-version=2024-10-21 | authorization
    azure/responses/m  | AZURE_API_BASE=URL AZURE_API_KEY=KEY AZURE_API_VERSION=2024-10-21 \
                       | /openai/responses?api-version=2024-10-21 | api-key
    anthropic/m        | ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=KEY | /v1/messages | x-api-key
    anthropic/m        | ANTHROPIC_API_BASE=URL ANTHROPIC_AUTH_TOKEN=KEY | /v1/messages | authorization
    gemini/m           | GOOGLE_GEMINI_BASE_URL=URL GOOGLE_API_KEY=KEY GEMINI_API_KEY=other \
                       | /v1beta/models/m:generateContent | x-goog-api-key
    openrouter/a/m     | OPENROUTER_API_BASE=URL/api/v1 OR_API_KEY=KEY | /api/v1/chat/completions | authorization
    groq/openai/m      | GROQ_BASE_URL=URL GROQ_API_KEY=KEY | /openai/v1/chat/completions | authorization
    groq/m             | GROQ_API_BASE=URL/groq GROQ_API_KEY=KEY | /groq/chat/completions | authorization
    mistral/m          | MISTRAL_API_BASE=URL MISTRAL_API_KEY=KEY | /v1/chat/completions | authorization
    deepseek/m         | DEEPSEEK_API_BASE=URL DEEPSEEK_API_KEY=KEY | /chat/completions | authorization
    together_ai/a/m    | TOGETHER_BASE_URL=URL TOGETHERAI_API_KEY=KEY | /v1/chat/completions | authorization
    xai/m              | XAI_API_BASE=URL/v1 XAI_API_KEY=KEY | /v1/chat/completions | authorization
    ollama_chat/m:1b   | OLLAMA_HOST=URL OLLAMA_API_KEY=KEY | /v1/chat/completions | authorization
    hosted_vllm/a/m    | HOSTED_VLLM_API_BASE=URL/v1 HOSTED_VLLM_API_KEY=KEY | /v1/chat/completions | authorization
    llamafile/m        | LLAMAFILE_API_BASE=URL/v1 LLAMAFILE_API_KEY=KEY | /v1/chat/completions | authorization
    bedrock/arn:1/m    | AWS_BEDROCK_RUNTIME_ENDPOINT=URL AWS_BEARER_TOKEN_BEDROCK=KEY \
                       | /model/arn:1%2Fm/converse | authorization
    bedrock/invoke/m:0 | AWS_BEDROCK_RUNTIME_ENDPOINT=URL AWS_BEARER_TOKEN_BEDROCK=KEY | /model/m:0/invoke | authorization
    vertex_ai/m        | GOOGLE_VERTEX_BASE_URL=URL GOOGLE_OAUTH_ACCESS_TOKEN=KEY GOOGLE_CLOUD_PROJECT=p \
                       | /v1/projects/p/locations/global/publishers/google/models/m:generateContent | authorization
    vertex_ai/claude@1 | GOOGLE_VERTEX_BASE_URL=URL CLOUDSDK_AUTH_ACCESS_TOKEN=KEY VERTEXAI_PROJECT=p VERTEXAI_LOCATION=us-east5 \
                       | /v1/projects/p/locations/us-east5/publishers/anthropic/models/claude@1:rawPredict | authorization";

fn routes() -> impl Iterator<Item = [&'static str; 4]> {
    ROUTES.trim().lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>().try_into().unwrap())
}

fn keys_of(request: &Request) -> Vec<(&str, &str)> {
    KEY_HEADERS
        .map(|name| (name, request.header(name)))
        .into_iter()
        .filter(|(_, key)| !key.is_empty())
        .collect()
}

/// Runs a check on every route at once, as each run waits for the price table.
fn for_each_route(check: impl Fn([&str; 4]) + Sync) {
    std::thread::scope(|scope| {
        for route in routes() {
            let check = &check;
            std::thread::Builder::new()
                .name(route[0].into())
                .spawn_scoped(scope, move || check(route))
                .unwrap();
        }
    });
}

#[test]
fn each_provider_is_asked_at_its_path_with_its_key_and_can_be_asked_again_from_a_baseline() {
    for_each_route(|[id, variables, path, header]| {
        let providers = Providers::echo();
        let project = providers.project(1, &format!("{{id: '{id}', label: m, pinned: true}}"), variables);
        assert_eq!(project.run("run --out base").expect(0, "no_baseline").score()["value"], 1.0);
        let first = providers.only_request();
        let query: String = first.query.iter().map(|(name, value)| format!("?{name}={value}")).collect();
        assert_eq!(format!("{}{query}", first.path), path);
        let key = if header == "authorization" { format!("Bearer {KEY}") } else { KEY.into() };
        assert_eq!(keys_of(&first), [(header, &*key)]);
        assert!(!project.read("base/results.json").contains(KEY));

        // The config no longer names the provider, so only the environment can vouch for it.
        project.configure("{label: m, command: [echo, wrong]}", "");
        project.against_baseline();
        assert_eq!(project.proxy.stopped(), [""; 0]);
        let again = providers.take();
        assert!(!again.is_empty(), "the base was not retested");
        for again in again {
            assert_eq!(
                (&again.path, &again.headers, &again.body),
                (&first.path, &first.headers, &first.body)
            );
        }
    });
}

#[test]
fn a_key_that_a_server_repeats_is_scrubbed() {
    for_each_route(|[id, variables, ..]| {
        let providers = Providers::start(|request| Response::bytes(401, format!("{:?}", keys_of(request))));
        let project = providers.project(1, &format!("'{id}'"), variables);
        let outcome = project.run("run").expect(3, "incomplete").says(&["[secret]", "Check the API key"]);
        assert!(![outcome.log, outcome.markdown, project.read(".eval/results.json")].concat().contains(KEY));
    });
}

#[test]
fn an_address_in_a_config_gets_only_the_key_beside_it() {
    let providers = Providers::echo();
    let variables = "ANTHROPIC_API_KEY=KEY AZURE_API_KEY=KEY AWS_BEARER_TOKEN_BEDROCK=KEY OTHER=other";
    for (entry, keys) in [
        ("id: anthropic/m, base_url: 'URL'", &[][..]),
        ("id: bedrock/m, params: {api_base: 'URL'}", &[]),
        ("id: azure/m, base_url: 'URL', api_key: $OTHER", &[("api-key", "other")]),
    ] {
        providers.project(1, &format!("{{{entry}}}"), variables).run("run").expect(0, "no_baseline");
        assert_eq!(keys_of(&providers.only_request()), keys, "{entry}");
    }
}

#[test]
fn a_base_is_asked_again_only_with_its_own_providers_key_at_an_address_that_is_still_given() {
    let providers = Providers::start(|request| {
        let is_base = request.json()["model"] == "old";
        Response::json(200, answer(request, if is_base { "q0" } else { "wrong" }))
    });
    let variables = "XAI_API_BASE=URL/v1 XAI_API_KEY=old-key MISTRAL_API_BASE=URL/v1 MISTRAL_API_KEY=new-key";
    let mut project = providers.project(1, "{id: xai/old, pinned: true}", variables);
    project.store_baseline();
    project.configure("{id: mistral/new, pinned: true}", "");
    let keys_of_base = |project: &crate::support::project::Project| {
        providers.take();
        project.run("run --fresh --baseline base/results.json");
        let requests = providers.take().into_iter().filter(|request| request.json()["model"] == "old");
        requests.map(|request| request.header("authorization").to_owned()).collect::<Vec<_>>()
    };
    let keys = keys_of_base(&project);
    assert!(!keys.is_empty() && keys.iter().all(|key| key == "Bearer old-key"), "{keys:?}");
    project.variables.retain(|(name, _)| !name.starts_with("XAI"));
    assert!(keys_of_base(&project).is_empty());
    assert_eq!(project.proxy.stopped(), [""; 0], "the base was asked at its provider's own address");
}

#[test]
fn a_request_to_any_other_host_ends_at_the_tests_proxy() {
    // The name is all that sets this address apart, so without the proxy it would still lead to our own server.
    let providers = Providers::echo();
    let host = providers.url.replace("http://127.0.0.1", "localhost");
    for scheme in ["https", "http"] {
        let project =
            providers.project(1, &format!("{{id: hosted_vllm/m, base_url: '{scheme}://{host}'}}"), "");
        project.run("run").expect(3, "incomplete");
        assert_eq!(project.proxy.stopped().first(), Some(&host));
    }
    assert!(providers.take().is_empty());
}

#[test]
fn a_missing_key_is_named_only_once_a_request_needs_it() {
    let providers = Providers::echo();
    let mut project =
        providers.project(1, "{id: azure/m, pinned: true}", "AZURE_API_BASE=URL AZURE_API_KEY=KEY");
    project.store_baseline();
    project.variables.retain(|(name, _)| name != "AZURE_API_KEY");
    project.against_baseline().expect(0, "passed");
    project.run("run --fresh").expect(3, "incomplete").says(&["AZURE_OPENAI_API_KEY", "is not set"]);
    providers.only_request();
}

#[test]
fn a_bad_entry_is_refused_before_any_request() {
    let providers = Providers::echo();
    let variables = "ANTHROPIC_BASE_URL=URL GEMINI_API_BASE=URL";
    for (target, words) in [
        ("antropic/m", "Did you mean `anthropic`?"),
        ("gpt-6-luna", "write `openai/gpt-6-luna`"),
        ("anthropic/", "name a model after `anthropic/`"),
        ("azure/m", "AZURE_OPENAI_ENDPOINT or AZURE_API_BASE is not set"),
        ("bedrock/m", "AWS_REGION or"),
        ("vertex_ai/m", "GOOGLE_CLOUD_PROJECT or"),
        ("{id: bedrock/m, params: {aws_region_name: 'a.b/'}}", "is not a region"),
        ("{id: anthropic/m, seed: 1}", "takes no seed"),
        ("{id: gemini/m, params: {contents: []}}", "`contents` is ours to set"),
        (
            "{id: anthropic/m, params: {extra_headers: {a: made-up-key-0123}}}",
            "would go into the request's body",
        ),
    ] {
        let log = providers.project(1, target, variables).run("run").refused(&[words]).log;
        assert_holds(&log, &["eval.yaml: models[0]"]);
        assert!(!log.contains(KEY));
    }
    assert!(providers.take().is_empty());
}
