//! Sets aside the keys that each side holds exactly once, by their hashes alone.
//!
//! Only a lost key and an unexpected one with the same 64-bit hash could pair off wrongly.

use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::sides::{SINK, SOURCE, Sides};
use crate::analyze::keys::{Fingerprint, Fingerprints, Place, Share};
use crate::export::Export;
use crate::parallel;
use crate::spill::Sorter;

pub struct Matched {
    /// The places of all other records and rows.
    pub unsettled: Sorter,
    /// Has every unsettled hash that occurs more than once, and a few others.
    pub repeated: HashFilter,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Totals {
    /// Keys that both sides hold exactly once.
    pub once: u64,
    /// For each lane, the first and the last place of a key that the other side holds too.
    pub spans: Vec<Option<(Place, Place)>>,
}

pub struct HashFilter(Vec<AtomicU64>);

impl HashFilter {
    const WORDS: usize = 1 << 16;

    fn insert(&self, hash: u64) {
        self.0[(hash >> 16) as usize % Self::WORDS].fetch_or(1 << (hash >> 32 & 63), Relaxed);
    }

    pub fn may_hold(&self, key: &[u8]) -> bool {
        let hash = xxh3_64(key);
        self.0[(hash >> 16) as usize % Self::WORDS].load(Relaxed) >> (hash >> 32 & 63) & 1 == 1
    }
}

/// A hash in the upper bits, and its occurrences in the lowest byte, so that the table stays in the cache.
#[derive(Clone, Copy)]
struct Slot(u64);

impl Slot {
    fn hash(self) -> u64 {
        self.0 >> 8
    }

    /// Counts up to two in a field of two bits.
    fn add(&mut self, field: usize) {
        self.0 += u64::from(self.count(field) < 2) << (2 * field);
    }

    fn count(self, field: usize) -> u64 {
        self.0 >> (2 * field) & 3
    }

    fn counts(self) -> [u64; 3] {
        [
            self.count(SOURCE),
            self.count(SINK),
            self.count(UNDELIVERED),
        ]
    }
}

/// The field beside those of the source and the sink.
const UNDELIVERED: usize = 2;
const PAIR: [u64; 3] = [1, 1, 0];

pub fn pair_off(sides: &Sides<'_>, mut fingerprints: Fingerprints) -> io::Result<Matched> {
    for (side, export) in sides.exports.iter().enumerate() {
        let Some(Export { keys, .. }) = export else {
            continue;
        };
        let hash = |(): &mut (), block| {
            let mut hashed = Vec::new();
            keys.for_each(block, |line, key| {
                hashed.push(Fingerprint::new(
                    xxh3_64(key),
                    sides.place_of_line(side, line),
                ));
                Ok(())
            })?;
            io::Result::Ok(hashed)
        };
        let threads = sides.inspection.settings.threads;
        parallel::ordered(keys.blocks(), threads, hash, |(), hashed| {
            fingerprints.extend(&hashed?)
        })?;
    }
    let repeated = HashFilter(
        std::iter::repeat_with(AtomicU64::default)
            .take(HashFilter::WORDS)
            .collect(),
    );
    let totals = Mutex::new(Totals::new(sides));
    let unsettled = fingerprints.select(&sides.inspection.settings, |table, share, pick| {
        let found = pair_share(sides, table, share, &repeated, pick)?;
        totals
            .lock()
            .expect("a panic has ended the run")
            .merge(&found);
        Ok(())
    })?;
    Ok(Matched {
        unsettled,
        repeated,
        totals: totals.into_inner().expect("a panic has ended the run"),
    })
}

fn pair_share(
    sides: &Sides<'_>,
    table: &mut HashTable<Slot>,
    share: &Share<'_>,
    repeated: &HashFilter,
    pick: &mut dyn FnMut(Place),
) -> io::Result<Totals> {
    // The hashes of one share agree in their lowest bits, and lack their highest.
    let spread = |hash: u64| hash.rotate_right(8).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut lanes = LaneCache::default();
    table.clear();
    share.for_each(|hash, place| {
        let field = if sides.outcome(place).is_delivered() {
            lanes.find(sides, place).1
        } else {
            UNDELIVERED
        };
        let entry = table.entry(
            spread(hash),
            |slot| slot.hash() == hash,
            |slot| spread(slot.hash()),
        );
        entry.or_insert(Slot(hash << 8)).into_mut().add(field);
    })?;
    // Most hashes pair off, and a small filter of the others spares them a second search of the table.
    let mut may_be_odd = [false; 1 << 14];
    let filter_position = |hash: u64| (hash >> 42) as usize;
    table
        .iter()
        .filter(|slot| slot.counts() != PAIR)
        .for_each(|slot| may_be_odd[filter_position(slot.hash())] = true);
    let mut totals = Totals::new(sides);
    share.for_each(|hash, place| {
        let slot = may_be_odd[filter_position(hash)]
            .then(|| table.find(spread(hash), |slot| slot.hash() == hash));
        let (counts, (lane, side)) = (
            slot.flatten().map_or(PAIR, |slot| slot.counts()),
            lanes.find(sides, place),
        );
        let is_delivered = counts[UNDELIVERED] == 0 || sides.outcome(place).is_delivered();
        // A key's later copy in the source says nothing of how far the consumer has come.
        if counts[SOURCE] == 1 && counts[SINK] > 0 && is_delivered {
            totals.widen(lane, (place, place));
        }
        match counts {
            [1, 1, _] => totals.once += u64::from(side == SOURCE && is_delivered),
            [0, 0, _] => {}
            [1, 0, 0] | [0, 1, 0] => pick(place),
            _ => {
                repeated.insert(hash);
                pick(place);
            }
        }
    })?;
    Ok(totals)
}

/// A share's places come in order, so most lie in the lane of the one before.
#[derive(Default)]
struct LaneCache {
    addresses: Range<u64>,
    lane_and_side: (usize, usize),
}

impl LaneCache {
    #[inline]
    fn find(&mut self, sides: &Sides<'_>, place: Place) -> (usize, usize) {
        if !self.addresses.contains(&place.address()) {
            let lane = sides.lane(place);
            *self = Self {
                addresses: place.address()..sides.end_of_file(place),
                lane_and_side: (lane, sides.side(lane)),
            };
        }
        self.lane_and_side
    }
}

impl Totals {
    fn new(sides: &Sides<'_>) -> Self {
        Self {
            once: 0,
            spans: vec![None; sides.lanes()],
        }
    }

    #[inline]
    pub fn widen(&mut self, lane: usize, (first, last): (Place, Place)) {
        let span = self.spans[lane].get_or_insert((first, last));
        *span = (span.0.min(first), span.1.max(last));
    }

    fn merge(&mut self, other: &Self) {
        self.once += other.once;
        for (lane, span) in other.spans.iter().enumerate() {
            span.iter().for_each(|span| self.widen(lane, *span));
        }
    }

    pub fn is_before_first_match(&self, lane: usize, place: Place) -> bool {
        self.spans[lane].is_some_and(|(first, _)| place < first)
    }

    pub fn is_after_last_match(&self, lane: usize, place: Place) -> bool {
        self.spans[lane].is_none_or(|(_, last)| place > last)
    }
}
