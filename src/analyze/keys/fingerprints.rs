//! Key hashes, split by their first bits into shares that each fit in a cache.

use std::io;
use std::sync::{Arc, Mutex};

use super::{Place, PlaceRanges, Tag};
use crate::parallel;
use crate::scan::Settings;
use crate::spill::{Backlog, Buckets, Budget, Sorter};

const BUCKETS: usize = 256;
/// A bucket with more hashes than this is looked at in several rounds.
const SHARE_SIZE: usize = 1 << 19;
/// About so many fingerprints lie in each of the [`PlaceRanges`].
const RANGE_SIZE: usize = 1 << 13;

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

#[inline]
fn unpack(packed: [u8; 16]) -> (u64, Place) {
    let packed = u128::from_le_bytes(packed);
    let place = Place(packed & ((1 << Place::BITS) - 1));
    ((packed >> Place::BITS) as u64, place)
}

pub struct Fingerprints {
    buckets: Buckets,
    count: usize,
    /// The place of every [`RANGE_SIZE`]th fingerprint.
    milestones: Vec<Place>,
}

impl Fingerprints {
    pub fn new(budget: &Budget) -> Self {
        Self {
            buckets: Buckets::new(BUCKETS, budget),
            count: 0,
            milestones: Vec::new(),
        }
    }

    /// See [`Buckets::backlog`].
    pub fn backlog(&self) -> Arc<Backlog> {
        self.buckets.backlog()
    }

    pub fn extend(&mut self, fingerprints: &[Fingerprint]) -> io::Result<()> {
        for fingerprint in fingerprints {
            self.buckets
                .push(fingerprint.bucket.into(), &fingerprint.packed)?;
        }
        let to_milestone = RANGE_SIZE - 1 - self.count % RANGE_SIZE;
        let milestones = fingerprints.iter().skip(to_milestone).step_by(RANGE_SIZE);
        self.milestones
            .extend(milestones.map(|it| unpack(it.packed).1));
        self.count += fingerprints.len();
        Ok(())
    }

    /// Cuts the log into stretches with equally many fingerprints.
    pub fn ranges(&self) -> PlaceRanges {
        PlaceRanges::new(self.milestones.clone())
    }

    /// Offers each share to `work` in parallel, and folds the results in an order that does not depend on the threads.
    ///
    /// Hashes that are equal but for their [`Tag`] are always in one share.
    /// Each thread has its own `L`, for a table that it reuses.
    pub fn each_share<L: Default, D: Send>(
        self,
        settings: &Settings,
        work: impl Fn(&mut L, &Share<'_>) -> io::Result<D> + Sync,
        mut fold: impl FnMut(D) -> io::Result<()> + Send,
    ) -> io::Result<()> {
        /// Each thread has a table of a share's hashes, so more threads would outgrow the memory.
        const MOST_THREADS: usize = 8;
        const WORTH_A_THREAD: usize = 50_000;
        let rounds = (self.count / BUCKETS)
            .div_ceil(SHARE_SIZE)
            .next_power_of_two();
        let shares = (0..BUCKETS * rounds).map(|index| Share {
            buckets: &self.buckets,
            bucket: index / rounds,
            round: (index % rounds) as u64,
            rounds: rounds as u64,
            usual_size: self.count / (BUCKETS * rounds),
        });
        let threads = settings.threads.min(self.count / WORTH_A_THREAD + 1);
        let work = |local: &mut L, share| work(local, &share);
        parallel::ordered(shares, threads.min(MOST_THREADS), work, |_, done| {
            fold(done?)
        })?;
        if threads > 1 && self.buckets.has_spilled() {
            parallel::discard(self);
        }
        Ok(())
    }

    /// Offers each share to `pick`, and collects the places that it names, for [`Places::read`](super::Places::read).
    pub fn select<L: Default>(
        self,
        settings: &Settings,
        pick: impl Fn(&mut L, &Share<'_>, &mut dyn FnMut(Place)) -> io::Result<()> + Sync,
    ) -> io::Result<Sorter> {
        const HELD_BY_A_THREAD: usize = 1 << 16;
        let picked = Mutex::new(Sorter::new(settings.spill.clone()));
        let flush = |places: &mut Vec<Place>| {
            let mut picked = picked.lock().expect("a panic has ended the run");
            let mut places = places.drain(..);
            places.try_for_each(|place| picked.push(&place.to_key(), &[]))
        };
        let work = |local: &mut L, share: &Share<'_>| {
            let mut places = Vec::new();
            let mut failure = None;
            pick(local, share, &mut |place| {
                places.push(place);
                if places.len() == HELD_BY_A_THREAD
                    && let Err(error) = flush(&mut places)
                {
                    failure = Some(error);
                }
            })?;
            failure.map_or_else(|| flush(&mut places), Err)
        };
        self.each_share(settings, work, Ok)?;
        Ok(picked.into_inner().expect("a panic has ended the run"))
    }
}

/// The fingerprints of some of the hashes.
pub struct Share<'a> {
    buckets: &'a Buckets,
    bucket: usize,
    round: u64,
    rounds: u64,
    usual_size: usize,
}

impl Share<'_> {
    /// Visits the lower 56 bits of each hash and its place, in the order in which they were added. It may be called again.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(u64, Place)) -> io::Result<()> {
        let Self { round, rounds, .. } = *self;
        self.buckets.for_each_block(
            self.bucket,
            #[inline(always)]
            |block| {
                for &packed in block.as_chunks().0 {
                    let (hash, place) = unpack(packed);
                    if (hash >> Tag::BITS) & (rounds - 1) == round {
                        visit(hash, place);
                    }
                }
                Ok(())
            },
        )
    }
}

/// Tells most hashes that come only once, at a third of the cost of a hash table.
#[derive(Default)]
pub struct Sieve {
    /// For each 64 slots, a bit where a hash has come, and a bit where another has.
    words: Vec<[u64; 2]>,
}

impl Sieve {
    /// With so many slots for each hash, 3% of the single ones pass.
    const SLOTS_FOR_A_HASH: usize = 32;

    /// As [`Share::for_each`], but it leaves out most of the hashes that no other equals, their tags aside.
    #[inline]
    pub fn for_each_repeat(
        &mut self,
        share: &Share<'_>,
        mut visit: impl FnMut(u64, Place),
    ) -> io::Result<()> {
        let count = (share.usual_size * Self::SLOTS_FOR_A_HASH / 64).next_power_of_two();
        self.words.clear();
        self.words.resize(count, [0; 2]);
        let words = &mut self.words[..count];
        // The lower bits are the tag and the round.
        let slot = |hash: u64| ((hash >> 30) as usize & (count - 1), 1 << (hash >> 24 & 63));
        share.for_each(|hash, _| {
            let (word, bit) = slot(hash);
            let [once, twice] = &mut words[word];
            *twice |= *once & bit;
            *once |= bit;
        })?;
        share.for_each(|hash, place| {
            let (word, bit) = slot(hash);
            if words[word][1] & bit != 0 {
                visit(hash, place);
            }
        })
    }
}
