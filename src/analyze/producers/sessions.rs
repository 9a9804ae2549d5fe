//! The producer ids of one partition.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::format::Header;
use crate::format::snapshot::ProducerEntry;

use crate::log::BatchMeta;
use crate::source::Scope;

/// Idle one-batch ids are let go when there are this many.
const CROWDED: usize = 1 << 15;

pub struct Session {
    pub entry: ProducerEntry,
    pub first_epoch: i16,
    pub first_sequence: i32,
    /// Of its data and markers; -1 where only a snapshot knows it.
    pub first_offset: i64,
    pub last_offset: i64,
    pub first_time: i64,
    /// Of data.
    pub batches: u32,
    pub records: u64,
    pub is_transactional: bool,
}

impl Session {
    fn new(entry: ProducerEntry) -> Self {
        let (first_epoch, is_transactional) = (
            entry.producer_epoch,
            entry.coordinator_epoch >= 0 || entry.open_transaction().is_some(),
        );
        Self {
            entry,
            first_epoch,
            first_sequence: -1,
            first_offset: -1,
            last_offset: -1,
            first_time: -1,
            batches: 0,
            records: 0,
            is_transactional,
        }
    }

    /// The sequence that was due, if the batch has another and nothing explains it: a new epoch, or offsets that are gone.
    pub fn expects_other_than(&self, header: &Header, hole_end: i64) -> Option<i32> {
        let entry = &self.entry;
        let is_comparable = !header.is_control()
            && header.producer_epoch == entry.producer_epoch
            && entry.last_sequence >= 0
            && entry.last_offset >= hole_end;
        Some(entry.next_sequence()).filter(|&due| {
            is_comparable && header.base_sequence >= 0 && due != header.base_sequence
        })
    }

    pub fn apply(&mut self, BatchMeta { header, marker, .. }: &BatchMeta) {
        if self.first_offset < 0 {
            (self.first_offset, self.first_epoch, self.first_time) = (
                header.base_offset,
                header.producer_epoch,
                header.max_timestamp,
            );
        }
        self.last_offset = header.last_offset;
        self.is_transactional |= header.is_transactional();
        if let Some(marker) = marker {
            self.entry.end_transaction(header, *marker);
        } else if !header.is_control() {
            self.first_sequence = if self.batches == 0 {
                header.base_sequence
            } else {
                self.first_sequence
            };
            (self.batches, self.records) = (
                self.batches.saturating_add(1),
                self.records + header.count as u64,
            );
            self.entry.append(header);
        }
    }

    pub fn overlaps(&self, scope: &Scope) -> bool {
        scope.overlaps(
            self.first_time.min(self.entry.timestamp),
            self.first_time.max(self.entry.timestamp),
        )
    }
}

#[derive(Default)]
pub struct Sessions {
    all: Vec<Session>,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// Batches mostly come in runs from one producer.
    last: usize,
    /// How many were left the last time that some were let go.
    survivors: usize,
}

impl Sessions {
    pub fn of(&mut self, header: &Header) -> &mut Session {
        self.find(ProducerEntry::new(header.producer_id))
    }

    #[inline]
    fn find(&mut self, new: ProducerEntry) -> &mut Session {
        if self
            .all
            .get(self.last)
            .is_none_or(|last| last.entry.producer_id != new.producer_id)
        {
            let id_at = |index: &u32| self.all[*index as usize].entry.producer_id;
            let hash = |id: i64| self.hasher.hash_one(id);
            let slot = self.index.entry(
                hash(new.producer_id),
                |index| id_at(index) == new.producer_id,
                |index| hash(id_at(index)),
            );
            self.last = *slot.or_insert(self.all.len() as u32).get() as usize;
            if self.last == self.all.len() {
                self.all.push(Session::new(new));
            }
        }
        &mut self.all[self.last]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.all.iter()
    }

    /// Returns whether there were any.
    pub fn let_go_of_idle(&mut self, mut farewell: impl FnMut(&Session)) -> bool {
        let count = self.all.len();
        if count < CROWDED.max(2 * self.survivors) {
            return false;
        }
        self.all
            .extract_if(..count - CROWDED / 8, |session| session.batches <= 1)
            .for_each(|session| farewell(&session));
        self.survivors = self.all.len();
        self.index.clear();
        let hash = |index: &u32| {
            self.hasher
                .hash_one(self.all[*index as usize].entry.producer_id)
        };
        for index in 0..self.survivors as u32 {
            self.index.insert_unique(hash(&index), index, hash);
        }
        self.survivors < count
    }

    /// The broker starts from its newest snapshot, which also knows the producers whose batches are gone.
    pub fn adopt_snapshot(&mut self, replica: crate::log::ReplicaRef<'_>, log_end: i64) {
        let mut entries = Vec::new();
        let Some(snapshot) = replica.producer_snapshot(log_end, |entry| entries.push(entry)) else {
            return;
        };
        for entry in entries {
            let session = self.find(entry);
            if session.last_offset < snapshot {
                session.entry = entry;
            } else if session.entry.last_offset < snapshot
                && session.entry.producer_epoch == entry.producer_epoch
            {
                session.entry.last_sequence = entry.last_sequence;
            }
        }
    }

    pub fn into_sorted(mut self) -> Vec<Session> {
        self.all
            .sort_unstable_by_key(|session| session.entry.producer_id);
        self.all
    }
}
