//! A consumer group's records in `__consumer_offsets`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{
    Assigned, ConsumerGroup, ConsumerMember, MemberState, Partitions, TopicIdPartition, TopicRegex,
    by_topic_id,
};
use crate::broker::Broker;
use crate::broker::coordinator::offsets::Record;
use crate::broker::store::Id;
use crate::format::message::{self, Decoded, Family, Input, List, Struct};

const GROUP: &str = "ConsumerGroupMetadata";
const MEMBER: &str = "ConsumerGroupMemberMetadata";
const TARGET_EPOCH: &str = "ConsumerGroupTargetAssignmentMetadata";
const TARGET: &str = "ConsumerGroupTargetAssignmentMember";
const CURRENT: &str = "ConsumerGroupCurrentMemberAssignment";

/// Values by key. A key begins with its type, and that order is one in which they can be replayed.
type Records = BTreeMap<Vec<u8>, Vec<u8>>;
type Fields<'a> = [(&'a str, Input<'a>)];

impl Broker {
    /// Writes the records that differ from those `saved` before a change.
    pub(super) fn save_consumer_group(&mut self, group_id: &str, saved: &Records) -> Result<()> {
        let current = self.consumer_group(group_id)?.records(group_id);
        let gone = saved.keys().rev().filter(|key| !current.contains_key(*key));
        let mut records: Vec<_> = gone.cloned().map(Record::tombstone).collect();
        for (key, value) in current {
            if saved.get(&key) != Some(&value) {
                records.push(Record::new(key, value));
            }
        }
        self.write_group_records(group_id, None, &records)
    }
}

impl ConsumerGroup {
    pub(in crate::broker::coordinator) fn records(&self, group_id: &str) -> Records {
        let mut records = Records::new();
        let mut add = |name, key: &Fields<'_>, value: &Fields<'_>| {
            records.insert(
                message::encode_key(Family::ConsumerOffsets, name, key),
                message::encode_value(Family::ConsumerOffsets, name, 0, value),
            );
        };
        let key = [("groupId", group_id.into())];
        let value = [
            ("epoch", self.epoch.into()),
            ("metadataHash", self.metadata_hash.into()),
        ];
        add(GROUP, &key, &value);
        add(
            TARGET_EPOCH,
            &key,
            &[("assignmentEpoch", self.assignment_epoch.into())],
        );
        for (member_id, member) in &self.members {
            let key = [
                ("groupId", group_id.into()),
                ("memberId", member_id.as_str().into()),
            ];
            add(MEMBER, &key, &member.metadata());
            add(
                TARGET,
                &key,
                &[("topicPartitions", encode_target(&member.target))],
            );
            add(CURRENT, &key, &member.current_assignment());
        }
        records
    }

    /// Applies one record of the log, other than the group's tombstone.
    pub(in crate::broker::coordinator) fn restore(
        &mut self,
        record: &Decoded<'_>,
        now: i64,
    ) -> Option<()> {
        let member_id = record.key.text("memberId");
        let Some(fields) = record.value else {
            if record.name == MEMBER {
                self.members.remove(member_id?);
            }
            return Some(());
        };
        match record.name {
            GROUP => {
                self.epoch = fields.int("epoch")? as i32;
                self.metadata_hash = fields.int("metadataHash")?;
            }
            TARGET_EPOCH => self.assignment_epoch = fields.int("assignmentEpoch")? as i32,
            MEMBER => {
                let member = self.members.entry(member_id?.into()).or_default();
                member.restore_metadata(fields)?;
                member.last_heard = now;
                member.revoking_since = now;
            }
            TARGET => {
                let target = decode_partitions(fields.list("topicPartitions")?)?;
                self.members.get_mut(member_id?)?.target = target.into_keys().collect();
            }
            CURRENT => self
                .members
                .get_mut(member_id?)?
                .restore_assignment(fields)?,
            _ => {}
        }
        Some(())
    }

    pub(in crate::broker::coordinator) fn is_tombstone(record: &Decoded<'_>) -> bool {
        record.name == GROUP && record.value.is_none()
    }
}

