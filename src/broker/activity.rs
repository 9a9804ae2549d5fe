//! What clients have done, and what they have left in the topics. A run of a program is judged by
//! both.

use std::collections::BTreeSet;

use anyhow::Result;
use kafka_protocol::messages::ApiKey;

use super::{Broker, Event};
use crate::format::{Decompressor, Record};

#[derive(Clone, Default)]
pub struct Activity {
    /// The API keys of the requests that came.
    requests: BTreeSet<i16>,
    /// The requests that commit offsets: OffsetCommit, and the EndTxn of a transaction with
    /// offsets.
    pub offset_commits: u64,
    /// The topics whose records a client was sent.
    pub topics_read: BTreeSet<String>,
    pub topics_written: BTreeSet<String>,
    /// How many retried batches were recognised and not written again.
    pub deduplicated: u64,
    /// When records were last read or written.
    pub last_progress_ms: i64,
    /// When the last Fetch came.
    pub last_fetch_ms: i64,
}

impl Activity {
    pub fn has_sent(&self, request: ApiKey) -> bool {
        self.requests.contains(&(request as i16))
    }

    pub(super) fn note_request(&mut self, request: ApiKey) {
        self.requests.insert(request as i16);
    }
}

impl Broker {
    pub(super) fn note_read(&mut self, topic: &str) {
        self.activity.topics_read.insert(topic.into());
        self.activity.last_progress_ms = self.now;
    }

    pub(super) fn note_written(&mut self, topic: &str) {
        self.activity.topics_written.insert(topic.into());
        self.activity.last_progress_ms = self.now;
    }

    pub(super) fn note_unserved(&mut self, what: String) {
        self.events.push(Event::Unserved { what });
    }

    /// The groups that have committed an offset in a topic.
    pub fn groups_of(&self, topic: &str) -> Vec<String> {
        let groups = self
            .groups
            .iter()
            .filter(|(_, group)| group.partitions().any(|partition| partition.topic == topic));
        groups.map(|(id, _)| id.clone()).collect()
    }

    /// Whether a group has committed past every record of a topic that can be read.
    pub fn has_consumed(&self, group_id: &str, topic: &str) -> Result<bool> {
        let offsets = self.groups.get(group_id).map(|group| &group.offsets);
        for (log, index) in self.store.logs(topic).iter().zip(0..) {
            let partition = super::TopicPartition::new(topic, index);
            let committed = offsets.and_then(|offsets| offsets.get(&partition));
            let mut has_more = false;
            log.scan_committed(committed.map_or(0, |committed| committed.offset), |_| {
                has_more = true;
                Ok(false)
            })?;
            if has_more {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Visits what a `read_committed` consumer gets from a topic, partition by partition.
    pub fn read_committed(
        &self,
        topic: &str,
        mut visit: impl FnMut(i32, &Record<'_>),
    ) -> Result<()> {
        let mut decompressor = Decompressor::default();
        for (log, partition) in self.store.logs(topic).iter().zip(0..) {
            log.scan_committed(log.start_offset, |batch| {
                for record in batch.records(&mut decompressor)? {
                    visit(partition, &record);
                }
                Ok(true)
            })?;
        }
        Ok(())
    }
}
