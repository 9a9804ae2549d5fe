//! The keys of a file with their lines, kept for a second look.

use std::io;
use std::ops::Range;

use crate::format::{Cursor, put_uvarint};
use crate::spill::{Budget, Spool};

const BLOCK_BYTES: usize = 256 << 10;

pub struct Keys {
    spool: Spool,
    /// Each block's place in the spool, and the line before its first.
    blocks: Vec<(Range<u64>, u64)>,
    /// The last block: for each key, how many lines on it is, its length and its bytes.
    recent: Vec<u8>,
    line_before_recent: u64,
    line: u64,
    pub count: u64,
}

impl Keys {
    pub fn new(budget: &Budget) -> Self {
        let spool = Spool::new(budget.share(32));
        Self {
            spool,
            blocks: Vec::new(),
            recent: Vec::new(),
            line_before_recent: 0,
            line: 0,
            count: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, line: u64, key: &[u8]) -> io::Result<()> {
        put_uvarint(&mut self.recent, line - self.line);
        put_uvarint(&mut self.recent, key.len() as u64);
        self.recent.extend_from_slice(key);
        (self.line, self.count) = (line, self.count + 1);
        if self.recent.len() >= BLOCK_BYTES {
            self.blocks.push((
                self.spool.append(&self.recent)?,
                std::mem::replace(&mut self.line_before_recent, line),
            ));
            self.recent.clear();
        }
        Ok(())
    }

    pub fn blocks(&self) -> Range<usize> {
        0..self.blocks.len() + 1
    }

    /// Visits each key of a block with the number of its line, in order.
    #[inline]
    pub fn for_each(
        &self,
        block: usize,
        mut visit: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        let (mut cursor, mut line) = match self.blocks.get(block) {
            Some((range, line)) => {
                self.spool.read(range.clone(), &mut bytes)?;
                (Cursor(&bytes), *line)
            }
            None => (Cursor(&self.recent), self.line_before_recent),
        };
        while let (Ok(step), Ok(length)) = (cursor.uvarint(), cursor.uvarint()) {
            line += step;
            visit(
                line,
                cursor.take(length as usize).map_err(io::Error::other)?,
            )?;
        }
        Ok(())
    }
}
