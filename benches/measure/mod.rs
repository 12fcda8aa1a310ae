//! What a command costs, by GNU time.

use std::fmt;
use std::process::Command;
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub mebibytes: f64,
}

/// Three cells of a table.
impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.3} s | {:.2} s | {:.0} MiB", self.wall, self.cpu, self.mebibytes)
    }
}

/// Whether the command line asks for this line, by a part of its name or by naming none.
pub fn is_chosen(name: &str) -> bool {
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    parts.is_empty() || parts.iter().any(|part| name.contains(part))
}

/// Runs a command, which must come to a verdict. `BINARY` names another build of ours to run in this one's place.
pub fn measure(command: Command) -> Cost {
    let other =
        std::env::var_os("BINARY").filter(|_| command.get_program() == env!("CARGO_BIN_EXE_eval-action"));
    let mut timed = Command::new("time");
    timed
        .args(["-f", "%U %S %M"])
        .arg(other.as_deref().unwrap_or(command.get_program()))
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap())
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let start = Instant::now();
    let output = timed.output().expect("GNU time is installed");
    let (wall, log) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() || said.contains('❌'), "{said}{log}");
    let figures: Vec<f64> =
        log.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    Cost { wall, cpu: figures[0] + figures[1], mebibytes: figures[2] / 1024.0 }
}
