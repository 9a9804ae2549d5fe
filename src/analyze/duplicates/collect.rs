//! The part of the search that runs in the pass: fingerprints for each record, and counts for each topic.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Mutex;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::Query;
use super::late::{LateBatchFinder, LateBatches};
use super::plan::{Plan, TopicIdx};
use super::tandem::{Step, TandemFinder, Tandems};
use crate::analyze::keys::{Fingerprint, Fingerprints, MAX_REASONS, Place, Places, Tag};
use crate::format::Record;
use crate::log::{Catalog, Chunk, DecodedBatch, History, Outcome, Pending, ReplicaRef};
use crate::payload::identity::{AnchorReader, Mark, MarkReader};
use crate::payload::{KeyReader, Unreadable};
use crate::scan::{Analyzer, Running, Settings};
use crate::source::Scope;

/// The records that the chosen isolation level delivers, and that the filters select.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub records: u64,
    pub tombstones: u64,
    /// Those that lack the `--key`, tombstones aside.
    pub unreadable: u64,
    /// Those that lack the topic's learned anchors too, and were compared byte for byte.
    pub unanchored: u64,
}

impl Counts {
    pub fn with_value(self) -> u64 {
        self.records - self.tombstones
    }
}

/// A batch's or a topic's counts, and how many records were searched by learned identity whatever the filters.
#[derive(Clone, Copy, Default)]
pub struct Searched {
    pub selected: Counts,
    pub learned: u64,
    pub keyed: u64,
}

impl AddAssign for Searched {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.selected.records += other.selected.records;
        self.selected.tombstones += other.selected.tombstones;
        self.selected.unreadable += other.selected.unreadable;
        self.selected.unanchored += other.selected.unanchored;
        self.learned += other.learned;
        self.keyed += other.keyed;
    }
}

#[derive(Default)]
pub struct CollectedTopic {
    pub searched: Searched,
    pub reasons: BTreeMap<Unreadable, u64>,
    /// Whether any record has the `--key`, delivered or not.
    pub has_keys: bool,
    /// The earliest and the latest time of a batch.
    pub times: Option<(i64, i64)>,
    pub tandems: Tandems,
    pub late: LateBatches,
}

pub struct Collected {
    pub(super) fingerprints: Fingerprints,
    pub(super) topics: Vec<CollectedTopic>,
    pending: Pending<Searched>,
    tandem_finder: TandemFinder,
    late_finder: LateBatchFinder,
}

pub struct DuplicateAnalyzer<'a> {
    query: &'a Query,
    plan: &'a Plan,
    scope: &'a Scope,
    places: Places,
    /// Readers learn the layout of a topic's records, so they outlive a chunk. So do their buffers.
    spare: Mutex<Vec<Readers<'a>>>,
}

struct Readers<'q> {
    topic: TopicIdx,
    keys: Option<KeyReader<'q>>,
    marks: Option<MarkReader<'q>>,
    content: Option<AnchorReader<'q>>,
    fingerprints: Vec<Fingerprint>,
    /// One for each transactional data batch, with its position.
    transactional: Vec<(u64, Searched)>,
}

pub struct Digest<'a, 'q> {
    replica: ReplicaRef<'a>,
    readers: Readers<'q>,
    steps: Vec<Step>,
    plain: Searched,

    reasons: BTreeMap<Unreadable, u64>,
    has_keys: bool,
}

impl<'a> DuplicateAnalyzer<'a> {
    pub fn start(
        catalog: &'a Catalog,
        settings: &Settings,
        query: &'a Query,
        plan: &'a Plan,
    ) -> Running<Self> {
        let collected = Collected {
            fingerprints: Fingerprints::new(&settings.spill),
            topics: plan.indexes().map(|_| CollectedTopic::default()).collect(),
            pending: Pending::default(),
            tandem_finder: TandemFinder::default(),
            late_finder: LateBatchFinder::default(),
        };
        let analyzer = Self {
            query,
            plan,
            scope: &catalog.scope,
            places: Places::new(catalog),
            spare: Mutex::default(),
        };
        Running::new(analyzer, collected)
    }

    fn spare(&self) -> std::sync::MutexGuard<'_, Vec<Readers<'a>>> {
        self.spare.lock().expect("nothing panics under this lock")
    }

