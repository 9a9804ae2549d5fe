//! What a partition remembers of its producers, and the writes that it therefore refuses.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use kafka_protocol::ResponseError;

use crate::format::snapshot::ProducerEntry;
use crate::format::{Header, Marker, ProducerId};

/// A retry is recognised among this many of a producer's last batches.
const WINDOW: usize = 5;

#[derive(Default)]
pub struct Producers {
    /// Each one's state after each of its last batches in this epoch; the newest comes last.
    recent: BTreeMap<ProducerId, VecDeque<ProducerEntry>>,
    /// The first offsets of the open transactions.
    open: BTreeSet<i64>,
}

impl FromIterator<ProducerEntry> for Producers {
    fn from_iter<I: IntoIterator<Item = ProducerEntry>>(entries: I) -> Self {
        let recent = entries
            .into_iter()
            .map(|entry| (entry.producer_id, [entry].into()))
            .collect();
        let producers = Self {
            recent,
            open: BTreeSet::new(),
        };
        Self {
            open: producers
                .entries()
                .filter_map(|entry| entry.open_transaction())
                .collect(),
            ..producers
        }
    }
}

impl Producers {
    pub fn entries(&self) -> impl Iterator<Item = ProducerEntry> {
        self.recent.values().filter_map(VecDeque::back).copied()
    }

    pub fn get(&self, producer_id: ProducerId) -> ProducerEntry {
        self.recent
            .get(&producer_id)
            .and_then(VecDeque::back)
            .copied()
            .unwrap_or(ProducerEntry::new(producer_id))
    }

    pub fn first_unstable_offset(&self) -> Option<i64> {
        self.open.first().copied()
    }

    /// The earlier write that this batch repeats.
    pub fn original(&self, header: &Header) -> Option<ProducerEntry> {
        let batch = (
            header.producer_epoch,
            header.last_sequence(),
            header.last_offset_delta(),
        );
        let mut recent = self.recent.get(&header.producer_id)?.iter().copied();
        recent.find(|entry| {
            (
                entry.producer_epoch,
                entry.last_sequence,
                entry.offset_delta,
            ) == batch
        })
    }

    /// Checks a client's batch. A producer that the partition does not know may start anywhere.
    pub fn check_sequence(&self, header: &Header) -> Result<(), ResponseError> {
        let entry = self.get(header.producer_id);
        let expected = if header.producer_epoch == entry.producer_epoch {
            entry.next_sequence()
        } else {
            0
        };
        if entry.producer_epoch < 0 || header.base_sequence == expected {
            Ok(())
        } else {
            Err(ResponseError::OutOfOrderSequenceNumber)
        }
    }

    /// Checks every batch, the coordinators' too.
    pub fn check_epoch(
        &self,
        header: &Header,
        marker: Option<Marker>,
    ) -> Result<(), ResponseError> {
        let entry = self.get(header.producer_id);
        if header.producer_epoch < entry.producer_epoch {
            Err(ResponseError::InvalidProducerEpoch)
        } else if marker.is_some_and(|marker| marker.coordinator_epoch < entry.coordinator_epoch) {
            Err(ResponseError::TransactionCoordinatorFenced)
        } else if !header.is_transactional() && entry.open_transaction().is_some() {
            Err(ResponseError::InvalidTxnState)
        } else {
            Ok(())
        }
    }

    /// Returns the first offset of the transaction that a marker closes.
    pub fn apply(&mut self, header: &Header, marker: Option<Marker>) -> Option<i64> {
        let mut entry = self.get(header.producer_id);
        let recent = self.recent.entry(header.producer_id).or_default();
        if entry.producer_epoch != header.producer_epoch {
            recent.clear();
        }
        let closed = if let Some(marker) = marker {
            recent.pop_back();
            entry
                .end_transaction(header, marker)
                .inspect(|first_offset| _ = self.open.remove(first_offset))
        } else {
            entry.append(header);
            self.open.extend(entry.open_transaction());
            None
        };
        recent.push_back(entry);
        recent.drain(..recent.len().saturating_sub(WINDOW));
        closed
    }
}
