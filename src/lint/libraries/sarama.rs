//! Sarama, which adjusts nothing: its own defaults conflict with idempotence.

use super::idempotence::{Habits, IdEffect};
use super::{IN_CODE, Library, lookup};
use crate::lint::client::Role;
use crate::lint::key::*;
use crate::lint::version::{ANY, Version};

pub static SARAMA: Library = Library {
    name: "sarama",
    current: Version(1, ANY, ANY),
    key: |option, role| {
        named(
            option.strip_prefix("Producer.").unwrap_or(option),
            role.keys(),
        )
        .or_else(|| {
            (fold(option).ends_with("transactionid") && role == Role::Producer)
                .then_some(TRANSACTIONAL_ID)
        })
    },
    names: &[
        (IDEMPOTENCE, "Producer.Idempotent"),
        (TRANSACTIONAL_ID, "Producer.Transaction.ID"),
        (ACKS, "Producer.RequiredAcks"),
        (RETRIES, "Producer.Retry.Max"),
        (IN_FLIGHT, "Net.MaxOpenRequests"),
    ],
    default: |key, _| {
        let producer = [
            (IDEMPOTENCE, "false"),
            (ACKS, "1"),
            (RETRIES, "3"),
            (IN_FLIGHT, "5"),
        ];
        lookup(&producer, key).or(lookup(
            &[(AUTO_COMMIT, "true"), (ISOLATION, "read_uncommitted")],
            key,
        ))
    },
    habits: |_| Habits {
        adjusts_defaults: false,
        most_in_flight: 1,
        transactional_id: IdEffect::Requires,
        ..Habits::STRICT
    },
    ..IN_CODE
};
