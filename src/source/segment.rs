//! The bytes that a [`Reader`](super::Reader) goes through.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::directory::{Opened, Stat, Tree, numbered};
use super::{Item, Reader, Window};
use crate::format::{HEADER_SIZE, Header};

/// A segment file, or batches in memory.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Empty for batches in memory.
    pub path: PathBuf,
    /// From the name, or 0 for a file that was renamed. It is higher if `start` is.
    pub base_offset: i64,
    /// The position of the first batch that counts.
    pub start: u64,
    /// As it was listed. What a running broker appends later is not read.
    pub size: u64,
    pub(super) content: Content,
    /// Set if it was read with the listing.
    first_crc: Option<u32>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    File { tree: Arc<Tree>, identity: u64 },
    Memory(Bytes),
}

impl Segment {
    pub fn at(tree: &Arc<Tree>, path: &Path) -> io::Result<Self> {
        Ok(Self::of_file(tree, path.into(), tree.stat(path)?))
    }

    /// A file that is gone already is given one byte, so that reading it reports the loss.
    pub(super) fn listed(tree: &Arc<Tree>, path: PathBuf) -> Self {
        let stat = tree.stat(&path).unwrap_or(Stat {
            size: 1,
            identity: 0,
        });
        Self::of_file(tree, path, stat)
    }

    /// As [`Self::listed`], and [`Self::first_crc`] then costs nothing.
    pub(super) fn listed_with_first_crc(tree: &Arc<Tree>, path: PathBuf) -> Self {
        match tree.open(&path) {
            Ok(file) => Self {
                first_crc: stated_crc(&file),
                ..Self::of_file(tree, path, file.stat)
            },
            Err(_) => Self::listed(tree, path),
        }
    }

    fn of_file(tree: &Arc<Tree>, path: PathBuf, stat: Stat) -> Self {
        let name = path.file_name().and_then(|name| numbered(name.to_str()?));
        Self {
            base_offset: name.map_or(0, |(offset, _)| offset),
            path,
            start: 0,
            size: stat.size,
            content: Content::File {
                tree: Arc::clone(tree),
                identity: stat.identity,
            },
            first_crc: None,
        }
    }

    pub(super) fn in_memory(batches: Bytes) -> Self {
        let first_offset = batches
            .first_chunk()
            .map(|bytes| i64::from_be_bytes(*bytes));
        Self {
            path: PathBuf::new(),
            base_offset: first_offset.unwrap_or(0).max(0),
            start: 0,
            size: batches.len() as u64,
            content: Content::Memory(batches),
            first_crc: None,
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.content, Content::File { .. })
    }

    /// Fails if the cleaner has put another file under its name.
    pub(super) fn open(&self) -> io::Result<Opened> {
        if let Content::File { tree, identity } = &self.content {
            let file = tree.open(&self.path)?;
            if file.stat.identity == *identity {
                return Ok(file);
            }
        }
        Err(io::ErrorKind::NotFound.into())
    }

    /// Reads the file with the segment's name and another extension, such as `timeindex`.
    pub fn sibling(&self, extension: &str) -> io::Result<Window> {
        match &self.content {
            Content::File { tree, .. } => tree.read(&self.path.with_extension(extension)),
            Content::Memory(_) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The base offset of the next segment in the same directory. The active one has none.
    pub fn next_base_offset(&self) -> Option<i64> {
        let Content::File { tree, .. } = &self.content else {
            return None;
        };
        let siblings = tree.names(&self.path.with_file_name(".")).ok()?;
        let offsets = siblings
            .iter()
            .filter_map(|name| name.strip_suffix(".log")?.parse().ok());
        offsets.filter(|&offset| offset > self.base_offset).min()
    }

    /// What the file's first batch states as its CRC.
    pub(super) fn first_crc(&self) -> Option<u32> {
        self.first_crc.or_else(|| stated_crc(&self.open().ok()?))
    }

    /// The header of the last sound batch, found from the end of the file.
    pub fn last_header(&self) -> Option<Header> {
        let mut tail = 16 << 10;
        loop {
            let start = self.size.saturating_sub(tail).max(self.start);
            let mut reader = Reader::new(self, start..self.size);
            if start > self.start {
                reader.synchronize();
            }
            let mut last = None;
            let mut batches = 0;
            while let Some(item) = reader.read() {
                if let Item::Batch(_, batch) = item {
                    last = Some(batch.header);
                    batches += 1;
                }
            }
            // A single batch could be one that a payload holds.
            if start == self.start || batches > 1 {
                return last;
            }
            tail *= 8;
        }
    }
}

/// It reads only the first header, and checks nothing.
fn stated_crc(file: &Opened) -> Option<u32> {
    let header = Window::new(file, 0..file.stat.size.min(HEADER_SIZE as u64)).ok()?;
    Some(Header::peek(&header)?.crc)
}
