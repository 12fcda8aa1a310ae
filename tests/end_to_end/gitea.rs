//! A real Gitea, with the fake GitHub in front of it for the two things that it lacks: artifacts and check runs.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::succeed;
use crate::support::github::{GitHub, REPOSITORY, TOKEN};
use crate::support::project::wait_until;
use crate::support::server::{Response, serve};

pub const URL: &str = "http://127.0.0.1:13000";

pub struct Gitea {
    pub token: String,
    server: Child,
    _home: tempfile::TempDir,
}

impl Gitea {
    pub fn start(rig: &Path) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (folder, tools) =
            (home.path().display().to_string(), rig.join("tools/bin").display().to_string());
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=13000\nROOT_URL={URL}/\nOFFLINE_MODE=true\nDISABLE_SSH=true\n\
             [database]\nDB_TYPE=sqlite3\nPATH={folder}/gitea.db\n[security]\nINSTALL_LOCK=true\n\
             [cron.update_checker]\nENABLED=false\n"
        );
        std::fs::write(home.path().join("app.ini"), settings).unwrap();
        succeed(Command::new("chown").args(["-R", "nobody:nogroup", &folder]));
        // Gitea refuses to run as root.
        let gitea = |arguments: &str| {
            let mut command = Command::new("setpriv");
            command.args(["--reuid=nobody", "--regid=nogroup", "--clear-groups", &format!("{tools}/gitea")]);
            command
                .args(["-c", &format!("{folder}/app.ini")])
                .args(arguments.split(' '))
                .current_dir(&folder)
                .env_clear();
            command.envs([
                ("PATH", &*format!("{tools}:/usr/bin:/bin")),
                ("USER", "nobody"),
                ("HOME", &folder),
                ("GITEA_WORK_DIR", &folder),
            ]);
            command
        };
        succeed(&mut gitea("migrate"));
        succeed(&mut gitea(
            "admin user create --username acme --random-password --email acme@example.invalid --must-change-password=false",
        ));
        let token = succeed(&mut gitea("admin user generate-access-token -u acme --scopes all --raw"));
        let server = gitea("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let gitea = Self { token: token.lines().last().unwrap().to_owned(), server, _home: home };
        wait_until(|| send(&gitea.token, "GET", "/version", b"").status == 200);
        gitea.api("POST", "/user/repos", &json!({"name": "app", "default_branch": "main"}));
        gitea
    }

    pub fn api(&self, method: &str, route: &str, body: &Value) -> Value {
        serde_json::from_slice(&send(&self.token, method, route, body.to_string().as_bytes()).body).unwrap()
    }

    pub fn comments(&self) -> Vec<Value> {
        self.api("GET", &format!("/repos/{REPOSITORY}/issues/1/comments"), &Value::Null)
            .as_array()
            .unwrap()
            .clone()
    }

    /// The address to give as GITHUB_API_URL.
    pub fn behind(&self, github: &GitHub) -> String {
        let github = github.clone();
        let address = serve(move |mut request| {
            if request.path.contains("/actions/") || request.path.ends_with("/check-runs") {
                request.headers.insert("authorization".into(), format!("Bearer {TOKEN}"));
                return github.state().handle(&request);
            }
            let query =
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&request.query).finish();
            let route = format!("{}?{query}", request.path.trim_start_matches("/api/v3"));
            send(
                request.header("authorization").trim_start_matches("Bearer "),
                &request.method,
                &route,
                &request.body,
            )
        });
        format!("{address}/api/v3")
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn send(token: &str, method: &str, route: &str, body: &[u8]) -> Response {
    let mut curl = Command::new("curl");
    curl.args([
        "-s",
        "--noproxy",
        "*",
        "-X",
        method,
        "-w",
        "%{http_code}",
        "--data-binary",
        "@-",
        &format!("{URL}/api/v1{route}"),
    ]);
    curl.args(["-H", &format!("Authorization: Bearer {token}"), "-H", "Content-Type: application/json"]);
    let mut curl = curl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    curl.stdin.take().unwrap().write_all(body).unwrap();
    let mut reply = curl.wait_with_output().unwrap().stdout;
    let status = String::from_utf8(reply.split_off(reply.len() - 3)).unwrap().parse().unwrap();
    Response::bytes(status, reply).with("content-type", "application/json")
}
