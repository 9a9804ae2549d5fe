//! What `kafka-transactions.sh` asks, its abort included.

use kafka_protocol::messages::describe_producers_response::{
    PartitionResponse, ProducerState, TopicResponse,
};
use kafka_protocol::messages::describe_transactions_response::{
    TopicData, TransactionState as Described,
};
use kafka_protocol::messages::list_transactions_response::TransactionState as Listed;
use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};

use super::*;
use crate::broker::TopicPartition;
use crate::format::Marker;
use crate::state::Status;

fn name(status: Status) -> StrBytes {
    format!("{status:?}").into()
}

impl Serve for DescribeProducersRequest {
    const SERVED: RangeInclusive<i16> = 0..=0;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DescribeProducersResponse> {
        Reply::Respond(DescribeProducersResponse::default().with_topics(each(
            self.topics,
            |topic| {
                let partitions = each(topic.partition_indexes, |index| {
                    let response = PartitionResponse::default().with_partition_index(index);
                    match call
                        .attempt(|| broker.store.log(&TopicPartition::new(&topic.name, index)))
                    {
                        Ok(log) => {
                            response.with_active_producers(each(log.producers.entries(), |entry| {
                                ProducerState::default()
                                    .with_producer_id(entry.producer_id.into())
                                    .with_producer_epoch(entry.producer_epoch.into())
                                    .with_last_sequence(entry.last_sequence)
                                    .with_last_timestamp(entry.timestamp)
                                    .with_coordinator_epoch(entry.coordinator_epoch)
                                    .with_current_txn_start_offset(entry.current_txn_first_offset)
                            }))
                        }
                        Err(code) => response.with_error_code(code),
                    }
                });
                TopicResponse::default()
                    .with_name(topic.name)
                    .with_partitions(partitions)
            },
        )))
    }
}

impl Serve for DescribeTransactionsRequest {
    const SERVED: RangeInclusive<i16> = 0..=0;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DescribeTransactionsResponse> {
        Reply::Respond(
            DescribeTransactionsResponse::default().with_transaction_states(each(
                self.transactional_ids,
                |id| {
                    let known = call.attempt(|| {
                        Ok(broker
                            .transactions
                            .get(id.as_str())
                            .ok_or(ResponseError::TransactionalIdNotFound)?)
                    });
                    let described = Described::default().with_transactional_id(id);
                    match known {
                        Ok(known) => described
                            .with_transaction_state(name(known.status))
                            .with_transaction_timeout_ms(known.timeout_ms)
                            .with_transaction_start_time_ms(known.start_ms)
                            .with_producer_id(known.producer_id.into())
                            .with_producer_epoch(known.epoch)
                            .with_topics(each(known.topics(), |(topic, ids)| {
                                TopicData::default()
                                    .with_topic(text(topic))
                                    .with_partitions(ids)
                            })),
                        Err(code) => described.with_error_code(code),
                    }
                },
            )),
        )
    }
}

impl Serve for ListTransactionsRequest {
    const SERVED: RangeInclusive<i16> = 0..=1;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ListTransactionsResponse> {
        let wanted = broker.transactions.iter().filter(|(_, known)| {
            (self.state_filters.is_empty() || self.state_filters.contains(&name(known.status)))
                && (self.producer_id_filters.is_empty()
                    || self.producer_id_filters.contains(&known.producer_id.into()))
                && (self.duration_filter < 0 || broker.now - known.start_ms > self.duration_filter)
        });
        let mut unknown_states = self.state_filters.clone();
        unknown_states.retain(|state| {
            let is_logged = Status::LOGGED.iter().any(|&status| name(status) == *state);
            !is_logged && !["Dead", "PrepareEpochFence"].contains(&state.as_str())
        });
        let listed = each(wanted, |(id, known)| {
            let listed = Listed::default()
                .with_transactional_id(text(id))
                .with_producer_id(known.producer_id.into());
            listed.with_transaction_state(name(known.status))
        });
        Reply::Respond(
            ListTransactionsResponse::default()
                .with_error_code(call.injected_code())
                .with_unknown_state_filters(unknown_states)
                .with_transaction_states(listed),
        )
    }
}

impl Serve for WriteTxnMarkersRequest {
    const SERVED: RangeInclusive<i16> = 1..=1;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<WriteTxnMarkersResponse> {
        Reply::Respond(WriteTxnMarkersResponse::default().with_markers(each(
            self.markers,
            |wanted| {
                let marker = Marker {
                    committed: wanted.transaction_result,
                    coordinator_epoch: wanted.coordinator_epoch,
                };
                let topics = each(wanted.topics, |topic| {
                    let partitions = each(topic.partition_indexes, |index| {
                        let code = call.code(|| {
                            ensure!(wanted.producer_id.0 >= 0, ResponseError::InvalidRequest);
                            let partition = TopicPartition::new(&topic.name, index);
                            broker.write_marker(
                                &partition,
                                wanted.producer_id.into(),
                                wanted.producer_epoch,
                                marker,
                            )
                        });
                        WritableTxnMarkerPartitionResult::default()
                            .with_partition_index(index)
                            .with_error_code(code)
                    });
                    WritableTxnMarkerTopicResult::default()
                        .with_name(topic.name)
                        .with_partitions(partitions)
                });
                WritableTxnMarkerResult::default()
                    .with_producer_id(wanted.producer_id)
                    .with_topics(topics)
            },
        )))
    }
}
