//! franz-go: on by default, and never silently off.

use super::idempotence::Habits;
use super::{IN_CODE, Library, lookup};
use crate::lint::key::*;
use crate::lint::version::{ANY, Version};

pub static FRANZ_GO: Library = Library {
    name: "franz-go",
    aliases: &["kgo"],
    current: Version(1, ANY, ANY),
    names: &[
        (TRANSACTIONAL_ID, "TransactionalID"),
        (ACKS, "RequiredAcks"),
        (IN_FLIGHT, "MaxProduceRequestsInflightPerBroker"),
    ],
    opt_out: Some("disableidempotentwrite"),
    default: |key, _| {
        lookup(
            &[
                (IDEMPOTENCE, "true"),
                (ACKS, "all"),
                (AUTO_COMMIT, "true"),
                (ISOLATION, "read_uncommitted"),
            ],
            key,
        )
    },
    habits: |_| Habits {
        is_on_by_default: true,
        checks: &[ACKS, IN_FLIGHT],
        most_in_flight: 1,
        ..Habits::STRICT
    },
    ..IN_CODE
};
