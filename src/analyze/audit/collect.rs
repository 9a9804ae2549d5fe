//! The part of an audit that runs in the pass: a fingerprint and an ordinal for each key.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::Query;
use super::events::{EventReader, Role, Topic, Topics};
use super::ordinals::{Ordinal, OrdinalSet};
use super::positions::{Positions, Span};
use crate::analyze::Inspection;
use crate::analyze::groups::{self, GroupAnalyzer, Groups};
use crate::analyze::keys::{Fingerprint, Fingerprints, MAX_REASONS, Place, Places};
use crate::export::{Block, Export};
use crate::log::{
    Chunk, Coverage, DecodedBatch, Histories, History, Outcome, PartitionIdx, Pending, ReplicaRef,
};
use crate::payload::Unreadable;
use crate::scan::{Analyzer, Participant, Running, pass};
use crate::source::Scope;
use crate::spill::Budget;

pub struct Collected {
    /// The address in each place is the key's ordinal.
    pub fingerprints: Fingerprints,
    pub keys: KeyFacts,
    /// The keys of each transaction that has not ended.
    undecided: Pending<Vec<Range<Ordinal>>>,
    scratch: Vec<Fingerprint>,
}

/// All that is known of the keys beside their hashes.
pub struct KeyFacts {
    /// In the order of their ordinals.
    pub lanes: Vec<Lane>,
    pub positions: Positions,
    /// In transactions that are aborted or open.
    pub undelivered: OrdinalSet,
    pub open: OrdinalSet,
    pub deletes: OrdinalSet,
    /// In records that the user's filters leave out.
    pub filtered_out: OrdinalSet,
    /// Whether `--since` has kept older records from being read at all.
    pub skips_older: bool,
    /// How many records gave no key, and why.
    pub keyless_in_source: BTreeMap<Unreadable, u64>,
    pub keyless_in_sink: BTreeMap<Unreadable, u64>,
    end: Ordinal,
}

/// A partition or an export. Keys have an order only within their lane.
pub struct Lane {
    pub role: Role,
    /// An export has none.
    pub partition: Option<PartitionIdx>,
    pub ordinals: Range<Ordinal>,
    /// Where the last stable offset lies.
    pub held_back_from: Ordinal,
    /// How far the group has committed. Without a group, how far one could have.
    pub consumed_below: Ordinal,
}

/// What the passes have learned about the partitions as wholes.
pub struct Surveyed {
    pub histories: Histories,
    pub sink_histories: Option<Histories>,
    pub groups: Option<Groups>,
}

/// Reads the topics of both clusters. `is_futile` is set once an export has proved unusable.
pub fn survey(
    inspection: &mut Inspection,
    mut sink_cluster: Option<&mut Inspection>,
    query: &Query,
    topics: &Topics,
    is_futile: &AtomicBool,
) -> Result<(Collected, Surveyed)> {
    loop {
        let collector = |cluster: &Inspection, is_sink_cluster| Collector {
            query,
            topics,
            is_sink_cluster,
            scope: &inspection.catalog.scope,
            places: Places::new(&cluster.catalog),
            is_futile,
        };
        let Inspection {
            catalog, settings, ..
        } = &*inspection;
        let keys = Running::new(
            collector(inspection, false),
            Collected::new(&settings.spill),
        );
        let group = query.group.as_deref();
        let groups = group.map(|group| GroupAnalyzer::without_backlogs(catalog, Some(group)));
        let mut analyzers: Vec<&dyn Participant> = vec![&keys];
        analyzers.extend(groups.as_ref().map(|groups| groups as &dyn Participant));
        let histories = pass(catalog, settings, &analyzers, |_| false)?;
        let conclude = |state| groups::conclude(state, &Coverage::new(catalog, &histories));
        let mut surveyed = Surveyed {
            groups: groups.map(Running::finish).map(conclude),
            histories,
            sink_histories: None,
        };
        let mut collected = keys.finish();
        let mut must_repeat = false;
        if let Some(cluster) = &mut sink_cluster {
            let keys = Running::new(collector(cluster, true), collected);
            let histories = pass(&cluster.catalog, &cluster.settings, &[&keys], |_| false)?;
            collected = keys.finish();
            must_repeat = cluster.catalog.complete(&histories);
            surveyed.sink_histories = Some(histories);
        }
        must_repeat |= inspection.catalog.complete(&surveyed.histories);
        if !must_repeat {
            return Ok((collected, surveyed));
        }
    }
}

