//! The errors that Kafka's clients log, and where to look for each with eos.

/// An exception of the Java client, under all the names that it goes by.
pub struct KafkaError {
    pub exception: &'static str,
    /// The protocol's error code, and phrases from other clients' messages, in lower case.
    also: &'static [&'static str],
    pub meaning: &'static str,
    /// What to do, with the eos command that shows the evidence.
    pub remedy: &'static str,
    /// The findings that may lie behind it.
    pub findings: &'static [&'static str],
}

impl KafkaError {
    /// Finds the error in a name, a log line or a stack trace. Of several, the last one named is
    /// the cause of the others.
    pub fn named_in(text: &str) -> Option<&'static Self> {
        let text = text.to_lowercase();
        let position = |error: &Self| {
            let exception = error.exception.to_lowercase();
            if exception.strip_suffix("exception") == Some(text.trim()) {
                return Some((0, 0));
            }
            let names = error.also.iter().copied().chain([exception.as_str()]);
            // One name may end in another, as InvalidTxnTimeoutException does. The longer wins.
            let ends = names.filter_map(|name| Some((text.rfind(name)? + name.len(), name.len())));
            ends.max()
        };
        let named = KAFKA_ERRORS
            .iter()
            .filter_map(|error| Some((position(error)?, error)));
        named
            .max_by_key(|(position, _)| *position)
            .map(|(_, error)| error)
    }
}

