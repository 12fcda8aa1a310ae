//! A commit's files, each read once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Source, if_present};
use crate::error::{Error, Result};

/// Many tasks may name one file, and at a commit each reading of it takes a process or a request.
pub struct Remembered<'a> {
    source: &'a dyn Source,
    /// None for a file that is not there.
    contents: RefCell<HashMap<PathBuf, Option<Vec<u8>>>>,
    listings: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl<'a> Remembered<'a> {
    /// Holds every file that it reads until it is dropped.
    pub fn new(source: &'a dyn Source) -> Self {
        Self { source, contents: RefCell::default(), listings: RefCell::default() }
    }
}

impl Source for Remembered<'_> {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let mut contents = self.contents.borrow_mut();
        if !contents.contains_key(path) {
            contents.insert(path.to_owned(), if_present(self.source.read(path))?);
        }
        let absent = || std::io::Error::new(ErrorKind::NotFound, "that commit has no such file");
        contents[path].clone().ok_or_else(|| Error::io("read", path)(absent()))
    }

    fn files_under(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let mut listings = self.listings.borrow_mut();
        if !listings.contains_key(path) {
            listings.insert(path.to_owned(), self.source.files_under(path)?);
        }
        Ok(listings[path].clone())
    }
}