impl Collected {
    fn new(budget: &Budget) -> Self {
        Self {
            fingerprints: Fingerprints::new(budget),
            keys: KeyFacts {
                lanes: Vec::new(),
                positions: Positions::new(budget),
                undelivered: OrdinalSet::default(),
                open: OrdinalSet::default(),
                deletes: OrdinalSet::default(),
                filtered_out: OrdinalSet::default(),
                skips_older: false,
                keyless_in_source: BTreeMap::new(),
                keyless_in_sink: BTreeMap::new(),
                end: Ordinal(0),
            },
            undecided: Pending::default(),
            scratch: Vec::new(),
        }
    }

    /// Gives the next ordinals to the keys with these hashes.
    fn add_hashes(&mut self, hashes: impl Iterator<Item = u64>) -> io::Result<()> {
        let fingerprint = |(hash, ordinal)| Fingerprint::new(hash, Place::new(ordinal, 0));
        self.scratch.clear();
        self.scratch
            .extend(hashes.zip(self.keys.end.0..).map(fingerprint));
        self.keys.end = self.keys.end.plus(self.scratch.len() as u64);
        self.fingerprints.extend(&self.scratch)
    }

    /// Adds the source's export and the sink's, where there are any.
    pub fn add_exports(&mut self, exports: &[Option<Export>; 2]) -> io::Result<()> {
        for (role, export) in [Role::Source, Role::Sink].into_iter().zip(exports) {
            let Some(export) = export else { continue };
            let mut block = Block::default();
            while block.numbers().end < export.keys.count() {
                export.keys.load(block.numbers().end, &mut block)?;
                self.add_hashes(block.numbers().map(|number| xxh3_64(block.key(number))))?;
            }
            self.keys.end_lane(role, None);
        }
        Ok(())
    }
}

impl KeyFacts {
    fn end_lane(&mut self, role: Role, partition: Option<PartitionIdx>) {
        let start = self.lanes.last().map(|lane| lane.ordinals.end);
        self.lanes.push(Lane {
            role,
            partition,
            ordinals: start.unwrap_or_default()..self.end,
            held_back_from: self.end,
            consumed_below: self.end,
        });
    }

    fn decide(&mut self, outcome: Outcome, transaction: &[Range<Ordinal>]) {
        for ordinals in transaction {
            if !outcome.is_delivered() {
                self.undelivered.insert_all(ordinals);
            }
            if outcome == Outcome::Open {
                self.open.insert_all(ordinals);
            }
        }
    }

    fn count_keyless(&mut self, role: Role, found: BTreeMap<Unreadable, u64>) {
        let reasons = match role {
            Role::Source => &mut self.keyless_in_source,
            Role::Sink => &mut self.keyless_in_sink,
            Role::DeadLetters | Role::Retries => return,
        };
        for (mut reason, records) in found {
            if reasons.len() >= MAX_REASONS && !reasons.contains_key(&reason) {
                reason = Unreadable::Malformed;
            }
            *reasons.entry(reason).or_default() += records;
        }
    }
}

struct Collector<'q> {
    query: &'q Query,
    topics: &'q Topics,
    is_sink_cluster: bool,
    /// The user's filters, which hold for both clusters.
    scope: &'q Scope,
    places: Places,
    is_futile: &'q AtomicBool,
}

struct Digest<'a> {
    replica: ReplicaRef<'a>,
    role: Role,
    reader: EventReader<'a>,
    hashes: Vec<u64>,
    spans: Vec<Span>,
    /// Of each batch of data in a transaction, as indexes into `hashes`.
    transactional: Vec<Range<u64>>,
    /// Indexes into `hashes`.
    deletes: Vec<u64>,
    filtered_out: Vec<u64>,
    keyless: BTreeMap<Unreadable, u64>,
}

impl Collector<'_> {
    fn topic(&self, replica: ReplicaRef<'_>) -> Option<&Topic> {
        self.topics
            .find(&replica.partition.topic, self.is_sink_cluster)
    }
}

