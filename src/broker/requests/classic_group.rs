//! The classic group protocol.

use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::leave_group_response::MemberResponse;

use super::*;
use crate::broker::coordinator::{ClassicGroup, ClassicMember, ClassicState, Join};

impl Serve for JoinGroupRequest {
    const SERVED: RangeInclusive<i16> = 0..=9;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<JoinGroupResponse> {
        let member = ClassicMember {
            id: self.member_id.to_string(),
            instance_id: self.group_instance_id.as_deref().map(str::to_owned),
            client_id: call.client_id.to_string(),
            client_host: call.client_host(),
            session_timeout_ms: self.session_timeout_ms,
            rebalance_timeout_ms: if call.version == 0 {
                self.session_timeout_ms
            } else {
                self.rebalance_timeout_ms
            },
            protocols: each(self.protocols, |protocol| {
                (protocol.name.to_string(), protocol.metadata)
            }),
            ..ClassicMember::default()
        };
        let refused = |code, member_id: &str| {
            JoinGroupResponse::default()
                .with_error_code(code)
                .with_member_id(text(member_id))
        };
        match call.attempt(|| {
            broker.join(
                &self.group_id,
                &self.protocol_type,
                member,
                call.version >= 4,
            )
        }) {
            Ok(Join::Wait {
                member_id,
                generation,
            }) => {
                let sender = sender(
                    &self.group_id,
                    generation,
                    &member_id,
                    &self.group_instance_id,
                );
                Reply::when_ready(broker, move |broker| {
                    let group = broker.classic_group(&sender.group_id);
                    match group.and_then(|group| group.member(&sender).and(Ok(&*group))) {
                        Ok(group) => {
                            (group.generation >= generation).then(|| joined(group, &member_id))
                        }
                        Err(error) => Some(refused(error.code(), &member_id)),
                    }
                })
            }
            Ok(Join::Again(member_id)) => {
                Reply::Respond(refused(ResponseError::MemberIdRequired.code(), &member_id))
            }
            Err(code) => Reply::Respond(refused(code, &self.member_id)),
        }
    }
}

fn joined(group: &ClassicGroup, member_id: &str) -> JoinGroupResponse {
    let is_leader = group.leader() == Some(member_id);
    let shown = if is_leader { &group.members[..] } else { &[] };
    JoinGroupResponse::default()
        .with_generation_id(group.generation)
        .with_protocol_type(Some(text(&group.protocol_type)))
        .with_protocol_name(Some(text(group.protocol.as_deref().unwrap_or_default())))
        .with_leader(text(group.leader().unwrap_or_default()))
        .with_member_id(text(member_id))
        .with_members(each(shown, |member| {
            JoinGroupResponseMember::default()
                .with_member_id(text(&member.id))
                .with_group_instance_id(member.instance_id.as_deref().map(text))
                .with_metadata(group.subscription(member))
        }))
}

impl Serve for SyncGroupRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<SyncGroupResponse> {
        let sender = sender(
            &self.group_id,
            self.generation_id,
            &self.member_id,
            &self.group_instance_id,
        );
        let assignments = self
            .assignments
            .iter()
            .map(|given| (given.member_id.as_str(), &given.assignment[..]));
        let refused = |code| SyncGroupResponse::default().with_error_code(code);
        if let Err(code) = call.attempt(|| broker.assign(&sender, assignments)) {
            return Reply::Respond(refused(code));
        }
        Reply::when_ready(broker, move |broker| match broker.hear(&sender) {
            Ok(group) if group.state != ClassicState::Stable => None,
            Ok(group) => Some(
                SyncGroupResponse::default()
                    .with_protocol_type(Some(text(&group.protocol_type)))
                    .with_protocol_name(group.protocol.as_deref().map(text))
                    .with_assignment(group.member(&sender).ok()?.assignment.clone()),
            ),
            Err(error) => Some(refused(error.code())),
        })
    }
}

impl Serve for HeartbeatRequest {
    const SERVED: RangeInclusive<i16> = 0..=4;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<HeartbeatResponse> {
        let sender = sender(
            &self.group_id,
            self.generation_id,
            &self.member_id,
            &self.group_instance_id,
        );
        Reply::Respond(
            HeartbeatResponse::default()
                .with_error_code(call.code(|| Ok(broker.hear(&sender).map(drop)?))),
        )
    }
}

impl Serve for LeaveGroupRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<LeaveGroupResponse> {
        let mut leave = |member_id: &str, instance_id: Option<&str>| {
            call.code(|| broker.leave(&self.group_id, member_id, instance_id))
        };
        Reply::Respond(match call.version {
            ..3 => LeaveGroupResponse::default().with_error_code(leave(&self.member_id, None)),
            _ => LeaveGroupResponse::default().with_members(each(self.members, |member| {
                MemberResponse::default()
                    .with_error_code(leave(
                        &member.member_id,
                        member.group_instance_id.as_deref(),
                    ))
                    .with_member_id(member.member_id)
                    .with_group_instance_id(member.group_instance_id)
            })),
        })
    }
}
