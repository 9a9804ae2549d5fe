//! Places that threads name in any order, and that are read back in log order.

use std::io;
use std::sync::Mutex;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Place;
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
}

/// Records that follow one another in one batch.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Stretch {
    address: u64,
    first: u32,
    end: u32,
}

pub struct Picked {
    ranges: PlaceRanges,
    buckets: Mutex<Buckets>,
}

impl Picked {
    pub fn new(ranges: PlaceRanges, budget: &Budget) -> Self {
        Self {
            buckets: Mutex::new(Buckets::new(ranges.count(), budget)),
            ranges,
        }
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

    /// Each place comes once.
    pub fn into_places(self) -> impl Iterator<Item = io::Result<Place>> + Send {
        let buckets = self
            .buckets
            .into_inner()
            .expect("a panic has ended the run");
        let mut ranges = 0..buckets.count();
        let mut stretches = Vec::<Stretch>::new();
        let mut current = Stretch::default();
        std::iter::from_fn(move || {
            while current.first == current.end {
                match stretches.pop() {
                    Some(next) => current = next.after(current),
                    None => match descending(&buckets, ranges.next()?) {
                        Ok(loaded) => stretches = loaded,
                        Err(error) => return Some(Err(error)),
                    },
                }
            }
            current.first += 1;
            Some(Ok(Place::new(current.address, current.first as usize - 1)))
        })
    }
}

impl Stretch {
    /// What is left of this one once `earlier` has been read.
    fn after(self, earlier: Self) -> Self {
        if self.address != earlier.address {
            return self;
        }
        Self {
            first: self.first.max(earlier.end),
            end: self.end.max(earlier.end),
            ..self
        }
    }
}

fn descending(buckets: &Buckets, range: usize) -> io::Result<Vec<Stretch>> {
    let mut stretches = Vec::new();
    buckets.for_each_block(range, |block| {
        let pieces = block.chunks_exact(size_of::<Stretch>());
        stretches.extend(pieces.filter_map(|piece| Stretch::read_from_bytes(piece).ok()));
        Ok(())
    })?;
    stretches.sort_unstable_by(|a, b| b.cmp(a));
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
    pub fn add(&mut self, place: Place) {
        const MOST_HELD: usize = 1 << 14;
        self.count += 1;
        let address = place.address();
        let index = place.index() as u32;
        if let Some((_, last)) = self.held.last_mut()
            && last.address == address
            && last.end == index
        {
            last.end += 1;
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
            end: index + 1,
        };
        self.held
            .push((self.picked.ranges.index_of(address), stretch));
    }

    /// Returns how many places were added.
    pub fn finish(mut self) -> io::Result<u64> {
        self.flush()?;
        self.failure.map_or(Ok(self.count), Err)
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
