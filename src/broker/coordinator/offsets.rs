//! Committed offsets. A change is written to `__consumer_offsets`, and takes effect by the code that loads that log.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use kafka_protocol::ResponseError::{self, *};

use super::{Claim, Group, GroupState, Protocol, Writer, is_valid_id};
use crate::broker::store::marker;
use crate::broker::{Broker, TopicPartition};
use crate::format::message::{self, ConsumerProtocol, Decoded, Family};
use crate::format::{Batch, BatchBuilder, CONSUMER_OFFSETS, Decompressor, Header};

const MAX_METADATA_BYTES: usize = 4096;

pub type Offsets = BTreeMap<TopicPartition, Committed>;
type Groups = BTreeMap<String, Group>;
/// A key, and a value or a tombstone.
type Entry = (Vec<u8>, Option<Vec<u8>>);

#[derive(Clone, Debug)]
pub struct Committed {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
    /// Of its record. A transaction's commit does not undo a later plain one.
    written_at: i64,
}

impl Committed {
    pub fn new(offset: i64, leader_epoch: i32, metadata: Option<&str>) -> Self {
        Self {
            offset,
            leader_epoch,
            metadata: metadata.unwrap_or_default().into(),
            written_at: -1,
        }
    }

    fn encode(&self, now: i64) -> Vec<u8> {
        let fields = [
            ("offset", self.offset.into()),
            ("leaderEpoch", self.leader_epoch.into()),
            ("metadata", self.metadata.as_str().into()),
            ("commitTimestamp", now.into()),
        ];
        message::encode_value(Family::ConsumerOffsets, "OffsetCommit", 3, &fields)
    }
}

fn key(group_id: &str, TopicPartition { topic, partition }: &TopicPartition) -> Vec<u8> {
    let fields = [
        ("group", group_id.into()),
        ("topic", topic.as_str().into()),
        ("partition", (*partition).into()),
    ];
    message::encode_key(Family::ConsumerOffsets, "OffsetCommit", &fields)
}

impl Group {
    /// Those with a committed or a pending offset.
    pub fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.pending
            .values()
            .chain([&self.offsets])
            .flat_map(Offsets::keys)
    }

    pub fn is_subscribed(&self, topic: &str) -> bool {
        self.members
            .iter()
            .flat_map(|member| &member.protocols)
            .any(|(_, subscription)| {
                let topics = ConsumerProtocol::Subscription
                    .decode(subscription)
                    .ok()
                    .and_then(|fields| fields.list("topics"));
                topics.is_none_or(|mut topics| topics.any(|name| name.text() == Some(topic)))
            })
    }
}

impl Broker {
    pub(in crate::broker) fn refusal_of_offset(
        &self,
        partition: &TopicPartition,
        committed: &Committed,
    ) -> Option<ResponseError> {
        let unknown = self
            .store
            .log(partition)
            .is_err()
            .then_some(UnknownTopicOrPartition);
        unknown
            .or((committed.metadata.len() > MAX_METADATA_BYTES).then_some(OffsetMetadataTooLarge))
    }

