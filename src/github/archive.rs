//! One file in a zip, which is what artifacts and caches hold.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;

use super::api::{Failure, Result};

/// The most that a file may unpack to. A million short rows take half of it.
const LARGEST_FILE: u64 = 1 << 30;

pub fn pack(name: &str, content: &[u8]) -> Result<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    // A cancelled job has seconds to save in, and JSON packs well even at the quickest level.
    zip.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).map_err(Failure::other)?;
    zip.write_all(content).map_err(Failure::other)?;
    Ok(zip.finish().map_err(Failure::other)?.into_inner())
}

pub fn unpack(name: &str, archive: &[u8]) -> Result<Vec<u8>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(archive)).map_err(Failure::other)?;
    let file = zip.by_name(name).map_err(Failure::other)?;
    if file.size() > LARGEST_FILE {
        return Err(Failure::other("it unpacks to over 1 GiB"));
    }
    // The stated size may be a lie.
    let (size, mut content) = (file.size(), Vec::new());
    file.take(size + 1).read_to_end(&mut content).map_err(Failure::other)?;
    if content.len() as u64 == size {
        Ok(content)
    } else {
        Err(Failure::other("it is not of its stated size"))
    }
}
