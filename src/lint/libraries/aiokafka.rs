//! aiokafka.

use super::idempotence::{Habits, IdEffect};
use super::{IN_CODE, Library, lookup};
use crate::lint::key::*;
use crate::lint::version::{ANY, Version};

pub static AIOKAFKA: Library = Library {
    name: "aiokafka",
    current: Version(0, 15, ANY),
    names: &[
        (IDEMPOTENCE, "enable_idempotence"),
        (TRANSACTIONAL_ID, "transactional_id"),
        (ACKS, "acks"),
        (REQUEST_TIMEOUT, "request_timeout_ms"),
    ],
    default: |key, client| {
        let acks = if crate::lint::verdict::demand(client).is_some() {
            "all"
        } else {
            "1"
        };
        lookup(
            &[
                (IDEMPOTENCE, "false"),
                (ACKS, acks),
                (AUTO_COMMIT, "true"),
                (ISOLATION, "read_uncommitted"),
            ],
            key,
        )
    },
    habits: |_| Habits {
        checks: &[ACKS],
        transactional_id: IdEffect::Forces,
        ..Habits::STRICT
    },
    ..IN_CODE
};
