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
    /// The free part of each bucket's newest block. These lie apart from the rest, since cores take turns to push.
    free: Vec<Range<usize>>,
    /// The blocks of all buckets. One large allocation is far cheaper to touch than many small ones.
    arena: Vec<u8>,
    /// Where the last block ends.
    used: usize,
    memory: usize,
    backlog: Arc<Backlog>,
    has_spilled: bool,
}

#[derive(Default)]
struct Bucket {
    /// Where the newest block starts.
    start: usize,
    full: Vec<Range<usize>>,
    spilled: Vec<Range<u64>>,
}

impl Bucket {
    fn blocks(&self, free: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let newest = self.start..free.start;
        self.full.iter().cloned().chain([newest])
    }
}

impl Buckets {
    pub fn new(count: usize, budget: &Budget) -> Self {
        let buckets = std::iter::repeat_with(Bucket::default).take(count);
        Self {
            buckets: buckets.collect(),
            free: vec![0..0; count],
            arena: Vec::new(),
            used: 0,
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

    pub fn has_spilled(&self) -> bool {
        self.has_spilled
    }

    #[inline(always)]
    pub fn push(&mut self, bucket: usize, piece: &[u8]) -> io::Result<()> {
        if self.free[bucket].len() < piece.len() {
            self.add_block(bucket, piece.len())?;
        }
        let free = &mut self.free[bucket];
        self.arena[free.start..][..piece.len()].copy_from_slice(piece);
        free.start += piece.len();
        Ok(())
    }

    #[cold]
    fn add_block(&mut self, index: usize, needed: usize) -> io::Result<()> {
        let last_size = self.free[index].end - self.buckets[index].start;
        let fair_share = self.memory / (4 * self.count());
        let size = (2 * last_size).clamp(FIRST_BLOCK, LARGEST_BLOCK);
        let size = size.min(fair_share).max(needed);
        if self.used + size > self.memory {
            self.spill()?;
        }
        let block = self.allot(size);
        let (bucket, free) = (&mut self.buckets[index], &mut self.free[index]);
        if free.start > bucket.start {
            bucket.full.push(bucket.start..free.start);
        }
        bucket.start = block.start;
        *free = block;
        Ok(())
    }

    fn allot(&mut self, size: usize) -> Range<usize> {
        let block = self.used..self.used + size;
        if block.end > self.arena.len().max(SMALL_ARENA) {
            // The system gives such memory untouched.
            let mut large = vec![0; self.memory.max(block.end)];
            large[..self.used].copy_from_slice(&self.arena[..self.used]);
            self.arena = large;
        } else if block.end > self.arena.len() {
            self.arena.resize(block.end, 0);
        }
        self.used = block.end;
        block
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut unwritten = self.backlog.cleared()?;
        for (bucket, free) in self.buckets.iter_mut().zip(&mut self.free) {
            let mut spilled = std::mem::take(&mut bucket.spilled);
            for block in bucket.blocks(free).filter(|block| !block.is_empty()) {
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
            *free = 0..0;
        }
        self.used = 0;
        std::mem::swap(&mut self.arena, &mut unwritten.arena);
        let has_helpers = Arc::strong_count(&self.backlog) > 1;
        if !has_helpers {
            unwritten.write(usize::MAX)?;
            self.arena = std::mem::take(&mut unwritten.arena);
        } else if !self.has_spilled {
            // From now on one half of the memory is filled while the other is written.
            self.memory /= 2;
            unwritten.kept_bytes = self.memory;
        }
        self.has_spilled = true;
        Ok(())
    }

    /// In memory and spilled.
    pub fn bytes_in(&self, index: usize) -> u64 {
        let bucket = &self.buckets[index];
        let held = bucket
            .blocks(&self.free[index])
            .map(|block| block.len() as u64);
        let spilled = bucket.spilled.iter().map(|range| range.end - range.start);
        held.chain(spilled).sum()
    }

    /// Sorts buckets that were filled from outboxes.
    pub fn sort(&self, buckets: &[usize], budget: &Budget) -> io::Result<Sorter> {
        let mut sorter = Sorter::new(budget.clone());
        for &bucket in buckets {
            self.for_each_block(bucket, |block| sorter.push_pairs(block))?;
        }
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
        let (bucket, free) = (&self.buckets[bucket], &self.free[bucket]);
        let mut buffer = Vec::new();
        for range in &bucket.spilled {
            buffer.clear();
            self.backlog.read(range.clone(), &mut buffer)?;
            visit(&buffer)?;
        }
        bucket
            .blocks(free)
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
