//! The libraries that cannot be idempotent.

use super::idempotence::Habits;
use super::{IN_CODE, Library, lookup};
use crate::lint::key::*;
use crate::lint::version::{ANY, Version};

/// Segment's kafka-go. A `Writer` waits for no acknowledgment unless it is told to.
pub static KAFKA_GO: Library = Library {
    name: "kafka-go",
    current: Version(0, 4, ANY),
    names: &[(ACKS, "RequiredAcks")],
    default: |key, _| lookup(&[(IDEMPOTENCE, "false"), (ACKS, "0")], key),
    habits: |_| Habits {
        instead: Some(
            "Use franz-go, Sarama or confluent-kafka-go, or make the consumers skip duplicates.",
        ),
        ..Habits::STRICT
    },
    ..IN_CODE
};

pub static KAFKA_NODE: Library = Library {
    name: "kafka-node",
    current: Version(5, ANY, ANY),
    names: &[(ACKS, "requireAcks")],
    default: |key, _| lookup(&[(IDEMPOTENCE, "false"), (ACKS, "1")], key),
    habits: |_| Habits {
        instead: Some("Use @confluentinc/kafka-javascript, or make the consumers skip duplicates."),
        ..Habits::STRICT
    },
    ..IN_CODE
};