impl ConsumerMember {
    fn metadata(&self) -> Vec<(&str, Input<'_>)> {
        let topic_names: Vec<_> = self.topic_names.iter().map(String::as_str).collect();
        vec![
            ("instanceId", self.instance_id.as_deref().into()),
            ("rackId", self.rack_id.as_deref().into()),
            ("clientId", self.client_id.as_str().into()),
            ("clientHost", self.client_host.as_str().into()),
            ("subscribedTopicNames", topic_names.into()),
            (
                "subscribedTopicRegex",
                self.topic_regex.pattern.as_str().into(),
            ),
            ("rebalanceTimeoutMs", self.rebalance_timeout_ms.into()),
            ("serverAssignor", self.assignor.map(<&str>::from).into()),
        ]
    }

    fn restore_metadata(&mut self, fields: Struct<'_>) -> Option<()> {
        let topic_names = fields.list("subscribedTopicNames")?;
        self.instance_id = fields.text("instanceId").map(str::to_owned);
        self.rack_id = fields.text("rackId").map(str::to_owned);
        self.client_id = fields.text("clientId")?.into();
        self.client_host = fields.text("clientHost")?.into();
        self.topic_names = topic_names
            .filter_map(|name| Some(name.text()?.into()))
            .collect();
        self.topic_regex = TopicRegex::new(fields.text("subscribedTopicRegex")?).ok()?;
        self.rebalance_timeout_ms = fields.int("rebalanceTimeoutMs")? as i32;
        self.assignor = fields
            .text("serverAssignor")
            .and_then(|name| name.parse().ok());
        Some(())
    }

    fn current_assignment(&self) -> Vec<(&str, Input<'_>)> {
        vec![
            ("memberEpoch", self.epoch.into()),
            ("previousMemberEpoch", self.previous_epoch.into()),
            ("state", (self.state as i8).into()),
            ("assignedPartitions", encode_assigned(&self.assigned)),
            (
                "partitionsPendingRevocation",
                encode_assigned(&self.revoking),
            ),
        ]
    }

    fn restore_assignment(&mut self, fields: Struct<'_>) -> Option<()> {
        self.epoch = fields.int("memberEpoch")? as i32;
        self.previous_epoch = fields.int("previousMemberEpoch")? as i32;
        self.state = MemberState::from_repr(fields.int("state")? as i8)?;
        self.assigned = decode_partitions(fields.list("assignedPartitions")?)?;
        self.revoking = decode_partitions(fields.list("partitionsPendingRevocation")?)?;
        Some(())
    }
}

fn encode_target(target: &Partitions) -> Input<'_> {
    let topics = by_topic_id(target).into_iter().map(|(id, partitions)| {
        Input::Struct(vec![
            ("topicId", (&id.0).into()),
            ("partitions", partitions.into()),
        ])
    });
    Input::List(topics.collect())
}

fn encode_assigned(assigned: &Assigned) -> Input<'_> {
    let topics = by_topic_id(assigned.keys())
        .into_iter()
        .map(|(id, partitions)| {
            let of_topic = assigned.iter().filter(|(each, _)| each.topic_id == *id);
            let epochs: Vec<_> = of_topic.map(|(_, &epoch)| epoch).collect();
            Input::Struct(vec![
                ("topicId", (&id.0).into()),
                ("partitions", partitions.into()),
                ("assignmentEpochs", epochs.into()),
            ])
        });
    Input::List(topics.collect())
}

/// A target has no epochs, and gets 0 for each.
fn decode_partitions(topics: List<'_>) -> Option<Assigned> {
    let mut assigned = Assigned::new();
    for topic in topics.structs() {
        let topic_id = Id(topic.uuid("topicId")?);
        let mut epochs = topic
            .list("assignmentEpochs")
            .into_iter()
            .flat_map(List::ints);
        for partition in topic.list("partitions")?.ints() {
            let partition = TopicIdPartition {
                topic_id,
                partition: partition as i32,
            };
            assigned.insert(partition, epochs.next().unwrap_or(0) as i32);
        }
    }
    Some(assigned)
}
