//! Committed offsets. A change is written to `__consumer_offsets`, and takes effect by the code
//! that loads that log.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use kafka_protocol::ResponseError::{self, *};

use super::{
    ClassicState, ConsumerGroup, Group, Membership, Protocol, Sender, TopicIdPartition, Writer,
    is_valid_id,
};
use crate::broker::store::marker;
use crate::broker::{Broker, TopicPartition};
use crate::format::message::{self, Decoded, Family};
use crate::format::{Batch, BatchBuilder, CONSUMER_OFFSETS, Decompressor, Header, ProducerId};

const MAX_METADATA_BYTES: usize = 4096;

pub type Offsets = BTreeMap<TopicPartition, Committed>;
type Groups = BTreeMap<String, Group>;

/// A record to write to `__consumer_offsets`.
pub(super) struct Record {
    key: Vec<u8>,
    value: Option<Vec<u8>>,
}

impl Record {
    pub fn new(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self {
            key,
            value: Some(value),
        }
    }

    pub fn tombstone(key: Vec<u8>) -> Self {
        Self { key, value: None }
    }
}

/// The request that commits offsets.
#[derive(Clone, Copy)]
pub enum Commit<'a> {
    /// From version 9 on, a member of a consumer group may send it.
    Plain {
        knows_member_epochs: bool,
    },
    InTransaction(Writer<'a>, Protocol),
}

#[derive(Clone, Debug)]
pub struct Committed {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
    /// The offset of its record. A transaction's commit does not undo a later plain one.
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

impl Broker {
    pub(in crate::broker) fn refusal_of_offset(
        &self,
        partition: &TopicPartition,
        committed: &Committed,
    ) -> Option<ResponseError> {
        if self.store.log(partition).is_err() {
            Some(UnknownTopicOrPartition)
        } else if committed.metadata.len() > MAX_METADATA_BYTES {
            Some(OffsetMetadataTooLarge)
        } else {
            None
        }
    }

    pub(in crate::broker) fn commit_offsets(
        &mut self,
        sender: &Sender,
        commit: Commit<'_>,
        offsets: &Offsets,
    ) -> Result<()> {
        let group_id = &sender.group_id;
        ensure!(is_valid_id(group_id), InvalidGroupId);
        let mut in_transaction = None;
        if let Commit::InTransaction(writer, protocol) = commit {
            let partition =
                self.store
                    .coordinator_partition(CONSUMER_OFFSETS, group_id, self.now)?;
            self.admit(writer, &partition, protocol)?;
            in_transaction = Some(writer);
        }
        self.check_committer(sender, commit, offsets)?;
        let records = offsets.iter().map(|(partition, committed)| {
            Record::new(key(group_id, partition), committed.encode(self.now))
        });
        self.write_group_records(group_id, in_transaction, &records.collect::<Vec<_>>())
    }

    /// Fences a member that has lost its partitions to another.
    fn check_committer(
        &mut self,
        sender: &Sender,
        commit: Commit<'_>,
        offsets: &Offsets,
    ) -> Result<()> {
        let is_transactional = matches!(commit, Commit::InTransaction(..));
        let knows_member_epochs = matches!(
            commit,
            Commit::Plain {
                knows_member_epochs: true
            }
        );
        let is_outsider = sender.generation < 0;
        let Some(group) = self.groups.get_mut(&sender.group_id) else {
            let refusal = if knows_member_epochs {
                GroupIdNotFound
            } else {
                IllegalGeneration
            };
            ensure!(is_outsider, refusal);
            return Ok(());
        };
        // A producer from before KIP-447 names no member.
        if is_outsider && (group.is_empty() || is_transactional && sender.member_id.is_empty()) {
            return Ok(());
        }
        match &mut group.membership {
            Membership::Classic(group) => {
                group.hear(sender, self.now)?;
                let awaits_assignment = group.state == ClassicState::CompletingRebalance;
                ensure!(is_transactional || !awaits_assignment, RebalanceInProgress);
            }
            Membership::Consumer(group) => {
                let member = group.member(&sender.member_id)?;
                ensure!(is_transactional || knows_member_epochs, UnsupportedVersion);
                let refusal = if is_transactional {
                    IllegalGeneration
                } else {
                    StaleMemberEpoch
                };
                for &TopicPartition {
                    ref topic,
                    partition,
                } in offsets.keys()
                {
                    let topic_id = self.store.topics[topic].id;
                    let partition = TopicIdPartition {
                        topic_id,
                        partition,
                    };
                    ensure!(member.may_commit(sender.generation, &partition), refusal);
                }
            }
        }
        Ok(())
    }

