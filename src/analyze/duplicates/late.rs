//! Finds records that follow a later one of their key.
//!
//! Without idempotence, a batch that is refused once lands behind those that were in flight with it. Its timestamps
//! show that. Two senders with different clocks look the same, so a counter in the records has the last word.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::plan::PlannedTopic;
use crate::format::{Decompressor, Header};
use crate::log::{Coverage, PartitionIdx};
use crate::payload::Schemas;
use crate::payload::identity::{Sender, content_hash};
use crate::source::BatchAddress;

/// The default `delivery.timeout.ms`. A client gives up on a batch that is older.
const LONGEST_RETRY_MS: i64 = 120_000;
/// How many batches may pass one that is being retried.
const LOOK_BACK: usize = 256;
/// Where more than one batch in this many is late, several senders write at once, and time says nothing of order.
const RARELY_LATE: u64 = 8;
/// For each topic.
const MOST_EXAMINED: usize = 500;

#[derive(Default)]
pub struct LateBatches {
    batches: u64,
    late: u64,
    examined: Vec<LateBatch>,
}

struct LateBatch {
    partition: PartitionIdx,
    /// From one batch before those that passed it, up to the late one.
    addresses: Vec<BatchAddress>,
}

struct Recent {
    address: BatchAddress,
    /// The latest timestamp up to and in this batch.
    newest: i64,
}

/// Follows the batches of one partition that have no producer id.
#[derive(Default)]
pub struct LateBatchFinder {
    recent: VecDeque<Recent>,
}

impl LateBatchFinder {
    #[inline]
    pub fn add(
        &mut self,
        partition: PartitionIdx,
        address: BatchAddress,
        header: &Header,
        found: &mut LateBatches,
    ) {
        let time = header.max_timestamp;
        let mut newest = self.recent.back().map_or(time, |last| last.newest);
        found.batches += 1;
        if time < 0
            || header.is_log_append_time()
            || !(1..=LONGEST_RETRY_MS).contains(&newest.saturating_sub(time))
        {
            newest = time;
        } else {
            found.late += 1;
            if found.examined.len() < MOST_EXAMINED {
                let passed = self
                    .recent
                    .iter()
                    .rev()
                    .take_while(|recent| recent.newest >= time);
                let earlier = self
                    .recent
                    .iter()
                    .skip(self.recent.len().saturating_sub(passed.count() + 1));
                let addresses = earlier.map(|recent| recent.address).chain([address]);
                found.examined.push(LateBatch {
                    partition,
                    addresses: addresses.collect(),
                });
            }
        }
        if self.recent.len() == LOOK_BACK {
            self.recent.pop_front();
        }
        self.recent.push_back(Recent { address, newest });
    }

    pub fn close(&mut self) {
        self.recent.clear();
    }
}

pub struct LateRecord {
    pub partition: PartitionIdx,
    pub address: BatchAddress,
    pub offset: i64,
    pub timestamp: i64,
    pub key: Vec<u8>,
    /// The latest record of its key that lies before it.
    pub follows_offset: i64,
    pub follows_timestamp: i64,
}

pub struct OutOfOrder {
    /// In log order.
    pub records: Vec<LateRecord>,
    /// The field that counts up for each key, and confirms the order. With none, only the timestamps speak.
    pub counter: Option<String>,
    /// Whether there were more late batches than eos examines.
    pub may_be_more: bool,
}

/// What is kept of a key's latest record.
struct Latest {
    offset: i64,
    timestamp: i64,
    count: Option<u128>,
    /// Of all the key's records, since the copy that a retry leaves is late too.
    contents: Vec<u128>,
}

impl LateBatches {
    pub fn examine(
        &self,
        topic: &PlannedTopic,
        coverage: &Coverage<'_>,
        schemas: &Schemas,
    ) -> Option<OutOfOrder> {
        // MirrorMaker keeps the source's timestamps, which say nothing of its own sends.
        let is_mirrored = topic.sender == Some(Sender::MirrorMaker);
        if self.late * RARELY_LATE > self.batches + RARELY_LATE
            || is_mirrored
            || topic.lacks_batch_headers
        {
            return None;
        }
        let mut records = Vec::new();
        for batch in &self.examined {
            records.extend(batch.late_records(topic, coverage, schemas));
        }
        records.retain(|record| {
            coverage
                .catalog
                .scope
                .overlaps(record.timestamp, record.follows_timestamp)
        });
        (!records.is_empty()).then(|| OutOfOrder {
            records,
            counter: topic.identity.counter_field().map(String::from),
            may_be_more: self.late > self.examined.len() as u64,
        })
    }
}

impl LateBatch {
    fn late_records(
        &self,
        topic: &PlannedTopic,
        coverage: &Coverage<'_>,
        schemas: &Schemas,
    ) -> Vec<LateRecord> {
        let replica = coverage.catalog.chosen(self.partition);
        let Some(history) = coverage.histories.get(replica) else {
            return Vec::new();
        };
        let mut counter = topic.identity.counter(schemas);
        let mut by_key = HashMap::<Vec<u8>, Latest>::new();
        let mut late = Vec::new();
        replica.reread(
            history,
            &self.addresses,
            &mut Decompressor::default(),
            |address, _, records| {
                let is_late_batch = Some(&address) == self.addresses.last();
                for record in records {
                    let Some(key) = record.key else { continue };
                    let count = counter.as_mut().and_then(|counter| counter(&record));
                    let content = content_hash(&record);
                    let latest = by_key.entry_ref(key).or_insert(Latest {
                        offset: record.offset,
                        timestamp: record.timestamp,
                        count,
                        contents: Vec::new(),
                    });
                    if !is_late_batch {
                        latest.contents.push(content);
                        if record.timestamp >= latest.timestamp {
                            latest.offset = record.offset;
                            latest.timestamp = record.timestamp;
                            latest.count = count;
                        }
                    } else if record.timestamp < latest.timestamp
                        && !latest.contents.is_empty()
                        && !latest.contents.contains(&content)
                        && (counter.is_none() || count.is_some() && count < latest.count)
                    {
                        late.push(LateRecord {
                            partition: self.partition,
                            address,
                            offset: record.offset,
                            timestamp: record.timestamp,
                            key: key.into(),
                            follows_offset: latest.offset,
                            follows_timestamp: latest.timestamp,
                        });
                    }
                }
            },
        );
        late
    }
}
