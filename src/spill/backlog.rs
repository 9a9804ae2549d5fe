//! Blocks that are on their way from memory to a spool.
//!
//! To write them all at once would stall the one thread that fills the buckets, and soon all others. So those help.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{RwLock, RwLockWriteGuard};

use super::Spool;

const POISONED: &str = "a panic has ended the run";

pub struct Backlog(RwLock<Unwritten>);

pub(super) struct Unwritten {
    spool: Spool,
    pub arena: Vec<u8>,
    /// So much of the arena is kept for reuse, once its blocks are written.
    pub kept_bytes: usize,
    blocks: VecDeque<Range<usize>>,
    /// Where the last of the blocks will end in the spool.
    end: u64,
    /// After a failure the file's end is unknown, so nothing more is written.
    failure: Option<String>,
}

impl Backlog {
    pub(super) fn new(spool: Spool) -> Self {
        Self(RwLock::new(Unwritten {
            spool,
            arena: Vec::new(),
            kept_bytes: usize::MAX,
            blocks: VecDeque::new(),
            end: 0,
            failure: None,
        }))
    }

    /// Writes a little, unless another thread does. A failure is reported by whoever uses the buckets next.
    pub fn help(&self) {
        const SOME_BYTES: usize = 2 << 20;
        if let Ok(mut unwritten) = self.0.try_write() {
            _ = unwritten.write(SOME_BYTES);
        }
    }

    /// Writes all that is left.
    pub(super) fn cleared(&self) -> io::Result<RwLockWriteGuard<'_, Unwritten>> {
        let mut unwritten = self.0.write().expect(POISONED);
        unwritten.write(usize::MAX)?;
        Ok(unwritten)
    }

    /// As [`Spool::read`].
    pub(super) fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        let unwritten = self.0.read().expect(POISONED);
        if range.end <= unwritten.spool.end() {
            return unwritten.spool.read(range, out);
        }
        drop(unwritten);
        self.cleared()?.spool.read(range, out)
    }
}

impl Unwritten {
    /// Takes a block of the next arena, and returns where it will lie in the spool.
    pub fn add(&mut self, block: Range<usize>) -> Range<u64> {
        let start = self.end;
        self.end += block.len() as u64;
        self.blocks.push_back(block);
        start..self.end
    }

    pub fn write(&mut self, most_bytes: usize) -> io::Result<()> {
        let mut written = 0;
        while written < most_bytes
            && let Some(block) = self.blocks.front()
        {
            if let Some(failure) = &self.failure {
                return Err(io::Error::other(failure.clone()));
            }
            let appended = self.spool.append(&self.arena[block.clone()]);
            appended.inspect_err(|error| self.failure = Some(error.to_string()))?;
            written += block.len();
            self.blocks.pop_front();
        }
        if self.blocks.is_empty() {
            self.arena.truncate(self.kept_bytes);
            self.arena.shrink_to(self.kept_bytes);
        }
        Ok(())
    }
}
