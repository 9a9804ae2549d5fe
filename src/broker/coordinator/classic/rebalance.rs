//! Joining, syncing and leaving a classic group.

use anyhow::{Result, ensure};
use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};

use super::ClassicState::*;
use super::{ClassicGroup, ClassicMember};
use crate::broker::Broker;
use crate::broker::coordinator::offsets::Record;
use crate::broker::coordinator::{MAX_NAME_BYTES, Membership, Sender, is_valid_id};

pub enum Join {
    /// The client must ask again under this member id.
    Again(String),
    /// The member has joined once the group reaches this generation.
    Wait { member_id: String, generation: i32 },
}

impl ClassicGroup {
    fn position(&self, member_id: &str, instance_id: Option<&str>) -> Result<usize, ResponseError> {
        let Some(instance_id) = instance_id else {
            return self
                .members
                .iter()
                .position(|member| member.id == member_id)
                .ok_or(UnknownMemberId);
        };
        match self
            .members
            .iter()
            .position(|member| member.instance_id.as_deref() == Some(instance_id))
        {
            Some(position) if member_id.is_empty() || self.members[position].id == member_id => {
                Ok(position)
            }
            Some(_) => Err(FencedInstanceId),
            None => Err(UnknownMemberId),
        }
    }

    pub fn member(&self, sender: &Sender) -> Result<&ClassicMember, ResponseError> {
        Ok(&self.members[self.position(&sender.member_id, sender.instance_id.as_deref())?])
    }

    /// Checks that the sender is of this generation, which also counts as a heartbeat.
    pub fn hear(&mut self, sender: &Sender, now: i64) -> Result<(), ResponseError> {
        let position = self.position(&sender.member_id, sender.instance_id.as_deref())?;
        if sender.generation != self.generation {
            return Err(IllegalGeneration);
        }
        self.members[position].last_heard = now;
        Ok(())
    }

    fn begin_rebalance(&mut self, now: i64, initial_delay_ms: i32) {
        if self.state != PreparingRebalance {
            let delay = if self.state == Empty {
                initial_delay_ms
            } else {
                0
            };
            let timeout = self
                .members
                .iter()
                .map(|member| member.rebalance_timeout_ms)
                .max()
                .unwrap_or(0);
            self.rebalance_earliest = now + i64::from(delay);
            self.rebalance_deadline = now + i64::from(timeout);
            self.state = PreparingRebalance;
        }
    }

    /// Starts the next generation if every member has joined or the wait is over. Tells whether
    /// that emptied the group.
    fn try_end_rebalance(&mut self, now: i64) -> bool {
        let has_all =
            self.promised.is_empty() && self.members.iter().all(|member| member.is_waiting);
        let must_wait = now < self.rebalance_earliest || !has_all && now < self.rebalance_deadline;
        if self.state != PreparingRebalance || must_wait {
            return false;
        }
        self.members.retain(|member| member.is_waiting);
        for member in &mut self.members {
            member.is_waiting = false;
            member.last_heard = now;
            member.assignment = Bytes::new();
        }
        self.generation += 1;
        self.protocol = self
            .members
            .first()
            .and_then(|leader| self.common_protocol(leader))
            .map(str::to_owned);
        self.state = if self.members.is_empty() {
            Empty
        } else {
            CompletingRebalance
        };
        self.state == Empty
    }

    /// The member's most preferred assignor that all the others have.
    fn common_protocol<'a>(&self, member: &'a ClassicMember) -> Option<&'a str> {
        let mut names = member.protocols.iter().map(|(name, _)| name.as_str());
        names.find(|name| {
            self.members
                .iter()
                .all(|other| other.id == member.id || other.subscription(name).is_some())
        })
    }

    /// Returns the generation that the member belongs to.
    fn admit(
        &mut self,
        position: Option<usize>,
        member: ClassicMember,
        now: i64,
        initial_delay_ms: i32,
    ) -> i32 {
        let Some(position) = position else {
            self.members.push(member);
            self.begin_rebalance(now, initial_delay_ms);
            return self.generation + 1;
        };
        let known = &self.members[position];
        let is_settled = self.state == CompletingRebalance || self.state == Stable && position > 0;
        if is_settled && known.id == member.id && known.protocols == member.protocols {
            return self.generation;
        }
        self.members[position] = member;
        self.begin_rebalance(now, 0);
        self.generation + 1
    }
}

