//! Which paths a config reads.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use super::{Source, tidy};
use crate::error::Result;

/// A source that notes the files and folders that were asked for.
pub struct Watched<S> {
    source: S,
    paths: RefCell<Vec<PathBuf>>,
}

impl<S: Source> Watched<S> {
    pub fn new(source: S) -> Self {
        Self { source, paths: RefCell::default() }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_inner()
    }

    fn note(&self, path: &Path) {
        self.paths.borrow_mut().push(tidy(path));
    }
}

impl<S: Source> Source for Watched<S> {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.note(path);
        self.source.read(path)
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        self.note(path);
        self.source.files_under(path)
    }
}
