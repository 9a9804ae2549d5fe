//! A stable external sort of keys with values.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Budget, Spool, SpoolReader};

pub struct Sorter {
    memory: usize,
    /// Each pair as its key's length, its key and its value.
    pairs: Vec<u8>,
    index: Vec<Slot>,
    spool: Spool,
    runs: Vec<Range<u64>>,
}

struct Slot {
    prefix: Prefix,
    start: u32,
    end: u32,
}

/// A key's first 23 bytes and its length up to 24, which settle most comparisons without a cache miss.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Prefix(u64, u64, u64);

impl Prefix {
    fn of(key: &[u8]) -> Self {
        let (mut words, length) = ([[0; 8]; 3], key.len().min(23));
        words.as_flattened_mut()[..length].copy_from_slice(&key[..length]);
        words[2][7] = key.len().min(24) as u8;
        let [a, b, c] = words.map(u64::from_be_bytes);
        Self(a, b, c)
    }

    #[inline]
    fn compare<'a>(self, other: Self, pairs: impl FnOnce() -> [&'a [u8]; 2]) -> Ordering {
        match self.cmp(&other) {
            Ordering::Equal if self.2 as u8 == 24 => {
                let [a, b] = pairs().map(|pair| split(pair).0);
                a.cmp(b)
            }
            settled => settled,
        }
    }
}

#[inline]
fn split(pair: &[u8]) -> (&[u8], &[u8]) {
    let (length, rest) = pair
        .split_first_chunk()
        .expect("a pair starts with its key's length");
    rest.split_at(u32::from_le_bytes(*length) as usize)
}

impl Sorter {
    pub fn new(budget: Budget) -> Self {
        let spool = Spool::new(budget.share(16));
        Self {
            memory: budget.bytes,
            pairs: Vec::new(),
            index: Vec::new(),
            spool,
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        let start = self.begin_pair(key);
        self.pairs.extend_from_slice(value);
        self.end_pair(key, start)
    }

    /// Pushes a value that [`Sorted::next_item`] returns.
    pub fn push_item(&mut self, key: &[u8], item: &impl Serialize) -> io::Result<()> {
        let start = self.begin_pair(key);
        super::append(&mut self.pairs, item);
        self.end_pair(key, start)
    }

    fn begin_pair(&mut self, key: &[u8]) -> u32 {
        let start = self.pairs.len() as u32;
        self.pairs
            .extend_from_slice(&(key.len() as u32).to_le_bytes());
        self.pairs.extend_from_slice(key);
        start
    }

    fn end_pair(&mut self, key: &[u8], start: u32) -> io::Result<()> {
        self.index.push(Slot {
            prefix: Prefix::of(key),
            start,
            end: self.pairs.len() as u32,
        });
        if self.pairs.len() + self.index.len() * size_of::<Slot>() > self.memory {
            self.end_run()
        } else {
            Ok(())
        }
    }

    fn end_run(&mut self) -> io::Result<()> {
        let pair = |slot: &Slot| &self.pairs[slot.start as usize..slot.end as usize];
        self.index.sort_unstable_by(|a, b| {
            a.prefix
                .compare(b.prefix, || [pair(a), pair(b)])
                .then(a.start.cmp(&b.start))
        });
        let start = self.spool.end();
        self.index
            .drain(..)
            .try_for_each(|slot| self.spool.append_frame(&[pair(&slot)]))?;
        self.runs.push(start..self.spool.end());
        self.pairs.clear();
        Ok(())
    }

    /// The pairs by key, and equal keys as they were pushed.
    pub fn sorted(&mut self) -> io::Result<Sorted<'_>> {
        self.end_run()?;
        self.pairs = Vec::new();
        self.index = Vec::new();
        self.merged()
    }

    /// Takes over the pairs of another sorter, which a worker has sorted meanwhile.
    pub fn absorb(&mut self, other: &Self) -> io::Result<()> {
        for run in other.runs.iter().filter(|run| !run.is_empty()) {
            let start = self.spool.end();
            self.spool.append_from(&other.spool, run.clone())?;
            self.runs.push(start..self.spool.end());
        }
        Ok(())
    }

    /// As [`Self::sorted`], for a sorter that has been sorted or has only absorbed others.
    pub fn merged(&self) -> io::Result<Sorted<'_>> {
        let mut heap = BinaryHeap::new();
        for (order, range) in self.runs.iter().enumerate() {
            let mut run = Box::new(Run {
                prefix: Prefix(0, 0, 0),
                order,
                reader: self.spool.reader(range.clone()),
            });
            if run.advance()? {
                heap.push(run);
            }
        }
        Ok(Sorted {
            heap,
            has_begun: false,
        })
    }
}

pub struct Sorted<'a> {
    heap: BinaryHeap<Box<Run<'a>>>,
    has_begun: bool,
}

impl Sorted<'_> {
    pub fn next_pair(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        if std::mem::replace(&mut self.has_begun, true)
            && let Some(mut least) = self.heap.peek_mut()
            && !least.advance()?
        {
            PeekMut::pop(least);
        }
        Ok(self.heap.peek().map(|least| split(least.reader.current())))
    }

    pub fn next_item<'a, T: Deserialize<'a>>(&'a mut self) -> io::Result<Option<(&'a [u8], T)>> {
        let Some((key, value)) = self.next_pair()? else {
            return Ok(None);
        };
        let item = postcard::from_bytes(value).map_err(io::Error::other)?;
        Ok(Some((key, item)))
    }
}

struct Run<'a> {
    prefix: Prefix,
    order: usize,
    reader: SpoolReader<'a>,
}

impl Run<'_> {
    fn advance(&mut self) -> io::Result<bool> {
        let Some(pair) = self.reader.next_frame()? else {
            return Ok(false);
        };
        self.prefix = Prefix::of(split(pair).0);
        Ok(true)
    }
}

/// Reversed, since the heap yields its greatest.
impl Ord for Run<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other
            .prefix
            .compare(self.prefix, || {
                [other.reader.current(), self.reader.current()]
            })
            .then(other.order.cmp(&self.order))
    }
}

impl PartialOrd for Run<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Run<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_stable_sort_whether_or_not_it_spills() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut key = || {
            [
                vec![7; random.usize(..26)],
                (0..random.usize(..3)).map(|_| random.u8(..2)).collect(),
            ]
            .concat()
        };
        let pairs: Vec<_> = (0..3000u32)
            .map(|order| (key(), order.to_be_bytes().to_vec()))
            .collect();
        for bytes in [0, 5000, 1 << 24] {
            let mut sorter = Sorter::new(Budget {
                directory: std::env::temp_dir(),
                bytes,
            });
            pairs
                .iter()
                .for_each(|(key, value)| sorter.push(key, value).unwrap());
            let (mut sorted, mut expected) = (sorter.sorted().unwrap(), pairs.clone());
            expected.sort();
            for (key, value) in &expected {
                assert_eq!(sorted.next_pair().unwrap(), Some((&key[..], &value[..])));
            }
            assert_eq!(sorted.next_pair().unwrap(), None);
        }
    }
}
