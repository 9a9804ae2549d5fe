//! Creating, growing, trimming and deleting topics.

use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;

use super::*;
use crate::broker::TopicPartition;
use crate::broker::store::{Configs, is_internal};

impl Serve for CreateTopicsRequest {
    const SERVED: RangeInclusive<i16> = 2..=7;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<CreateTopicsResponse> {
        Reply::Respond(
            CreateTopicsResponse::default().with_topics(each(self.topics, |topic| {
                let result = call.attempt(|| create(broker, &topic, self.validate_only));
                let result = result
                    .unwrap_or_else(|code| CreatableTopicResult::default().with_error_code(code));
                let is_one_node_short =
                    result.error_code == ResponseError::InvalidReplicationFactor.code();
                let message = is_one_node_short
                    .then(|| text("eos broker is one node, so the replication factor must be 1"));
                result.with_name(topic.name).with_error_message(message)
            })),
        )
    }
}

fn create(
    broker: &mut Broker,
    topic: &CreatableTopic,
    validate_only: bool,
) -> Result<CreatableTopicResult> {
    ensure!(
        matches!(topic.replication_factor, -1 | 1),
        ResponseError::InvalidReplicationFactor
    );
    let is_here = topic
        .assignments
        .iter()
        .all(|replicas| replicas.broker_ids == [BrokerId::from(broker.options.node_id)]);
    ensure!(is_here, ResponseError::InvalidReplicaAssignment);
    let partitions = match (topic.num_partitions, topic.assignments.len()) {
        (-1, 0) => broker.options.settings.partitions,
        (-1, assigned) => assigned as i32,
        (partitions, _) => partitions,
    };
    let configs = topic
        .configs
        .iter()
        .map(|config| Some((config.name.to_string(), config.value.as_ref()?.to_string())));
    let configs: Configs = configs
        .collect::<Option<_>>()
        .ok_or(ResponseError::InvalidConfig)?;
    let result = CreatableTopicResult::default()
        .with_num_partitions(partitions)
        .with_replication_factor(1);
    if validate_only {
        return broker
            .store
            .check_new_topic(&topic.name, partitions, &configs)
            .map(|()| result);
    }
    broker
        .store
        .create_topic(&topic.name, partitions, &configs, broker.now)?;
    Ok(result.with_topic_id(uuid(broker.store.topics[topic.name.as_str()].id)))
}

impl Serve for CreatePartitionsRequest {
    const SERVED: RangeInclusive<i16> = 0..=3;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<CreatePartitionsResponse> {
        Reply::Respond(CreatePartitionsResponse::default().with_results(each(
            self.topics,
            |topic| {
                let code = call.code(|| {
                    // Groups and transactional ids would move to other partitions.
                    ensure!(
                        !is_internal(&topic.name),
                        ResponseError::InvalidTopicException
                    );
                    let known = broker
                        .store
                        .topics
                        .get(topic.name.as_str())
                        .ok_or(ResponseError::UnknownTopicOrPartition)?;
                    broker
                        .store
                        .check_room(topic.count.saturating_sub(known.partitions))?;
                    if self.validate_only {
                        Ok(())
                    } else {
                        broker
                            .store
                            .grow_topic(&topic.name, topic.count, broker.now)
                    }
                });
                CreatePartitionsTopicResult::default()
                    .with_name(topic.name)
                    .with_error_code(code)
            },
        )))
    }
}

impl Serve for DeleteTopicsRequest {
    const SERVED: RangeInclusive<i16> = 1..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DeleteTopicsResponse> {
        Reply::Respond(DeleteTopicsResponse::default().with_responses(each(
            self.topic_names,
            |name| {
                let code = call.code(|| {
                    broker.store.delete_topic(&name, broker.now)?;
                    let groups = each(broker.groups.keys(), String::clone);
                    groups.iter().try_for_each(|group| {
                        broker.delete_offsets(group, |partition| partition.topic == name.as_str())
                    })
                });
                DeletableTopicResult::default()
                    .with_name(Some(name))
                    .with_error_code(code)
            },
        )))
    }
}

impl Serve for DeleteRecordsRequest {
    const SERVED: RangeInclusive<i16> = 0..=2;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DeleteRecordsResponse> {
        Reply::Respond(
            DeleteRecordsResponse::default().with_topics(each(self.topics, |topic| {
                let partitions = each(topic.partitions, |wanted| {
                    let start = call.attempt(|| {
                        ensure!(
                            !is_internal(&topic.name),
                            ResponseError::InvalidTopicException
                        );
                        broker.store.delete_records(
                            &TopicPartition::new(&topic.name, wanted.partition_index),
                            wanted.offset,
                        )
                    });
                    DeleteRecordsPartitionResult::default()
                        .with_partition_index(wanted.partition_index)
                        .with_low_watermark(start.unwrap_or(-1))
                        .with_error_code(start.err().unwrap_or(0))
                });
                DeleteRecordsTopicResult::default()
                    .with_name(topic.name)
                    .with_partitions(partitions)
            })),
        )
    }
}
