//! Small helpers for files and paths.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text of a source or build file, in UTF-8 or UTF-16. It is longer than `most` bytes only if it was cut off.
pub fn read(path: &Path, most: usize) -> io::Result<String> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(most.min(file.metadata()?.len() as usize) + 1);
    let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    decoder.take(most as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The path from the root, without `..`. Links are not followed.
pub fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in std::path::absolute(path)
        .unwrap_or_else(|_| path.into())
        .components()
    {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// The folders from `folder` up to the root of its repository.
pub fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(folder), |folder| {
        if is_repository(folder) {
            None
        } else {
            folder.parent()
        }
    })
}

pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The number of the line that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}
