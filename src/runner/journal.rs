//! Calls written down as they end, so that an interrupted run loses none.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::call::Call;
use crate::error::{Error, Result};
use crate::sync::lock;

/// A line that says that the calls above it belong to an earlier run than those below.
const NEW_RUN: &str = "\"new run\"";

/// An append-only file with a call on each line. Its lock keeps a second run out of the folder.
pub struct Journal {
    file: File,
    path: PathBuf,
    /// What goes before the next call. A run that gets no answer leaves the last one open to resuming.
    opening: Mutex<Vec<u8>>,
}

/// What a journal held.
#[derive(Default)]
pub struct Unfinished {
    /// The calls of the last run, which did not finish.
    pub latest: Vec<Arc<Call>>,
    /// The calls of unfinished runs before it.
    pub older: Vec<Arc<Call>>,
}

impl Unfinished {
    /// Reads a journal's bytes. A line that a kill tore is skipped.
    pub fn parse(bytes: &[u8]) -> Self {
        let mut calls = Self::default();
        for line in bytes.split(|&byte| byte == b'\n') {
            if line == NEW_RUN.as_bytes() {
                calls.older.append(&mut calls.latest);
            }
            calls.latest.extend(serde_json::from_slice(line).ok());
        }
        calls
    }
}

impl Journal {
    /// Opens the journal, to go on with its last run if `resume` is set.
    pub fn open(path: &Path, resume: bool) -> Result<(Self, Unfinished)> {
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(Error::io("write", path))?;
        take_lock(&file, path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::io("read", path))?;
        let opening = match resume {
            _ if bytes.is_empty() => String::new(),
            true => "\n".to_owned(),
            false => format!("\n{NEW_RUN}\n"),
        };
        Ok((
            Self { file, path: path.to_owned(), opening: Mutex::new(opening.into()) },
            Unfinished::parse(&bytes),
        ))
    }

    /// Fails if a run has this journal open.
    pub fn check_free(path: &Path) -> Result<()> {
        File::open(path).map_or(Ok(()), |file| take_lock(&file, path))
    }

    /// One write a call: the system keeps it even if this process is killed.
    pub(super) fn append(&self, call: &Call) -> Result<()> {
        let write = || {
            let mut opening = lock(&self.opening);
            let mut line = opening.clone();
            serde_json::to_writer(&mut line, call)?;
            line.push(b'\n');
            match (&self.file).write_all(&line) {
                Ok(()) => opening.clear(),
                Err(error) => {
                    // Half a line may be there, and must not take the next call with it.
                    opening.insert(0, b'\n');
                    return Err(error);
                }
            }
            Ok(())
        };
        write().map_err(Error::io("write", &self.path))
    }

    /// Empties the journal, once its calls are safe in a results file.
    pub fn clear(&self) -> Result<()> {
        File::create(&self.path).map(drop).map_err(Error::io("write", &self.path))
    }
}

fn take_lock(file: &File, path: &Path) -> Result<()> {
    // A file system without locks is no reason to refuse to run.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(Error::Config(format!(
            "another run is writing to {}. Wait for it, or choose another folder with --out",
            path.display()
        )));
    }
    Ok(())
}
