//! Coordinator records that eos skipped, because a newer Kafka wrote them or they do not decode.

use std::collections::BTreeMap;

use crate::format::message::DecodeError;
use crate::log::Catalog;
use crate::report::{NotCovered, words};

/// By partition id: how many, and the offset of the last with its reason.
#[derive(Default)]
pub struct Undecoded(BTreeMap<usize, (u64, i64, DecodeError)>);

impl Undecoded {
    pub fn add(&mut self, partition_id: usize, offset: i64, error: DecodeError) {
        let count = self.0.get(&partition_id).map_or(0, |known| known.0);
        self.0.insert(partition_id, (count + 1, offset, error));
    }

    pub fn last_offset(&self, partition_id: usize) -> Option<i64> {
        self.0.get(&partition_id).map(|known| known.1)
    }

    pub fn not_covered(&self, catalog: &Catalog) -> impl Iterator<Item = NotCovered> {
        self.0.iter().map(|(&id, (count, offset, error))| {
            let (partition, records) = (&catalog.partitions[id], words::count(*count, "record"));
            let message =
                format!("{records} of {partition} that eos cannot decode, the last at offset {offset}: {error}");
            NotCovered::new(message).at(&partition.topic, partition.index)
        })
    }
}
