//! The user's own program as a target.

mod child;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::{Attempt, Backend, Fault, FaultKind, Reply, Request};
use crate::json::{is_said, json_text};
use crate::secrets::Environment;
use crate::sync::lock;
use child::Running;

const NO_ANSWER: &str = "the program's reply has none of the fields `answer`, `error` and `unreached`";
const LARGEST_ANSWER: u64 = 4 << 20;
/// How long output may stay open after the program has ended, for a helper that is still writing.
const LINGER: Duration = Duration::from_secs(1);

/// A program and the place where it runs.
pub struct Program {
    /// The program, then its arguments. No shell reads them.
    pub command: Vec<String>,
    /// Its working folder.
    pub folder: PathBuf,
    /// All of its environment.
    pub environment: Arc<Environment>,
    /// Whether one process answers many rows, in JSON lines.
    pub persistent: bool,
    /// Whether it scores answers. It is then given a request's arguments alone, and its whole reply counts.
    pub is_metric: bool,
}

impl Program {
    /// The command of a persistent program that calls a Python function, given as `module:name`.
    ///
    /// `part` is `target` or `metric`, or `snippet` where the function is given as its source.
    pub fn python(interpreter: Option<&str>, part: &str, function: &str) -> Vec<String> {
        let interpreter = interpreter.unwrap_or(if cfg!(windows) { "python" } else { "python3" });
        [interpreter, "-c", include_str!("worker.py"), part, function].map(str::to_owned).into()
    }

    fn input(&self, request: &Request) -> String {
        if self.is_metric {
            return format!("{}\n", serde_json::json!(request.arguments));
        }
        if !self.persistent {
            return request.text();
        }
        let mut line = serde_json::json!({"prompt": request.text(), "messages": request.messages});
        if !request.arguments.is_empty() {
            line["columns"] = request.arguments.clone().into();
        }
        format!("{line}\n")
    }
}

/// Asks a [`Program`].
pub struct ProgramBackend {
    program: Program,
    idle: Mutex<Vec<Running>>,
}

impl ProgramBackend {
    /// Starts nothing until the first request.
    pub fn new(program: Program) -> Self {
        Self { program, idle: Mutex::default() }
    }

    async fn ask_once(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let Running { mut process, mut stdin, stdout } = Running::start(&self.program, &attempt.log)?;
        let prompt = self.program.input(request);
        let feed = async move {
            // A program may well end without reading its input.
            let _ = stdin.write_all(prompt.as_bytes()).await;
            drop(stdin);
            std::future::pending().await
        };
        let (mut stdout, mut answer) = (stdout.take(LARGEST_ANSWER + 1), Vec::new());
        let ended = async {
            process.succeeds().await?;
            tokio::time::sleep(LINGER).await;
            Err(FaultKind::Failed
                .because("the program ended, but left a child process that holds its output open"))
        };
        tokio::select! {
            read = stdout.read_to_end(&mut answer) => read.map(drop).map_err(broken_pipe)?,
            ended = ended => ended?,
            () = feed => {}
        }
        if stdout.limit() == 0 {
            return Err(too_large());
        }
        process.succeeds().await?;
        Ok(String::from_utf8_lossy(&answer).trim_end().to_owned().into())
    }

    async fn ask_worker(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find_map(Running::if_alive);
        let mut worker = idle.map_or_else(|| Running::start(&self.program, &attempt.log), Ok)?;
        let unread = worker.stdout.fill_buf().now_or_never().and_then(Result::ok).unwrap_or_default();
        if unread.split(|&byte| byte == b'\n').any(|line| WorkerReply::parse(line).is_some()) {
            // Every later answer would go to the wrong row.
            return Err(FaultKind::BadTarget
                .because("the program printed two replies to one request. Print exactly one"));
        }
        let question = self.program.input(request);
        let exchange = async {
            worker.stdin.write_all(question.as_bytes()).await.ok()?;
            let mut stdout = (&mut worker.stdout).take(LARGEST_ANSWER + 1);
            loop {
                let mut line = Vec::new();
                stdout.read_until(b'\n', &mut line).await.ok()?;
                if stdout.limit() == 0 {
                    return Some(Err(too_large()));
                }
                match WorkerReply::parse(&line) {
                    Some(reply) if self.program.is_metric && reply.level.is_none() => {
                        return Some(Ok(WorkerReply { answer: serde_json::from_slice(&line).ok(), ..reply }));
                    }
                    Some(reply) => return Some(Ok(reply)),
                    None if line.is_empty() => return None,
                    // Libraries print. That is no reason to lose the row.
                    None => (attempt.log)(String::from_utf8_lossy(&line).trim_end()),
                }
            }
        };
        let reply = tokio::select! {
            reply = exchange => reply,
            _ = async { let _ = worker.process.succeeds().await; tokio::time::sleep(LINGER).await } => None,
        };
        let Some(reply) = reply.transpose()? else {
            worker.process.succeeds().await?;
            return Err(FaultKind::Failed.because("the program ended without an answer"));
        };
        child::let_log_catch_up().await;
        lock(&self.idle).push(worker);
        reply.into_result()
    }
}

#[async_trait]
impl Backend for ProgramBackend {
    async fn ask(&self, request: &Request, attempt: &Attempt) -> Result<Reply, Fault> {
        let (answer, advice) = if self.program.persistent {
            let answer = timeout(attempt.timeout, self.ask_worker(request, attempt)).await;
            (answer, r#". It must print and flush one line, like {"answer": "..."}"#)
        } else {
            (timeout(attempt.timeout, self.ask_once(request, attempt)).await, "")
        };
        answer.unwrap_or_else(|_| {
            let seconds = attempt.timeout.as_secs_f64();
            Err(FaultKind::Failed
                .because(format!("the program gave no answer within {seconds} s (`retry.timeout`){advice}")))
        })
    }
}

/// A line from a persistent program.
#[derive(Deserialize)]
struct WorkerReply {
    answer: Option<Value>,
    error: Option<Value>,
    unreached: Option<Value>,
    /// No row can work.
    fatal: Option<String>,
    cost_usd: Option<f64>,
    #[serde(alias = "severity", alias = "levelname")]
    level: Option<Value>,
}

impl WorkerReply {
    /// None for a line of the program's log: anything but a JSON object, or one with a `level`.
    fn parse(line: &[u8]) -> Option<Self> {
        let reply: Self =
            serde_json::from_slice(line).ok().filter(|_| line.trim_ascii_start().starts_with(b"{"))?;
        (reply.answer.is_some() || reply.level.is_none()).then_some(reply)
    }

    fn into_result(self) -> Result<Reply, Fault> {
        let said = |field: Option<Value>| field.filter(is_said).as_ref().map(json_text);
        if let Some(reason) = self.fatal {
            return Err(FaultKind::BadTarget.because(reason));
        }
        match (said(self.unreached), said(self.error), self.answer) {
            (Some(reason), ..) => {
                Err(FaultKind::Unreached.because(format!("the program said unreached: {reason}")))
            }
            (_, Some(reason), _) => Err(FaultKind::Failed.because(format!("the program said: {reason}"))),
            (_, _, Some(answer)) => Ok(Reply { cost_usd: self.cost_usd, ..json_text(&answer).into() }),
            _ => Err(FaultKind::Failed.because(NO_ANSWER)),
        }
    }
}

fn too_large() -> Fault {
    FaultKind::Failed.because("the program printed over 4 MiB for one row")
}

fn broken_pipe(error: std::io::Error) -> Fault {
    FaultKind::Failed.because(format!("cannot read from the program: {error}"))
}
