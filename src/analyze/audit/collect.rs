//! The part of an audit that runs in the pass: a fingerprint for each record of a topic on either side.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Input, Query};
use crate::analyze::keys::{Fingerprint, Fingerprints, MAX_REASONS, Place, Places};
use crate::log::{Catalog, Chunk, DecodedBatch, History, Outcome, ReplicaRef};
use crate::payload::{KeyReader, Selector, Unreadable};
use crate::scan::{Analyzer, Running, Settings};

pub struct Collected {
    pub fingerprints: Fingerprints,
    pub seen: Seen,
    /// By producer id, until its marker: each batch's address and offsets.
    undecided: HashMap<i64, Vec<(u64, Range<i64>)>>,
}

/// What a fingerprint does not tell.
#[derive(Default)]
pub struct Seen {
    /// The aborted and open batches, by address.
    pub undelivered: HashMap<u64, Outcome>,
    /// The offsets that hold no event: markers, aborted records, and records without the key.
    pub eventless: Offsets,
    /// For each side.
    pub has_keys: [bool; 2],
    pub reasons: [BTreeMap<Unreadable, u64>; 2],
}

/// A set of offsets for each partition, as words of 64 bits.
#[derive(Default)]
pub struct Offsets(BTreeMap<(usize, i64), u64>);

impl Offsets {
    fn insert(&mut self, partition: usize, offset: i64) {
        *self.0.entry((partition, offset >> 6)).or_default() |= 1 << (offset & 63);
    }

    /// The first offset from `offset` on that is not in the set.
    pub fn skip(&self, partition: usize, mut offset: i64) -> i64 {
        while let Some(ones @ 1..) = self
            .0
            .get(&(partition, offset >> 6))
            .map(|word| (word >> (offset & 63)).trailing_ones())
            && offset < i64::MAX
        {
            offset = offset.saturating_add(ones.into());
        }
        offset
    }

    pub fn count(&self, partition: usize, offsets: &Range<i64>) -> u64 {
        let words = self.0.range(
            (partition, offsets.start >> 6)..=(partition, offsets.end.max(offsets.start) >> 6),
        );
        let members = words.flat_map(|((_, at), word)| {
            (0..64)
                .filter(move |bit| word >> bit & 1 == 1)
                .map(move |bit| at << 6 | bit)
        });
        members.filter(|offset| offsets.contains(offset)).count() as u64
    }
}

pub struct Collector<'q> {
    query: &'q Query,
    places: Places,
    /// Set once the other side has proved unusable.
    is_futile: &'q AtomicBool,
}

pub struct Digest<'a> {
    source: ReplicaRef<'a>,
    reader: KeyReader<'a>,
    fingerprints: Vec<Fingerprint>,
    /// Of each transactional data batch.
    addresses: Vec<u64>,
    keyless: Vec<(i64, Unreadable)>,
}

impl Query {
    /// The side that a partition belongs to, and its key.
    pub(super) fn side_of(&self, source: ReplicaRef<'_>) -> Option<(usize, &Selector)> {
        self.inputs
            .iter()
            .enumerate()
            .find_map(|(side, input)| match input {
                Input::Topic { name, key } if source.is(name) => Some((side, key)),
                _ => None,
            })
    }
}

impl<'q> Collector<'q> {
    pub fn start(
        catalog: &Catalog,
        settings: &Settings,
        query: &'q Query,
        is_futile: &'q AtomicBool,
    ) -> Running<Self> {
        let fingerprints = Fingerprints::new(&settings.spill);
        let collected = Collected {
            fingerprints,
            seen: Seen::default(),
            undecided: HashMap::new(),
        };
        Running::new(
            Self {
                query,
                places: Places::new(catalog),
                is_futile,
            },
            collected,
        )
    }
}

impl Analyzer for Collector<'_> {
    type Digest<'a>
        = Digest<'a>
    where
        Self: 'a;
    type State = Collected;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        source.is_chosen() && self.query.side_of(source).is_some()
    }

    fn digest<'a>(&'a self, source: ReplicaRef<'a>) -> Option<Digest<'a>> {
        let reader = KeyReader::new(self.query.side_of(source)?.1, &self.query.schemas);
        Some(Digest {
            source,
            reader,
            fingerprints: Vec::new(),
            addresses: Vec::new(),
            keyless: Vec::new(),
        })
    }

    fn extract(&self, digest: &mut Digest<'_>, batch: &DecodedBatch<'_>) {
        let (header, address) = (
            &batch.meta.header,
            self.places.address(digest.source, batch),
        );
        if header.is_control() {
            return;
        } else if header.is_transactional() {
            digest.addresses.push(address);
        }
        let log_start = digest.source.partition.log_start;
        for (index, record) in batch
            .records
            .clone()
            .enumerate()
            .filter(|(_, record)| record.offset >= log_start)
        {
            match digest.reader.read(&record) {
                Ok(key) => digest
                    .fingerprints
                    .push(Fingerprint::new(xxh3_64(key), Place::new(address, index))),
                Err(reason) => digest.keyless.push((record.offset, reason)),
            }
        }
    }

    fn fold(
        &self,
        state: &mut Collected,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_>>,
    ) -> Result<()> {
        let (Some(digest), Some((side, _))) = (digest, self.query.side_of(source)) else {
            return Ok(());
        };
        ensure!(!self.is_futile.load(Relaxed), "the audit was stopped");
        state.fingerprints.extend(&digest.fingerprints)?;
        state.seen.has_keys[side] |= !digest.fingerprints.is_empty();
        for (offset, reason) in digest.keyless {
            let reasons = &mut state.seen.reasons[side];
            let is_listed = reasons.len() < MAX_REASONS || reasons.contains_key(&reason);
            *reasons
                .entry(if is_listed {
                    reason
                } else {
                    Unreadable::Malformed
                })
                .or_default() += 1;
            state.seen.eventless.insert(source.id, offset);
        }
        let mut addresses = digest.addresses.into_iter();
        for entry in &chunk.batches {
            let header = &entry.header;
            if header.is_control() {
                state.seen.eventless.insert(source.id, header.base_offset);
                let ended = entry.marker.and_then(|marker| {
                    Some((marker, state.undecided.remove(&header.producer_id)?))
                });
                for (address, offsets) in ended
                    .into_iter()
                    .filter(|(marker, _)| !marker.committed)
                    .flat_map(|ended| ended.1)
                {
                    state.seen.undelivered.insert(address, Outcome::Aborted);
                    offsets.for_each(|offset| state.seen.eventless.insert(source.id, offset));
                }
            } else if header.is_transactional() {
                let offsets =
                    header.base_offset..header.base_offset.saturating_add(header.count.into());
                state
                    .undecided
                    .entry(header.producer_id)
                    .or_default()
                    .extend(addresses.next().map(|at| (at, offsets)));
            }
        }
        Ok(())
    }

    fn close(&self, state: &mut Collected, _source: ReplicaRef<'_>, history: &History) {
        let open = history
            .open
            .iter()
            .filter_map(|open| state.undecided.get(&open.producer_id))
            .flatten();
        state
            .seen
            .undelivered
            .extend(open.map(|(address, _)| (*address, Outcome::Open)));
        state.undecided.clear();
    }
}
