//! A stable external sort of keys with values.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pairs::{self, Pair};
use super::{Budget, Spool, SpoolReader};

pub struct Sorter {
    memory: usize,
    /// The newest pairs. They stay here if no earlier ones have moved to the spool.
    pairs: Vec<u8>,
    /// Where each of them starts, once they are sorted.
    order: Vec<u32>,
    spool: Spool,
    runs: Vec<Range<u64>>,
}

impl Sorter {
    pub fn new(budget: Budget) -> Self {
        Self {
            // To sort a pair can take as many bytes again as the pair has.
            memory: budget.bytes / 2,
            pairs: Vec::new(),
            order: Vec::new(),
            spool: Spool::new(budget.share(16)),
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        pairs::append_with(&mut self.pairs, key, |pairs| pairs.extend_from_slice(value));
        self.keep_within_memory()
    }

    /// Pushes a value that [`Sorted::next_item`] returns.
    pub fn push_item(&mut self, key: &[u8], item: &impl Serialize) -> io::Result<()> {
        pairs::append(&mut self.pairs, key, item);
        self.keep_within_memory()
    }

    pub(super) fn push_pairs(&mut self, pairs: &[u8]) -> io::Result<()> {
        self.pairs.extend_from_slice(pairs);
        self.keep_within_memory()
    }

    #[inline]
    fn keep_within_memory(&mut self) -> io::Result<()> {
        self.order.clear();
        if self.pairs.len() > self.memory {
            self.end_run()?;
        }
        Ok(())
    }

    fn end_run(&mut self) -> io::Result<()> {
        let order = pairs::order(&self.pairs);
        self.runs
            .push(write_run(&self.pairs, &order, &mut self.spool)?);
        self.pairs.clear();
        Ok(())
    }

    /// Does the work that [`Self::merged`] needs.
    pub fn sort(&mut self) -> io::Result<()> {
        if !self.runs.is_empty() {
            self.end_run()?;
            self.pairs = Vec::new();
        } else if self.order.is_empty() {
            self.order = pairs::order(&self.pairs);
        }
        Ok(())
    }

    /// The pairs by key, and equal keys as they were pushed.
    pub fn sorted(&mut self) -> io::Result<Sorted<'_>> {
        self.sort()?;
        self.merged()
    }

    /// Takes over the pairs of another sorter, which a worker has sorted meanwhile.
    pub fn absorb(&mut self, other: &Self) -> io::Result<()> {
        for run in &other.runs {
            let start = self.spool.end();
            self.spool.append_from(&other.spool, run.clone())?;
            self.runs.push(start..self.spool.end());
        }
        self.runs
            .push(write_run(&other.pairs, &other.order, &mut self.spool)?);
        Ok(())
    }

    /// As [`Self::sorted`], for a sorter that has been sorted or has only absorbed others.
    pub fn merged(&self) -> io::Result<Sorted<'_>> {
        let mut heap = BinaryHeap::new();
        for (order, range) in self.runs.iter().enumerate() {
            let mut run = Run {
                prefix: [0; 3],
                order,
                reader: Box::new(self.spool.reader(range.clone())),
            };
            if run.advance()? {
                heap.push(run);
            }
        }
        Ok(Sorted {
            pairs: &self.pairs,
            order: self.order.iter(),
            heap,
            has_begun: false,
        })
    }
}

fn write_run(pairs: &[u8], order: &[u32], spool: &mut Spool) -> io::Result<Range<u64>> {
    let start = spool.end();
    for &at in order {
        spool.append_frame(&[Pair::first_in(&pairs[at as usize..]).whole])?;
    }
    Ok(start..spool.end())
}

/// The pairs lie either all in memory, or all in runs.
pub struct Sorted<'a> {
    pairs: &'a [u8],
    order: std::slice::Iter<'a, u32>,
    heap: BinaryHeap<Run<'a>>,
    has_begun: bool,
}

impl Sorted<'_> {
    #[inline]
    pub fn next_pair(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        let pair = match self.order.next() {
            Some(&at) => Some(Pair::first_in(&self.pairs[at as usize..])),
            None => self.next_in_runs()?,
        };
        Ok(pair.map(|pair| (pair.key, pair.value)))
    }

    fn next_in_runs(&mut self) -> io::Result<Option<Pair<'_>>> {
        if std::mem::replace(&mut self.has_begun, true)
            && let Some(mut least) = self.heap.peek_mut()
            && !least.advance()?
        {
            PeekMut::pop(least);
        }
        Ok(self.heap.peek().map(|least| least.pair()))
    }

    #[inline]
    pub fn next_item<'a, T: Deserialize<'a>>(&'a mut self) -> io::Result<Option<(&'a [u8], T)>> {
        let Some((key, value)) = self.next_pair()? else {
            return Ok(None);
        };
        let item = postcard::from_bytes(value).map_err(io::Error::other)?;
        Ok(Some((key, item)))
    }
}

struct Run<'a> {
    /// The start of the current key, padded with zeros. It settles most comparisons without a cache miss.
    prefix: [u64; 3],
    order: usize,
    reader: Box<SpoolReader<'a>>,
}

impl Run<'_> {
    /// Returns whether there is another pair.
    fn advance(&mut self) -> io::Result<bool> {
        let Some(frame) = self.reader.next_frame()? else {
            return Ok(false);
        };
        let key = Pair::first_in(frame).key;
        let mut words = [[0; 8]; 3];
        let length = key.len().min(size_of_val(&words));
        words.as_flattened_mut()[..length].copy_from_slice(&key[..length]);
        self.prefix = words.map(u64::from_be_bytes);
        Ok(true)
    }

    #[inline]
    fn pair(&self) -> Pair<'_> {
        Pair::first_in(self.reader.current())
    }
}

/// Reversed, since the heap yields its greatest.
impl Ord for Run<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let in_full = || (other.pair().key, other.order).cmp(&(self.pair().key, self.order));
        other.prefix.cmp(&self.prefix).then_with(in_full)
    }
}

impl PartialOrd for Run<'_> {
    #[inline]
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
