//! KafkaJS. It refuses weaker acks when it sends, not when it starts.

use super::idempotence::Habits;
use super::{IN_CODE, Library, lookup};
use crate::lint::key::*;
use crate::lint::version::{ANY, Version};

pub static KAFKAJS: Library = Library {
    name: "kafkajs",
    current: Version(2, ANY, ANY),
    names: &[
        (IDEMPOTENCE, "idempotent"),
        (TRANSACTIONAL_ID, "transactionalId"),
        (IN_FLIGHT, "maxInFlightRequests"),
        (RETRIES, "retry.retries"),
    ],
    default: |key, _| {
        lookup(
            &[
                (IDEMPOTENCE, "false"),
                (ACKS, "all"),
                (AUTO_COMMIT, "true"),
                (ISOLATION, "read_committed"),
            ],
            key,
        )
    },
    habits: |_| Habits {
        checks: &[ACKS, RETRIES],
        ..Habits::STRICT
    },
    ..IN_CODE
};
