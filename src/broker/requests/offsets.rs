//! Committing and fetching a group's offsets.

use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};

use super::*;
use crate::broker::TopicPartition;
use crate::broker::coordinator::{
    Commit, Committed, Group, Membership, Offsets, Protocol, Writer, by_topic,
};

/// The two commit requests have the same fields in types of their own.
/// Each offset is checked alone; those that pass are committed together, and share that outcome.
macro_rules! commit {
    ($request:ident, $broker:ident, $call:ident, $commit:expr, $topic:ident, $partition:ident) => {{
        let mut offsets = Offsets::new();
        let mut topics = each(&$request.topics, |topic| {
            $topic::default()
                .with_name(topic.name.clone())
                .with_partitions(each(&topic.partitions, |given| {
                    let partition = TopicPartition::new(&topic.name, given.partition_index);
                    let committed = Committed::new(
                        given.committed_offset,
                        given.committed_leader_epoch,
                        given.committed_metadata.as_deref(),
                    );
                    let refusal = $broker.refusal_of_offset(&partition, &committed);
                    offsets.extend(refusal.is_none().then_some((partition, committed)));
                    $partition::default()
                        .with_partition_index(given.partition_index)
                        .with_error_code(refusal.map_or(0, |error| error.code()))
                }))
        });
        let sender = sender(
            &$request.group_id,
            $request.generation_id_or_member_epoch,
            &$request.member_id,
            &$request.group_instance_id,
        );
        let code = $call.code(|| $broker.commit_offsets(&sender, $commit, &offsets));
        for partition in topics
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
            .filter(|partition| partition.error_code == 0)
        {
            partition.error_code = code;
        }
        topics
    }};
}

impl Serve for OffsetCommitRequest {
    const SERVED: RangeInclusive<i16> = 2..=9;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> = Some(|request, _| Subject {
        commits_offsets: !request.topics.is_empty(),
        ..Subject::of(request.topics.iter().map(|topic| &topic.name))
    });

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<OffsetCommitResponse> {
        let commit = Commit::Plain {
            knows_member_epochs: call.version >= 9,
        };
        let topics = commit!(
            self,
            broker,
            call,
            commit,
            OffsetCommitResponseTopic,
            OffsetCommitResponsePartition
        );
        Reply::Respond(OffsetCommitResponse::default().with_topics(topics))
    }
}

impl Serve for TxnOffsetCommitRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> =
        Some(|request, _| Subject::of(request.topics.iter().map(|topic| &topic.name)));

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<TxnOffsetCommitResponse> {
        let writer = Writer {
            id: &self.transactional_id,
            producer_id: self.producer_id.into(),
            epoch: self.producer_epoch,
        };
        let commit = Commit::InTransaction(writer, Protocol::new(call.version >= 5));
        let topics = commit!(
            self,
            broker,
            call,
            commit,
            TxnOffsetCommitResponseTopic,
            TxnOffsetCommitResponsePartition
        );
        Reply::Respond(TxnOffsetCommitResponse::default().with_topics(topics))
    }
}

/// From version 8 a request holds several groups, again with the same fields in other types.
macro_rules! fetch {
    ($asked:ident, $broker:ident, $require_stable:expr, $topic:ident, $partition:ident) => {{
        let group = $broker.groups.get($asked.group_id.as_str());
        let wanted = $asked
            .topics
            .map(|topics| each(topics, |topic| (topic.name, topic.partition_indexes)));
        each(
            wanted.unwrap_or_else(|| committed_partitions(group)),
            |(name, indexes)| {
                let partitions = each(indexes, |index| {
                    let found = look_up(group, &TopicPartition::new(&name, index), $require_stable);
                    let code = found.as_ref().map_or_else(|error| error.code(), |_| 0);
                    let committed = found.unwrap_or_else(|_| no_offset());
                    $partition::default()
                        .with_partition_index(index)
                        .with_committed_offset(committed.offset)
                        .with_committed_leader_epoch(committed.leader_epoch)
                        .with_metadata(Some(committed.metadata.into()))
                        .with_error_code(code)
                });
                $topic::default()
                    .with_name(name)
                    .with_partitions(partitions)
            },
        )
    }};
}

impl Serve for OffsetFetchRequest {
    const SERVED: RangeInclusive<i16> = 1..=9;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<OffsetFetchResponse> {
        let response = OffsetFetchResponse::default();
        if call.version < 8 {
            let topics = fetch!(
                self,
                broker,
                self.require_stable,
                OffsetFetchResponseTopic,
                OffsetFetchResponsePartition
            );
            return Reply::Respond(
                response
                    .with_topics(topics)
                    .with_error_code(call.injected_code()),
            );
        }
        Reply::Respond(response.with_groups(each(self.groups, |asked| {
            let group = OffsetFetchResponseGroup::default().with_group_id(asked.group_id.clone());
            if let Err(code) = call.attempt(|| check_fetcher(broker, &asked)) {
                return group.with_error_code(code);
            }
            let topics = fetch!(
                asked,
                broker,
                self.require_stable,
                OffsetFetchResponseTopics,
                OffsetFetchResponsePartitions
            );
            group.with_topics(topics)
        })))
    }
}

/// Anyone may ask, but a member of a consumer group that names itself must be at its current epoch.
fn check_fetcher(
    broker: &Broker,
    asked: &offset_fetch_request::OffsetFetchRequestGroup,
) -> Result<()> {
    let membership = broker
        .groups
        .get(asked.group_id.as_str())
        .map(|group| &group.membership);
    if let Some(Membership::Consumer(group)) = membership
        && (asked.member_id.is_some() || asked.member_epoch >= 0)
    {
        let member = group.member(asked.member_id.as_deref().unwrap_or_default())?;
        ensure!(
            member.epoch == asked.member_epoch,
            ResponseError::StaleMemberEpoch
        );
    }
    Ok(())
}

fn committed_partitions(group: Option<&Group>) -> Vec<(TopicName, Vec<i32>)> {
    let partitions = group.into_iter().flat_map(|group| group.offsets.keys());
    each(by_topic(partitions), |(topic, indexes)| {
        (text(topic), indexes)
    })
}

/// A group's offset, unless it must be stable and an open transaction may still change it.
fn look_up(
    group: Option<&Group>,
    partition: &TopicPartition,
    require_stable: bool,
) -> Result<Committed, ResponseError> {
    let mut pending = group.into_iter().flat_map(|group| group.pending.values());
    if require_stable && pending.any(|offsets| offsets.contains_key(partition)) {
        return Err(ResponseError::UnstableOffsetCommit);
    }
    let committed = group.and_then(|group| group.offsets.get(partition));
    Ok(committed.cloned().unwrap_or_else(no_offset))
}

fn no_offset() -> Committed {
    Committed::new(-1, -1, None)
}
