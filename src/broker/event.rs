//! What the broker has to tell, most of which no log shows.

use std::fmt;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use super::{Action, TopicPartition, error_name};
use crate::format::ProducerId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A fault hit the `nth` request that matched its aim.
    Fired {
        action: Action,
        request: ApiKey,
        nth: u64,
        client_id: String,
        topics: Vec<String>,
    },
    /// A retry got the offset of the original, and was not written.
    Deduplicated {
        partition: TopicPartition,
        producer_id: ProducerId,
        base_sequence: i32,
        offset: i64,
    },
    /// A held write reached its partition: its offset, or why it was refused.
    Released {
        partition: TopicPartition,
        outcome: Result<i64, ResponseError>,
    },
    TimedOut {
        transactional_id: String,
    },
    /// The broker closed a connection, other than by a fault.
    Closed {
        reason: String,
    },
    /// A client needed something that Kafka has and this broker lacks.
    Unserved {
        what: String,
    },
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fired {
                action,
                request,
                nth,
                client_id,
                topics,
            } => {
                let topics = if topics.is_empty() {
                    String::new()
                } else {
                    format!(" for {}", topics.join(", "))
                };
                write!(
                    f,
                    "fault {action} hit {request:?} #{nth} from {client_id}{topics}"
                )
            }
            Self::Deduplicated {
                partition,
                producer_id,
                base_sequence,
                offset,
            } => write!(
                f,
                "deduplicated a retry: {partition} has sequence {base_sequence} \
                 of producer {producer_id} at offset {offset}"
            ),
            Self::Released {
                partition,
                outcome: Ok(offset),
            } => {
                write!(
                    f,
                    "the held write landed after its marker, at {partition} offset {offset}"
                )
            }
            Self::Released {
                partition,
                outcome: Err(error),
            } => {
                write!(
                    f,
                    "the held write came after its marker, and {partition} refused it with {}",
                    error_name(*error)
                )
            }
            Self::TimedOut { transactional_id } => {
                write!(
                    f,
                    "aborted the transaction of {transactional_id}: it timed out"
                )
            }
            Self::Closed { reason } => write!(f, "closed a connection: {reason}"),
            Self::Unserved { what } => write!(f, "a client needs {what}, which this broker lacks"),
        }
    }
}
