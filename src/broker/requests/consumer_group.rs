//! The consumer group protocol of KIP-848.

use anyhow::bail;
use kafka_protocol::messages::consumer_group_describe_response as described;
use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};

use super::*;
use crate::broker::coordinator::{
    Assignor, ConsumerGroup, ConsumerMember, Heartbeat, JOIN_EPOCH, LEAVE_EPOCH, Membership,
    Partitions, STATIC_LEAVE_EPOCH, TopicIdPartition, TopicRegex, by_topic_id, is_valid_id,
};
use crate::broker::store::{Id, Store};

impl Serve for ConsumerGroupHeartbeatRequest {
    const SERVED: RangeInclusive<i16> = 0..=1;

    fn serve(mut self, broker: &mut Broker, call: &Call) -> Reply<ConsumerGroupHeartbeatResponse> {
        // From version 1 on, a client makes up its own id.
        if call.version == 0 && self.member_epoch == JOIN_EPOCH && self.member_id.is_empty() {
            self.member_id = Id::random(&mut broker.store.random).to_string().into();
        }
        let mut response = ConsumerGroupHeartbeatResponse::default();
        let acknowledged = call.attempt(|| broker.heartbeat(heartbeat(&self, call)?));
        let acknowledgement = match acknowledged {
            Ok(acknowledgement) => acknowledgement,
            Err(code) => return Reply::Respond(response.with_error_code(code)),
        };
        response.member_id = Some(self.member_id);
        response.member_epoch = acknowledgement.member_epoch;
        response.assignment = acknowledgement.assignment.as_ref().map(assignment);
        if self.member_epoch >= JOIN_EPOCH {
            response.heartbeat_interval_ms = broker.options.settings.consumer_heartbeat_interval_ms;
        }
        Reply::Respond(response)
    }
}

fn is_well_formed(request: &ConsumerGroupHeartbeatRequest) -> bool {
    let optional_ids = request.instance_id.iter().chain(&request.rack_id);
    let mut ids = optional_ids.chain([&request.group_id.0, &request.member_id]);
    let has_subscription =
        request.subscribed_topic_names.is_some() || request.subscribed_topic_regex.is_some();
    let owns_nothing = request.topic_partitions.as_ref().is_some_and(Vec::is_empty);
    let suits_its_epoch = match request.member_epoch {
        JOIN_EPOCH => request.rebalance_timeout_ms != -1 && has_subscription && owns_nothing,
        STATIC_LEAVE_EPOCH => request.instance_id.is_some(),
        epoch => epoch >= LEAVE_EPOCH,
    };
    suits_its_epoch && ids.all(|id| is_valid_id(id))
}

fn heartbeat(request: &ConsumerGroupHeartbeatRequest, call: &Call) -> Result<Heartbeat> {
    ensure!(is_well_formed(request), ResponseError::InvalidRequest);
    let assignor = request
        .server_assignor
        .as_deref()
        .map(str::parse::<Assignor>);
    let Ok(assignor) = assignor.transpose() else {
        bail!(ResponseError::UnsupportedAssignor);
    };
    let topic_names = request.subscribed_topic_names.as_ref();
    let topic_regex = request
        .subscribed_topic_regex
        .as_deref()
        .map(TopicRegex::new);
    let timeout_ms = request.rebalance_timeout_ms;
    Ok(Heartbeat {
        sender: sender(
            &request.group_id,
            request.member_epoch,
            &request.member_id,
            &request.instance_id,
        ),
        client_id: call.client_id.to_string(),
        client_host: call.client_host(),
        rack_id: request.rack_id.as_deref().map(str::to_owned),
        rebalance_timeout_ms: (timeout_ms != -1).then_some(timeout_ms),
        topic_names: topic_names.map(|names| names.iter().map(|name| name.to_string()).collect()),
        topic_regex: topic_regex.transpose()?,
        assignor,
        owned: request.topic_partitions.as_deref().map(owned),
    })
}

fn owned(topics: &[consumer_group_heartbeat_request::TopicPartitions]) -> Partitions {
    let partitions = topics.iter().flat_map(|topic| {
        let topic_id = Id(topic.topic_id.into_bytes());
        let partitions = topic.partitions.iter();
        partitions.map(move |&partition| TopicIdPartition {
            topic_id,
            partition,
        })
    });
    partitions.collect()
}

fn assignment(partitions: &Partitions) -> Assignment {
    Assignment::default().with_topic_partitions(each(
        by_topic_id(partitions),
        |(id, partitions)| {
            TopicPartitions::default()
                .with_topic_id(uuid(*id))
                .with_partitions(partitions)
        },
    ))
}

impl Serve for ConsumerGroupDescribeRequest {
    const SERVED: RangeInclusive<i16> = 0..=1;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ConsumerGroupDescribeResponse> {
        let groups = each(self.group_ids, |group_id| {
            let group = broker.groups.get(group_id.as_str());
            let found = call.attempt(|| match group.map(|group| &group.membership) {
                Some(Membership::Consumer(group)) => Ok(describe(group, &broker.store)),
                _ => bail!(ResponseError::GroupIdNotFound),
            });
            found
                .unwrap_or_else(|code| described::DescribedGroup::default().with_error_code(code))
                .with_group_id(group_id)
        });
        Reply::Respond(ConsumerGroupDescribeResponse::default().with_groups(groups))
    }
}

fn describe(group: &ConsumerGroup, store: &Store) -> described::DescribedGroup {
    let members = each(&group.members, |(id, member)| {
        describe_member(member, store).with_member_id(text(id))
    });
    described::DescribedGroup::default()
        .with_group_state(text(group.state()))
        .with_group_epoch(group.epoch)
        .with_assignment_epoch(group.assignment_epoch)
        .with_assignor_name(text(group.assignor().into()))
        .with_members(members)
}

fn describe_member(member: &ConsumerMember, store: &Store) -> described::Member {
    const SPEAKS_CONSUMER_PROTOCOL: i8 = 1;
    described::Member::default()
        .with_instance_id(member.instance_id.as_deref().map(text))
        .with_rack_id(member.rack_id.as_deref().map(text))
        .with_member_epoch(member.epoch)
        .with_client_id(text(&member.client_id))
        .with_client_host(text(&member.client_host))
        .with_subscribed_topic_names(each(&member.topic_names, |name| text(name)))
        .with_subscribed_topic_regex(Some(text(&member.topic_regex.pattern)))
        .with_assignment(describe_partitions(member.held(), store))
        .with_target_assignment(describe_partitions(&member.target, store))
        .with_member_type(SPEAKS_CONSUMER_PROTOCOL)
}

/// A topic that has been deleted is left out.
fn describe_partitions<'a>(
    partitions: impl IntoIterator<Item = &'a TopicIdPartition>,
    store: &Store,
) -> described::Assignment {
    let topics = by_topic_id(partitions)
        .into_iter()
        .filter_map(|(&id, partitions)| {
            let topic = described::TopicPartitions::default()
                .with_topic_id(uuid(id))
                .with_topic_name(text(&store.topic_name(id).ok()?))
                .with_partitions(partitions);
            Some(topic)
        });
    described::Assignment::default().with_topic_partitions(topics.collect())
}
