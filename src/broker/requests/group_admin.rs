//! What `kafka-consumer-groups.sh` asks.

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};

use super::*;
use crate::broker::TopicPartition;
use crate::broker::coordinator::{ClassicGroup, Membership};

impl Serve for ListGroupsRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ListGroupsResponse> {
        let allows = |filter: &[StrBytes], value: &str| {
            filter.is_empty()
                || filter
                    .iter()
                    .any(|wanted| wanted.eq_ignore_ascii_case(value))
        };
        let mut groups = each(&broker.groups, |(id, group)| {
            listed(&group.membership).with_group_id(text(id))
        });
        groups.retain(|group| {
            allows(&self.states_filter, &group.group_state)
                && allows(&self.types_filter, &group.group_type)
        });
        Reply::Respond(
            ListGroupsResponse::default()
                .with_error_code(call.injected_code())
                .with_groups(groups),
        )
    }
}

fn listed(membership: &Membership) -> ListedGroup {
    match membership {
        Membership::Classic(group) => ListedGroup::default()
            .with_group_type(text("classic"))
            .with_protocol_type(text(&group.protocol_type))
            .with_group_state(text(group.state.into())),
        Membership::Consumer(group) => ListedGroup::default()
            .with_group_type(text("consumer"))
            .with_protocol_type(text("consumer"))
            .with_group_state(text(group.state())),
    }
}

/// It knows classic groups only, and calls any other dead.
impl Serve for DescribeGroupsRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DescribeGroupsResponse> {
        let groups = each(self.groups, |id| {
            let described = match broker.classic_group(&id) {
                Ok(group) => describe(group),
                Err(_) => DescribedGroup::default().with_group_state(text("Dead")),
            };
            described
                .with_group_id(id)
                .with_error_code(call.injected_code())
        });
        Reply::Respond(DescribeGroupsResponse::default().with_groups(groups))
    }
}

fn describe(group: &ClassicGroup) -> DescribedGroup {
    DescribedGroup::default()
        .with_group_state(text(group.state.into()))
        .with_protocol_type(text(&group.protocol_type))
        .with_protocol_data(text(group.protocol.as_deref().unwrap_or_default()))
        .with_members(each(&group.members, |member| {
            DescribedGroupMember::default()
                .with_member_id(text(&member.id))
                .with_group_instance_id(member.instance_id.as_deref().map(text))
                .with_client_id(text(&member.client_id))
                .with_client_host(text(&member.client_host))
                .with_member_metadata(group.subscription(member))
                .with_member_assignment(member.assignment.clone())
        }))
}

impl Serve for DeleteGroupsRequest {
    const SERVED: RangeInclusive<i16> = 0..=2;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DeleteGroupsResponse> {
        Reply::Respond(DeleteGroupsResponse::default().with_results(each(
            self.groups_names,
            |id| {
                DeletableGroupResult::default()
                    .with_error_code(call.code(|| broker.delete_group(&id)))
                    .with_group_id(id)
            },
        )))
    }
}

impl Serve for OffsetDeleteRequest {
    const SERVED: RangeInclusive<i16> = 0..=0;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<OffsetDeleteResponse> {
        let Some(group) = broker.groups.get(self.group_id.as_str()) else {
            return Reply::Respond(
                OffsetDeleteResponse::default()
                    .with_error_code(ResponseError::GroupIdNotFound.code()),
            );
        };
        let in_use = each(&self.topics, |topic| group.is_subscribed(&topic.name));
        Reply::Respond(OffsetDeleteResponse::default().with_topics(each(
            self.topics.into_iter().zip(in_use),
            |(topic, is_in_use)| {
                let partitions = each(topic.partitions, |wanted| {
                    let doomed = TopicPartition::new(&topic.name, wanted.partition_index);
                    let code = call.code(|| {
                        broker.store.log(&doomed)?;
                        ensure!(!is_in_use, ResponseError::GroupSubscribedToTopic);
                        broker.delete_offsets(&self.group_id, |partition| *partition == doomed)
                    });
                    OffsetDeleteResponsePartition::default()
                        .with_partition_index(wanted.partition_index)
                        .with_error_code(code)
                });
                OffsetDeleteResponseTopic::default()
                    .with_name(topic.name)
                    .with_partitions(partitions)
            },
        )))
    }
}
