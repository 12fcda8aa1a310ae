//! A folder with a config in it, and runs of the real binary there.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::model::Model;
use super::proxy::Proxy;

pub const API_KEY: &str = "sk-test-0123456789";
/// Keeps tests of retries quick.
pub const QUICK_RETRY: &str = "retry: {base_delay: 0.005, max_delay: 0.02}\n";
/// How long a test waits for something before it takes it that it will never happen.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Project {
    folder: tempfile::TempDir,
    pub variables: Vec<(String, String)>,
    pub proxy: Proxy,
}

pub struct Outcome {
    pub code: i32,
    /// Standard output, then standard error.
    pub log: String,
    pub report: Value,
    pub markdown: String,
}

impl Project {
    pub fn new(model: &Model) -> Self {
        let variables = [
            ("OPENAI_BASE_URL", &*model.url),
            ("OPENAI_API_KEY", API_KEY),
            ("PATH", &std::env::var("PATH").unwrap()),
        ];
        Self {
            folder: tempfile::tempdir().unwrap(),
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            proxy: Proxy::join(),
        }
    }

    /// Rows whose input, `q0` and so on, is also their expected answer, and a pinned model.
    pub fn of_echoes(model: &Model, rows: usize) -> Self {
        let project = Self::new(model);
        let row = |row| format!("{{\"input\": \"q{row}\", \"expected_output\": \"q{row}\"}}\n");
        project.write("data.jsonl", (0..rows).map(row).collect::<String>());
        project.configure("{id: openai/m, pinned: true}", "");
        project
    }

    /// Writes the config of [`Self::of_echoes`] with another target, and more lines.
    pub fn configure(&self, target: &str, more: &str) {
        let metrics = if more.contains("metrics:") { "" } else { "metrics: [exact_match]\n" };
        let retry = if more.contains("retry:") { "" } else { QUICK_RETRY };
        self.write("eval.yaml", format!("dataset: data.jsonl\nmodels: [{target}]\n{metrics}{retry}{more}"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        let Some(text) = self.read_if_present(name) else { panic!("there is no {name}") };
        text
    }

    pub fn read_if_present(&self, name: &str) -> Option<String> {
        self.path(name).is_file().then(|| std::fs::read_to_string(self.path(name)).unwrap())
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} lacks {old}");
        self.write(name, self.read(name).replace(old, new));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// A program in the project's folder, behind the proxy, with no variable of the machine's but PATH.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.folder.path()).env_clear();
        command.envs(self.proxy.variables()).envs(self.variables.clone());
        command
    }

    /// The binary, as such a program.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_eval-action"));
        command.args(arguments.split_whitespace());
        command
    }

    /// The same, after a shell has run `setup`, such as a `ulimit`.
    pub fn limited(&self, setup: &str, arguments: &str) -> Command {
        let mut command = self.program("sh");
        command.args([
            "-c",
            &format!("{setup} && exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_eval-action"),
        ]);
        command
    }

    /// The names of the files in a folder, in order.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let out = arguments.split_whitespace().skip_while(|word| *word != "--out").nth(1).unwrap_or(".eval");
        self.outcome(self.command(arguments).output().unwrap(), out)
    }

    pub fn outcome(&self, output: Output, out: &str) -> Outcome {
        let Some(code) = output.status.code() else { panic!("a signal ended it: {output:?}") };
        // A run that is refused writes no report.
        let [report, markdown] =
            ["json", "md"].map(|kind| self.read_if_present(&format!("{out}/report.{kind}")));
        Outcome {
            code,
            log: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            report: report.map_or(Value::Null, |report| serde_json::from_str(&report).unwrap()),
            markdown: markdown.unwrap_or_default(),
        }
    }

    /// Runs the project as it stands, for [`Self::against_baseline`] to compare with.
    pub fn store_baseline(&self) {
        self.run("run --out base").expect(0, "no_baseline");
    }

    pub fn against_baseline(&self) -> Outcome {
        self.run("run --baseline base/results.json")
    }

    pub fn git(&self, arguments: &str) {
        let identity =
            ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
        let output = self.program("git").args(identity).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(self, code: i32, verdict: &str) -> Self {
        assert_eq!((self.code, self.report["verdict"].as_str()), (code, Some(verdict)), "{}", self.log);
        self
    }

    /// The run was refused, with all these words.
    #[track_caller]
    pub fn refused(self, words: &[&str]) -> Self {
        assert_eq!(self.code, 2, "{}", self.log);
        assert_holds(&self.log, words);
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        assert_holds(&self.markdown, words);
        self
    }

    pub fn score(&self) -> &Value {
        &self.report["scores"][0]
    }
}

#[track_caller]
pub fn assert_holds(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(name: &str, process: u32) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process};
        let signals = [("INT", Signal::INT), ("TERM", Signal::TERM), ("KILL", Signal::KILL)];
        let (_, signal) = signals.into_iter().find(|(known, _)| *known == name).unwrap();
        kill_process(Pid::from_raw(process.try_into().unwrap()).unwrap(), signal).unwrap();
    }
}

/// Property tests are seeded, so that they give the same result on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
