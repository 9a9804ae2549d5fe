//! Joining, syncing and leaving a classic group.

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};

use super::GroupState::*;
use super::{Group, MAX_NAME_BYTES, Member, is_valid_id};
use crate::broker::Broker;

/// Who a request says it is from. Outside a group, the generation is -1 and the member id is empty.
#[derive(Clone, Debug)]
pub struct Claim {
    pub group_id: String,
    pub generation: i32,
    pub member_id: String,
    pub instance_id: Option<String>,
}

pub enum Join {
    /// The client must ask again under this member id.
    Again(String),
    /// The member has joined once the group reaches this generation.
    Wait { member_id: String, generation: i32 },
}

impl Group {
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

    pub fn member(&self, claim: &Claim) -> Result<&Member, ResponseError> {
        Ok(&self.members[self.position(&claim.member_id, claim.instance_id.as_deref())?])
    }

    /// Checks that the claim is of this generation, which also counts as a heartbeat.
    pub fn hear(&mut self, claim: &Claim, now: i64) -> Result<(), ResponseError> {
        let position = self.position(&claim.member_id, claim.instance_id.as_deref())?;
        if claim.generation != self.generation {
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
            self.rebalance_window = (now + i64::from(delay), now + i64::from(timeout));
            self.state = PreparingRebalance;
        }
    }

    /// Starts the next generation if every member has joined or the wait is over. Tells whether that emptied the group.
    fn try_end_rebalance(&mut self, now: i64) -> bool {
        let (earliest, latest) = self.rebalance_window;
        let has_all =
            self.promised.is_empty() && self.members.iter().all(|member| member.is_waiting);
        if self.state != PreparingRebalance || now < earliest || !has_all && now < latest {
            return false;
        }
        self.members.retain(|member| member.is_waiting);
        for member in &mut self.members {
            (member.is_waiting, member.last_heard, member.assignment) = (false, now, Bytes::new());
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
    fn common_protocol<'a>(&self, member: &'a Member) -> Option<&'a str> {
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
        member: Member,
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
    /// `member.id` is empty for a new member. Newer clients learn their id first, if `must_know_id`.
    pub(in crate::broker) fn join(
        &mut self,
        group_id: &str,
        protocol_type: &str,
        mut member: Member,
        must_know_id: bool,
    ) -> Result<Join> {
        let (now, settings) = (self.now, &self.options.settings);
        let (timeouts, delay_ms) = (
            settings.min_session_timeout_ms..=settings.max_session_timeout_ms,
            settings.initial_rebalance_delay_ms,
        );
        ensure!(
            member.names().all(|name| name.len() <= MAX_NAME_BYTES),
            InvalidRequest
        );
        ensure!(is_valid_id(group_id), InvalidGroupId);
        ensure!(
            timeouts.contains(&member.session_timeout_ms),
            InvalidSessionTimeout
        );
        if !self.groups.contains_key(group_id) {
            ensure!(member.id.is_empty(), UnknownMemberId);
            self.groups.insert(group_id.into(), Group::default());
            self.save_group(group_id)?;
        }
        let group = self.groups.get_mut(group_id).ok_or(UnknownMemberId)?;
        let is_of_type = is_valid_id(protocol_type)
            && (group.members.is_empty() || group.protocol_type == protocol_type);
        ensure!(
            is_of_type && group.common_protocol(&member).is_some(),
            InconsistentGroupProtocol
        );

        let position = group.position(&member.id, member.instance_id.as_deref());
        if member.id.is_empty() {
            let unique = self.store.random.u128(..);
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
            Member {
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
        claim: &Claim,
        assignments: impl Iterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<()> {
        let group = self.hear(claim)?;
        if group.state == CompletingRebalance && group.leader() == Some(&claim.member_id) {
            for (member_id, assignment) in assignments {
                if let Ok(position) = group.position(member_id, None) {
                    group.members[position].assignment = Bytes::copy_from_slice(assignment);
                }
            }
            group.state = Stable;
            self.save_group(&claim.group_id)?;
        }
        Ok(())
    }

    /// The group of a member that need not rejoin.
    pub(in crate::broker) fn hear(&mut self, claim: &Claim) -> Result<&mut Group, ResponseError> {
        let group = self
            .groups
            .get_mut(&claim.group_id)
            .ok_or(UnknownMemberId)?;
        group.hear(claim, self.now)?;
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
        let Some(group) = self.groups.get_mut(group_id) else {
            bail!(UnknownMemberId)
        };
        if group.promised.remove(member_id).is_none() {
            group
                .members
                .remove(group.position(member_id, instance_id)?);
            group.begin_rebalance(self.now, 0);
        }
        self.settle(group_id)
    }

    /// Removes the members whose sessions are over by `time`.
    pub(in crate::broker) fn expire_members(&mut self, time: i64) -> Result<()> {
        let mut emptied = Vec::new();
        for (group_id, group) in &mut self.groups {
            let before = group.members.len();
            group.promised.retain(|_, lapses| time <= *lapses);
            group.members.retain(|member| {
                member.is_waiting
                    || time <= member.last_heard + i64::from(member.session_timeout_ms)
            });
            if group.members.len() < before {
                group.begin_rebalance(self.now, 0);
            }
            emptied.extend(group.try_end_rebalance(self.now).then(|| group_id.clone()));
        }
        emptied
            .iter()
            .try_for_each(|group_id| self.save_group(group_id))
    }

    /// Ends every member's session now, so that a killed client's successor need not wait for that.
    pub fn expel_members(&mut self) -> Result<()> {
        self.groups
            .values_mut()
            .flat_map(|group| &mut group.members)
            .for_each(|member| member.is_waiting = false);
        self.expire_members(i64::MAX)
    }

    fn settle(&mut self, group_id: &str) -> Result<()> {
        let is_emptied = self
            .groups
            .get_mut(group_id)
            .is_some_and(|group| group.try_end_rebalance(self.now));
        if is_emptied {
            self.save_group(group_id)
        } else {
            Ok(())
        }
    }

    fn save_group(&mut self, group_id: &str) -> Result<()> {
        let value = self.groups[group_id].encode(self.now);
        self.write_group_records(group_id, None, &[(Group::key(group_id), Some(value))])
    }
}
