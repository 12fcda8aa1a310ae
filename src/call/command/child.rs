//! A running program, which takes its own children with it when it is dropped.

use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::Program;
use crate::call::{Fault, FaultKind, Log};
use crate::source::folder_or_here;

/// `EX_TEMPFAIL` in sysexits.h.
const UNREACHED_EXIT_CODE: i32 = 75;
/// How much of one process's standard error reaches the log.
const MOST_LOG_BYTES: u64 = 64 << 10;

pub struct Running {
    pub process: Process,
    pub stdin: ChildStdin,
    pub stdout: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(program: &Program, log: &Log) -> Result<Self, Fault> {
        let name = program.command.first().map_or("", String::as_str);
        let cannot_start =
            |error: std::io::Error| FaultKind::BadTarget.because(format!("cannot start `{name}`: {error}"));
        let folder = std::path::absolute(folder_or_here(&program.folder)).map_err(cannot_start)?;
        // Systems disagree on which folder a relative program is looked up in.
        let is_path = Path::new(name).components().count() > 1;
        // Given a bare name, the standard library forks, which takes the longer the more rows are in memory.
        let on_path =
            || which::which_in(name, program.environment.get("PATH"), &folder).unwrap_or(name.into());
        let mut command = Command::new(if is_path { folder.join(name) } else { on_path() });
        command.args(program.command.iter().skip(1)).current_dir(folder);
        command.env_clear().envs(program.environment.variables());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(cannot_start)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(cannot_start(std::io::ErrorKind::BrokenPipe.into()));
        };
        tokio::spawn(forward(stderr, log.clone()));
        Ok(Self { process: Process { group: child.id(), child }, stdin, stdout: BufReader::new(stdout) })
    }

    pub fn if_alive(mut self) -> Option<Self> {
        matches!(self.process.child.try_wait(), Ok(None)).then_some(self)
    }
}

pub struct Process {
    child: Child,
    group: Option<u32>,
}

impl Process {
    /// Waits for the program to end.
    pub async fn succeeds(&mut self) -> Result<(), Fault> {
        let status = self.child.wait().await.map_err(super::broken_pipe)?;
        let_log_catch_up().await;
        match status.code() {
            Some(0) => Ok(()),
            Some(UNREACHED_EXIT_CODE) => {
                Err(FaultKind::Unreached.because("the program said unreached (exit code 75)"))
            }
            _ => Err(FaultKind::Failed.because(format!("the program ended with {status}"))),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(group) = self.group.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            // This fails when no process is left, which is the aim.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

/// Gives [`forward`] its turn, or the run could end before a program's last words reach the log.
pub async fn let_log_catch_up() {
    // One turn notices that the pipe has more, and the next reads it.
    for _ in 0..2 {
        tokio::task::yield_now().await;
    }
}

async fn forward(stderr: ChildStderr, log: Log) {
    let mut start = BufReader::new(stderr).take(MOST_LOG_BYTES);
    let mut line = Vec::new();
    // A line that the limit cut could end in half a secret, which no scrubber would know.
    while start.read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) && start.limit() > 0 {
        log(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
    if start.limit() == 0 {
        log("(the rest of this process's standard error is left out)");
        let _ = tokio::io::copy(&mut start.into_inner(), &mut tokio::io::sink()).await;
    }
}
