//! A stand-in for the runner's services: artifacts, both versions of the cache, and the blob store behind them.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::{Request, Response};

#[derive(Default)]
pub struct Storage {
    /// As the REST API describes them, by id from 1.
    pub artifacts: Vec<Value>,
    pub caches: Vec<CacheEntry>,
    pub blobs: HashMap<String, Vec<u8>>,
    blocks: HashMap<(String, String), Vec<u8>>,
    /// Enterprise Server has only the first version of the cache.
    pub is_enterprise_server: bool,
}

pub struct CacheEntry {
    pub key: String,
    pub scope: String,
    version: String,
    is_final: bool,
}

impl Storage {
    /// A runtime token for a run that may write to the cache's `scope`.
    pub fn token(run: usize, scope: &str) -> String {
        let claims =
            json!({"scp": format!("Actions.Other Actions.Results:{run}:job"), "run": run, "scope": scope});
        format!("e30.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string()))
    }

    /// How many artifacts there are besides the pages of results, and those that were replaced.
    pub fn baselines(&self) -> usize {
        let names = self.artifacts.iter().filter_map(|artifact| artifact["name"].as_str());
        names.filter(|name| !name.starts_with("eval-action-page-") && *name != "deleted").count()
    }

    /// Lists an artifact of a run, and gives its position.
    pub fn add_artifact(&mut self, name: &str, run: &Value, content: Vec<u8>) -> usize {
        let id = self.artifacts.len() + 1;
        self.artifacts.push(json!({
            "id": id, "name": name, "expired": false, "size_in_bytes": content.len(), "digest": digest(&content),
            "workflow_run": {
                "id": run["id"], "repository_id": run["repository"]["id"], "head_repository_id": run["head_repository"]["id"],
                "head_branch": run["head_branch"], "head_sha": run["head_sha"],
            },
        }));
        self.blobs.insert(format!("artifact-{id}"), content);
        id - 1
    }

    pub fn handle(&mut self, request: &Request, url: &str, runs: &[Value]) -> Response {
        if let Some(name) = request.path.strip_prefix("/blob/") {
            return self.blob(request, name);
        }
        let claims = request
            .header("authorization")
            .split('.')
            .nth(1)
            .and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
        let Some(claims) = claims.and_then(|claims| serde_json::from_slice::<Value>(&claims).ok()) else {
            return Response::json(401, json!({"code": "unauthenticated", "msg": "no token"}));
        };
        let (run, scope) =
            (&runs[claims["run"].as_u64().unwrap() as usize - 1], claims["scope"].as_str().unwrap());
        let response = match (
            request.path.strip_prefix("/twirp/github.actions.results.api.v1."),
            request.path.strip_prefix("/_apis/artifactcache/"),
        ) {
            (Some(method), _) if !self.is_enterprise_server => {
                self.twirp(method, &request.json(), url, run, scope)
            }
            (_, Some(route)) if self.is_enterprise_server => self.first_version(request, route, url, scope),
            _ => None,
        };
        response.unwrap_or_else(|| Response::json(404, json!({"code": "bad_route", "msg": "no such route"})))
    }

    /// As Azure does: a signed address takes no other credentials, and blocks count only once they are listed.
    fn blob(&mut self, request: &Request, name: &str) -> Response {
        match (&*request.method, request.parameter("comp")) {
            _ if request.parameter("sig") != "s" || !request.header("authorization").is_empty() => {
                return Response::bytes(403, "");
            }
            ("GET", _) => {
                return self
                    .blobs
                    .get(name)
                    .map_or(Response::bytes(404, ""), |blob| Response::bytes(200, blob.clone()));
            }
            ("PUT", "block") => {
                self.blocks.insert((name.into(), request.parameter("blockid").into()), request.body.clone())
            }
            ("PUT", "blocklist") => {
                let list = String::from_utf8_lossy(&request.body);
                let ids = list.split("<Latest>").skip(1).map(|rest| rest.split('<').next().unwrap());
                self.blobs.insert(
                    name.into(),
                    ids.flat_map(|id| self.blocks[&(name.into(), id.into())].clone()).collect(),
                )
            }
            _ => return Response::bytes(400, ""),
        };
        Response::bytes(201, "")
    }

    fn twirp(&mut self, method: &str, body: &Value, url: &str, run: &Value, scope: &str) -> Option<Response> {
        let text = |name: &str| body[name].as_str().unwrap_or_default();
        let upload = format!("upload-{}-{}", run["id"], text("name"));
        let is_this_one = |artifact: &Value| {
            artifact["name"] == text("name") && artifact["workflow_run"]["id"] == run["id"]
        };
        if method.starts_with("Artifact") {
            assert_eq!(
                (text("workflow_run_backend_id"), text("workflow_job_run_backend_id")),
                (&*run["id"].to_string(), "job")
            );
        }
        let reply = match method {
            "ArtifactService/CreateArtifact" if self.artifacts.iter().any(is_this_one) => {
                return Some(Response::json(
                    409,
                    json!({"code": "already_exists", "msg": "the name is taken"}),
                ));
            }
            "ArtifactService/CreateArtifact" => {
                json!({"ok": true, "signed_upload_url": format!("{url}/blob/{upload}?sig=s")})
            }
            "ArtifactService/DeleteArtifact" => {
                self.artifacts.iter_mut().find(|artifact| is_this_one(artifact))?["name"] = json!("deleted");
                json!({"ok": true})
            }
            "ArtifactService/FinalizeArtifact" => {
                let content = self.blobs.remove(&upload)?;
                assert_eq!((text("size"), text("hash")), (&*content.len().to_string(), &*digest(&content)));
                json!({"ok": true, "artifact_id": (self.add_artifact(text("name"), run, content) + 1).to_string()})
            }
            "CacheService/CreateCacheEntry" => {
                json!({"ok": true, "signedUploadUrl": format!("{url}/blob/cache-{}?sig=s", self.reserve(body, scope))})
            }
            "CacheService/FinalizeCacheEntryUpload" => {
                let at = self.caches.iter().position(|entry| entry.key == text("key"))?;
                self.caches[at].is_final =
                    self.blobs[&format!("cache-{at}")].len().to_string() == text("size_bytes");
                json!({"ok": self.caches[at].is_final})
            }
            "CacheService/GetCacheEntryDownloadURL" => {
                let more = body["restore_keys"].as_array()?.iter().filter_map(Value::as_str);
                self.find(&[text("key")].into_iter().chain(more).collect::<Vec<_>>(), text("version"), scope).map_or(json!({"ok": false}), |at| {
                    json!({"ok": true, "matched_key": self.caches[at].key, "signed_download_url": format!("{url}/blob/cache-{at}?sig=s")})
                })
            }
            _ => return None,
        };
        Some(Response::json(200, reply))
    }

    fn first_version(&mut self, request: &Request, route: &str, url: &str, scope: &str) -> Option<Response> {
        assert_eq!(request.header("accept"), "application/json;api-version=6.0-preview.1");
        let id = route.strip_prefix("caches/").and_then(|id| id.parse::<usize>().ok());
        match (&*request.method, id) {
            ("GET", _) => {
                if let Some(at) = self.find(
                    &request.parameter("keys").split(',').collect::<Vec<_>>(),
                    request.parameter("version"),
                    scope,
                ) {
                    let CacheEntry { key, scope, .. } = &self.caches[at];
                    return Some(Response::json(
                        200,
                        json!({"cacheKey": key, "scope": scope, "archiveLocation": format!("{url}/blob/cache-{at}?sig=s")}),
                    ));
                }
            }
            ("POST", None) => {
                return Some(Response::json(201, json!({"cacheId": self.reserve(&request.json(), scope)})));
            }
            ("PATCH", Some(at)) => {
                assert_eq!(request.header("content-range"), format!("bytes 0-{}/*", request.body.len() - 1));
                self.blobs.insert(format!("cache-{at}"), request.body.clone());
            }
            ("POST", Some(at)) => {
                self.caches[at].is_final = request.json()["size"] == self.blobs[&format!("cache-{at}")].len()
            }
            _ => return None,
        }
        Some(Response::bytes(204, ""))
    }

    fn reserve(&mut self, body: &Value, scope: &str) -> usize {
        let [key, version] = ["key", "version"].map(|name| body[name].as_str().unwrap().to_owned());
        assert!(key.len() <= 512 && !key.contains(',') && version.len() == 64);
        assert!(self.caches.iter().all(|entry| entry.key != key), "an entry cannot be replaced");
        self.caches.push(CacheEntry { key, scope: scope.into(), version, is_final: false });
        self.caches.len() - 1
    }

    /// A run's own scope comes before the default branch's, and in each the newest entry wins.
    fn find(&self, prefixes: &[&str], version: &str, own: &str) -> Option<usize> {
        let mut searches = [own, "refs/heads/main"]
            .into_iter()
            .flat_map(|scope| prefixes.iter().map(move |prefix| (scope, prefix)));
        searches.find_map(|(scope, prefix)| {
            self.caches.iter().rposition(|entry| {
                entry.is_final
                    && entry.scope == scope
                    && entry.version == version
                    && entry.key.starts_with(prefix)
            })
        })
    }
}

pub fn digest(content: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(content))
}
