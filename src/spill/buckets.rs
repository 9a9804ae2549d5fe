//! Pieces of bytes that are dealt into buckets, so that each bucket can be worked on by itself.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{Backlog, Budget, Sorter, Spool, pairs};

/// A bucket's first block, so that small inputs stay small. Each further one is twice as large, up to the largest.
const FIRST_BLOCK: usize = 128;
/// It is no multiple of a page, or the ends of all buckets would compete for a few cache lines.
const LARGEST_BLOCK: usize = 8000;
/// Beyond this, the memory is reserved at once and never copied.
const SMALL_ARENA: usize = 1 << 20;

/// A bucket that has spilled is read back in pieces that fit a cache.
const LARGEST_READ: u64 = 256 << 10;

pub struct Buckets {
    buckets: Vec<Bucket>,
    /// The blocks of all buckets. One large allocation is far cheaper to touch than many small ones.
    arena: Vec<u8>,
    memory: usize,
    backlog: Arc<Backlog>,
    has_spilled: bool,
}

#[derive(Default)]
struct Bucket {
    /// Where the newest block starts, and the part of it that is still free.
    start: usize,
    free: Range<usize>,
    full: Vec<Range<usize>>,
    spilled: Vec<Range<u64>>,
}

impl Bucket {
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let newest = self.start..self.free.start;
        self.full.iter().cloned().chain([newest])
    }
}

impl Buckets {
    pub fn new(count: usize, budget: &Budget) -> Self {
        let buckets = std::iter::repeat_with(Bucket::default).take(count);
        Self {
            buckets: buckets.collect(),
            arena: Vec::new(),
            memory: budget.bytes,
            backlog: Arc::new(Backlog::new(Spool::new(budget.share(128)))),
            has_spilled: false,
        }
    }

    /// For as long as someone holds this, spilled blocks wait for their [`Backlog::help`].
    pub fn backlog(&self) -> Arc<Backlog> {
        Arc::clone(&self.backlog)
    }

    pub fn count(&self) -> usize {
        self.buckets.len()
    }

    #[inline(always)]
    pub fn push(&mut self, bucket: usize, piece: &[u8]) -> io::Result<()> {
        if self.buckets[bucket].free.len() < piece.len() {
            self.add_block(bucket, piece.len())?;
        }
        let free = &mut self.buckets[bucket].free;
        self.arena[free.start..][..piece.len()].copy_from_slice(piece);
        free.start += piece.len();
        Ok(())
    }

    #[cold]
    fn add_block(&mut self, bucket: usize, needed: usize) -> io::Result<()> {
        let last = &self.buckets[bucket];
        let fair_share = self.memory / (4 * self.count());
        let size = (2 * (last.free.end - last.start)).clamp(FIRST_BLOCK, LARGEST_BLOCK);
        let size = size.min(fair_share).max(needed);
        if self.arena.len() + size > self.memory {
            self.spill()?;
        }
        let start = self.arena.len();
        if start + size > SMALL_ARENA {
            self.arena.reserve_exact(self.memory.saturating_sub(start));
        }
        self.arena.resize(start + size, 0);
        let bucket = &mut self.buckets[bucket];
        if bucket.free.start > bucket.start {
            bucket.full.push(bucket.start..bucket.free.start);
        }
        bucket.start = start;
        bucket.free = start..start + size;
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut unwritten = self.backlog.cleared()?;
        for bucket in &mut self.buckets {
            let mut spilled = std::mem::take(&mut bucket.spilled);
            for block in bucket.blocks().filter(|block| !block.is_empty()) {
                let range = unwritten.add(block);
                match spilled.last_mut() {
                    Some(last)
                        if last.end == range.start && last.end - last.start < LARGEST_READ =>
                    {
                        last.end = range.end
                    }
                    _ => spilled.push(range),
                }
            }
            bucket.spilled = spilled;
            bucket.full.clear();
            bucket.start = 0;
            bucket.free = 0..0;
        }
        std::mem::swap(&mut self.arena, &mut unwritten.arena);
        let has_helpers = Arc::strong_count(&self.backlog) > 1;
        let is_first = !std::mem::replace(&mut self.has_spilled, true);
        if is_first || !has_helpers {
            unwritten.write(usize::MAX)?;
            self.arena = std::mem::take(&mut unwritten.arena);
        }
        self.arena.clear();
        if is_first && has_helpers {
            // From now on one half of the memory is filled while the other is written.
            self.memory /= 2;
            self.arena.shrink_to(self.memory);
        }
        Ok(())
    }

    /// Sorts a bucket that was filled from outboxes.
    pub fn sort(&self, bucket: usize, budget: &Budget) -> io::Result<Sorter> {
        let mut sorter = Sorter::new(budget.clone());
        self.for_each_block(bucket, |block| sorter.push_pairs(block))?;
        sorter.sort()?;
        Ok(sorter)
    }

    /// Visits a bucket in blocks of whole pieces, in the order in which they were pushed.
    #[inline]
    pub fn for_each_block(
        &self,
        bucket: usize,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let bucket = &self.buckets[bucket];
        let mut buffer = Vec::new();
        for range in &bucket.spilled {
            buffer.clear();
            self.backlog.read(range.clone(), &mut buffer)?;
            visit(&buffer)?;
        }
        bucket
            .blocks()
            .try_for_each(|block| visit(&self.arena[block]))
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
    /// Adds a key with a value, for [`Buckets::sort`].
    #[inline]
    pub fn push(&mut self, bucket: usize, key: &[u8], item: &impl serde::Serialize) {
        pairs::append(&mut self.bytes, key, item);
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

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(directory: std::path::PathBuf) -> Budget {
        Budget {
            directory,
            bytes: 4096,
        }
    }

    #[test]
    fn each_bucket_keeps_its_order_however_much_is_helped() {
        let mut random = fastrand::Rng::with_seed(1);
        for help_every in [None, Some(1), Some(700), Some(u32::MAX)] {
            let mut buckets = Buckets::new(5, &budget(std::env::temp_dir()));
            let backlog = help_every.map(|every| (buckets.backlog(), every));
            let mut expected = vec![Vec::new(); 5];
            for number in 1..9000u32 {
                let bucket = random.usize(..5);
                buckets.push(bucket, &number.to_le_bytes()).unwrap();
                expected[bucket].extend(number.to_le_bytes());
                if let Some((backlog, every)) = &backlog
                    && number % every == 0
                {
                    backlog.help();
                }
            }
            for (bucket, expected) in expected.iter().enumerate() {
                let mut read = Vec::new();
                let visit = |block: &[u8]| {
                    read.extend_from_slice(block);
                    Ok(())
                };
                buckets.for_each_block(bucket, visit).unwrap();
                assert_eq!(&read, expected);
            }
        }
    }

    #[test]
    fn a_failure_that_a_helper_meets_is_not_lost() {
        let folder = tempfile::tempdir().unwrap();
        let directory = folder.path().join("late");
        let backlog = Backlog::new(Spool::new(budget(directory.clone())));
        let mut unwritten = backlog.cleared().unwrap();
        unwritten.arena = vec![1; 5000];
        let range = unwritten.add(0..5000);
        drop(unwritten);
        backlog.help();
        std::fs::create_dir(directory).unwrap();
        let error = backlog.read(range, &mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("cannot spill"));
    }
}
