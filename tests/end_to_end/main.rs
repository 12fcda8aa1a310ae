//! The README's workflow under act, with the image under podman and the comment on Gitea. `run.sh` sets it up.

// Clippy excuses these in tests, but not in their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg(target_os = "linux")]

mod gitea;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use walkdir::os::unix::MetadataExt;

use gitea::Gitea;
use support::github::{GitHub, REPOSITORY, WORKFLOW};
use support::model::Model;
use support::project::{API_KEY, Project, assert_holds, wait_until};
use support::server::{Response, serve};
use support::triage::{self, HARMFUL_PROMPT, PROMPT};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const IMAGE: &str = "localhost/eval-action:test";
const PYTHON_APP: &str = "import sys\nrow = int(sys.stdin.read().split()[-1])\nprint(f'topic{row % 15}' if row % 15 else 'refund')\n";

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

struct Rig {
    tools: PathBuf,
    /// Holds the released action, and act's own files.
    scratch: Project,
    project: Project,
    model: Model,
    gitea: Gitea,
    github: GitHub,
    api_url: String,
    runs: usize,
}

impl Rig {
    fn start() -> Self {
        let rig = PathBuf::from(std::env::var("RIG").expect("run.sh sets RIG"));
        let ((project, model), gitea, github) = (triage::project(), Gitea::start(&rig), GitHub::start());
        project.git("init -q -b main");
        project.git(&format!(
            "remote add origin {}/{REPOSITORY}.git",
            gitea::URL.replace("//", &format!("//acme:{}@", gitea.token))
        ));
        let readme = std::fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
        project.write(WORKFLOW, readme.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());
        let api_url = gitea.behind(&github);
        Self {
            tools: rig.join("tools/bin"),
            scratch: Project::new(&model),
            project,
            model,
            gitea,
            github,
            api_url,
            runs: 0,
        }
    }

    /// Does what a release does, with a server of our own for its binary.
    fn release(&self) {
        let binary = std::fs::read(env!("CARGO_BIN_EXE_eval-action")).unwrap();
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        self.scratch.write(&format!("binaries/eval-action-linux-{arch}"), &binary);
        for file in ["action.yml", "native/action.yml", "native/launch.cjs"] {
            self.scratch.write(&format!("action/{file}"), std::fs::read(Path::new(ROOT).join(file)).unwrap());
        }
        let downloads = serve(move |_| Response::bytes(200, binary.clone()));
        succeed(
            Command::new(Path::new(ROOT).join("release/pin.sh"))
                .args([IMAGE, &downloads, "../binaries"])
                .current_dir(self.scratch.path("action")),
        );
    }

    fn head(&self, name: &str) -> String {
        succeed(self.project.program("git").args(["rev-parse", name]))
    }

    fn commit(&self, branch: &str) -> String {
        self.project.git("add .");
        self.project.git("commit -q -m change");
        self.project.git(&format!("push -q -f origin HEAD:refs/heads/{branch}"));
        self.head("HEAD")
    }

    /// Pushes to main, and lists the artifact that act received.
    fn push(&mut self, runner: &str) {
        let sha = self.commit("main");
        let (succeeded, log) = self.act("push", &json!({"ref": "refs/heads/main", "after": sha}), runner);
        assert!(succeeded && !log.contains("::warning"), "{log}");
        let name = format!("eval-action-eval-{sha}");
        let zip = std::fs::read(self.scratch.path(&format!("artifacts/{}/{name}/{name}.zip", self.runs)))
            .expect(&log);
        let mut state = self.github.state();
        let run = json!({
            "id": state.runs.len() + 1, "event": "push", "path": WORKFLOW, "head_sha": sha, "head_branch": "main",
            "repository": {"id": 1}, "head_repository": {"id": 1},
        });
        state.storage.add_artifact(&name, &run, zip);
        state.runs.push(run);
    }

