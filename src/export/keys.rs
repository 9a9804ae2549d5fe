//! The keys of an export with their rows, kept for a second look.

use std::io;
use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes, LittleEndian, U32, U64, Unaligned};

use crate::spill::{Budget, Spool};

const BLOCK_BYTES: usize = 256 << 10;

/// The keys in the order of the export. Each is known by its number in that order, from 0.
pub struct Keys {
    spool: Spool,
    sealed: Vec<Sealed>,
    /// The block that is being filled.
    last: Block,
}

/// Where the two parts of a full block lie in the spool.
struct Sealed {
    first: u64,
    entries: Range<u64>,
    text: Range<u64>,
}

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct Entry {
    row: U64<LittleEndian>,
    /// Where the key ends in the block's text.
    end: U32<LittleEndian>,
}

/// Some keys that follow one another.
#[derive(Clone, Default)]
pub struct Block {
    first: u64,
    entries: Vec<u8>,
    text: Vec<u8>,
}

impl Block {
    fn entries(&self) -> &[Entry] {
        <[Entry]>::ref_from_bytes(&self.entries).expect("a block holds whole entries")
    }

    /// The numbers of its keys.
    pub fn numbers(&self) -> Range<u64> {
        self.first..self.first + (self.entries.len() / size_of::<Entry>()) as u64
    }

    /// The key with one of those numbers.
    #[inline]
    pub fn key(&self, number: u64) -> &[u8] {
        let entries = self.entries();
        let index = (number - self.first) as usize;
        let start = entries[..index].last().map_or(0, |entry| entry.end.get());
        &self.text[start as usize..entries[index].end.get() as usize]
    }

    /// The row that holds that key, for [`Files::locate`](super::Files::locate).
    pub fn row(&self, number: u64) -> u64 {
        self.entries()[(number - self.first) as usize].row.get()
    }
}

impl Keys {
    pub(super) fn new(budget: &Budget) -> Self {
        Self {
            spool: Spool::new(budget.share(32)),
            sealed: Vec::new(),
            last: Block::default(),
        }
    }

    pub fn count(&self) -> u64 {
        self.last.numbers().end
    }

    #[inline]
    pub(super) fn add(&mut self, row: u64, key: &[u8]) -> io::Result<()> {
        let block = &mut self.last;
        block.text.extend_from_slice(key);
        let entry = Entry {
            row: row.into(),
            end: u32::try_from(block.text.len())
                .map_err(io::Error::other)?
                .into(),
        };
        block.entries.extend_from_slice(entry.as_bytes());
        if block.text.len() + block.entries.len() >= BLOCK_BYTES {
            self.sealed.push(Sealed {
                first: block.first,
                entries: self.spool.append(&block.entries)?,
                text: self.spool.append(&block.text)?,
            });
            block.first = block.numbers().end;
            block.entries.clear();
            block.text.clear();
        }
        Ok(())
    }

    /// Makes `block` the one that holds the key with this number, unless it already is.
    #[inline]
    pub fn load(&self, number: u64, block: &mut Block) -> io::Result<()> {
        if block.numbers().contains(&number) {
            return Ok(());
        }
        if number >= self.last.first {
            block.clone_from(&self.last);
            return Ok(());
        }
        let after = self.sealed.partition_point(|sealed| sealed.first <= number);
        let sealed = &self.sealed[after - 1];
        block.first = sealed.first;
        block.entries.clear();
        block.text.clear();
        self.spool
            .read(sealed.entries.clone(), &mut block.entries)?;
        self.spool.read(sealed.text.clone(), &mut block.text)
    }
}