    pub(in crate::broker) fn delete_offsets(
        &mut self,
        group_id: &str,
        is_doomed: impl Fn(&TopicPartition) -> bool,
    ) -> Result<()> {
        let group = self.groups.get(group_id).ok_or(GroupIdNotFound)?;
        let doomed = group.partitions().filter(|partition| is_doomed(partition));
        let tombstones: Vec<_> = doomed
            .map(|partition| Record::tombstone(key(group_id, partition)))
            .collect();
        self.write_group_records(group_id, None, &tombstones)
    }

    pub(in crate::broker) fn delete_group(&mut self, group_id: &str) -> Result<()> {
        ensure!(
            self.groups.get(group_id).ok_or(GroupIdNotFound)?.is_empty(),
            NonEmptyGroup
        );
        self.delete_offsets(group_id, |_| true)?;
        self.delete_membership(group_id)
    }

    pub(super) fn write_group_records(
        &mut self,
        group_id: &str,
        writer: Option<Writer<'_>>,
        records: &[Record],
    ) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let mut batch = BatchBuilder::default().producer(ProducerId::NONE, -1, 0);
        if let Some(writer) = writer {
            batch = batch
                .producer(writer.producer_id, writer.epoch, 0)
                .transactional(true);
        }
        for Record { key, value } in records {
            batch.push(self.now, Some(key), value.as_deref(), &[]);
        }
        let coordinator_partition =
            self.store
                .coordinator_partition(CONSUMER_OFFSETS, group_id, self.now)?;
        self.append_to_offsets_log(&coordinator_partition, batch.build())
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
            let pending = group.pending.remove(&batch.header.producer_id);
            if marker.committed {
                commit_pending(group, pending.unwrap_or_default());
            }
        }
        return Ok(true);
    }
    for record in batch.records(&mut Decompressor::default())? {
        let entry = message::decode(Family::ConsumerOffsets, record.key, record.value)?;
        let applied = match entry.name {
            "OffsetCommit" => apply_offset(groups, &entry, &batch.header, record.offset),
            _ => apply_membership(groups, &entry, loading),
        };
        applied.context("a group's record is damaged")?;
    }
    Ok(true)
}

fn commit_pending(group: &mut Group, pending: Offsets) {
    for (partition, committed) in pending {
        let plain = group.offsets.get(&partition);
        if plain.is_none_or(|plain| plain.written_at < committed.written_at) {
            group.offsets.insert(partition, committed);
        }
    }
}

fn apply_membership(groups: &mut Groups, entry: &Decoded<'_>, loading: Option<i64>) -> Option<()> {
    let is_classic = entry.name == "GroupMetadata";
    let group_id = entry
        .key
        .text(if is_classic { "group" } else { "groupId" })?;
    let group = groups.entry(group_id.into()).or_default();
    if is_classic && entry.value.is_none() || ConsumerGroup::is_tombstone(entry) {
        group.membership = Membership::default();
        if group.partitions().next().is_none() {
            groups.remove(group_id);
        }
        return Some(());
    }
    let Some(now) = loading else {
        return Some(());
    };
    if !is_classic && matches!(group.membership, Membership::Classic(_)) {
        group.membership = Membership::Consumer(ConsumerGroup::default());
    }
    match &mut group.membership {
        Membership::Classic(group) => group.restore(entry.value?, now),
        Membership::Consumer(group) => group.restore(entry, now),
    }
}

fn apply_offset(
    groups: &mut Groups,
    entry: &Decoded<'_>,
    header: &Header,
    written_at: i64,
) -> Option<()> {
    let group = groups.entry(entry.key.text("group")?.into()).or_default();
    let partition =
        TopicPartition::new(entry.key.text("topic")?, entry.key.int("partition")? as i32);
    let Some(fields) = entry.value else {
        for offsets in group.pending.values_mut().chain([&mut group.offsets]) {
            offsets.remove(&partition);
        }
        return Some(());
    };
    let mut committed = Committed::new(
        fields.int("offset")?,
        fields.int("leaderEpoch")? as i32,
        fields.text("metadata"),
    );
    committed.written_at = written_at;
    let offsets = if header.is_transactional() {
        group.pending.entry(header.producer_id).or_default()
    } else {
        &mut group.offsets
    };
    offsets.insert(partition, committed);
    Some(())
}
