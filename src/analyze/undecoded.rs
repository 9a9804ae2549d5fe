//! Coordinator records that eos skipped, because a newer Kafka wrote them or they do not decode.

use std::collections::BTreeMap;

use crate::format::message::DecodeError;
use crate::log::PartitionIdx;

#[derive(Clone, Copy)]
pub struct UndecodedRecord {
    pub offset: i64,
    pub error: DecodeError,
}

/// The skipped records of one partition.
#[derive(Clone, Copy)]
pub struct Skipped {
    pub count: u64,
    pub last: UndecodedRecord,
}

#[derive(Default)]
pub struct Undecoded(BTreeMap<PartitionIdx, Skipped>);

impl Undecoded {
    pub fn add(&mut self, partition: PartitionIdx, last: UndecodedRecord) {
        let count = 1 + self.0.get(&partition).map_or(0, |known| known.count);
        self.0.insert(partition, Skipped { count, last });
    }

    pub fn has_any_from(&self, partition: PartitionIdx, offset: i64) -> bool {
        let skipped = self.0.get(&partition);
        skipped.is_some_and(|skipped| skipped.last.offset >= offset)
    }

    pub fn iter(&self) -> impl Iterator<Item = (PartitionIdx, Skipped)> {
        self.0
            .iter()
            .map(|(partition, skipped)| (*partition, *skipped))
    }
}
