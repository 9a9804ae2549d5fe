//! A consumer that is assigned one partition, and commits for a group.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{FetchRequest, OffsetCommitRequest, OffsetFetchRequest};

use super::text;
use crate::broker::TopicPartition;
use crate::format::{Batch, Decompressor, ProducerId};
use crate::scenario::{Payment, Stage};

/// The variants have the numbers that the protocol gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

pub struct Delivery {
    pub offset: i64,
    value: Vec<u8>,
}

pub struct Consumer {
    pub group: String,
    pub partition: TopicPartition,
    /// The next offset to read, and the one that it would commit.
    pub position: i64,
    isolation: Isolation,
}

impl Consumer {
    pub(in crate::scenario) fn new(
        group: &str,
        partition: &TopicPartition,
        isolation: Isolation,
    ) -> Self {
        Self {
            group: group.into(),
            partition: partition.clone(),
            position: 0,
            isolation,
        }
    }

    /// Resumes at the group's commit, or at the start of the log. Dropping a consumer is its crash.
    pub fn start(
        stage: &mut Stage,
        group: &str,
        partition: &TopicPartition,
        isolation: Isolation,
    ) -> Result<Self> {
        let topic = OffsetFetchRequestTopic::default().with_name(text(&partition.topic));
        let topics = vec![topic.with_partition_indexes(vec![partition.partition])];
        let request = OffsetFetchRequest::default()
            .with_group_id(text(group))
            .with_require_stable(true);
        let committed =
            stage.ask(&request.with_topics(Some(topics)))?.topics[0].partitions[0].committed_offset;
        Ok(Self {
            position: committed.max(stage.start_offset(partition)?),
            ..Self::new(group, partition, isolation)
        })
    }

    pub fn poll(&mut self, stage: &mut Stage, max_records: usize) -> Result<Vec<Payment>> {
        let mut deliveries = self.fetch(stage, self.position)?;
        // Markers and aborted records move the position too.
        let end = stage
            .end_offset(&self.partition, self.isolation)?
            .max(self.position);
        self.position = deliveries.get(max_records).map_or(end, |next| next.offset);
        deliveries.truncate(max_records);
        stage.wait(1)?;
        deliveries
            .iter()
            .map(|delivery| Ok(serde_json::from_slice(&delivery.value)?))
            .collect()
    }

    pub fn commit(&self, stage: &mut Stage) -> Result<()> {
        let offset =
            OffsetCommitRequestPartition::default().with_partition_index(self.partition.partition);
        let topic = OffsetCommitRequestTopic::default().with_name(text(&self.partition.topic));
        let topics = vec![topic.with_partitions(vec![offset.with_committed_offset(self.position)])];
        stage.ask(
            &OffsetCommitRequest::default()
                .with_group_id(text(&self.group))
                .with_topics(topics),
        )?;
        stage.tell(
            &self.group,
            format!("commits offset {} of {}", self.position, self.partition),
        );
        stage.wait(1)
    }

    /// All that it can get from an offset on. A scenario's partition fits in one response.
    pub(in crate::scenario) fn fetch(&self, stage: &mut Stage, from: i64) -> Result<Vec<Delivery>> {
        let wanted = FetchPartition::default()
            .with_partition(self.partition.partition)
            .with_fetch_offset(from);
        let topic = FetchTopic::default().with_topic(text(&self.partition.topic));
        let topics = vec![topic.with_partitions(vec![wanted.with_partition_max_bytes(i32::MAX)])];
        let request = FetchRequest::default()
            .with_isolation_level(self.isolation as i8)
            .with_topics(topics);
        deliver(&stage.ask(&request)?.responses[0].partitions[0], from)
    }
}

/// Leaves out markers, and each listed producer's batches from the first offset of its aborted
/// transaction to its marker.
fn deliver(data: &PartitionData, from: i64) -> Result<Vec<Delivery>> {
    let mut rest = data.records.as_deref().unwrap_or_default();
    let mut decompressor = Decompressor::default();
    let mut ahead = data.aborted_transactions.clone().unwrap_or_default();
    let mut aborting = BTreeSet::new();
    let mut deliveries = Vec::new();
    while !rest.is_empty() {
        let batch = Batch::parse(rest)
            .map_err(|error| anyhow!("the broker sent a broken batch: {error:?}"))?;
        rest = &rest[batch.bytes.len()..];
        let begun = ahead.extract_if(.., |aborted| {
            aborted.first_offset <= batch.header.last_offset
        });
        aborting.extend(begun.map(|aborted| ProducerId::from(aborted.producer_id)));
        if batch.header.is_control() {
            aborting.remove(&batch.header.producer_id);
        } else if !aborting.contains(&batch.header.producer_id) {
            let records = batch
                .records(&mut decompressor)?
                .filter(|record| record.offset >= from);
            deliveries.extend(records.map(|it| Delivery {
                offset: it.offset,
                value: it.value.unwrap_or_default().into(),
            }));
        }
    }
    Ok(deliveries)
}
