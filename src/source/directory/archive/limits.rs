//! What an archive may cost.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

use anyhow::{Result, ensure};

const MAX_ENTRIES: u64 = 1_000_000;
const MAX_NAME_BYTES: u64 = 100 << 20;
/// Real logs shrink 3 to 50 times.
const MAX_RATIO: u64 = 500;
/// Up to here, any ratio is harmless.
const ALLOWANCE: u64 = 256 << 20;
/// Of each index's zeros, so much is not counted. A broker preallocates 10 MiB by default.
pub const FREE_PADDING: u64 = 128 << 20;
/// Kafka's positions are 32-bit.
pub const MAX_FILE_BYTES: u64 = 2 << 30;
/// Of what precedes one tar entry, such as its long name and its sparse map.
pub const MAX_HEADER_BYTES: u64 = 1 << 20;

pub struct Budget<'a> {
    /// A pipe does not tell.
    archive_bytes: Option<u64>,
    progress: &'a dyn Fn(u64, u64),
    read: Cell<u64>,
    unpacked: Cell<u64>,
    names: Cell<(u64, u64)>,
}

impl<'a> Budget<'a> {
    pub fn new(archive_bytes: Option<u64>, progress: &'a dyn Fn(u64, u64)) -> Self {
        Self {
            archive_bytes,
            progress,
            read: 0.into(),
            unpacked: 0.into(),
            names: Cell::default(),
        }
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.unpacked
            .update(|unpacked| unpacked.saturating_add(bytes));
        ensure!(
            self.unpacked.get()
                <= ALLOWANCE + MAX_RATIO * self.archive_bytes.unwrap_or(self.read.get()),
            "the archive unpacks to more than the limit of {} MiB plus {MAX_RATIO} times its size, as a bomb does; \
             if you trust it, unpack it yourself",
            ALLOWANCE >> 20
        );
        Ok(())
    }

    pub fn name(&self, length: usize) -> Result<()> {
        self.names
            .update(|(count, bytes)| (count + 1, bytes + length as u64));
        let (count, bytes) = self.names.get();
        ensure!(
            count <= MAX_ENTRIES && bytes <= MAX_NAME_BYTES,
            "the archive has more than the limit of {MAX_ENTRIES} entries or {} MiB of names",
            MAX_NAME_BYTES >> 20
        );
        Ok(())
    }

    pub fn counting<R>(&self, input: R) -> Counting<'_, R> {
        Counting {
            input,
            budget: self,
        }
    }
}

impl Drop for Budget<'_> {
    fn drop(&mut self) {
        (self.progress)(0, 0);
    }
}

/// Reads the archive's own bytes.
pub struct Counting<'a, R> {
    input: R,
    budget: &'a Budget<'a>,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (
            length,
            Budget {
                read,
                progress,
                archive_bytes,
                ..
            },
        ) = (self.input.read(buffer)?, self.budget);
        read.update(|read| read + length as u64);
        progress(read.get(), archive_bytes.unwrap_or(0));
        Ok(length)
    }
}

impl<R: Seek> Seek for Counting<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.input.seek(position)
    }
}
