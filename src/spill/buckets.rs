//! Pieces of bytes that are dealt into buckets, so that each bucket can be worked on by itself.

use std::io;
use std::ops::Range;

use super::{Budget, Spool};

/// A bucket's first allocation. Small inputs stay small.
const FIRST_BYTES: usize = 1 << 10;

pub struct Buckets {
    buckets: Vec<Bucket>,
    /// What each bucket may keep in memory.
    block_bytes: usize,
    spool: Spool,
}

#[derive(Default)]
struct Bucket {
    recent: Vec<u8>,
    spilled: Vec<Range<u64>>,
}

impl Buckets {
    pub fn new(count: usize, budget: &Budget) -> Self {
        let buckets = std::iter::repeat_with(Bucket::default).take(count);
        Self {
            buckets: buckets.collect(),
            block_bytes: budget.bytes / count,
            spool: Spool::new(budget.share(2 * count)),
        }
    }

    pub fn count(&self) -> usize {
        self.buckets.len()
    }

    #[inline]
    pub fn push(&mut self, bucket: usize, piece: &[u8]) -> io::Result<()> {
        let recent = &self.buckets[bucket].recent;
        if recent.capacity() - recent.len() < piece.len() {
            self.make_room(bucket, piece.len())?;
        }
        self.buckets[bucket].recent.extend_from_slice(piece);
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, bucket: usize, needed: usize) -> io::Result<()> {
        let Bucket { recent, spilled } = &mut self.buckets[bucket];
        if !recent.is_empty() && recent.len() + needed > self.block_bytes {
            spilled.push(self.spool.append(recent)?);
            recent.clear();
        }
        // A large bucket is copied once, and not at every doubling.
        let capacity = match recent.capacity() {
            0 => self.block_bytes.min(FIRST_BYTES),
            _ => self.block_bytes,
        };
        recent.reserve_exact(capacity.saturating_sub(recent.len()).max(needed));
        Ok(())
    }

    /// Visits a bucket in blocks of whole pieces, in the order in which they were pushed.
    #[inline]
    pub fn for_each_block(
        &self,
        bucket: usize,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Bucket { recent, spilled } = &self.buckets[bucket];
        let mut block = Vec::new();
        for range in spilled {
            block.clear();
            self.spool.read(range.clone(), &mut block)?;
            visit(&block)?;
        }
        visit(recent)
    }
}

/// What one thread has for the buckets, until it is its turn to push.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
}

struct Piece {
    bucket: u32,
    end: u32,
}

impl Outbox {
    /// Adds a value that [`items`] returns.
    #[inline]
    pub fn push(&mut self, bucket: usize, item: &impl serde::Serialize) {
        append(&mut self.bytes, item);
        self.pieces.push(Piece {
            bucket: bucket as u32,
            end: self.bytes.len() as u32,
        });
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn move_to(&mut self, buckets: &mut Buckets) -> io::Result<()> {
        let mut start = 0;
        for Piece { bucket, end } in self.pieces.drain(..) {
            buckets.push(bucket as usize, &self.bytes[start..end as usize])?;
            start = end as usize;
        }
        self.bytes.clear();
        Ok(())
    }
}

/// Appends a value that [`items`] returns.
#[inline]
pub fn append(bytes: &mut Vec<u8>, item: &impl serde::Serialize) {
    let extended = postcard::to_extend(item, std::mem::take(bytes));
    *bytes = extended.expect("plain data can always be written to memory");
}

/// The values that were appended one after another.
pub fn items<'a, T: serde::Deserialize<'a>>(
    mut bytes: &'a [u8],
) -> impl Iterator<Item = io::Result<T>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let taken = postcard::take_from_bytes(std::mem::take(&mut bytes));
        Some(taken.map_err(io::Error::other).map(|(item, rest)| {
            bytes = rest;
            item
        }))
    })
}
