//! A stateful stand-in for GitHub's REST API.
//!
//! With `GITHUB_EXCHANGES` set to a file, it appends each request and reply there, for `tests/openapi` to check.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use serde_json::{Value, json};

use super::server::{Request, Response, serve};
use super::storage::Storage;

pub const REPOSITORY: &str = "acme/app";
pub const REPOSITORY_ID: u64 = 1;
pub const TOKEN: &str = "ghs_0123456789abcdef";
pub const BOT: &str = "github-actions[bot]";
pub const WORKFLOW: &str = ".github/workflows/eval.yml";

/// Sees each request first, and may answer in the server's place.
type Interceptor = Box<dyn FnMut(&mut State, &Request) -> Option<Response> + Send>;

#[derive(Default)]
pub struct State {
    pub url: String,
    pub commits: HashMap<String, Commit>,
    pub main: Option<String>,
    /// The head of pull request 7, and the id of the repository that holds it.
    pub head: (String, u64),
    pub comments: Vec<Value>,
    pub checks: Vec<Value>,
    /// As the API describes them, by id from 1.
    pub runs: Vec<Value>,
    pub storage: Storage,
    /// The scopes, such as `checks`, that the token lacks. `write` stands for all writing.
    pub denied: Vec<&'static str>,
    pub requests: Vec<String>,
    interceptor: Option<Interceptor>,
    last_comment_id: u64,
}

#[derive(Clone, Default)]
pub struct Commit {
    pub parents: Vec<String>,
    pub files: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone)]
pub struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    pub fn start() -> Self {
        let github = Self(Arc::default());
        let served = github.clone();
        let url = serve(move |request| {
            let mut state = served.state();
            state.requests.push(format!("{} {}", request.method, request.path));
            let mut interceptor = state.interceptor.take();
            let intercepted = interceptor.as_mut().and_then(|intercept| intercept(&mut state, &request));
            state.interceptor = interceptor;
            intercepted.unwrap_or_else(|| state.handle(&request))
        });
        github.state().url = url;
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn intercept(
        &self,
        interceptor: impl FnMut(&mut State, &Request) -> Option<Response> + Send + 'static,
    ) {
        self.state().interceptor = Some(Box::new(interceptor));
    }

    /// The bodies of the bot's comments.
    pub fn comments(&self) -> Vec<String> {
        let state = self.state();
        let ours = state.comments.iter().filter(|comment| comment["user"]["login"] == BOT);
        ours.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn comment(&self) -> String {
        let [comment] = self.comments().try_into().expect("one comment");
        comment
    }

    pub fn last_check(&self) -> Value {
        self.state().checks.last().cloned().unwrap_or_default()
    }
}

pub fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, json!({"message": message}))
}

