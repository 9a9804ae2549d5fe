//! Kafka's rules for the state of producers and transactions, shared by the analyzers and the broker.

mod ongoing;
mod status;

pub use ongoing::{Effect, OngoingTransactions};
pub use status::Status;

use crate::format::snapshot::ProducerEntry;
use crate::format::{Header, Marker, ProducerId, add_sequence};

impl ProducerEntry {
    /// A producer that the partition has not seen.
    pub fn new(producer_id: ProducerId) -> Self {
        Self {
            producer_id,
            producer_epoch: -1,
            last_sequence: -1,
            last_offset: -1,
            offset_delta: 0,
            timestamp: -1,
            coordinator_epoch: -1,
            current_txn_first_offset: -1,
        }
    }

    /// The first offset of the open transaction, if there is one.
    pub fn open_transaction(&self) -> Option<i64> {
        (self.current_txn_first_offset >= 0).then_some(self.current_txn_first_offset)
    }

    /// The base sequence that the next batch of this epoch must have.
    pub fn next_sequence(&self) -> i32 {
        add_sequence(self.last_sequence, 1).max(0)
    }

    /// Applies a data batch. A transactional one, even if empty, opens a transaction unless one is open.
    pub fn append(&mut self, header: &Header) {
        self.producer_epoch = header.producer_epoch;
        self.last_sequence = header.last_sequence();
        self.last_offset = header.last_offset;
        self.offset_delta = header.last_offset_delta();
        self.timestamp = header.max_timestamp;
        if header.is_transactional() && self.open_transaction().is_none() {
            self.current_txn_first_offset = header.base_offset;
        }
    }

    /// Applies a marker, and returns the first offset of the transaction that it closes. Epochs play no part in the pairing.
    pub fn end_transaction(&mut self, header: &Header, marker: Marker) -> Option<i64> {
        let first_offset = self.open_transaction();
        if header.producer_epoch != self.producer_epoch {
            *self = Self {
                producer_epoch: header.producer_epoch,
                ..Self::new(self.producer_id)
            };
        }
        self.current_txn_first_offset = -1;
        self.coordinator_epoch = marker.coordinator_epoch;
        self.timestamp = header.max_timestamp;
        first_offset
    }
}

/// The last stable offset, from the first offset of the oldest transaction that is open or whose marker is not replicated.
pub fn last_stable_offset(first_unstable: Option<i64>, log_start: i64, high_watermark: i64) -> i64 {
    first_unstable
        .map_or(high_watermark, |first| first.min(high_watermark))
        .max(log_start)
}
