//! Key hashes, split by their first bits into shares that each fit in a cache.

use std::io;
use std::ops::Range;
use std::sync::Mutex;

use super::Place;
use crate::parallel;
use crate::scan::Settings;
use crate::spill::{Budget, Sorter, Spool};

const BUCKETS: usize = 256;
/// A bucket with more hashes than this is looked at in several rounds.
const SHARE_SIZE: usize = 1 << 19;

/// A key's hash, and where its record is.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// The bucket stands for the hash's first byte, which leaves room for the place.
    packed: [u8; 16],
    bucket: u8,
}

impl Fingerprint {
    #[inline]
    pub fn new(hash: u64, place: Place) -> Self {
        Self {
            packed: (u128::from(hash) << Place::BITS | place.0).to_le_bytes(),
            bucket: (hash >> 56) as u8,
        }
    }
}

#[derive(Default)]
struct Bucket {
    recent: Vec<[u8; 16]>,
    spilled: Vec<Range<u64>>,
}

pub struct Fingerprints {
    buckets: Vec<Bucket>,
    block: usize,
    count: usize,
    spool: Spool,
}

impl Fingerprints {
    pub fn new(budget: &Budget) -> Self {
        let buckets = std::iter::repeat_with(Bucket::default)
            .take(BUCKETS)
            .collect();
        Self {
            buckets,
            block: (budget.bytes / BUCKETS / 16).max(1),
            count: 0,
            spool: Spool::new(budget.share(BUCKETS * 2)),
        }
    }

    pub fn extend(&mut self, fingerprints: &[Fingerprint]) -> io::Result<()> {
        self.count += fingerprints.len();
        for fingerprint in fingerprints {
            let bucket = &mut self.buckets[usize::from(fingerprint.bucket)];
            if bucket.recent.len() == bucket.recent.capacity() {
                if bucket.recent.len() >= self.block {
                    bucket
                        .spilled
                        .push(self.spool.append(bucket.recent.as_flattened())?);
                    bucket.recent.clear();
                }
                // Small logs stay small; large ones are copied once, not at every doubling.
                bucket
                    .recent
                    .reserve_exact(if bucket.recent.capacity() == 0 {
                        64.min(self.block)
                    } else {
                        self.block - bucket.recent.len()
                    });
            }
            bucket.recent.push(fingerprint.packed);
        }
        Ok(())
    }

    /// Offers each share to `pick`, in parallel, and collects the places that it names, for [`Places::read`](super::Places::read).
    ///
    /// Equal hashes are always in one share. Each thread has its own `L`, for a table that it reuses.
    pub fn select<L: Default>(
        self,
        settings: &Settings,
        pick: impl Fn(&mut L, &Share<'_>, &mut dyn FnMut(Place)) -> io::Result<()> + Sync,
    ) -> io::Result<Sorter> {
        let picked = Mutex::new(Sorter::new(settings.spill.clone()));
        let flush = |places: &mut Vec<Place>| {
            let mut picked = picked.lock().expect("a panic has ended the run");
            places
                .drain(..)
                .try_for_each(|place| picked.push(&place.to_key(), &[]))
        };
        let rounds = (self.count / BUCKETS)
            .div_ceil(SHARE_SIZE)
            .next_power_of_two() as u64;
        let shares = self.buckets.iter().flat_map(|bucket| {
            (0..rounds)
                .map(|round| Share {
                    spool: &self.spool,
                    bucket,
                    round,
                    rounds,
                })
                .collect::<Vec<_>>()
        });
        let threads = settings.threads.min(self.count / 50_000 + 1).min(8);
        let work = |local: &mut L, share| {
            let (mut places, mut flushed) = (Vec::new(), Ok(()));
            pick(local, &share, &mut |place| {
                places.push(place);
                if places.len() == 1 << 16 {
                    flushed = std::mem::replace(&mut flushed, Ok(())).and(flush(&mut places));
                }
            })?;
            flushed.and(flush(&mut places))
        };
        parallel::ordered(shares, threads, work, |_, result| result)?;
        Ok(picked.into_inner().expect("a panic has ended the run"))
    }
}

/// The fingerprints of some of the hashes.
pub struct Share<'a> {
    spool: &'a Spool,
    bucket: &'a Bucket,
    round: u64,
    rounds: u64,
}

impl Share<'_> {
    /// Visits each hash and place, in the order in which they were added. It may be called again.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(u64, Place)) -> io::Result<()> {
        let mut visit_all = |block: &[[u8; 16]]| {
            for packed in block.iter().copied().map(u128::from_le_bytes) {
                let hash = (packed >> Place::BITS) as u64;
                if hash & (self.rounds - 1) == self.round {
                    visit(hash, Place(packed & ((1 << Place::BITS) - 1)));
                }
            }
        };
        let mut block = Vec::new();
        for range in &self.bucket.spilled {
            block.clear();
            self.spool.read(range.clone(), &mut block)?;
            visit_all(block.as_chunks().0);
        }
        visit_all(&self.bucket.recent);
        Ok(())
    }
}