    pub(in crate::broker) fn commit_offsets(
        &mut self,
        claim: &Claim,
        transaction: Option<(Writer<'_>, Protocol)>,
        offsets: &Offsets,
    ) -> Result<()> {
        ensure!(is_valid_id(&claim.group_id), InvalidGroupId);
        if let Some((writer, protocol)) = transaction {
            let home = self
                .store
                .home(CONSUMER_OFFSETS, &claim.group_id, self.now)?;
            self.admit(writer, &home, protocol)?;
        }
        match self.groups.get_mut(&claim.group_id) {
            None => ensure!(claim.generation < 0, IllegalGeneration),
            Some(group) if claim.generation < 0 && group.state == GroupState::Empty => {}
            // A producer from before KIP-447 names no member.
            Some(_)
                if claim.generation < 0 && claim.member_id.is_empty() && transaction.is_some() => {}
            Some(group) => {
                group.hear(claim, self.now)?;
                ensure!(
                    transaction.is_some() || group.state != GroupState::CompletingRebalance,
                    RebalanceInProgress
                );
            }
        }
        let entries = offsets.iter().map(|(partition, committed)| {
            (
                key(&claim.group_id, partition),
                Some(committed.encode(self.now)),
            )
        });
        self.write_group_records(
            &claim.group_id,
            transaction.map(|(writer, _)| writer),
            &entries.collect::<Vec<_>>(),
        )
    }

    pub(in crate::broker) fn delete_offsets(
        &mut self,
        group_id: &str,
        is_doomed: impl Fn(&TopicPartition) -> bool,
    ) -> Result<()> {
        let group = self.groups.get(group_id).ok_or(GroupIdNotFound)?;
        let doomed = group.partitions().filter(|partition| is_doomed(partition));
        let tombstones: Vec<_> = doomed
            .map(|partition| (key(group_id, partition), None))
            .collect();
        self.write_group_records(group_id, None, &tombstones)
    }

    pub(in crate::broker) fn delete_group(&mut self, group_id: &str) -> Result<()> {
        ensure!(
            self.groups.get(group_id).ok_or(GroupIdNotFound)?.state == GroupState::Empty,
            NonEmptyGroup
        );
        self.delete_offsets(group_id, |_| true)?;
        self.write_group_records(group_id, None, &[(Group::key(group_id), None)])
    }

    pub(super) fn write_group_records(
        &mut self,
        group_id: &str,
        writer: Option<Writer<'_>>,
        entries: &[Entry],
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let (producer_id, epoch) =
            writer.map_or((-1, -1), |writer| (writer.producer_id, writer.epoch));
        let mut batch = BatchBuilder::default()
            .producer(producer_id, epoch, 0)
            .transactional(writer.is_some());
        entries
            .iter()
            .for_each(|(key, value)| batch.push(self.now, Some(key), value.as_deref(), &[]));
        let home = self.store.home(CONSUMER_OFFSETS, group_id, self.now)?;
        self.append_to_offsets_log(&home, batch.build())
    }

    pub(super) fn append_to_offsets_log(
        &mut self,
        partition: &TopicPartition,
        batch: Vec<u8>,
    ) -> Result<()> {
        let log = self.store.log_mut(partition)?;
        let offset = log.append(batch)?;
        log.scan(offset, |batch| replay(&mut self.groups, &batch, None))
    }

    pub(in crate::broker) fn load_groups(&mut self) -> Result<()> {
        let mut logs = self.store.logs(CONSUMER_OFFSETS).iter();
        logs.try_for_each(|log| {
            log.scan(0, |batch| replay(&mut self.groups, &batch, Some(self.now)))
        })
    }
}

/// Members are taken from the log only at the time of `loading`: afterwards, memory is ahead of it.
fn replay(groups: &mut Groups, batch: &Batch<'_>, loading: Option<i64>) -> Result<bool> {
    if let Some(marker) = marker(batch) {
        for group in groups.values_mut() {
            let pending = group
                .pending
                .remove(&batch.header.producer_id)
                .filter(|_| marker.committed);
            for (partition, committed) in pending.into_iter().flatten() {
                if group
                    .offsets
                    .get(&partition)
                    .is_none_or(|plain| plain.written_at < committed.written_at)
                {
                    group.offsets.insert(partition, committed);
                }
            }
        }
        return Ok(true);
    }
    for record in batch.records(&mut Decompressor::default())? {
        let entry = message::decode(Family::ConsumerOffsets, record.key, record.value)?;
        apply(groups, &entry, &batch.header, record.offset, loading)
            .context("a group's record is damaged")?;
    }
    Ok(true)
}

fn apply(
    groups: &mut Groups,
    entry: &Decoded<'_>,
    header: &Header,
    written_at: i64,
    loading: Option<i64>,
) -> Option<()> {
    let group_id = entry.key.text("group")?;
    let group = groups.entry(group_id.into()).or_default();
    if entry.name == "GroupMetadata" {
        match (entry.value, loading) {
            (None, _) => _ = groups.remove(group_id),
            (Some(fields), Some(now)) => group.restore(fields, now)?,
            (Some(_), None) => {}
        }
        return Some(());
    }
    let partition =
        TopicPartition::new(entry.key.text("topic")?, entry.key.int("partition")? as i32);
    let Some(fields) = entry.value else {
        group
            .pending
            .values_mut()
            .chain([&mut group.offsets])
            .for_each(|offsets| _ = offsets.remove(&partition));
        return Some(());
    };
    let committed = Committed::new(
        fields.int("offset")?,
        fields.int("leaderEpoch")? as i32,
        fields.text("metadata"),
    );
    let offsets = if header.is_transactional() {
        group.pending.entry(header.producer_id).or_default()
    } else {
        &mut group.offsets
    };
    offsets.insert(
        partition,
        Committed {
            written_at,
            ..committed
        },
    );
    Some(())
}
