//! Did two partitioners write one compacted topic?
//!
//! The pass keeps a fingerprint of each delivered record's key. Where one comes in several partitions, its last record
//! in each is read again, and the [`verdict`] holds their places against the known [`partitioner`]s.

mod partitioner;
mod verdict;

use anyhow::Result;
use hashbrown::HashMap;
pub use partitioner::Partitioner;
use verdict::{LastRecord, Tally, Write};
pub use verdict::{SplitKey, SplitTopic};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::keys::{Fingerprint, Fingerprints, Found, Place, Places, Share};
use crate::log::{Catalog, Chunk, Coverage, DecodedBatch, History, Outcome, Pending, ReplicaRef};
use crate::scan::{Analyzer, Running, Settings};
use crate::spill::Sorter;

pub struct PartitioningAnalyzer<'a> {
    catalog: &'a Catalog,
    places: Places,
}

pub struct KeyPlaces {
    fingerprints: Fingerprints,
    pending: Pending<Vec<Fingerprint>>,
    /// The delivered records that are not among the fingerprints yet.
    committed: Vec<Fingerprint>,
    is_empty: bool,
}

pub struct Digest<'a> {
    replica: ReplicaRef<'a>,
    seed: u64,
    fingerprints: Vec<Fingerprint>,
    /// For each data batch, how many fingerprints there were after it.
    ends: Vec<usize>,
}

impl<'a> PartitioningAnalyzer<'a> {
    pub fn start(catalog: &'a Catalog, settings: &Settings) -> Running<Self> {
        let state = KeyPlaces {
            fingerprints: Fingerprints::new(&settings.spill.share(4)),
            pending: Pending::default(),
            committed: Vec::new(),
            is_empty: true,
        };
        let places = Places::new(catalog);
        Running::new(Self { catalog, places }, state)
    }
}

impl Analyzer for PartitioningAnalyzer<'_> {
    type Digest<'a>
        = Digest<'a>
    where
        Self: 'a;
    type State = KeyPlaces;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let partition = replica.partition;
        replica.is_chosen()
            && partition.is_compacted
            && partition.is_selected
            && !partition.is_internal()
            && self.catalog.partitions_of(&partition.topic).len() > 1
    }

    fn digest<'a>(&'a self, replica: ReplicaRef<'a>) -> Option<Digest<'a>> {
        Some(Digest {
            replica,
            seed: xxh3_64(replica.partition.topic.as_bytes()),
            fingerprints: Vec::new(),
            ends: Vec::new(),
        })
    }

    fn extract(&self, digest: &mut Digest<'_>, batch: &DecodedBatch<'_>) {
        let address = self.places.address(digest.replica, batch);
        for (index, record) in batch.records().enumerate() {
            if let Some(key) = record.key
                && record.offset >= digest.replica.partition.log_start
            {
                let hash = xxh3_64_with_seed(key, digest.seed);
                digest
                    .fingerprints
                    .push(Fingerprint::new(hash, Place::new(address, index)));
            }
        }
        digest.ends.push(digest.fingerprints.len());
    }

    fn bytes_in(digest: &Digest<'_>) -> usize {
        size_of_val(&digest.fingerprints[..])
    }

    fn fold(
        &self,
        state: &mut KeyPlaces,
        _replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_>>,
    ) -> Result<()> {
        let Some(digest) = digest else { return Ok(()) };
        let KeyPlaces {
            pending, committed, ..
        } = state;
        let mut start = 0;
        let mut ends = digest.ends.iter();
        for batch in &chunk.batches {
            if batch.header.is_control() {
                pending.settle(chunk, batch, |outcome, decided| {
                    keep(committed, outcome, decided)
                });
            } else if let Some(&end) = ends.next() {
                pending
                    .of(batch)
                    .unwrap_or(committed)
                    .extend(&digest.fingerprints[start..end]);
                start = end;
            }
        }
        state.flush()
    }

    fn close(&self, state: &mut KeyPlaces, _replica: ReplicaRef<'_>, history: &History) {
        let KeyPlaces {
            pending, committed, ..
        } = state;
        pending.close(history, |outcome, decided| {
            keep(committed, outcome, decided)
        });
    }
}