    /// Pushes the working tree's change to the pull request, and runs the workflow on its test merge.
    fn pull_request(&mut self, runner: &str) -> (bool, String) {
        self.project.git("checkout -q -B change");
        let head = self.commit("change");
        let pulls = format!("/repos/{REPOSITORY}/pulls");
        wait_until(|| {
            self.gitea.api(
                "POST",
                &pulls,
                &json!({"title": "Reword the triage prompt", "head": "change", "base": "main"}),
            );
            self.gitea.api("GET", &format!("{pulls}/1"), &Value::Null)["head"]["sha"] == head
        });
        self.project.git("checkout -q --detach main");
        self.project.git("merge -q --no-ff -m merge change");
        self.project.git("push -q -f origin HEAD:refs/heads/test-merge");
        let pull = json!({"number": 1, "head": {"sha": head, "ref": "change"}, "base": {"sha": self.head("main"), "ref": "main"}});
        let outcome = self.act(
            "pull_request",
            &json!({"action": "synchronize", "number": 1, "pull_request": pull}),
            runner,
        );
        self.project.git("checkout -q change");
        outcome
    }

    fn act(&mut self, event_name: &str, event: &Value, runner: &str) -> (bool, String) {
        self.runs += 1;
        self.scratch.write("event.json", event.to_string());
        let scratch = self.scratch.path("").display().to_string();
        let arguments = format!(
            "{event_name} -e {scratch}/event.json --action-offline-mode --pull=false --container-daemon-socket - --rm \
             --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1 --artifact-server-path {scratch}/artifacts \
             --local-repository org/eval-action@v1={scratch}/action -P ubuntu-latest={runner} \
             -s GITHUB_TOKEN={} -s OPENAI_API_KEY={API_KEY} --env OPENAI_BASE_URL={} --env GITHUB_API_URL={} \
             --env GITHUB_REPOSITORY={REPOSITORY} --env GITHUB_RUN_ID={}",
            self.gitea.token, self.model.url, self.api_url, self.runs
        );
        let mut act = Command::new(self.tools.join("act"));
        act.args(arguments.split_whitespace())
            .current_dir(self.project.path(""))
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        act.envs([
            ("HOME", &*scratch),
            ("ACT_DISABLE_VERSION_CHECK", "1"),
            ("DOCKER_HOST", &format!("unix://{scratch}/podman.sock")),
        ]);
        let output = act.output().unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    }

    #[track_caller]
    fn expect_comment(
        &self,
        (succeeded, log): (bool, String),
        should_succeed: bool,
        words: &[&str],
    ) -> Value {
        assert!(succeeded == should_succeed && !log.contains("::warning"), "{log}");
        let [comment] = self.gitea.comments().try_into().expect(&log);
        assert_holds(comment["body"].as_str().unwrap(), words);
        comment["id"].clone()
    }

    /// With SCREENSHOT set to a file, saves the pull request's page there.
    fn screenshot(&self) {
        let Ok(file) = std::env::var("SCREENSHOT") else { return };
        let options = "--headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars --window-size=1280,1400";
        let (profile, page) = (self.scratch.path("chromium"), format!("{}/{REPOSITORY}/pulls/1", gitea::URL));
        succeed(Command::new("chromium").args(options.split(' ')).args([
            format!("--user-data-dir={}", profile.display()),
            format!("--screenshot={file}"),
            page,
        ]));
    }
}