impl Broker {
    /// `member.id` is empty for a new member. Newer clients learn their id first, if
    /// `must_know_id`.
    pub(in crate::broker) fn join(
        &mut self,
        group_id: &str,
        protocol_type: &str,
        mut member: ClassicMember,
        must_know_id: bool,
    ) -> Result<Join> {
        let now = self.now;
        let settings = &self.options.settings;
        let timeouts = settings.min_session_timeout_ms..=settings.max_session_timeout_ms;
        let delay_ms = settings.initial_rebalance_delay_ms;
        ensure!(
            member.names().all(|name| name.len() <= MAX_NAME_BYTES),
            InvalidRequest
        );
        ensure!(is_valid_id(group_id), InvalidGroupId);
        ensure!(
            timeouts.contains(&member.session_timeout_ms),
            InvalidSessionTimeout
        );
        if self.classic_group(group_id).is_err() {
            ensure!(member.id.is_empty(), UnknownMemberId);
            self.start_group(group_id, Membership::default())?;
            self.save_group(group_id)?;
        }
        let unique = self.store.random.u128(..);
        let group = self.classic_group(group_id)?;
        let is_of_type = is_valid_id(protocol_type)
            && (group.members.is_empty() || group.protocol_type == protocol_type);
        ensure!(
            is_of_type && group.common_protocol(&member).is_some(),
            InconsistentGroupProtocol
        );

        let position = group.position(&member.id, member.instance_id.as_deref());
        if member.id.is_empty() {
            member.id = format!(
                "{}-{unique:032x}",
                member.instance_id.as_ref().unwrap_or(&member.client_id)
            );
            if must_know_id && member.instance_id.is_none() {
                group.promised.insert(
                    member.id.clone(),
                    now + i64::from(member.session_timeout_ms),
                );
                return Ok(Join::Again(member.id));
            }
        } else if group.promised.remove(&member.id).is_none() {
            position?;
        }
        let member_id = member.id.clone();
        group.protocol_type = protocol_type.into();
        let generation = group.admit(
            position.ok(),
            ClassicMember {
                last_heard: now,
                is_waiting: true,
                ..member
            },
            now,
            delay_ms,
        );
        self.settle(group_id)?;
        Ok(Join::Wait {
            member_id,
            generation,
        })
    }

    /// Takes the leader's assignments; a follower's call changes nothing.
    pub(in crate::broker) fn assign<'a>(
        &mut self,
        sender: &Sender,
        assignments: impl Iterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<()> {
        let group = self.hear(sender)?;
        if group.state == CompletingRebalance && group.leader() == Some(&sender.member_id) {
            for (member_id, assignment) in assignments {
                if let Ok(position) = group.position(member_id, None) {
                    group.members[position].assignment = Bytes::copy_from_slice(assignment);
                }
            }
            group.state = Stable;
            self.save_group(&sender.group_id)?;
        }
        Ok(())
    }

    /// The group of a member that need not rejoin.
    pub(in crate::broker) fn hear(
        &mut self,
        sender: &Sender,
    ) -> Result<&mut ClassicGroup, ResponseError> {
        let now = self.now;
        let group = self.classic_group(&sender.group_id)?;
        group.hear(sender, now)?;
        if group.state == PreparingRebalance {
            Err(RebalanceInProgress)
        } else {
            Ok(group)
        }
    }

    pub(in crate::broker) fn leave(
        &mut self,
        group_id: &str,
        member_id: &str,
        instance_id: Option<&str>,
    ) -> Result<()> {
        let now = self.now;
        let group = self.classic_group(group_id)?;
        if group.promised.remove(member_id).is_none() {
            group
                .members
                .remove(group.position(member_id, instance_id)?);
            group.begin_rebalance(now, 0);
        }
        self.settle(group_id)
    }

    /// Removes the members whose sessions are over by `time`.
    pub(in crate::broker::coordinator) fn expire_classic_members(
        &mut self,
        time: i64,
    ) -> Result<()> {
        let mut emptied = Vec::new();
        for (group_id, group) in &mut self.groups {
            let Membership::Classic(group) = &mut group.membership else {
                continue;
            };
            let before = group.members.len();
            group.promised.retain(|_, lapses| time <= *lapses);
            group.members.retain(|member| {
                member.is_waiting
                    || time <= member.last_heard + i64::from(member.session_timeout_ms)
            });
            if group.members.len() < before {
                group.begin_rebalance(self.now, 0);
            }
            if group.try_end_rebalance(self.now) {
                emptied.push(group_id.clone());
            }
        }
        emptied
            .iter()
            .try_for_each(|group_id| self.save_group(group_id))
    }

    fn settle(&mut self, group_id: &str) -> Result<()> {
        let now = self.now;
        if self.classic_group(group_id)?.try_end_rebalance(now) {
            self.save_group(group_id)?;
        }
        Ok(())
    }

    fn save_group(&mut self, group_id: &str) -> Result<()> {
        let now = self.now;
        let value = self.classic_group(group_id)?.encode(now);
        self.write_group_records(
            group_id,
            None,
            &[Record::new(ClassicGroup::key(group_id), value)],
        )
    }
}
