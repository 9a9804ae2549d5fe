//! A range of a file as bytes: mapped if it is large, copied if it is small.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use memmap2::MmapOptions;

use super::directory::Opened;
use super::mappings::{self, Mapping};

/// Below this, a map costs more than the copy that it saves. To undo one interrupts every core that runs eos.
const SMALLEST_MAP: u64 = 1 << 20;

const CACHE_LINE: usize = 64;

/// If the file shrinks meanwhile, the lost part of a map reads as zeros, and a copy is short.
#[derive(Clone)]
pub enum Window {
    Mapped(Arc<Mapping>),
    Copied(Bytes),
}

impl Window {
    pub(super) fn new(opened: &Opened, range: Range<u64>) -> io::Result<Self> {
        // Some mounts cannot be mapped.
        Self::mapped(opened, &range).map_or_else(|| Self::copied(opened, &range), Ok)
    }

    fn mapped(opened: &Opened, range: &Range<u64>) -> Option<Self> {
        let length = range.end.saturating_sub(range.start);
        if length < SMALLEST_MAP || !mappings::is_allowed() {
            return None;
        }
        let mut options = MmapOptions::new();
        options
            .offset(opened.start + range.start)
            .len(length as usize);
        // SAFETY: another process may change these bytes. Every reader treats them as untrusted
        // and checks its bounds.
        let map = unsafe { options.map(&*opened.file) };
        Some(Self::Mapped(Mapping::register(map.ok()?)?.into()))
    }

    fn copied(opened: &Opened, range: &Range<u64>) -> io::Result<Self> {
        let start = opened.start + range.start;
        let length = range.end.saturating_sub(range.start) as usize;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length + CACHE_LINE)?;
        // Some processors copy three times as fast where source and target lie alike in their cache lines.
        let first = (start as usize).wrapping_sub(bytes.as_ptr() as usize) % CACHE_LINE;
        bytes.resize(first, 0);
        while bytes.len() < first + length {
            let position = start + (bytes.len() - first) as u64;
            if fill_from(&opened.file, position, &mut bytes)? == 0 {
                break;
            }
        }
        bytes.truncate(first + length);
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

/// One map for several parts of a file, so that there are fewer to undo. The first reader makes it.
pub struct SharedMap {
    pub(super) bytes: Range<u64>,
    window: OnceLock<Option<Window>>,
}

impl SharedMap {
    pub(super) fn new(bytes: Range<u64>) -> Self {
        Self {
            bytes,
            window: OnceLock::new(),
        }
    }

    pub(super) fn window(&self, opened: &Opened) -> Option<Window> {
        let map = || Window::mapped(opened, &self.bytes).inspect(Window::read_ahead);
        let window = self.window.get_or_init(map).clone();
        window.filter(|_| mappings::is_allowed())
    }
}

/// Reads into the spare capacity. Threads share an archive's file, and so cannot use its cursor.
#[cfg(unix)]
fn fill_from(file: &File, position: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    let spare = rustix::buffer::spare_capacity(bytes);
    Ok(rustix::io::pread(file, spare, position)?)
}

#[cfg(windows)]
fn fill_from(file: &File, position: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    let filled = bytes.len();
    bytes.resize(bytes.capacity(), 0);
    let read = std::os::windows::fs::FileExt::seek_read(file, &mut bytes[filled..], position)?;
    bytes.truncate(filled + read);
    Ok(read)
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
