//! Places that threads name in any order, and that are read back in log order.

use std::cmp::Reverse;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Place, Tag};
use crate::spill::{Buckets, Budget};

/// Cuts the log into stretches that can each be sorted in memory.
#[derive(Clone)]
pub struct PlaceRanges {
    /// Where each but the first begins. All records of a batch lie in one.
    addresses: Vec<u64>,
}

impl PlaceRanges {
    pub(super) fn new(milestones: Vec<Place>) -> Self {
        /// With more, each would spill in blocks too small to be worth a write.
        const MOST: usize = 4096;
        let stride = milestones.len().div_ceil(MOST).max(1);
        let milestones = milestones.into_iter().step_by(stride);
        let mut addresses: Vec<_> = milestones.map(Place::address).collect();
        addresses.sort_unstable();
        Self { addresses }
    }

    pub fn count(&self) -> usize {
        self.addresses.len() + 1
    }

    #[inline]
    pub fn index_of(&self, address: u64) -> usize {
        self.addresses.partition_point(|start| *start <= address)
    }

    /// The same, and quicker where the address lies in the range `last` or in the next.
    #[inline]
    fn index_near(&self, last: usize, address: u64) -> usize {
        let is_past = |index: usize| self.addresses.get(index).is_some_and(|end| *end <= address);
        match last == 0 || is_past(last - 1) {
            true if !is_past(last) => last,
            true if !is_past(last + 1) => last + 1,
            _ => self.index_of(address),
        }
    }
}

/// Records that follow one another in one batch.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Stretch {
    address: u64,
    first: u32,
    count: u16,
    /// The [`Tag`] of the hashes for which they were picked.
    tag: u16,
}

pub struct Picked {
    ranges: PlaceRanges,
    buckets: Mutex<Buckets>,
    count: AtomicU64,
}

impl Picked {
    pub fn new(ranges: PlaceRanges, budget: &Budget) -> Self {
        Self {
            buckets: Mutex::new(Buckets::new(ranges.count(), budget)),
            ranges,
            count: AtomicU64::new(0),
        }
    }

    pub fn ranges(&self) -> &PlaceRanges {
        &self.ranges
    }

    /// How many places were added.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// For one thread to add places with.
    pub fn picks(&self) -> Picks<'_> {
        Picks {
            picked: self,
            held: Vec::new(),
            count: 0,
            failure: None,
        }
    }

    /// Each place comes once, if it was picked for a tag that `is_wanted` accepts at its address.
    pub fn into_places(
        self,
        mut is_wanted: impl FnMut(u64, Tag) -> bool + Send,
    ) -> impl Iterator<Item = io::Result<Place>> + Send {
        let buckets = self
            .buckets
            .into_inner()
            .expect("a panic has ended the run");
        let mut ranges = 0..buckets.count();
        let mut stretches = Vec::<Stretch>::new();
        let mut address = 0;
        let mut indexes = 0..0;
        std::iter::from_fn(move || {
            loop {
                if let Some(index) = indexes.next() {
                    return Some(Ok(Place::new(address, index as usize)));
                }
                let Some(next) = stretches.pop() else {
                    match descending(&buckets, ranges.next()?, &mut is_wanted) {
                        Ok(loaded) => stretches = loaded,
                        Err(error) => return Some(Err(error)),
                    }
                    continue;
                };
                // Stretches overlap where a record was picked for several hashes.
                let done = if next.address == address {
                    indexes.end
                } else {
                    0
                };
                address = next.address;
                indexes = next.first.max(done)..next.end().max(done);
            }
        })
    }
}

impl Stretch {
    fn end(self) -> u32 {
        self.first + u32::from(self.count)
    }
}

fn descending(
    buckets: &Buckets,
    range: usize,
    mut is_wanted: impl FnMut(u64, Tag) -> bool,
) -> io::Result<Vec<Stretch>> {
    let mut stretches = Vec::new();
    buckets.for_each_block(range, |block| {
        let pieces = block.chunks_exact(size_of::<Stretch>());
        let all = pieces.filter_map(|piece| Stretch::read_from_bytes(piece).ok());
        stretches.extend(all.filter(|it| is_wanted(it.address, Tag::of(it.tag.into()))));
        Ok(())
    })?;
    stretches.sort_unstable_by_key(|it| Reverse(Place::new(it.address, it.first as usize)));
    Ok(stretches)
}

pub struct Picks<'a> {
    picked: &'a Picked,
    /// Each with the index of its range.
    held: Vec<(usize, Stretch)>,
    count: u64,
    failure: Option<io::Error>,
}

impl Picks<'_> {
    #[inline]
    pub fn add(&mut self, place: Place, tag: Tag) {
        const MOST_HELD: usize = 1 << 14;
        self.count += 1;
        let address = place.address();
        let index = place.index() as u32;
        let tag = tag.on(0) as u16;
        if let Some((_, last)) = self.held.last_mut()
            && last.address == address
            && last.end() == index
            && last.tag == tag
            && last.count < u16::MAX
        {
            last.count += 1;
            return;
        }
        if self.held.len() == MOST_HELD
            && let Err(error) = self.flush()
        {
            self.failure = Some(error);
        }
        let stretch = Stretch {
            address,
            first: index,
            count: 1,
            tag,
        };
        let last = self.held.last().map_or(0, |(range, _)| *range);
        let range = self.picked.ranges.index_near(last, address);
        self.held.push((range, stretch));
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.picked.count.fetch_add(self.count, Relaxed);
        self.failure.map_or(Ok(()), Err)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut buckets = self
            .picked
            .buckets
            .lock()
            .expect("a panic has ended the run");
        let mut held = self.held.drain(..);
        held.try_for_each(|(range, stretch)| buckets.push(range, stretch.as_bytes()))
    }
}
