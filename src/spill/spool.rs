//! Bytes that are appended, and read back by range.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Budget;

const READ_AHEAD: u64 = 64 << 10;

pub struct Spool {
    budget: Budget,
    file: Option<File>,
    written: u64,
    /// The bytes after those written.
    tail: Vec<u8>,
}

impl Spool {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            file: None,
            written: 0,
            tail: Vec::new(),
        }
    }

    /// Where the next byte will be.
    pub fn end(&self) -> u64 {
        self.written + self.tail.len() as u64
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let start = self.end();
        if self.tail.len() + bytes.len() <= self.budget.bytes {
            self.tail.extend_from_slice(bytes);
        } else {
            self.write_with(bytes).map_err(|error| {
                let directory = self.budget.directory.display();
                io::Error::other(format!(
                    "cannot spill to {directory}: {error}. Name a directory with free space in --temp-dir"
                ))
            })?;
        }
        Ok(start..self.end())
    }

    /// Appends one piece that [`SpoolReader::next_frame`] returns whole.
    pub fn append_frame(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.append(&(parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes())?;
        parts
            .iter()
            .try_for_each(|part| self.append(part).map(drop))
    }

    /// Appends a value that [`SpoolReader::next_item`] returns.
    pub fn append_item(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.append_frame(&[&postcard::to_stdvec(item).map_err(io::Error::other)?])
    }

    pub fn append_from(&mut self, other: &Self, range: Range<u64>) -> io::Result<()> {
        let mut block = Vec::new();
        for start in range.clone().step_by(READ_AHEAD as usize) {
            block.clear();
            other.read(start..range.end.min(start + READ_AHEAD), &mut block)?;
            self.append(&block)?;
        }
        Ok(())
    }

    fn write_with(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self
                .file
                .insert(tempfile::tempfile_in(&self.budget.directory)?),
        };
        #[cfg(windows)]
        io::Seek::seek(file, io::SeekFrom::End(0))?;
        file.write_all(&self.tail)?;
        file.write_all(bytes)?;
        self.written += (self.tail.len() + bytes.len()) as u64;
        self.tail.clear();
        Ok(())
    }

    /// Appends the bytes of `range` to `out`.
    pub fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        if let Some(file) = self.file.as_ref().filter(|_| range.start < self.written) {
            let start = out.len();
            out.resize(
                start + (range.end.min(self.written) - range.start) as usize,
                0,
            );
            read_exact_at(file, &mut out[start..], range.start)?;
        }
        let in_tail = |position: u64| position.saturating_sub(self.written) as usize;
        out.extend_from_slice(&self.tail[in_tail(range.start)..in_tail(range.end)]);
        Ok(())
    }

    pub fn reader(&self, range: Range<u64>) -> SpoolReader<'_> {
        SpoolReader {
            spool: self,
            unread: range,
            buffer: Vec::new(),
            taken: 0..0,
        }
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, position)
}

#[cfg(windows)]
fn read_exact_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
    let size = std::os::windows::fs::FileExt::seek_read(file, buffer, position)?;
    if size == buffer.len() {
        Ok(())
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

pub struct SpoolReader<'a> {
    spool: &'a Spool,
    unread: Range<u64>,
    buffer: Vec<u8>,
    taken: Range<usize>,
}

impl SpoolReader<'_> {
    /// The next `size` bytes, or none at the end.
    #[inline]
    pub fn take(&mut self, size: usize) -> io::Result<Option<&[u8]>> {
        if self.buffer.len() - self.taken.end < size {
            self.buffer.drain(..self.taken.end);
            self.taken = 0..0;
            let end = self
                .unread
                .end
                .min(self.unread.start + READ_AHEAD.max(size as u64));
            self.spool.read(
                std::mem::replace(&mut self.unread.start, end)..end,
                &mut self.buffer,
            )?;
            if self.buffer.len() < size {
                return Ok(None);
            }
        }
        self.taken = self.taken.end..self.taken.end + size;
        Ok(Some(self.current()))
    }

    #[inline]
    pub fn next_frame(&mut self) -> io::Result<Option<&[u8]>> {
        let Some(&[a, b, c, d]) = self.take(4)? else {
            return Ok(None);
        };
        self.take(u32::from_le_bytes([a, b, c, d]) as usize)
    }

    pub fn next_item<'a, T: Deserialize<'a>>(&'a mut self) -> io::Result<Option<T>> {
        let item = self.next_frame()?.map(postcard::from_bytes);
        item.transpose().map_err(io::Error::other)
    }

    /// What was taken last.
    #[inline]
    pub fn current(&self) -> &[u8] {
        &self.buffer[self.taken.clone()]
    }
}
