//! All that the program prints. Tables go to standard output, and the rest to standard error.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::github::workflow::harmless_line;
use crate::pipeline::{Event, Observer};
use crate::sync::lock;
use crate::text::{count, thousands};

/// How often a log, which cannot redraw a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const BAR: &str = "{msg} {wide_bar} {human_pos}/{human_len} ({eta} left)";

/// Prints text that may hold anyone's words.
pub fn print(text: &str) {
    write_lines(std::io::stdout().lock(), text);
}

/// The same, on standard error.
pub fn log(text: &str) {
    write_lines(std::io::stderr().lock(), text);
}

/// Prints what we built ourselves, such as a workflow command, exactly as it is.
pub fn command(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn write_lines(mut stream: impl Write, text: &str) {
    let lines: String = text.lines().map(|line| harmless_line(line) + "\n").collect();
    // A reader that has gone, as `head` does, is no reason to change the exit code.
    let _ = stream.write_all(lines.as_bytes());
}

/// A bar on a terminal, and plain lines anywhere else.
pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Arc<Self> {
        let target = if std::io::stderr().is_terminal() {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style = ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(0), target).with_style(style);
        Arc::new(Self { bar, last_line: Mutex::new(Instant::now()) })
    }

    pub fn observer(self: &Arc<Self>) -> Observer {
        let progress = self.clone();
        Arc::new(move |event| progress.show(event))
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self, event: Event) {
        let bar = &self.bar;
        match event {
            Event::Stage(stage) => {
                bar.reset();
                bar.set_length(0);
                bar.set_message(stage);
            }
            Event::Planned(trials) => {
                bar.inc_length(trials as u64);
                if bar.is_hidden() && trials > 0 {
                    log(&format!("{}: {}", bar.message(), count(trials, "answer")));
                }
            }
            Event::Done { .. } => {
                bar.inc(1);
                let mut last_line = lock(&self.last_line);
                if last_line.elapsed() >= LOG_INTERVAL && bar.is_hidden() {
                    *last_line = Instant::now();
                    let [done, all] =
                        [bar.position(), bar.length().unwrap_or(0)].map(|number| thousands(number as usize));
                    log(&format!("{}: {done} of {all}", bar.message()));
                }
            }
            Event::Log(line) => bar.suspend(|| log(&format!("| {line}"))),
            Event::Paid(_) => {}
        }
    }
}
