//! The part of the search that runs in the pass: a fingerprint for each record, and counts for each topic.

use std::collections::BTreeMap;

use anyhow::Result;
use hashbrown::HashMap;

use super::Query;
use super::identity::{Identifier, Identity, key_hash, whole_hash};
use crate::analyze::keys::{Fingerprint, Fingerprints, MAX_REASONS, Place, Places};
use crate::log::{BatchMeta, Catalog, Chunk, DecodedBatch, History, ReplicaRef};
use crate::payload::Unreadable;
use crate::report::{EXAMPLES, Evidence};
use crate::scan::{Analyzer, Running, Settings};
use crate::source::BatchAddress;

/// How many batches without a producer id are remembered, to notice one that comes again.
const RECENT_BATCHES: usize = 1 << 12;

/// The id of a topic's first partition in the catalog.
pub type TopicId = usize;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub records: u64,
    pub tombstones: u64,
    pub unreadable: u64,
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.records += other.records;
        self.tombstones += other.tombstones;
        self.unreadable += other.unreadable;
    }

    pub fn searched(self) -> u64 {
        self.records - self.tombstones - self.unreadable
    }
}

#[derive(Default)]
pub struct Topic {
    /// Of the records that the chosen isolation level delivers.
    pub counts: Counts,
    pub reasons: BTreeMap<Unreadable, u64>,
    pub has_keys: bool,
    /// The records in batches that came twice, bytes and spread of timestamps alike, and some of those batches.
    pub resent: (u64, Vec<Evidence>),
}

pub struct Collected {
    pub(super) fingerprints: Fingerprints,
    pub(super) topics: BTreeMap<TopicId, Topic>,
    /// By producer id, until its marker.
    undecided: HashMap<i64, Counts>,
    /// By CRC: a batch's partition, CRC, timestamp and offset.
    recent: Vec<(usize, u32, i64, i64)>,
}

pub struct Collector<'q> {
    query: &'q Query,
    places: Places,
    /// For each partition that is searched. A filter on partitions must not hide a copy in another.
    topics: Vec<Option<TopicId>>,
}

pub struct Digest<'a> {
    source: ReplicaRef<'a>,
    identifier: Identifier<'a>,
    fingerprints: Vec<Fingerprint>,
    plain: Counts,
    /// One for each transactional data batch.
    transactional: Vec<Counts>,
    reasons: BTreeMap<Unreadable, u64>,
    has_keys: bool,
}

impl<'q> Collector<'q> {
    pub fn start(catalog: &Catalog, settings: &Settings, query: &'q Query) -> Running<Self> {
        let mut topics = Vec::new();
        for partitions in catalog.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let is_searched = !partitions[0].is_internal()
                && partitions.iter().any(|partition| partition.is_selected);
            topics.extend(std::iter::repeat_n(
                is_searched.then_some(topics.len()),
                partitions.len(),
            ));
        }
        let collected = Collected {
            fingerprints: Fingerprints::new(&settings.spill),
            topics: topics
                .iter()
                .flatten()
                .map(|&id| (id, Topic::default()))
                .collect(),
            undecided: HashMap::new(),
            recent: vec![(usize::MAX, 0, 0, 0); RECENT_BATCHES],
        };
        Running::new(
            Self {
                query,
                places: Places::new(catalog),
                topics,
            },
            collected,
        )
    }

    fn topic(&self, source: ReplicaRef<'_>) -> TopicId {
        self.topics[source.id].expect("only searched partitions are wanted")
    }
}