fn keep(committed: &mut Vec<Fingerprint>, outcome: Outcome, decided: Vec<Fingerprint>) {
    if outcome.is_delivered() {
        committed.extend(decided);
    }
}

impl KeyPlaces {
    fn flush(&mut self) -> Result<()> {
        self.is_empty &= self.committed.is_empty();
        self.fingerprints.extend(&self.committed)?;
        self.committed.clear();
        Ok(())
    }
}

pub fn conclude(
    mut state: KeyPlaces,
    coverage: &Coverage<'_>,
    settings: &Settings,
) -> Result<Vec<SplitTopic>> {
    state.flush()?;
    if state.is_empty {
        return Ok(Vec::new());
    }
    let catalog = coverage.catalog;
    let places = Places::new(catalog);
    let mut picked = state.fingerprints.select(settings, |table, share, pick| {
        pick_last_records(table, share, &places, pick)
    })?;

    // The sorter's key is the topic, a zero, and the record's key.
    let mut by_key = Sorter::new(settings.spill.clone());
    let extract = |found_records: &mut Vec<_>, found: Found<'_>| {
        let topic = found.source.partition.topic.as_bytes();
        let write = Write {
            offset: found.record.offset,
            timestamp: found.record.timestamp,
            is_tombstone: found.record.value.is_none(),
        };
        let key = [topic, &[0], found.record.key.unwrap_or_default()].concat();
        found_records.push((key, (found.place.address(), write)));
    };
    let context = (catalog, coverage.histories, settings);
    places.read(context, &mut picked, Vec::new, extract, |found_records| {
        found_records
            .iter()
            .try_for_each(|(key, record)| by_key.push_item(key, record))
    })?;

    let mut tallies = std::collections::BTreeMap::new();
    let mut add = |sort_key: &[u8], records: &[LastRecord]| {
        let Some(first) = records.first() else { return };
        let topic = &catalog[first.partition].topic;
        let new = || Tally::new(topic, catalog.partition_count(topic));
        tallies
            .entry(topic)
            .or_insert_with(new)
            .add(&sort_key[topic.len() + 1..], records);
    };
    let mut sorted = by_key.sorted()?;
    let mut current = Vec::new();
    let mut records = Vec::new();
    while let Some((sort_key, (address, write))) = sorted.next_item::<(u64, Write)>()? {
        if sort_key != current {
            add(&current, &records);
            sort_key.clone_into(&mut current);
            records.clear();
        }
        let (partition, address) = places.locate(address);
        records.push(LastRecord {
            partition,
            partition_number: catalog.chosen(partition).partition.index,
            address,
            write,
        });
    }
    add(&current, &records);
    Ok(tallies.into_values().filter_map(Tally::verdict).collect())
}

/// A key's last record so far, and whether an earlier partition has the key too.
struct Latest {
    place: Place,
    is_spread: bool,
}

/// Picks, for each hash that comes in several partitions, its last place in each.
fn pick_last_records(
    table: &mut HashMap<u64, Latest>,
    share: &Share<'_>,
    places: &Places,
    pick: &mut dyn FnMut(Place),
) -> std::io::Result<()> {
    let partition = |place: Place| places.locate(place.address()).0;
    share.for_each(|hash, place| {
        let latest = table.entry(hash).or_insert(Latest {
            place,
            is_spread: false,
        });
        if latest.place != place && partition(latest.place) != partition(place) {
            pick(latest.place);
            *latest = Latest {
                place,
                is_spread: true,
            };
        }
        latest.place = latest.place.max(place);
    })?;
    for (_, latest) in table.drain().filter(|(_, latest)| latest.is_spread) {
        pick(latest.place);
    }
    Ok(())
}
