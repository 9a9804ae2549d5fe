use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &DUPLICATE_RECORDS,
    &DUPLICATES_UNDECIDED,
    &REPEATED_SNAPSHOT,
    &OUT_OF_ORDER,
    &ABORTED_COPY_VISIBLE,
    &UNREADABLE_RECORDS,
];

pub static DUPLICATE_RECORDS: Kind = Kind {
    id: "duplicate-records",
    severity: Severity::Error,
    title: "A read_committed consumer gets an event more than once",
    explanation: "With --key, every repeat of that key in a topic is reported. Without it, eos works out what names an \
        event, and ignores what a sender stamps afresh. It then proves only a repeated source position or a repeated \
        batch. The cause comes from the copies' producer ids:\n\n\
        - retry: no producer id, and equal bytes and timestamps. The client re-sent after a lost response.\n\
        - no-producer-id: no producer id otherwise, so a retry and a re-send look alike.\n\
        - new-producer-id: the application re-sent after a restart, or two instances did.\n\
        - epoch-bump: one id and two epochs. A re-send after a timeout, or a second committed transaction.\n\
        - same-session: one id and epoch. The application called send() twice.",
    remedy: "turn idempotence on against retries. No producer setting stops a re-send, so deduplicate by key in the consumer.",
};

pub static DUPLICATES_UNDECIDED: Kind = Kind {
    id: "duplicates-undecided",
    severity: Severity::Note,
    title: "eos cannot tell whether a topic holds duplicates",
    explanation: "No retry or replay showed, but a re-send could hide here: the records have no id, cannot be decoded, or \
        recur in a way that a healthy topic's do too.",
    remedy: "name the field that identifies an event with --key. Binary values also need their schema.",
};

pub static REPEATED_SNAPSHOT: Kind = Kind {
    id: "repeated-snapshot",
    severity: Severity::Warning,
    title: "A CDC connector read rows again that it had already delivered",
    explanation: "Debezium takes a new snapshot when its offsets are gone, when it stops during a snapshot, or when \
        snapshot.mode says so. Consumers get each row once more, with op r. Rows that were deleted meanwhile get no delete \
        event. A snapshot that a signal asked for is only a note.",
    remedy: "find out why the connector had no offsets: a new name or topic.prefix, deleted offsets, or snapshot.mode=always. \
        Consumers must treat a read as an upsert.",
};

pub static OUT_OF_ORDER: Kind = Kind {
    id: "out-of-order",
    severity: Severity::Warning,
    title: "A record follows a later one of its key",
    explanation: "Without idempotence, a batch that is retried lands behind those that were in flight with it. The \
        timestamps show that, and a counter in the records confirms it. Where there is no counter it is only a note, since \
        two senders with different clocks look the same.",
    remedy: "set enable.idempotence=true in the producer.",
};

pub static ABORTED_COPY_VISIBLE: Kind = Kind {
    id: "aborted-copy-visible",
    severity: Severity::Note,
    title: "A read_uncommitted consumer gets an aborted attempt and its retry",
    explanation: "The log is right: a read_committed consumer gets each of these records once. But Java consumers default to \
        isolation.level=read_uncommitted, and those get the aborted attempt too.",
    remedy: "set isolation.level=read_committed in every consumer of this topic.",
};

pub static UNREADABLE_RECORDS: Kind = Kind {
    id: "unreadable-records",
    severity: Severity::Warning,
    title: "Records were not searched, because their schema is missing",
    explanation: "The records name a schema id that the copy's _schemas topic does not hold, so eos cannot find the key in them. \
        They may hide duplicates.",
    remedy: "add the _schemas-0 directory to the copy, or give --schemas, --avro-schema or --proto.",
};