impl State {
    pub fn add_comment(&mut self, login: &str, body: &str) -> Value {
        self.last_comment_id += 1;
        let id = self.last_comment_id;
        let user = json!({"login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }});
        let address = format!("{}/{REPOSITORY}/pull/7#issuecomment-{id}", self.url);
        self.comments.push(json!({"id": id, "body": body, "user": user, "html_url": address}));
        self.comments.last().unwrap().clone()
    }

    pub fn handle(&mut self, request: &Request) -> Response {
        let Some(route) = request.path.strip_prefix("/api/v3") else {
            return self.storage.handle(request, &self.url, &self.runs);
        };
        let response = match route.strip_prefix(&format!("/repos/{REPOSITORY}/")) {
            _ if request.header("authorization") != format!("Bearer {TOKEN}") => {
                refusal(401, "Bad credentials")
            }
            _ if request.header("x-github-api-version") != "2022-11-28" => refusal(400, "No such version"),
            Some(route) if self.allows(request, route) => {
                self.rest(request, route).unwrap_or_else(|| refusal(404, "Not Found"))
            }
            _ => refusal(403, "Resource not accessible by integration"),
        };
        if let Some(path) = std::env::var_os("GITHUB_EXCHANGES") {
            let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
            let reply = if request.header("accept").contains("raw") { Value::Null } else { reply };
            let exchange = json!({
                "method": request.method, "path": route, "query": request.query, "body": request.json(),
                "status": response.status, "reply": reply,
            });
            let mut file = std::fs::File::options().append(true).create(true).open(path).unwrap();
            file.write_all(format!("{exchange}\n").as_bytes()).unwrap();
        }
        response
    }

    fn allows(&self, request: &Request, route: &str) -> bool {
        let scope = match route.split('/').next().unwrap() {
            "actions" => "actions",
            "check-runs" => "checks",
            "issues" | "pulls" => "pull-requests",
            _ => "contents",
        };
        !self.denied.contains(&scope) && (request.method == "GET" || !self.denied.contains(&"write"))
    }

    fn rest(&mut self, request: &Request, route: &str) -> Option<Response> {
        let (body, parts): (_, Vec<&str>) = (request.json(), route.split('/').collect());
        let ok = |value: Value| Response::json(200, value);
        let pull = json!({"number": 7, "head": {"sha": self.head.0, "repo": {"id": self.head.1}}});
        if body["body"].as_str().is_some_and(|text| text.len() > 65_536)
            || body["output"]["summary"].as_str().is_some_and(|text| text.len() > 65_535)
        {
            return Some(refusal(422, "Validation Failed"));
        }
        Some(match (&*request.method, &parts[..]) {
            ("GET", ["pulls"]) => ok(json!([pull])),
            ("GET", ["pulls", "7"]) => ok(pull),
            ("GET", ["issues", "7", "comments"]) => page(request, &self.comments, |items| items),
            ("POST", ["issues", "7", "comments"]) => {
                Response::json(201, self.add_comment(BOT, body["body"].as_str()?))
            }
            (method, ["issues", "comments", id]) => {
                let at =
                    self.comments.iter().position(|comment| comment["id"].as_u64() == id.parse().ok())?;
                if method == "DELETE" {
                    self.comments.remove(at);
                    return Some(Response::bytes(204, ""));
                }
                self.comments[at]["body"] = body["body"].clone();
                ok(self.comments[at].clone())
            }
            ("POST", ["check-runs"]) => {
                self.checks.push(body);
                Response::json(201, json!({"id": self.checks.len()}))
            }
            ("GET", ["collaborators", login, "permission"]) => {
                ok(json!({"permission": if *login == "maintainer" { "write" } else { "read" }}))
            }
            ("GET", ["git", "commits", sha]) => ok(
                json!({"sha": sha, "parents": self.commits.get(*sha)?.parents.iter().map(|sha| json!({"sha": sha})).collect::<Value>()}),
            ),
            // A folder's id is its commit's, followed by its path with dots for slashes.
            ("GET", ["git", "trees", id]) => {
                let (commit, folder) = id.split_once('.').unwrap_or((id, ""));
                let folder = folder.replace('.', "/");
                let inside =
                    self.commits.get(commit)?.files.keys().filter_map(|path| path.strip_prefix(&folder));
                let entry = |path: &str| match path
                    .split_once('/')
                    .filter(|_| request.parameter("recursive").is_empty())
                {
                    Some((name, _)) => {
                        json!({"path": name, "type": "tree", "sha": format!("{commit}.{folder}{name}/").replace('/', ".")})
                    }
                    None => json!({"path": path, "type": "blob", "sha": "b10b"}),
                };
                ok(json!({"tree": inside.map(entry).collect::<Value>(), "truncated": false}))
            }
            ("GET", ["contents", path @ ..]) => {
                let content = self
                    .commits
                    .get(request.parameter("ref"))?
                    .files
                    .get(&path.join("/").replace("%20", " "))?;
                match content.len() {
                    _ if request.header("accept").contains("raw") => Response::bytes(200, content.clone()),
                    ..1_000_000 => ok(
                        json!({"type": "file", "encoding": "base64", "content": base64::engine::general_purpose::STANDARD.encode(content)}),
                    ),
                    _ => ok(json!({"type": "file", "encoding": "none", "content": ""})),
                }
            }
            ("GET", ["compare", range]) => ok(self.compare(range.split_once("...")?)?),
            ("GET", ["actions", "runs", id]) => ok(self.runs.get(id.parse::<usize>().ok()? - 1)?.clone()),
            ("GET", ["actions", "artifacts"] | ["actions", "runs", _, "artifacts"]) => {
                let is_wanted = |artifact: &&Value| {
                    artifact["name"] == request.parameter("name")
                        && parts
                            .get(2)
                            .is_none_or(|run| artifact["workflow_run"]["id"].as_u64() == run.parse().ok())
                };
                let artifacts: Vec<Value> =
                    self.storage.artifacts.iter().filter(is_wanted).cloned().collect();
                page(request, &artifacts, |items| json!({"total_count": artifacts.len(), "artifacts": items}))
            }
            ("GET", ["actions", "artifacts", id, "zip"]) => {
                Response::bytes(302, "").with("location", format!("{}/blob/artifact-{id}?sig=s", self.url))
            }
            _ => return None,
        })
    }

    fn compare(&self, (base, head): (&str, &str)) -> Option<Value> {
        let base = if base == "main" { self.main.as_deref()? } else { base };
        let line = |tip: &str| {
            std::iter::successors(Some(tip.to_owned()), |sha| self.commits[sha].parents.first().cloned())
                .collect::<Vec<_>>()
        };
        let (old, new) = (&self.commits.get(base)?.files, &self.commits.get(head)?.files);
        let merge_base = line(head).into_iter().find(|sha| line(base).contains(sha))?;
        let changed = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path));
        Some(
            json!({"merge_base_commit": {"sha": merge_base}, "files": changed.map(|path| json!({"filename": path})).collect::<Value>()}),
        )
    }
}

fn page(request: &Request, items: &[Value], wrap: impl Fn(Value) -> Value) -> Response {
    let (size, number): (usize, usize) =
        (request.parameter("per_page").parse().unwrap_or(30), request.parameter("page").parse().unwrap_or(1));
    let response =
        Response::json(200, wrap(items.iter().skip(size * (number - 1)).take(size).cloned().collect()));
    if size * number < items.len() { response.with("link", r#"<next>; rel="next""#) } else { response }
}