pub static KAFKA_ERRORS: &[KafkaError] = &[
    KafkaError {
        exception: "OutOfOrderSequenceException",
        also: &["out_of_order_sequence_number", "out of order sequence"],
        meaning: "The broker expected another sequence number from this producer. Either it lost \
            records that it had acknowledged, as after an unclean election, or an earlier batch of \
            the producer failed.",
        remedy: "take the producer id from the broker's message, and run `eos producers \
            --producer-id N` to see the last sequence that was stored. `eos diff` shows whether a \
            replica lost records.",
        findings: &["sequence-gap", "replica-divergence"],
    },
    KafkaError {
        exception: "UnknownProducerIdException",
        also: &["unknown_producer_id", "unknown producer id"],
        meaning: "The broker no longer has this producer's state, because its records were deleted \
            or it was idle for longer than producer.id.expiration.ms. The client starts a new \
            epoch, and a batch that it retries then can be written twice.",
        remedy: "run `eos dupes`, and look for the cause epoch-bump.",
        findings: &[
            "duplicate-records",
            "sequence-repeat",
            "short-producer-id-expiry",
        ],
    },
    KafkaError {
        exception: "ProducerFencedException",
        also: &[
            "producer_fenced",
            "fenced by a newer instance",
            "newer producer with the same",
        ],
        meaning: "Another producer has started with the same transactional.id, or this one's \
            transaction timed out. The open transaction was aborted, and this producer can only be \
            closed.",
        remedy: "run `eos txns --transactional-id ID`. Many fencings mean that two instances share \
            the id; timeouts mean that the work takes longer than transaction.timeout.ms.",
        findings: &["shared-transactional-id", "aborted-never-resent"],
    },
    KafkaError {
        exception: "InvalidProducerEpochException",
        also: &["invalid_producer_epoch", "with an old epoch"],
        meaning: "The producer wrote under an epoch that the coordinator has ended. Mostly its \
            transaction timed out and was aborted, so its records were not delivered.",
        remedy: "run `eos txns --transactional-id ID` to see the abort. The application must abort \
            too, and send those records again.",
        findings: &["aborted-never-resent", "shared-transactional-id"],
    },
    KafkaError {
        exception: "InvalidPidMappingException",
        also: &[
            "invalid_producer_id_mapping",
            "not currently assigned to its transactional id",
        ],
        meaning: "The coordinator has forgotten this transactional.id, which it does after \
            transactional.id.expiration.ms (7 days) without a transaction.",
        remedy: "create a new producer. `eos txns` lists the ids that the coordinator still has.",
        findings: &[],
    },
    KafkaError {
        exception: "InvalidTxnStateException",
        also: &[
            "invalid_txn_state",
            "transactional operation in an invalid state",
        ],
        meaning: "The request does not fit the transaction's state at the coordinator. Often a \
            delayed write arrived after its transaction had ended, and the broker rightly refused \
            it.",
        remedy: "run `eos txns --transactional-id ID` for the order of events.",
        findings: &["late-write", "hanging-transaction"],
    },
    KafkaError {
        exception: "ConcurrentTransactionsException",
        also: &["concurrent_transactions", "another concurrent operation"],
        meaning: "The coordinator is still writing the markers of this id's last transaction. \
            Clients retry, and it passes within moments unless a partition has no leader.",
        remedy: "if it lasts, `eos txns --transactional-id ID` shows which marker is still owed.",
        findings: &["open-transaction"],
    },
    KafkaError {
        exception: "InvalidTxnTimeoutException",
        also: &[
            "invalid_transaction_timeout",
            "transaction timeout is larger than the maximum",
        ],
        meaning: "transaction.timeout.ms is above the broker's transaction.max.timeout.ms.",
        remedy: "run `eos lint` on the producer's and the broker's configs together.",
        findings: &["transaction-timeout-above-maximum"],
    },
    KafkaError {
        exception: "UnstableOffsetCommitException",
        also: &["unstable_offset_commit", "unstable offsets"],
        meaning: "An offset commit of this group waits in an open transaction, so no consumer can \
            take over those partitions.",
        remedy: "run `eos txns`, which says whose transaction it is, and whether it hangs.",
        findings: &["pending-offset-commit", "hanging-transaction"],
    },
    KafkaError {
        exception: "TimeoutException",
        also: &[
            "request_timed_out",
            "message timed out",
            "msg_timed_out",
            "record(s) for",
        ],
        meaning: "The producer gave up waiting for a response. The records may have been written \
            all the same, so sending them again can duplicate them.",
        remedy: "run `eos dump --key KEY --equals VALUE` to see whether a record arrived, and `eos \
            dupes` for those that arrived twice.",
        findings: &["duplicate-records", "short-request-timeout"],
    },
    KafkaError {
        exception: "NotEnoughReplicasAfterAppendException",
        also: &[
            "not_enough_replicas_after_append",
            "fewer in-sync replicas than required",
        ],
        meaning: "The leader wrote the records, and then too few replicas were in sync. Without \
            idempotence, the client's retry writes them a second time.",
        remedy: "run `eos dupes`, and `eos lint` on the producer's config.",
        findings: &["duplicate-records", "min-isr-equals-replicas"],
    },
    KafkaError {
        exception: "CommitFailedException",
        also: &[
            "illegal_generation",
            "unknown_member_id",
            "max.poll.interval.ms",
            "max_poll_exceeded",
        ],
        meaning: "The consumer was removed from its group before it could commit. Another member \
            handles the same records again, although the log holds each of them once.",
        remedy: "`eos groups --group G` shows the rebalances, and `eos audit` the effects that were \
            repeated.",
        findings: &["duplicate-effects", "short-poll-interval"],
    },
    KafkaError {
        exception: "OffsetOutOfRangeException",
        also: &[
            "offset_out_of_range",
            "offset out of range",
            "is out of range for partition",
        ],
        meaning: "The consumer's position lies outside the log. Retention has deleted records that \
            it had not read, or the log has lost its end. auto.offset.reset then skips or repeats \
            records.",
        remedy: "run `eos groups`, and `eos dump --at OFFSET` for that position.",
        findings: &[
            "commit-below-log-start",
            "commit-beyond-log-end",
            "group-rewound",
        ],
    },
    KafkaError {
        exception: "LogTruncationException",
        also: &["truncation detected", "log truncation"],
        meaning: "The consumer has read records that the new leader does not have.",
        remedy: "copy the old leader's partition before that broker rejoins, and run `eos diff`.",
        findings: &[
            "replica-divergence",
            "commit-beyond-log-end",
            "unclean-election",
        ],
    },
    KafkaError {
        exception: "CorruptRecordException",
        also: &[
            "corrupt_message",
            "record is corrupt",
            "failed its crc checksum",
        ],
        meaning: "A batch fails its CRC or has an impossible size. A consumer stops there.",
        remedy: "run `eos verify` on every replica before any broker restarts.",
        findings: &["corrupt-batch"],
    },
    KafkaError {
        exception: "RecordDeserializationException",
        also: &["error deserializing", "unknown magic byte"],
        meaning: "One record is not in the format that the consumer expects, and the consumer \
            meets it again at every restart.",
        remedy: "look at it with `eos dump --records --offset N`.",
        findings: &["poison-record"],
    },
];
