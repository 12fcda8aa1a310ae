//! `eval-action github`.

use super::console::{self, Progress};
use super::{INTERRUPTED, interruption};
use crate::error::Result;
use crate::github::workflow::{annotation_command, message_command};
use crate::github::{self, Ending, Notice};
use crate::secrets::Environment;

pub async fn run(environment: &Environment) -> Result<u8> {
    let progress = Progress::new();
    let notify = |notice: Notice| match notice {
        Notice::Warning(message) => console::command(&message_command("warning", message)),
        Notice::Note(note) => console::log(note),
        Notice::Annotation(annotation) => console::command(&annotation_command(annotation)),
        Notice::Report(report, fails_job) => {
            progress.finish();
            console::print(&report.plain());
            if fails_job {
                console::command(&message_command("error", &report.headline));
            }
        }
    };
    Ok(match github::run(environment.clone(), progress.observer(), &notify, interruption()).await? {
        Ending::Code(code) => code,
        Ending::Cancelled => {
            console::log("Cancelled.");
            INTERRUPTED
        }
    })
}
