//! What can be wrong with a producer.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &SEQUENCE_GAP,
    &SEQUENCE_REPEAT,
    &NON_IDEMPOTENT_PRODUCER,
    &PRODUCER_ID_CHURN,
];

pub static SEQUENCE_GAP: Kind = Kind {
    id: "sequence-gap",
    severity: Severity::Warning,
    title: "A producer's sequence numbers skip",
    explanation: "Within one epoch, a batch does not continue the one before it, and no offsets are missing between them. A broker \
        refuses that unless it has lost the producer's state: after a day's silence, or with a truncated log. So records were \
        probably sent and not stored, though the log cannot prove it. Compaction, wrap-around and epoch bumps are not reported.",
    remedy: "look for leader changes at that offset with `eos diff`, and compare what was sent with the topic using `eos audit`.",
};

pub static SEQUENCE_REPEAT: Kind = Kind {
    id: "sequence-repeat",
    severity: Severity::Warning,
    title: "A producer's sequence numbers repeat within one epoch",
    explanation: "The broker took sequences that it had stored before, so it had lost the producer's state and could not deduplicate. \
        State expires after producer.id.expiration.ms, counted from the batch's own timestamp, so back-dated records expire early.",
    remedy: "see whether the records repeat too with `eos dupes`, and keep producer.id.expiration.ms above delivery.timeout.ms.",
};

pub static NON_IDEMPOTENT_PRODUCER: Kind = Kind {
    id: "non-idempotent-producer",
    severity: Severity::Note,
    title: "Records were written without idempotence",
    explanation: "These batches have no producer id, so the broker cannot tell a retry from a new write: each lost response leaves a \
        duplicate. It is the default of librdkafka, Connect and older Java clients, and acks=1 silently causes it in newer ones.",
    remedy: "if duplicates matter here, run `eos lint` on the producer's config or start-up log.",
};

pub static PRODUCER_ID_CHURN: Kind = Kind {
    id: "producer-id-churn",
    severity: Severity::Warning,
    title: "A new producer is created for each send",
    explanation: "At least 200 producer ids, and most of the topic's, wrote one batch each. The broker keeps each id's state for a day, in \
        its heap and in every snapshot, which has taken clusters down. Idempotence also protects nothing across ids. Below 10 new ids \
        an hour it is a note.",
    remedy: "create one producer for the life of the process, and share it.",
};