    fn readers(&self, topic: TopicIdx) -> Readers<'a> {
        // Topics are read one after another, so those of another topic are of no more use.
        let spare = self.spare().pop();
        if let Some(readers) = spare.filter(|readers| readers.topic == topic) {
            return readers;
        }
        let Query { key, schemas, .. } = self.query;
        let identity = self.query.learns().then(|| &*self.plan[topic].identity);
        // The records of an excerpt did not follow one another, so their order tells nothing.
        let in_order = if self.query.known.is_empty() {
            identity
        } else {
            None
        };
        Readers {
            topic,
            keys: key.as_ref().map(|key| KeyReader::new(key, schemas)),
            marks: identity.map(|identity| identity.marks(schemas)),
            content: in_order.and_then(|identity| Some(identity.content.as_ref()?.reader(schemas))),
            fingerprints: Vec::new(),
            transactional: Vec::new(),
        }
    }

    #[inline(never)]
    fn add_records(&self, digest: &mut Digest<'_, '_>, batch: &DecodedBatch<'_>) {
        let header = &batch.meta.header;
        let partition = digest.replica.partition;
        let address = self.places.address(digest.replica, batch);
        let mut searched = Searched::default();
        digest.readers.fingerprints.reserve(batch.records.len());
        // The last record, if it gave exactly one key, and the record before it ended with the same.
        let mut last: Option<Record<'_>> = None;
        let mut records = batch.records.clone();
        for index in 0..records.len() {
            let Some(record) = records.next() else { break };
            if record.offset < partition.log_start {
                continue;
            }
            let is_selected =
                partition.is_selected && self.scope.overlaps(record.timestamp, record.timestamp);
            let one = u64::from(is_selected);
            searched.selected.records += one;
            if record.value.is_none() {
                searched.selected.tombstones += one;
                continue;
            }
            let place = Place::new(address, index);
            // A loop is the same bytes over and over, and they need not be parsed again.
            if last.is_some_and(|last| {
                last.key == record.key
                    && last.value == record.value
                    && last.headers == record.headers
            }) && let Some(&fingerprint) = digest.readers.fingerprints.last()
            {
                digest.readers.fingerprints.push(fingerprint.at(place));
                searched.keyed += 1;
                continue;
            }
            last = None;
            let before = digest.readers.fingerprints.len();
            match self.add_keys(digest, &record, place) {
                None if digest.readers.keys.is_some() => {
                    if let [.., earlier, added] = digest.readers.fingerprints[..]
                        && earlier.has_hash_of(added)
                        && digest.readers.fingerprints.len() == before + 1
                        && !self.plan.has_offset_in_key
                    {
                        last = Some(record);
                    }
                    searched.keyed += 1;
                    continue;
                }
                Some(reason) if is_selected => {
                    searched.selected.unreadable += 1;
                    *digest.reasons.entry(reason).or_default() += 1;
                }
                _ => {}
            }
            searched.learned += 1;
            if !digest.add_marks(&record, place) {
                searched.selected.unanchored += one;
            }
        }
        if header.is_transactional() && !self.query.reads_uncommitted {
            digest
                .readers
                .transactional
                .push((batch.meta.position, searched));
        } else {
            digest.plain += searched;
        }
    }

    /// Returns why the record lacks the key, if it does.
    #[inline(always)]
    fn add_keys(
        &self,
        digest: &mut Digest<'_, '_>,
        record: &Record<'_>,
        place: Place,
    ) -> Option<Unreadable> {
        let keys = digest.readers.keys.as_mut()?;
        let mut failure = None;
        let mut has_key = false;
        for key in keys.keys(digest.replica.partition.index, record) {
            match key {
                Ok(key) => {
                    has_key = true;
                    if self
                        .query
                        .equals
                        .as_ref()
                        .is_none_or(|wanted| wanted == key)
                    {
                        let hash = Tag::KEY.on(digest.readers.topic.mixed_with(xxh3_64(key)));
                        digest
                            .readers
                            .fingerprints
                            .push(Fingerprint::new(hash, place));
                    }
                }
                Err(reason) => failure = Some(reason),
            }
        }
        digest.has_keys |= has_key;
        failure
    }
}

