//! The one request by which a member joins, learns its partitions, gives them up and leaves.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kafka_protocol::ResponseError::{self, *};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Assigned, Assignor, ConsumerGroup, ConsumerMember, JOIN_EPOCH, LEAVE_EPOCH, MemberState,
    Partitions, STATIC_LEAVE_EPOCH, TopicRegex,
};
use crate::broker::Broker;
use crate::broker::coordinator::{Membership, Sender};
use crate::broker::store::Topic;

/// A field that is `None` has not changed since the member's last heartbeat.
pub struct Heartbeat {
    pub sender: Sender,
    pub client_id: String,
    pub client_host: String,
    pub rack_id: Option<String>,
    pub rebalance_timeout_ms: Option<i32>,
    pub topic_names: Option<BTreeSet<String>>,
    pub topic_regex: Option<TopicRegex>,
    pub assignor: Option<Assignor>,
    /// The partitions that the member says it owns.
    pub owned: Option<Partitions>,
}

pub struct Acknowledgement {
    pub member_epoch: i32,
    /// Sent when it has changed, or the member may have lost track of it.
    pub assignment: Option<Partitions>,
}

impl Heartbeat {
    /// A client sends every field when it joins, and after a request that failed.
    fn is_full(&self) -> bool {
        let has_subscription = self.topic_names.is_some() || self.topic_regex.is_some();
        has_subscription && self.rebalance_timeout_ms.is_some() && self.owned.is_some()
    }
}

impl Broker {
    pub(in crate::broker) fn heartbeat(&mut self, heartbeat: Heartbeat) -> Result<Acknowledgement> {
        let group_id = heartbeat.sender.group_id.clone();
        let saved = match self.consumer_group(&group_id) {
            Ok(group) => group.records(&group_id),
            Err(_) if heartbeat.sender.generation == JOIN_EPOCH => {
                self.start_group(&group_id, Membership::Consumer(ConsumerGroup::default()))?;
                BTreeMap::new()
            }
            Err(error) => return Err(error.into()),
        };
        let Some(Membership::Consumer(group)) = self
            .groups
            .get_mut(&group_id)
            .map(|group| &mut group.membership)
        else {
            unreachable!("the group was found or started");
        };
        let acknowledgement = match heartbeat.sender.generation {
            LEAVE_EPOCH | STATIC_LEAVE_EPOCH => group.leave(&heartbeat.sender)?,
            _ => group.hear(heartbeat, &self.store.topics, self.now)?,
        };
        self.save_consumer_group(&group_id, &saved)?;
        Ok(acknowledgement)
    }

    /// Removes the members that have been silent, or slow to give up partitions, for too long by
    /// `time`.
    pub(in crate::broker::coordinator) fn expire_consumer_members(
        &mut self,
        time: i64,
    ) -> Result<()> {
        let session_timeout_ms = i64::from(self.options.settings.consumer_session_timeout_ms);
        let is_expired = |member: &ConsumerMember| {
            let revoke_by = member.revoking_since + i64::from(member.rebalance_timeout_ms);
            time > member.last_heard + session_timeout_ms
                || member.state == MemberState::UnrevokedPartitions && time > revoke_by
        };
        let mut changed = Vec::new();
        for (group_id, group) in &mut self.groups {
            if let Membership::Consumer(group) = &mut group.membership
                && group.members.values().any(is_expired)
            {
                changed.push((group_id.clone(), group.records(group_id)));
                let expired = group.members.extract_if(.., |_, member| is_expired(member));
                group.epoch += expired.count() as i32;
            }
        }
        for (group_id, saved) in changed {
            self.save_consumer_group(&group_id, &saved)?;
        }
        Ok(())
    }
}

impl ConsumerGroup {
    fn leave(&mut self, sender: &Sender) -> Result<Acknowledgement, ResponseError> {
        let member = self.known_member(sender)?;
        if sender.generation == STATIC_LEAVE_EPOCH {
            member.epoch = STATIC_LEAVE_EPOCH;
            member.revoking.clear();
            // The successor starts again from the join epoch, and may commit them from then on.
            for given_at in member.assigned.values_mut() {
                *given_at = JOIN_EPOCH;
            }
        } else {
            self.members.remove(&sender.member_id);
            self.epoch += 1;
        }
        Ok(Acknowledgement {
            member_epoch: sender.generation,
            assignment: None,
        })
    }

    fn hear(
        &mut self,
        mut heartbeat: Heartbeat,
        topics: &BTreeMap<String, Topic>,
        now: i64,
    ) -> Result<Acknowledgement, ResponseError> {
        let is_full = heartbeat.is_full();
        let owned = heartbeat.owned.take();
        let sender = heartbeat.sender.clone();
        let is_new = sender.generation == JOIN_EPOCH && self.admit(&sender)?;
        let member = self.known_member(&sender)?;
        member.check_epoch(sender.generation, owned.as_ref())?;
        member.last_heard = now;
        let has_new_subscription = member.update(heartbeat);

        let metadata_hash = self.hash_subscribed(topics);
        if is_new || has_new_subscription || metadata_hash != self.metadata_hash {
            self.metadata_hash = metadata_hash;
            self.epoch += 1;
        }
        if self.epoch > self.assignment_epoch {
            self.assign_targets(topics);
        }

        let others = self
            .members
            .iter()
            .filter(|(id, _)| **id != sender.member_id);
        let held_by_others = others
            .flat_map(|(_, other)| other.held())
            .copied()
            .collect();
        let assignment_epoch = self.assignment_epoch;
        let member = self.known_member(&sender)?;
        let before: Partitions = member.assigned.keys().copied().collect();
        member.reconcile(assignment_epoch, owned.as_ref(), &held_by_others, now);
        let after: Partitions = member.assigned.keys().copied().collect();
        Ok(Acknowledgement {
            member_epoch: member.epoch,
            assignment: (is_full || after != before).then_some(after),
        })
    }

