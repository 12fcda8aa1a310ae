//! The errors that stop a run. Each message names the place, the cause and the fix.

use std::path::Path;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run could not start, or could not be stored.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The config, or an option, is invalid.
    #[error("{0}")]
    Config(String),
    /// The dataset or its mapping is invalid.
    #[error("{0}")]
    Data(String),
    /// A prompt or a report template is invalid.
    #[error("{0}")]
    Template(String),
    /// A results file is unreadable, or unfit for its use.
    #[error("{0}")]
    Results(String),
    /// A file could not be read or written.
    #[error("cannot {action} {path}: {source}")]
    Io {
        /// What was tried, such as "read".
        action: &'static str,
        /// The file, as the user would name it.
        path: String,
        /// The system's reason.
        source: std::io::Error,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        let path = path.display().to_string();
        move |source| Self::Io { action, path, source }
    }

    /// Puts the place in front of the message.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        self.map_message(|message| format!("{place}: {message}"))
    }

    pub(crate) fn map_message(self, change: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Config(message) => Self::Config(change(message)),
            Self::Data(message) => Self::Data(change(message)),
            Self::Template(message) => Self::Template(change(message)),
            Self::Results(message) => Self::Results(change(message)),
            io @ Self::Io { .. } => io,
        }
    }
}
