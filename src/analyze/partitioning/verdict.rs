//! Whether the keys that lie in several partitions were put there by two partitioners.
//!
//! Keys also do so in healthy topics: after partitions were added, or where each partition has state of its own. But only
//! two partitioners put nearly every such key exactly where each of them would.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Partitioner;
use crate::log::PartitionIdx;
use crate::source::BatchAddress;

/// The share of the spread keys that two partitioners must explain. In a healthy topic they explain half at most.
const LEAST_EXPLAINED: f64 = 0.9;
/// A key meets a second partitioner's choice by chance once in as many times as there are partitions. All the keys
/// together must be as unlikely as one in a million.
const LEAST_EVIDENCE_BITS: f64 = 20.0;

/// For each topic. They are held in memory, at about 150 bytes each.
const MAX_LISTED_KEYS: usize = 100_000;

/// A key's last record in one partition.
#[derive(Clone, Copy)]
pub struct LastRecord {
    pub partition: PartitionIdx,
    pub partition_number: i32,
    pub address: BatchAddress,
    pub write: Write,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Write {
    pub offset: i64,
    pub timestamp: i64,
    pub is_tombstone: bool,
}

pub struct SplitKey {
    pub key: Vec<u8>,
    /// In the order of the partitioners.
    pub records: [LastRecord; 2],
}

/// A compacted topic that two partitioners wrote.
pub struct SplitTopic {
    pub topic: String,
    pub partitioners: [Partitioner; 2],
    /// The keys with a value in one partition, and another value or a later tombstone in the other.
    pub keys: u64,
    pub missed_tombstones: u64,
    pub listed: Vec<SplitKey>,
    /// Also counts the keys whose old value has been deleted in its own partition.
    explained: u64,
}

/// What one topic's spread keys show.
pub struct Tally {
    topic: String,
    partitions: u32,
    spread_keys: u64,
    by_pair: BTreeMap<[Partitioner; 2], SplitTopic>,
}

impl Tally {
    pub fn new(topic: &str, partitions: i32) -> Self {
        Self {
            topic: topic.into(),
            partitions: partitions.max(1).unsigned_abs(),
            spread_keys: 0,
            by_pair: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, key: &[u8], records: &[LastRecord]) {
        self.spread_keys += u64::from(records.len() > 1);
        let &[first, second] = records else { return };
        for (position, &one) in Partitioner::VARIANTS.iter().enumerate() {
            for &other in &Partitioner::VARIANTS[position + 1..] {
                let chosen = [one, other].map(|it| it.partition(key, self.partitions));
                for records in [[first, second], [second, first]] {
                    if records.map(|record| record.partition_number) == chosen {
                        self.explain([one, other], key, records);
                    }
                }
            }
        }
    }

    fn explain(&mut self, partitioners: [Partitioner; 2], key: &[u8], records: [LastRecord; 2]) {
        let split = self
            .by_pair
            .entry(partitioners)
            .or_insert_with(|| SplitTopic {
                topic: self.topic.clone(),
                partitioners,
                keys: 0,
                missed_tombstones: 0,
                listed: Vec::new(),
                explained: 0,
            });
        split.explained += 1;
        let mut writes = records.map(|record| record.write);
        writes.sort_by_key(|write| (write.timestamp, !write.is_tombstone));
        let [earlier, later] = writes;
        if earlier.is_tombstone {
            return;
        }
        split.keys += 1;
        split.missed_tombstones += u64::from(later.is_tombstone);
        if split.listed.len() < MAX_LISTED_KEYS {
            let key = key.into();
            split.listed.push(SplitKey { key, records });
        }
    }

    pub fn verdict(self) -> Option<SplitTopic> {
        let best = self.by_pair.into_values().max_by_key(|it| it.explained)?;
        let explained = best.explained as f64;
        let is_proven = explained >= LEAST_EXPLAINED * self.spread_keys as f64
            && explained * f64::from(self.partitions).log2() >= LEAST_EVIDENCE_BITS;
        (is_proven && best.keys > 0).then_some(best)
    }
}
