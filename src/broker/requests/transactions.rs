//! What a producer asks of the transaction coordinator.

use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnTopicResult,
};

use super::*;
use crate::broker::TopicPartition;
use crate::broker::coordinator::{ProducerIdAndEpoch, Protocol, Writer};
use crate::format::CONSUMER_OFFSETS;
use crate::state::Status;

impl Serve for InitProducerIdRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<InitProducerIdResponse> {
        let current = (self.producer_id.0 >= 0).then_some(ProducerIdAndEpoch {
            producer_id: self.producer_id.into(),
            epoch: self.producer_epoch,
        });
        let given = call.attempt(|| match &self.transactional_id {
            Some(id) => broker.init_transactions(id, self.transaction_timeout_ms, current),
            None => Ok(ProducerIdAndEpoch {
                producer_id: broker.store.new_producer_id(broker.now)?,
                epoch: 0,
            }),
        });
        let response = InitProducerIdResponse::default();
        Reply::Respond(match given {
            Ok(given) => response
                .with_producer_id(given.producer_id.into())
                .with_producer_epoch(given.epoch),
            Err(code) => response.with_producer_epoch(-1).with_error_code(code),
        })
    }
}

/// Later versions are for brokers.
impl Serve for AddPartitionsToTxnRequest {
    const SERVED: RangeInclusive<i16> = 0..=3;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> =
        Some(|request, _| Subject::of(request.v3_and_below_topics.iter().map(|topic| &topic.name)));

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<AddPartitionsToTxnResponse> {
        let writer = Writer {
            id: &self.v3_and_below_transactional_id,
            producer_id: self.v3_and_below_producer_id.into(),
            epoch: self.v3_and_below_producer_epoch,
        };
        let topics = &self.v3_and_below_topics;
        let partitions = topics.iter().flat_map(|topic| {
            topic
                .partitions
                .iter()
                .map(|&id| TopicPartition::new(&topic.name, id))
        });
        let code = call.code(|| {
            ensure!(
                partitions
                    .clone()
                    .all(|partition| broker.store.log(&partition).is_ok()),
                ResponseError::OperationNotAttempted
            );
            broker.add_partitions(writer, &partitions.collect::<Vec<_>>(), Protocol::Classic)
        });
        let results = each(topics, |topic| {
            let results = each(&topic.partitions, |&id| {
                let is_known = (id as usize) < broker.store.logs(&topic.name).len();
                let code = if is_known {
                    code
                } else {
                    ResponseError::UnknownTopicOrPartition.code()
                };
                AddPartitionsToTxnPartitionResult::default()
                    .with_partition_index(id)
                    .with_partition_error_code(code)
            });
            AddPartitionsToTxnTopicResult::default()
                .with_name(topic.name.clone())
                .with_results_by_partition(results)
        });
        Reply::Respond(
            AddPartitionsToTxnResponse::default().with_results_by_topic_v3_and_below(results),
        )
    }
}

impl Serve for AddOffsetsToTxnRequest {
    const SERVED: RangeInclusive<i16> = 0..=4;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<AddOffsetsToTxnResponse> {
        let writer = Writer {
            id: &self.transactional_id,
            producer_id: self.producer_id.into(),
            epoch: self.producer_epoch,
        };
        Reply::Respond(
            AddOffsetsToTxnResponse::default().with_error_code(call.code(|| {
                let coordinator_partition = broker.store.coordinator_partition(
                    CONSUMER_OFFSETS,
                    &self.group_id,
                    broker.now,
                )?;
                broker.add_partitions(writer, &[coordinator_partition], Protocol::Classic)
            })),
        )
    }
}

impl Serve for EndTxnRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;
    /// Its topics are those that the transaction wrote to or has offsets for.
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> = Some(|request, broker| {
        let transaction = broker.transactions.get(request.transactional_id.as_str());
        let transaction = transaction.filter(|known| {
            known.status == Status::Ongoing && known.epoch == request.producer_epoch
        });
        let pending = broker
            .groups
            .values()
            .filter_map(|group| group.pending.get(&transaction?.producer_id));
        let consumed: Vec<_> = pending.flat_map(|offsets| offsets.keys()).collect();
        let commits_offsets = request.committed && !consumed.is_empty();
        let written = transaction.into_iter().flat_map(|known| &known.partitions);
        let mut topics = each(written.chain(consumed), |partition| partition.topic.clone());
        topics.sort();
        topics.dedup();
        Subject {
            topics,
            commits_offsets,
            writes_in_transaction: false,
        }
    });

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<EndTxnResponse> {
        let writer = Writer {
            id: &self.transactional_id,
            producer_id: self.producer_id.into(),
            epoch: self.producer_epoch,
        };
        let next = call.attempt(|| {
            broker.end_transaction(writer, self.committed, Protocol::new(call.version >= 5))
        });
        Reply::Respond(match next {
            Ok(ProducerIdAndEpoch { producer_id, epoch }) => EndTxnResponse::default()
                .with_producer_id(producer_id.into())
                .with_producer_epoch(epoch),
            Err(code) => EndTxnResponse::default().with_error_code(code),
        })
    }
}
