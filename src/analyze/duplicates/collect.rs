//! The part of the search that runs in the pass: fingerprints for each record, and counts for each topic.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::Query;
use super::counts::{Searched, Undecided};
use super::late::{LateBatchFinder, LateBatches};
use super::plan::Plan;
use super::readers::{Anchors, Readers};
use super::tandem::{TandemFinder, Tandems};
use crate::analyze::keys::{Fingerprints, MAX_REASONS, Place, Places};
use crate::format::{Header, Records, prefetch_next_batch};
use crate::log::{BatchMeta, Bundle, Catalog, Chunk, History, Outcome, Pending, ReplicaRef};

use crate::parallel::Spares;
use crate::payload::Unreadable;
use crate::scan::{Analyzer, Running, Settings};
use crate::source::Scope;
use crate::spill::Backlog;

#[derive(Default)]
pub struct CollectedTopic {
    pub searched: Searched,
    /// The usual records of the partition at hand, which `searched` takes in at its end.
    usual: u64,
    pub reasons: BTreeMap<Unreadable, u64>,
    /// Whether any record has the `--key`, delivered or not.
    pub has_keys: bool,
    /// The anchors that some record lacks, although it has another.
    pub lacking: Anchors,
    /// The earliest and the latest time of a batch.
    pub times: Option<(i64, i64)>,
    pub tandems: Tandems,
    pub late: LateBatches,
}

pub struct Collected {
    pub(super) fingerprints: Fingerprints,
    pub(super) topics: Vec<CollectedTopic>,
    pending: Pending<Undecided>,
    tandem_finder: TandemFinder,
    late_finder: LateBatchFinder,
}

pub struct DuplicateAnalyzer<'a> {
    query: &'a Query,
    plan: &'a Plan,
    scope: &'a Scope,
    places: Places,
    spare: Spares<Reused<'a>>,
    /// Of the fingerprints.
    backlog: Arc<Backlog>,
}

/// What the digest of one chunk leaves for that of another.
struct Reused<'q> {
    readers: Readers<'q>,
    /// The transactional batches that have other than usual records, with their positions.
    transactional: Vec<(u64, Searched)>,
}