impl Digest<'_, '_> {
    /// Returns whether the record has an anchor.
    #[inline(always)]
    fn add_marks(&mut self, record: &Record<'_>, place: Place) -> bool {
        let Some(marks) = &mut self.readers.marks else {
            return true;
        };
        let mut is_anchored = true;
        marks.read(
            record,
            #[inline(always)]
            |mark, hash| {
                is_anchored &= mark != Mark::Unanchored;
                let hash = Tag::from(mark).on(self.readers.topic.mixed_with(hash));
                self.readers
                    .fingerprints
                    .push(Fingerprint::new(hash, place));
            },
        );
        if let Some(content) = &mut self.readers.content {
            self.steps.push(Step {
                hash: content.hash(record).unwrap_or(0),
                place,
                timestamp: record.timestamp,
                opens_session: record.sequence == 0,
            });
        }
        is_anchored
    }
}

impl<'q> Analyzer for DuplicateAnalyzer<'q> {
    type Digest<'a>
        = Digest<'a, 'q>
    where
        Self: 'a;
    type State = Collected;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        replica.is_chosen() && self.plan.topic_of(replica.idx()).is_some()
    }

    fn digest<'a>(&'a self, replica: ReplicaRef<'a>) -> Option<Digest<'a, 'q>> {
        let topic = self.plan.topic_of(replica.idx())?;
        Some(Digest {
            replica,
            readers: self.readers(topic),
            steps: Vec::new(),
            plain: Searched::default(),

            reasons: BTreeMap::new(),
            has_keys: false,
        })
    }

    #[inline]
    fn extract(&self, digest: &mut Digest<'_, '_>, batch: &DecodedBatch<'_>) {
        if !batch.meta.header.is_control() {
            self.add_records(digest, batch);
        }
    }

    fn fold(
        &self,
        state: &mut Collected,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_, 'q>>,
    ) -> Result<()> {
        let Some(mut digest) = digest else {
            return Ok(());
        };
        state.fingerprints.extend(&digest.readers.fingerprints)?;
        let topic = &mut state.topics[digest.readers.topic.get()];

        topic.searched += digest.plain;
        topic.has_keys |= digest.has_keys;
        for (reason, count) in digest.reasons {
            *topic.reasons.entry(reason).or_default() += count;
            if topic.reasons.len() > MAX_REASONS {
                topic.reasons.pop_last();
            }
        }
        for step in digest.steps {
            state.tandem_finder.add(step, &mut topic.tandems);
        }
        let mut transactional = digest.readers.transactional.iter().peekable();
        let checks_order = self.query.falls_back && replica.partition.is_selected;
        for batch in &chunk.batches {
            let header = &batch.header;
            if header.is_transactional() {
                if let Some((_, searched)) =
                    transactional.next_if(|(position, _)| *position == batch.position)
                    && let Some(waiting) = state.pending.of(batch)
                {
                    *waiting += *searched;
                }
                state.pending.settle(chunk, batch, |outcome, searched| {
                    topic.settle(outcome, searched)
                });
            } else if checks_order
                && !header.has_producer_id()
                && header.base_offset >= replica.partition.log_start
            {
                let address = chunk.address(batch);
                state
                    .late_finder
                    .add(replica.idx(), address, header, &mut topic.late);
            }
        }
        for batch in [chunk.batches.first(), chunk.batches.last()]
            .into_iter()
            .flatten()
        {
            let time = batch.header.max_timestamp;
            let (first, last) = topic.times.get_or_insert((time, time));
            *first = time.min(*first);
            *last = time.max(*last);
        }
        digest.readers.fingerprints.clear();
        digest.readers.transactional.clear();
        self.spare().push(digest.readers);
        Ok(())
    }

    fn close(&self, state: &mut Collected, replica: ReplicaRef<'_>, history: &History) {
        let Some(topic) = self.plan.topic_of(replica.idx()) else {
            return;
        };
        let topic = &mut state.topics[topic.get()];
        state
            .pending
            .close(history, |outcome, searched| topic.settle(outcome, searched));
        state.tandem_finder.close(&mut topic.tandems);
        state.late_finder.close();
    }
}

impl CollectedTopic {
    fn settle(&mut self, outcome: Outcome, searched: Searched) {
        if outcome.is_delivered() {
            self.searched += searched;
        }
    }
}