    fn id_of_instance(&self, sender: &Sender) -> Option<String> {
        let instance_id = sender.instance_id.as_ref()?;
        let mut members = self.members.iter();
        let (id, _) =
            members.find(|(_, member)| member.instance_id.as_ref() == Some(instance_id))?;
        Some(id.clone())
    }

    fn known_member(&mut self, sender: &Sender) -> Result<&mut ConsumerMember, ResponseError> {
        if sender.instance_id.is_some()
            && self.id_of_instance(sender).ok_or(UnknownMemberId)? != sender.member_id
        {
            return Err(FencedInstanceId);
        }
        self.members
            .get_mut(&sender.member_id)
            .ok_or(UnknownMemberId)
    }

    /// Gives a joining member its place. Tells whether the group has grown.
    fn admit(&mut self, sender: &Sender) -> Result<bool, ResponseError> {
        let size_before = self.members.len();
        if let Some(predecessor) = self.id_of_instance(sender) {
            if self.members[&predecessor].epoch != STATIC_LEAVE_EPOCH {
                return Err(UnreleasedInstanceId);
            }
            let mut member = self.members.remove(&predecessor).unwrap_or_default();
            member.epoch = JOIN_EPOCH;
            self.members.insert(sender.member_id.clone(), member);
        }
        let member = self.members.entry(sender.member_id.clone()).or_default();
        member.instance_id.clone_from(&sender.instance_id);
        Ok(self.members.len() > size_before)
    }

    fn hash_subscribed(&self, topics: &BTreeMap<String, Topic>) -> i64 {
        let mut hash = Xxh3::new();
        for (_, topic) in topics.iter().filter(|(name, _)| self.is_subscribed(name)) {
            hash.update(&topic.id.0);
            hash.update(&topic.partitions.to_be_bytes());
        }
        hash.digest() as i64
    }
}

impl ConsumerMember {
    /// The previous epoch is good too, from a member that can only have missed the last response.
    fn check_epoch(&self, epoch: i32, owned: Option<&Partitions>) -> Result<(), ResponseError> {
        let owns_no_more =
            owned.is_some_and(|owned| owned.iter().all(|each| self.assigned.contains_key(each)));
        let missed_a_response = epoch == self.previous_epoch && epoch < self.epoch && owns_no_more;
        if epoch == self.epoch || epoch == JOIN_EPOCH || missed_a_response {
            Ok(())
        } else {
            Err(FencedMemberEpoch)
        }
    }

    /// Tells whether the subscription has changed.
    fn update(&mut self, heartbeat: Heartbeat) -> bool {
        self.client_id = heartbeat.client_id;
        self.client_host = heartbeat.client_host;
        self.rack_id = heartbeat.rack_id.or(self.rack_id.take());
        self.assignor = heartbeat.assignor.or(self.assignor);
        if let Some(timeout_ms) = heartbeat.rebalance_timeout_ms {
            self.rebalance_timeout_ms = timeout_ms;
        }
        let mut has_changed = false;
        if let Some(names) = heartbeat.topic_names {
            has_changed |= names != self.topic_names;
            self.topic_names = names;
        }
        if let Some(regex) = heartbeat.topic_regex {
            has_changed |= regex.pattern != self.topic_regex.pattern;
            self.topic_regex = regex;
        }
        has_changed
    }

    /// Takes one step towards the target. The member stays at its epoch until it has given up all
    /// that it must.
    fn reconcile(
        &mut self,
        assignment_epoch: i32,
        owned: Option<&Partitions>,
        held_by_others: &Partitions,
        now: i64,
    ) {
        // A member that does not say what it owns may own everything that it was given.
        let may_own_any = |partitions: &Assigned| {
            let mut partitions = partitions.keys();
            partitions.any(|partition| owned.is_none_or(|owned| owned.contains(partition)))
        };
        let is_settled = self.state == MemberState::Stable && self.epoch == assignment_epoch;
        if is_settled || may_own_any(&self.revoking) {
            return;
        }
        let target = &self.target;
        self.revoking = self
            .assigned
            .extract_if(.., |each, _| !target.contains(each))
            .collect();
        if may_own_any(&self.revoking) {
            self.previous_epoch = self.epoch;
            self.state = MemberState::UnrevokedPartitions;
            self.revoking_since = now;
            return;
        }
        self.revoking.clear();
        let count_before = self.assigned.len();
        for &partition in target.difference(held_by_others) {
            self.assigned.entry(partition).or_insert(assignment_epoch);
        }
        if self.epoch != assignment_epoch || self.assigned.len() > count_before {
            self.previous_epoch = self.epoch;
            self.epoch = assignment_epoch;
        }
        self.state = if self.assigned.len() == target.len() {
            MemberState::Stable
        } else {
            MemberState::UnreleasedPartitions
        };
    }
}
