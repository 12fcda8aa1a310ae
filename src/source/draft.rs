//! Writing a file so that a reader, or a kill, sees all of it or none of it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::{folder_of, folder_or_here};
use crate::error::{Error, Result};

const PREFIX: &str = ".eval-action-";
const SUFFIX: &str = ".draft";

/// Fills a draft beside the file, and then puts it in the file's place.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        let draft = draft_in(folder_of(path))?;
        let mut writer = io::BufWriter::with_capacity(1 << 16, draft.as_file());
        fill(&mut writer)?;
        writer.into_inner()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(Error::io("write", path))
}

/// A new draft, locked for as long as its writer lives. Those of dead writers are removed first.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let folder = folder_or_here(folder);
    remove_abandoned(folder);
    // Opened by hand, because a temporary file would otherwise be readable by its owner alone.
    tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, |path| {
        let file = File::create_new(path)?;
        // Where there are no locks, no draft is ever taken for abandoned.
        let _ = file.lock();
        // Another process may have removed it before it was locked. This error gets us another name.
        if path.exists() { Ok(file) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    })
}

fn remove_abandoned(folder: &Path) {
    let is_draft = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_draft)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            // Litter that cannot be removed harms nothing.
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_draft_that_no_one_holds_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let held = draft_in(folder.path()).unwrap();
        let [abandoned, own] = [".eval-action-x.draft", "notes.draft"].map(|name| folder.path().join(name));
        [&abandoned, &own].into_iter().for_each(|path| std::fs::write(path, "text").unwrap());
        write_atomically(&folder.path().join("file"), |file| file.write_all(b"text")).unwrap();
        assert_eq!([held.path(), &abandoned, &own].map(Path::exists), [true, false, true]);
    }
}
