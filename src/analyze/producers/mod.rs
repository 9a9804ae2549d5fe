//! Who wrote here, under which ids, epochs and sequences? The batch headers alone tell.

mod churn;
mod sessions;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;
use churn::ChurnCounter;
pub use churn::{Churn, HOUR_MS};
pub use sessions::Session;
use sessions::Sessions;

use crate::format::{CONSUMER_OFFSETS, ProducerId};
use crate::log::{BatchMeta, Catalog, Chunk, Coverage, History, PartitionIdx, ReplicaRef};
use crate::payload::Schemas;
use crate::payload::identity::{self, Identity, OwnedRecord};
use crate::report::EXAMPLES;
use crate::scan::{Analyzer, Running};
use crate::source::{BatchAddress, Scope};

/// Sequences wrap around, so one counts as a repeat if it is less than half their range behind.
const HALF_OF_SEQUENCES: i32 = 1 << 30;
/// So many records in a row do not have a framework's keys by chance.
const BOOKKEEPING_SAMPLE: usize = 32;

pub struct ProducerAnalyzer {
    scope: Scope,
    keeps_sessions: bool,
}

#[derive(Default)]
pub struct ProducerState {
    producers: Producers,
    /// By topic.
    churn: BTreeMap<String, ChurnCounter>,
    /// Of the partition at hand.
    sessions: Sessions,
    next_offset: i64,
    /// Offsets are missing below this, so a sequence may be too.
    hole_end: i64,
}

#[derive(Default)]
pub struct Producers {
    pub topics: BTreeMap<String, TopicProducers>,
    /// By producer id. This is empty unless the analyzer was started [`ProducerAnalyzer::with_sessions`].
    pub sessions: BTreeMap<PartitionIdx, Vec<Session>>,
    pub without_idempotence: BTreeMap<PartitionIdx, Writes>,
}

#[derive(Default)]
pub struct TopicProducers {
    pub gaps: Examples<WrongSequence>,
    pub repeats: Examples<WrongSequence>,
    pub churn: Option<Churn>,
    /// Whether every batch of the topic was read. An id may have more in what was not.
    pub is_whole: bool,
    /// Whether idle ids were let go, so that their sequences went unchecked if they came back.
    pub has_let_go: bool,
    /// Whether a framework writes it without idempotence, to keep its own state there.
    pub is_bookkeeping: bool,
}

/// A total, and the first few.
pub struct Examples<T> {
    pub count: u64,
    pub first: Vec<T>,
}

impl<T> Default for Examples<T> {
    fn default() -> Self {
        Self {
            count: 0,
            first: Vec::new(),
        }
    }
}

impl<T> Examples<T> {
    #[inline]
    fn add(&mut self, example: T) {
        self.count += 1;
        if self.first.len() < EXAMPLES {
            self.first.push(example);
        }
    }
}

/// A batch that does not continue its producer's last one.
pub struct WrongSequence {
    pub partition: PartitionIdx,
    pub address: BatchAddress,
    pub offset: i64,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub sequence: i32,
    pub due: i32,
}

/// A partition's batches that have no producer id.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub batches: u64,
    pub records: u64,
    pub first_offset: i64,
    pub first_address: BatchAddress,
}

impl Writes {
    fn add(&mut self, chunk: &Chunk, batch: &BatchMeta) {
        if self.batches == 0 {
            self.first_offset = batch.header.base_offset;
            self.first_address = chunk.address(batch);
        }
        self.batches += 1;
        self.records += batch.header.count as u64;
    }
}

impl ProducerAnalyzer {
    /// Lets go of idle ids that wrote one batch, which bounds memory under churn.
    pub fn start(catalog: &Catalog) -> Running<Self> {
        Self::running(catalog, false)
    }

    /// Keeps every producer id of every partition.
    pub fn with_sessions(catalog: &Catalog) -> Running<Self> {
        Self::running(catalog, true)
    }

    fn running(catalog: &Catalog, keeps_sessions: bool) -> Running<Self> {
        let analyzer = Self {
            scope: catalog.scope.clone(),
            keeps_sessions,
        };
        Running::new(analyzer, ProducerState::default())
    }
}

