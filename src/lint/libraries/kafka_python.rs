//! kafka-python: no idempotence before 2.2, and on by default from 3.0.

use super::idempotence::Habits;
use super::{IN_CODE, Library, lookup};
use crate::lint::key::*;
use crate::lint::verdict::{Judgement, Refusal, demand};
use crate::lint::version::{ANY, Version};

const FIRST_IDEMPOTENT: Version = Version(2, 2, 0);

pub static KAFKA_PYTHON: Library = Library {
    name: "kafka-python",
    current: Version(3, ANY, ANY),
    names: &[
        (IDEMPOTENCE, "enable_idempotence"),
        (TRANSACTIONAL_ID, "transactional_id"),
        (ACKS, "acks"),
        (RETRIES, "retries"),
        (REQUEST_TIMEOUT, "request_timeout_ms"),
        (IN_FLIGHT, "max_in_flight_requests_per_connection"),
    ],
    default: |key, client| {
        let older = [(IDEMPOTENCE, "false"), (ACKS, "1")];
        let current = [
            (IDEMPOTENCE, "true"),
            (ACKS, "all"),
            (AUTO_COMMIT, "true"),
            (ISOLATION, "read_uncommitted"),
        ];
        match lookup(&older, key) {
            Some(value) if client.version().0 < 3 => Some(value),
            _ => lookup(&current, key),
        }
    },
    refuse: |client| {
        if client.version() >= FIRST_IDEMPOTENT {
            return None;
        }
        let demand = demand(client)?;
        let refusal = Judgement::refusal(
            Refusal::Invalid,
            "kafka-python has no idempotence before 2.2",
        );
        Some(
            refusal
                .because(demand, "an unknown option")
                .fix("Upgrade kafka-python."),
        )
    },
    habits: |version| match version.0 {
        3.. => Habits {
            is_on_by_default: true,
            gives_way_to: Habits::STRICT.checks,
            ..Habits::STRICT
        },
        _ => Habits {
            most_in_flight: 1,
            instead: (version < FIRST_IDEMPOTENT)
                .then_some("Upgrade to kafka-python 3, where it is on by default."),
            ..Habits::STRICT
        },
    },
    ..IN_CODE
};
