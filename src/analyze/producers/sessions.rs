//! The producer ids of one partition.

use crate::dense_map::{DenseMap, Keyed};
use crate::format::snapshot::ProducerEntry;
use crate::format::{Header, ProducerId};
use crate::log::{BatchMeta, ReplicaRef};
use crate::source::Scope;

/// Idle one-batch ids are let go when there are this many. So few stay in the processor's cache.
const CROWDED: usize = 1 << 15;
/// The newest ids are not yet idle.
const NEWEST: usize = CROWDED / 8;

/// One producer id in one partition.
pub struct Session {
    /// Its state, as the broker keeps it.
    pub state: ProducerEntry,
    pub first_epoch: i16,
    pub first_sequence: i32,
    /// The offsets span its data and markers. They are -1 where only a snapshot knows it.
    pub first_offset: i64,
    pub last_offset: i64,
    pub first_time: i64,
    /// Markers do not count.
    pub batches: u32,
    pub records: u64,
    pub is_transactional: bool,
}

impl Keyed for Session {
    type Key<'a> = ProducerId;

    fn key(&self) -> ProducerId {
        self.state.producer_id
    }

    fn has_key(&self, producer_id: ProducerId) -> bool {
        self.state.producer_id == producer_id
    }
}

impl Session {
    fn new(state: ProducerEntry) -> Self {
        Self {
            state,
            first_epoch: state.producer_epoch,
            first_sequence: -1,
            first_offset: -1,
            last_offset: -1,
            first_time: -1,
            batches: 0,
            records: 0,
            is_transactional: state.coordinator_epoch >= 0 || state.open_transaction().is_some(),
        }
    }

    /// The sequence that was due, if the batch has another and nothing explains it. A new epoch
    /// does, and so do the offsets that are gone below `hole_end`.
    #[inline]
    pub(super) fn expects_other_than(&self, header: &Header, hole_end: i64) -> Option<i32> {
        let state = &self.state;
        let is_comparable = !header.is_control()
            && header.producer_epoch == state.producer_epoch
            && header.base_sequence >= 0
            && state.last_sequence >= 0
            && state.last_offset >= hole_end;
        let due = state.next_sequence();
        (is_comparable && due != header.base_sequence).then_some(due)
    }

    #[inline]
    pub(super) fn apply(&mut self, batch: &BatchMeta) {
        let header = &batch.header;
        if self.first_offset < 0 {
            self.first_offset = header.base_offset;
            self.first_epoch = header.producer_epoch;
            self.first_time = header.max_timestamp;
        }
        self.last_offset = header.last_offset;
        self.is_transactional |= header.is_transactional();
        if let Some(marker) = batch.marker {
            self.state.end_transaction(header, marker);
        } else if !header.is_control() {
            if self.batches == 0 {
                self.first_sequence = header.base_sequence;
            }
            self.batches = self.batches.saturating_add(1);
            self.records += header.count as u64;
            self.state.append(header);
        }
    }

    pub fn overlaps(&self, scope: &Scope) -> bool {
        let last_time = self.state.timestamp;
        scope.overlaps(
            self.first_time.min(last_time),
            self.first_time.max(last_time),
        )
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    all: DenseMap<Session>,
    /// How many were left the last time that some were let go.
    survivors: usize,
    /// A broker gives out rising ids, so under churn most are above this and need no search.
    highest: Option<ProducerId>,
}

impl Sessions {
    #[inline]
    pub fn of(&mut self, producer_id: ProducerId) -> &mut Session {
        let new = || Session::new(ProducerEntry::new(producer_id));
        let index = if Some(producer_id) > self.highest {
            self.highest = Some(producer_id);
            self.all.push(new())
        } else {
            self.all.find_or_insert(producer_id, new)
        };
        &mut self.all[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.all.iter()
    }

    /// Returns whether there were any.
    pub fn let_go_of_idle(&mut self, mut visit: impl FnMut(&Session)) -> bool {
        let count = self.all.len();
        if count < CROWDED.max(2 * self.survivors) {
            return false;
        }
        self.all.rebuild(|all| {
            for idle in all.extract_if(..count - NEWEST, |session| session.batches <= 1) {
                visit(&idle);
            }
        });
        self.survivors = self.all.len();
        self.survivors < count
    }

    /// The broker starts from its newest snapshot, which also knows the producers whose batches
    /// are gone.
    pub fn adopt_snapshot(&mut self, replica: ReplicaRef<'_>, log_end: i64) {
        let mut entries = Vec::new();
        let Some(snapshot) = replica.producer_snapshot(log_end, |entry| entries.push(entry)) else {
            return;
        };
        for entry in entries {
            self.highest = self.highest.max(Some(entry.producer_id));
            let index = self
                .all
                .find_or_insert(entry.producer_id, || Session::new(entry));
            let session = &mut self.all[index];
            let is_same_epoch = session.state.producer_epoch == entry.producer_epoch;
            if session.last_offset < snapshot {
                session.state = entry;
            } else if session.state.last_offset < snapshot && is_same_epoch {
                session.state.last_sequence = entry.last_sequence;
            }
        }
    }

    pub fn into_sorted(self) -> Vec<Session> {
        let mut all = self.all.into_vec();
        all.sort_unstable_by_key(Session::key);
        all
    }
}