impl Analyzer for ProducerAnalyzer {
    type Digest<'a> = ();
    type State = ProducerState;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let has_offset_commits = self.keeps_sessions && replica.is(CONSUMER_OFFSETS);
        let has_producers = !replica.partition.is_internal() || has_offset_commits;
        replica.is_chosen() && replica.partition.is_selected && has_producers
    }

    fn fold(
        &self,
        state: &mut ProducerState,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let partition = replica.idx();
        let name = &replica.partition.topic;
        let topic = state.producers.topics.entry(name.clone()).or_default();
        // The coordinator writes sequence 0 on every offset commit, and no producer id on most.
        // A consumer prints neither.
        let shows_clients = !replica.partition.is_internal() && !replica.is_consumer_output;
        let known_writes = state.producers.without_idempotence.get(&partition);
        let mut writes = known_writes.copied().unwrap_or_default();
        for batch in &chunk.batches {
            let header = &batch.header;
            if header.base_offset != state.next_offset {
                state.hole_end = header.base_offset;
            }
            state.next_offset = header.next_offset();
            let time = header.max_timestamp;
            let is_reported = || shows_clients && self.scope.overlaps(time, time);
            if header.has_producer_id() {
                let session = state.sessions.of(header.producer_id);
                if let Some(due) = session.expects_other_than(header, state.hole_end)
                    && is_reported()
                {
                    topic.add_wrong_sequence(partition, chunk, batch, due);
                }
                session.apply(batch);
            } else if is_reported() && !header.is_control() && header.count > 0 {
                writes.add(chunk, batch);
            }
        }
        if writes.batches > 0 {
            state
                .producers
                .without_idempotence
                .insert(partition, writes);
        }
        if !self.keeps_sessions {
            let churn = state.churn.entry(name.clone()).or_default();
            let count = |session: &Session| churn.add(partition, session, &self.scope);
            topic.has_let_go |= state.sessions.let_go_of_idle(count);
        }
        Ok(())
    }

    fn close(&self, state: &mut ProducerState, replica: ReplicaRef<'_>, history: &History) {
        let mut sessions = std::mem::take(&mut state.sessions);
        if !replica.partition.is_internal() {
            let churn = state
                .churn
                .entry(replica.partition.topic.clone())
                .or_default();
            for session in sessions.iter() {
                churn.add(replica.idx(), session, &self.scope);
            }
        }
        if self.keeps_sessions {
            sessions.adopt_snapshot(replica, history.log_end);
            let mut sessions = sessions.into_sorted();
            sessions.retain(|session| session.overlaps(&self.scope));
            state.producers.sessions.insert(replica.idx(), sessions);
        }
    }
}

impl TopicProducers {
    #[cold]
    fn add_wrong_sequence(
        &mut self,
        partition: PartitionIdx,
        chunk: &Chunk,
        batch: &BatchMeta,
        due: i32,
    ) {
        let header = &batch.header;
        let wrong = WrongSequence {
            partition,
            address: chunk.address(batch),
            offset: header.base_offset,
            producer_id: header.producer_id,
            producer_epoch: header.producer_epoch,
            sequence: header.base_sequence,
            due,
        };
        let behind = due.wrapping_sub(header.base_sequence) & i32::MAX;
        if behind < HALF_OF_SEQUENCES {
            self.repeats.add(wrong);
        } else {
            self.gaps.add(wrong);
        }
    }
}

pub fn conclude(state: ProducerState, coverage: &Coverage<'_>) -> Producers {
    let catalog = coverage.catalog;
    let mut producers = state.producers;
    for (name, churn) in state.churn {
        let is_read =
            |replica: ReplicaRef<'_>| replica.partition.is_selected && coverage.is_whole(replica);
        let is_whole = catalog.partitions_of(&name).all(is_read)
            && catalog.absent_partitions(&name).is_empty();
        let topic = producers.topics.entry(name).or_default();
        topic.churn = churn.finish();
        topic.is_whole = is_whole;
    }
    let mut last_topic = "";
    for idx in producers.without_idempotence.keys() {
        let replica = catalog.chosen(*idx);
        let name = &replica.partition.topic;
        if name != last_topic
            && let Some(topic) = producers.topics.get_mut(name)
        {
            topic.is_bookkeeping = is_bookkeeping(replica);
        }
        last_topic = name;
    }
    producers
}

/// Schema Registry and Confluent's components begin their topics' names with an underscore. Users
/// name Connect's compacted topics as they like, so those are known by their first records.
fn is_bookkeeping(replica: ReplicaRef<'_>) -> bool {
    let topic = &replica.partition.topic;
    if topic.starts_with('_') || identity::is_bookkeeping(topic) {
        return true;
    } else if !replica.partition.is_compacted {
        return false;
    }
    let mut records = Vec::new();
    replica.read_from(0, None, |header, record| {
        if !header.is_control() {
            records.push(OwnedRecord::new(record, header.producer_id));
        }
        if records.len() < BOOKKEEPING_SAMPLE {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    Identity::learn(&records, &Schemas::default()).is_bookkeeping
}
