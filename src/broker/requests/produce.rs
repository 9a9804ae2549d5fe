//! Produce. With one replica, `acks=1` and `acks=all` wait for the same thing.

use anyhow::ensure;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};

use super::*;
use crate::broker::TopicPartition;
use crate::broker::coordinator::Protocol;
use crate::broker::write::Write;

impl Serve for ProduceRequest {
    const SERVED: RangeInclusive<i16> = 3..=12;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> = Some(|request, _| Subject {
        writes_in_transaction: request
            .transactional_id
            .as_ref()
            .is_some_and(|id| !id.is_empty()),
        ..Subject::of(request.topic_data.iter().map(|topic| &topic.name))
    });

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ProduceResponse> {
        let mut has_failed = false;
        let responses = each(self.topic_data, |topic| {
            let partitions = each(topic.partition_data, |data| {
                let write = Write {
                    partition: TopicPartition::new(&topic.name, data.index),
                    transactional_id: self.transactional_id.as_ref().map(|id| id.to_string()),
                    protocol: Protocol::new(call.version >= 12),
                    records: data.records.unwrap_or_default(),
                };
                let written = call.attempt(|| {
                    ensure!(
                        matches!(self.acks, -1..=1),
                        ResponseError::InvalidRequiredAcks
                    );
                    if call.fault == Some(Action::Hold) {
                        broker.hold(write)
                    } else {
                        broker.write(&write)
                    }
                });
                has_failed |= written.is_err();
                let response = PartitionProduceResponse::default().with_index(data.index);
                match written {
                    Ok(written) => response
                        .with_base_offset(written.base_offset)
                        .with_log_append_time_ms(written.log_append_time)
                        .with_log_start_offset(written.log_start_offset),
                    Err(code) => response.with_base_offset(-1).with_error_code(code),
                }
            });
            TopicProduceResponse::default()
                .with_name(topic.name)
                .with_partition_responses(partitions)
        });
        match self.acks {
            // Closing is the only way to tell such a producer anything.
            0 if has_failed => Reply::Close,
            0 => Reply::Silence,
            _ => Reply::Respond(ProduceResponse::default().with_responses(responses)),
        }
    }
}