#[test]
#[ignore = "needs the parts that run.sh sets up"]
fn one_line_in_a_workflow_gates_pull_requests() {
    let mut rig = Rig::start();
    rig.release();
    let socket = rig.scratch.path("podman.sock");
    let mut podman = Command::new("podman")
        .args(["system", "service", "--time=0", &format!("unix://{}", socket.display())])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| socket.exists());
    let dockerfile = std::fs::read_to_string(Path::new(ROOT).join("Dockerfile")).unwrap();
    let in_container = dockerfile.split_whitespace().nth(1).unwrap();

    rig.push(in_container);
    assert_eq!(rig.model.take().len(), triage::ROWS);
    rig.project.write("README.md", "Only words.");
    let outcome = rig.pull_request(in_container);
    let id = rig.expect_comment(outcome, true, &["✅ Nothing that the evaluation sees has changed"]);
    assert!(rig.model.take().is_empty());

    rig.project.write("prompt.txt", HARMFUL_PROMPT);
    let outcome = rig.pull_request(in_container);
    assert_eq!(rig.expect_comment(outcome, false, &["❌ accuracy fell", "in `refund`"]), id);
    rig.screenshot();
    rig.model.take();
    rig.project.write("README.md", "More words.");
    let outcome = rig.pull_request(in_container);
    rig.expect_comment(outcome, false, &["❌ accuracy fell"]);
    assert!(rig.model.take().is_empty(), "act's cache holds the pull request's replies");

    rig.project.write("prompt.txt", PROMPT);
    let outcome = rig.pull_request(in_container);
    assert_eq!(rig.expect_comment(outcome, true, &["✅"]), id);
    podman.kill().and_then(|()| podman.wait()).unwrap();

    native_action_runs_a_python_app(&mut rig);
    the_containers_files_belong_to_the_workspaces_owner(&rig);
}

fn native_action_runs_a_python_app(rig: &mut Rig) {
    const ON_HOST: &str = "-self-hosted";
    rig.project.git("checkout -q main");
    rig.project.edit(WORKFLOW, "org/eval-action@v1", "org/eval-action/native@v1");
    rig.project.edit(
        "eval.yaml",
        "{id: openai/gpt-5.4-mini, pinned: true}",
        "{label: app, command: [python3, app.py], depends_on: [app.py]}",
    );
    rig.project
        .write("tickets.csv", triage::data(0..triage::ROWS).lines().take(81).collect::<Vec<_>>().join("\n"));
    rig.project.write("app.py", PYTHON_APP);
    rig.push(ON_HOST);
    rig.project.edit("app.py", "'refund'", "'billing'");
    let outcome = rig.pull_request(ON_HOST);
    rig.expect_comment(outcome, false, &["6 rows broke, all in `refund`", "What changed: the code"]);

    let mut release: Value = serde_json::from_str(&rig.scratch.read("action/native/release.json")).unwrap();
    release["url"] = json!(serve(|_| Response::bytes(200, "#!/bin/sh\n")));
    rig.scratch.write("action/native/release.json", release.to_string());
    let tampered = Command::new("node").arg(rig.scratch.path("action/native/launch.cjs")).output().unwrap();
    assert!(
        !tampered.status.success() && String::from_utf8_lossy(&tampered.stdout).contains("checksum"),
        "{tampered:?}"
    );
}

fn the_containers_files_belong_to_the_workspaces_owner(rig: &Rig) {
    let project = Project::of_echoes(&rig.model, 1);
    rig.model.behave(|ask| support::model::say(&ask.user));
    let workspace = project.path("").display().to_string();
    succeed(Command::new("chown").args(["1001:1001", &workspace]));
    let arguments = format!(
        "run --rm --network host -v {workspace}:/github/workspace -w /github/workspace -e GITHUB_EVENT_NAME=push -e GITHUB_SHA=0 \
         -e GITHUB_REPOSITORY={REPOSITORY} -e GITHUB_API_URL={} -e OPENAI_BASE_URL={} -e INPUT_OUT=new/out {IMAGE}",
        rig.api_url, rig.model.url
    );
    succeed(Command::new("podman").args(arguments.split_whitespace()));
    let owners: Vec<u32> = walkdir::WalkDir::new(project.path("new"))
        .into_iter()
        .map(|entry| entry.unwrap().metadata().unwrap().uid())
        .collect();
    assert_eq!(owners, [1001; 7]);
}
