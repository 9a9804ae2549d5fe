//! A range of a file as bytes: mapped if it is large, copied if it is small.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};

use bytes::Bytes;
use memmap2::MmapOptions;

use super::directory::Opened;
use super::mappings::{self, Mapping};

/// Below this, setting up a map costs more than the copy that it saves.
const SMALLEST_MAP: u64 = 256 << 10;

const CACHE_LINE: usize = 64;

/// If the file shrinks meanwhile, the lost part of a map reads as zeros, and a copy is short.
pub enum Window {
    Mapped(Mapping),
    Copied(Bytes),
}

impl Window {
    pub(super) fn new(opened: &Opened, range: Range<u64>) -> io::Result<Self> {
        let (file, start, length) = (
            &*opened.file,
            opened.start + range.start,
            range.end.saturating_sub(range.start),
        );
        if length >= SMALLEST_MAP && mappings::is_allowed() {
            // SAFETY: another process may change these bytes. Every reader treats them as untrusted
            // and checks its bounds.
            let map = unsafe {
                MmapOptions::new()
                    .offset(start)
                    .len(length as usize)
                    .map(file)
            };
            if let Some(mapping) = map.ok().and_then(Mapping::register) {
                return Ok(Self::Mapped(mapping));
            }
        }
        // Some mounts cannot be mapped.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize + CACHE_LINE)?;
        bytes.resize(length as usize + CACHE_LINE, 0);
        // Some processors copy three times as fast where source and target lie alike in their cache lines.
        let first = (start as usize).wrapping_sub(bytes.as_ptr() as usize) % CACHE_LINE;
        bytes.truncate(first + length as usize);
        let mut end = first;
        while end < bytes.len() {
            match read_at(file, &mut bytes[end..], start + (end - first) as u64)? {
                0 => bytes.truncate(end),
                read => end += read,
            }
        }
        Ok(Self::Copied(Bytes::from(bytes).slice(first..)))
    }

    /// Has the disk fetch a map in large reads, and not a few pages at each fault.
    pub(super) fn read_ahead(&self) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            _ = map.advise(memmap2::Advice::Sequential);
        }
    }
}

/// Threads share an archive's file, and so cannot use its cursor.
fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, position);
}

impl Deref for Window {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Copied(bytes) => bytes,
        }
    }
}
