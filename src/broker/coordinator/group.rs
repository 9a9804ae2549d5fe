//! What every group has, whichever protocol its members speak.

use std::collections::BTreeMap;

use anyhow::Result;
use kafka_protocol::ResponseError::{self, *};

use super::offsets::{Offsets, Record};
use super::{ClassicGroup, ConsumerGroup};
use crate::broker::{Broker, TopicPartition};
use crate::format::ProducerId;

#[derive(Default)]
pub struct Group {
    pub membership: Membership,
    pub offsets: Offsets,
    /// The offsets in each producer's open transaction, by producer id.
    pub pending: BTreeMap<ProducerId, Offsets>,
}

pub enum Membership {
    Classic(ClassicGroup),
    Consumer(ConsumerGroup),
}

/// A group that only has offsets counts as classic.
impl Default for Membership {
    fn default() -> Self {
        Self::Classic(ClassicGroup::default())
    }
}

/// Who a request says it is from. Outside a group, the generation is -1 and the member id is empty.
#[derive(Clone, Debug)]
pub struct Sender {
    pub group_id: String,
    /// The member epoch, in a consumer group.
    pub generation: i32,
    pub member_id: String,
    pub instance_id: Option<String>,
}

impl Group {
    pub fn is_empty(&self) -> bool {
        match &self.membership {
            Membership::Classic(group) => group.members.is_empty(),
            Membership::Consumer(group) => group.members.is_empty(),
        }
    }

    pub fn is_subscribed(&self, topic: &str) -> bool {
        match &self.membership {
            Membership::Classic(group) => group.is_subscribed(topic),
            Membership::Consumer(group) => group.is_subscribed(topic),
        }
    }

    /// The partitions with a committed or a pending offset.
    pub fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.pending
            .values()
            .chain([&self.offsets])
            .flat_map(Offsets::keys)
    }
}

impl Broker {
    pub(in crate::broker) fn classic_group(
        &mut self,
        group_id: &str,
    ) -> Result<&mut ClassicGroup, ResponseError> {
        match self.membership(group_id) {
            Some(Membership::Classic(group)) => Ok(group),
            _ => Err(UnknownMemberId),
        }
    }

    pub(in crate::broker) fn consumer_group(
        &mut self,
        group_id: &str,
    ) -> Result<&mut ConsumerGroup, ResponseError> {
        match self.membership(group_id) {
            Some(Membership::Consumer(group)) => Ok(group),
            _ => Err(GroupIdNotFound),
        }
    }

    fn membership(&mut self, group_id: &str) -> Option<&mut Membership> {
        Some(&mut self.groups.get_mut(group_id)?.membership)
    }

    /// Creates a group, or moves an empty one to the other protocol with its offsets.
    pub(super) fn start_group(&mut self, group_id: &str, membership: Membership) -> Result<()> {
        if let Some(group) = self.groups.get(group_id) {
            if !group.is_empty() {
                self.note_unserved("a group with both classic and KIP-848 members".into());
                return Err(InconsistentGroupProtocol.into());
            }
            self.delete_membership(group_id)?;
        }
        self.groups.entry(group_id.into()).or_default().membership = membership;
        Ok(())
    }

    pub(super) fn delete_membership(&mut self, group_id: &str) -> Result<()> {
        let keys = match &self.groups[group_id].membership {
            Membership::Classic(_) => vec![ClassicGroup::key(group_id)],
            Membership::Consumer(group) => group.records(group_id).into_keys().rev().collect(),
        };
        let tombstones: Vec<_> = keys.into_iter().map(Record::tombstone).collect();
        self.write_group_records(group_id, None, &tombstones)
    }

    /// Removes the members whose sessions are over by `time`.
    pub(in crate::broker) fn expire_members(&mut self, time: i64) -> Result<()> {
        self.expire_classic_members(time)?;
        self.expire_consumer_members(time)
    }

    /// Ends every member's session now, so that a killed client's successor need not wait for that.
    pub fn expel_members(&mut self) -> Result<()> {
        for group in self.groups.values_mut() {
            if let Membership::Classic(group) = &mut group.membership {
                for member in &mut group.members {
                    member.is_waiting = false;
                }
            }
        }
        self.expire_members(i64::MAX)
    }
}