impl Analyzer for Collector<'_> {
    type Digest<'a>
        = Digest<'a>
    where
        Self: 'a;
    type State = Collected;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        replica.is_chosen() && self.topic(replica).is_some()
    }

    fn digest<'a>(&'a self, replica: ReplicaRef<'a>) -> Option<Digest<'a>> {
        let topic = self.topic(replica)?;
        Some(Digest {
            replica,
            role: topic.role,
            reader: EventReader::new(topic, self.query),
            hashes: Vec::new(),
            spans: Vec::new(),
            transactional: Vec::new(),
            deletes: Vec::new(),
            filtered_out: Vec::new(),
            keyless: BTreeMap::new(),
        })
    }

    fn extract(&self, digest: &mut Digest<'_>, batch: &DecodedBatch<'_>) {
        let header = &batch.meta.header;
        let partition = digest.replica.partition;
        let address = self.places.address(digest.replica, batch);
        let numbers = &self.scope.partitions;
        let is_selected = numbers.is_empty() || numbers.contains(&partition.index);
        let is_filtered =
            !self.scope.has_whole_topics() && matches!(digest.role, Role::Source | Role::Sink);
        let first = digest.hashes.len() as u64;
        for (index, record) in batch.records().enumerate() {
            if record.offset < partition.log_start {
                continue;
            }
            let time = record.timestamp;
            let is_filtered_out = is_filtered && !(is_selected && self.scope.overlaps(time, time));
            let mut span = Span {
                address,
                first_offset: record.offset,
                first_index: index as u32,
                keys: 1,
                item: 0,
            };
            digest.reader.read(partition.index, record, |event| {
                let event = match event {
                    Ok(event) => event,
                    Err(reason) => return *digest.keyless.entry(reason).or_default() += 1,
                };
                if event.is_delete {
                    digest.deletes.push(digest.hashes.len() as u64);
                }
                if is_filtered_out {
                    digest.filtered_out.push(digest.hashes.len() as u64);
                }
                digest.hashes.push(xxh3_64(event.key));
                match digest.spans.last_mut() {
                    Some(last) if last.is_continued_by(&span) => last.keys += 1,
                    _ => digest.spans.push(span),
                }
                span.item += 1;
            });
        }
        if header.is_transactional() {
            digest.transactional.push(first..digest.hashes.len() as u64);
        }
    }

    fn bytes_in(digest: &Digest<'_>) -> usize {
        size_of_val(&digest.hashes[..])
    }

    fn fold(
        &self,
        state: &mut Collected,
        _replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_>>,
    ) -> Result<()> {
        let Some(digest) = digest else {
            return Ok(());
        };
        ensure!(!self.is_futile.load(Relaxed), "the audit was stopped");
        let first = state.keys.end;
        state.add_hashes(digest.hashes.into_iter())?;
        let keys = &mut state.keys;
        for index in digest.deletes {
            keys.deletes.insert(first.plus(index));
        }
        for index in digest.filtered_out {
            keys.filtered_out.insert(first.plus(index));
        }
        keys.count_keyless(digest.role, digest.keyless);

        let mut transactional = digest.transactional.into_iter();
        for batch in &chunk.batches {
            state.undecided.settle(chunk, batch, |outcome, ordinals| {
                keys.decide(outcome, &ordinals)
            });
            if batch.header.is_transactional()
                && !batch.header.is_control()
                && let Some(indexes) = transactional.next()
                && let Some(transaction) = state.undecided.of(batch)
            {
                let ordinals = first.plus(indexes.start)..first.plus(indexes.end);
                match transaction.last_mut() {
                    Some(last) if last.end == ordinals.start => last.end = ordinals.end,
                    _ => transaction.push(ordinals),
                }
            }
        }
        Ok(keys.positions.extend(&digest.spans)?)
    }

    fn close(&self, state: &mut Collected, replica: ReplicaRef<'_>, history: &History) {
        let keys = &mut state.keys;
        state
            .undecided
            .close(history, |outcome, ordinals| keys.decide(outcome, &ordinals));
        if let Some(topic) = self.topic(replica) {
            keys.skips_older |= replica.skips_older;
            keys.end_lane(topic.role, Some(replica.idx()));
        }
    }
}