impl Analyzer for Collector<'_> {
    type Digest<'a>
        = Digest<'a>
    where
        Self: 'a;
    type State = Collected;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        source.is_chosen() && self.topics[source.id].is_some()
    }

    fn digest<'a>(&'a self, source: ReplicaRef<'a>) -> Option<Digest<'a>> {
        let (fingerprints, plain, transactional, reasons, has_keys) = Default::default();
        Some(Digest {
            source,
            identifier: Identifier::new(self.query),
            fingerprints,
            plain,
            transactional,
            reasons,
            has_keys,
        })
    }

    fn extract(&self, digest: &mut Digest<'_>, batch: &DecodedBatch<'_>) {
        let header = &batch.meta.header;
        if header.is_control() {
            return;
        }
        let (topic, address) = (
            self.topic(digest.source) as u64,
            self.places.address(digest.source, batch),
        );
        let mut counts = Counts::default();
        for (index, record) in batch.records.clone().enumerate() {
            if record.offset < digest.source.partition.log_start {
                continue;
            }
            counts.records += 1;
            let (hash, reason) = match digest.identifier.identify(&record) {
                Identity::Key(key) => {
                    digest.has_keys = true;
                    (
                        self.query
                            .equals
                            .as_ref()
                            .is_none_or(|wanted| wanted == key)
                            .then(|| key_hash(key, topic)),
                        None,
                    )
                }
                Identity::Whole(reason) => (Some(whole_hash(&record, topic)), reason),
                Identity::None(reason) => (None, Some(reason)),
            };
            if let Some(hash) = hash {
                digest
                    .fingerprints
                    .push(Fingerprint::new(hash, Place::new(address, index)));
            }
            match reason {
                Some(Unreadable::Tombstone) => counts.tombstones += 1,
                Some(reason) => {
                    counts.unreadable += 1;
                    *digest.reasons.entry(reason).or_default() += 1;
                }
                None => {}
            }
        }
        if header.is_transactional() && !self.query.reads_uncommitted {
            digest.transactional.push(counts);
        } else {
            digest.plain.add(counts);
        }
    }

    fn fold(
        &self,
        state: &mut Collected,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_>>,
    ) -> Result<()> {
        let Some(digest) = digest else { return Ok(()) };
        state.fingerprints.extend(&digest.fingerprints)?;
        let topic = state.topics.entry(self.topic(source)).or_default();
        topic.counts.add(digest.plain);
        topic.has_keys |= digest.has_keys;
        for (reason, count) in digest.reasons {
            *topic.reasons.entry(reason).or_default() += count;
            if topic.reasons.len() > MAX_REASONS {
                topic.reasons.pop_last();
            }
        }
        let mut transactional = digest.transactional.into_iter();
        for entry @ BatchMeta { header, marker, .. } in &chunk.batches {
            if let Some(marker) = marker {
                topic.counts.add(
                    state
                        .undecided
                        .remove(&header.producer_id)
                        .filter(|_| marker.committed)
                        .unwrap_or_default(),
                );
            } else if header.is_transactional() && !header.is_control() {
                state
                    .undecided
                    .entry(header.producer_id)
                    .or_default()
                    .add(transactional.next().unwrap_or_default());
            } else if !header.has_producer_id() && header.base_offset >= source.partition.log_start
            {
                note_if_resent(&mut state.recent, topic, source, chunk.segment, entry);
            }
        }
        Ok(())
    }

    fn close(&self, state: &mut Collected, _source: ReplicaRef<'_>, _history: &History) {
        state.undecided.clear();
    }
}

/// Equal records are common, but a sender cannot repeat a spread of timestamps by chance.
fn note_if_resent(
    recent: &mut [(usize, u32, i64, i64)],
    topic: &mut Topic,
    source: ReplicaRef<'_>,
    segment: usize,
    entry: &BatchMeta,
) {
    let header = &entry.header;
    if header.base_timestamp == header.max_timestamp
        || header.count < 2
        || header.is_log_append_time()
    {
        return;
    }
    let this = (
        source.id,
        header.crc,
        header.max_timestamp,
        header.base_offset,
    );
    let (id, crc, timestamp, first) =
        std::mem::replace(&mut recent[header.crc as usize % RECENT_BATCHES], this);
    if (id, crc, timestamp) == (this.0, this.1, this.2) {
        topic.resent.0 += header.count as u64;
        if topic.resent.1.len() < EXAMPLES {
            let text = format!(
                "{} offset {}: the batch at offset {first} again, byte for byte",
                source.partition, header.base_offset
            );
            topic.resent.1.push(source.evidence(
                BatchAddress {
                    segment,
                    position: entry.position,
                },
                header.base_offset,
                text,
            ));
        }
    }
}