pub struct Digest<'a, 'q> {
    replica: ReplicaRef<'a>,
    reused: Reused<'q>,
    /// Of the batches that wait for no marker: the usual records, and the others.
    usual: u64,
    others: Searched,
    reasons: BTreeMap<Unreadable, u64>,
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
            spare: Spares::default(),
            backlog: collected.fingerprints.backlog(),
        };
        Running::new(analyzer, collected)
    }

    /// `add_usual` is a short way for most records, which takes the index of a value. Where it declines, they go the whole way.
    #[inline(never)]
    fn add_bundle(
        &self,
        digest: &mut Digest<'_, 'a>,
        bundle: &Bundle<'_>,
        add_usual: impl Fn(&mut Readers<'a>, &Bundle<'_>, usize, Place) -> bool,
    ) {
        let partition = digest.replica.partition;
        let is_selected = partition.is_selected && self.scope.has_all_times();
        let segment_address = self
            .places
            .segment_address(digest.replica, bundle.chunk.segment);
        for (batch, values) in bundle.batches() {
            let BatchMeta {
                header, position, ..
            } = batch.meta;
            let are_all_selected = is_selected && header.base_offset >= partition.log_start;
            let next_batch = header.distance_to_prefetch();
            let mut usual = 0;
            let mut others = None;
            for (index, value) in values.enumerate() {
                let place = Place::new(segment_address + position, index);
                prefetch_next_batch(
                    &bundle.bytes[bundle.values[value].start as usize..],
                    next_batch,
                );
                if are_all_selected && add_usual(&mut digest.reused.readers, bundle, value, place) {
                    usual += 1;
                } else {
                    let (records, searched) =
                        others.get_or_insert_with(|| (batch.records(), Searched::default()));
                    *searched += self.add_record(digest, records, header, place);
                }
            }
            match (self.waits_for_marker(header), others) {
                (true, None) => {}
                (false, None) => digest.usual += usual,
                (waits, Some((_, mut searched))) => {
                    searched += Searched::usual(usual, self.query.key.is_some());
                    match waits {
                        true => digest.reused.transactional.push((*position, searched)),
                        false => digest.others += searched,
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn waits_for_marker(&self, header: &Header) -> bool {
        header.is_transactional() && !self.query.reads_uncommitted
    }

    /// `records` are those of the batch that have not been passed over yet.
    #[inline(never)]
    fn add_record(
        &self,
        digest: &mut Digest<'_, '_>,
        records: &mut Records<'_>,
        header: &Header,
        place: Place,
    ) -> Searched {
        let partition = digest.replica.partition;
        let readers = &mut digest.reused.readers;
        let mut searched = Searched::default();
        let passed = header.count as usize - records.len();
        let record = records.nth(place.index() - passed);
        let Some(record) = record.filter(|record| record.offset >= partition.log_start) else {
            return searched;
        };
        let is_selected =
            partition.is_selected && self.scope.overlaps(record.timestamp, record.timestamp);
        let one = u64::from(is_selected);
        searched.selected.records = one;
        if record.value.is_none() {
            searched.selected.tombstones = one;
            return searched;
        }
        match readers.add_keys(partition.index, &record, place) {
            None if readers.reads_keys() => {
                searched.keyed = 1;
                return searched;
            }
            Some(reason) if is_selected => {
                searched.selected.unreadable = 1;
                *digest.reasons.entry(reason).or_default() += 1;
            }
            _ => {}
        }
        searched.learned = 1;
        if !readers.add_marks(&record, place) {
            searched.selected.unanchored = one;
        }
        searched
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
        self.backlog.help();
        // Topics are read one after another, so the readers of another topic are of no more use.
        let spare = self.spare.take().filter(|it| it.readers.topic == topic);
        Some(Digest {
            replica,
            reused: spare.unwrap_or_else(|| Reused {
                readers: Readers::new(self.query, self.plan, topic),
                transactional: Vec::new(),
            }),
            usual: 0,
            others: Searched::default(),
            reasons: BTreeMap::new(),
        })
    }

    fn extract_bundle(&self, digest: &mut Digest<'_, 'q>, bundle: &Bundle<'_>) {
        if digest.reused.readers.reads_keys() {
            digest.reused.readers.hash_usual_keys(bundle);
            self.add_bundle(digest, bundle, Readers::add_key_in);
        } else {
            self.add_bundle(digest, bundle, Readers::add_anchors_in);
        }
    }

    fn bytes_in(digest: &Digest<'_, 'q>) -> usize {
        let readers = &digest.reused.readers;
        size_of_val(&readers.fingerprints[..]) + size_of_val(&readers.steps[..])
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
        let Reused {
            readers,
            transactional,
        } = &digest.reused;
        state.fingerprints.extend(&readers.fingerprints)?;
        let topic = &mut state.topics[readers.topic.get()];

        topic.searched += digest.others;
        topic.usual += digest.usual;
        topic.has_keys |= readers.has_keys;
        topic.lacking.add(readers.lacking);
        for (reason, count) in digest.reasons {
            *topic.reasons.entry(reason).or_default() += count;
            if topic.reasons.len() > MAX_REASONS {
                topic.reasons.pop_last();
            }
        }
        for &step in &readers.steps {
            state.tandem_finder.add(step, &mut topic.tandems);
        }
        let mut transactional = transactional.iter().peekable();
        let checks_order = self.query.falls_back && replica.partition.is_selected;
        for batch in &chunk.batches {
            let header = &batch.header;
            if self.waits_for_marker(header) {
                let unusual = transactional.next_if(|(position, _)| *position == batch.position);
                match (state.pending.of(batch), unusual) {
                    (Some(waiting), None) => waiting.usual += header.count as u64,
                    (Some(waiting), Some((_, searched))) => {
                        **waiting.others.get_or_insert_default() += *searched
                    }
                    (None, _) => state.pending.settle(chunk, batch, |outcome, counts| {
                        topic.settle(outcome, counts)
                    }),
                }
            } else if checks_order
                && !header.is_transactional()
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
        digest.reused.readers.clear();
        digest.reused.transactional.clear();
        self.spare.put(digest.reused);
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
        topic.searched +=
            Searched::usual(std::mem::take(&mut topic.usual), self.query.key.is_some());
        state.tandem_finder.close(&mut topic.tandems);
        state.late_finder.close();
    }
}

impl CollectedTopic {
    #[inline]
    fn settle(&mut self, outcome: Outcome, counts: Undecided) {
        if outcome.is_delivered() {
            self.usual += counts.usual;
            if let Some(others) = counts.others {
                self.searched += *others;
            }
        }
    }
}
