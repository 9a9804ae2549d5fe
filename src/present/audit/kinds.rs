//! What an audit can find.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &LOST_EVENTS,
    &DUPLICATE_EFFECTS,
    &UNEXPECTED_KEYS,
    &PENDING_EVENTS,
    &DEAD_LETTERED_EVENTS,
    &ABSORBED_DUPLICATES,
    &MANGLED_IDS,
    &UNAUDITED,
];

pub static LOST_EVENTS: Kind = Kind {
    id: "lost-events",
    severity: Severity::Error,
    title: "Events in the source never took effect in the sink",
    explanation: "The group has committed past these events, so it will not read them again, \
        and the sink lacks their keys. A lag of 0 does not show this.\n\n\
        The loss is only suspected without --group, for events after the last one that the \
        sink does hold (the export may be older than the copy), and where part of the sink \
        could not be read. A consumer that drops events on purpose looks the same.",
    remedy: "replay these events. Commit last: turn enable.auto.commit off, and commit only \
        once the sink's write is durable.",
};

pub static DUPLICATE_EFFECTS: Kind = Kind {
    id: "duplicate-effects",
    severity: Severity::Error,
    title: "The sink holds a key more than once",
    explanation: "If the source holds the key as often, the producer wrote it twice and the \
        consumer passed both on. If the sink has more copies than the source, the consumer \
        processed one event twice, which at-least-once delivery allows after every crash, \
        rebalance and rewind.\n\n\
        If one event rightly has several rows, or one key several events, add the field that \
        tells them apart to the key.",
    remedy: "undo the extra effects. Keep committing last, and make the effect idempotent: a \
        unique key or an inbox table in the same database transaction, or an idempotency key \
        for an external call.",
};

pub static UNEXPECTED_KEYS: Kind = Kind {
    id: "unexpected-keys",
    severity: Severity::Warning,
    title: "The sink holds keys that the source does not",
    explanation: "It is a note where the copy lacks enough of the source to explain them: \
        retention, compaction, or partitions on other brokers. Otherwise the sink's side is \
        newer than the source's, something else writes to the sink, or the consumer read a \
        transaction that did not commit, or ignores deletes.",
    remedy: "find out what else writes to the sink, or take both sides at the same time.",
};

pub static PENDING_EVENTS: Kind = Kind {
    id: "pending-events",
    severity: Severity::Note,
    title: "Events have not been consumed yet",
    explanation: "The sink lacks these keys, but the group has not committed past them, or a \
        transaction that holds them back is still open. That is lag, and no fault.",
    remedy: "audit again once the consumer has caught up.",
};

pub static DEAD_LETTERED_EVENTS: Kind = Kind {
    id: "dead-lettered-events",
    severity: Severity::Note,
    title: "Events are parked in a dead-letter topic",
    explanation: "The sink lacks these keys, and a dead-letter topic holds them, so they are \
        not lost. Where its headers name another topic or group, a record does not count.",
    remedy: "fix what made them fail, and replay them before the dead-letter topic's retention \
        deletes them.",
};

pub static ABSORBED_DUPLICATES: Kind = Kind {
    id: "absorbed-duplicates",
    severity: Severity::Note,
    title: "Repeated events took effect once",
    explanation: "The source holds these keys more than once and the sink once, so the \
        consumer's deduplication works.",
    remedy: "nothing for this consumer. Other consumers of the source get the repeats too.",
};

pub static MANGLED_IDS: Kind = Kind {
    id: "mangled-ids",
    severity: Severity::Warning,
    title: "A spreadsheet has rounded the ids in an export",
    explanation: "A spreadsheet reads a long id as a number, and saves it as 1.23E+17. The \
        other digits are gone, so eos leaves out these rows, and the unmatched ids of that \
        size on the other side.",
    remedy: "export the file again without opening it in a spreadsheet, or import the column \
        as text.",
};

pub static UNAUDITED: Kind = Kind {
    id: "unaudited-records",
    severity: Severity::Warning,
    title: "Records or rows could not be read, so the audit does not speak for them",
    explanation: "A record's schema is missing, or a row does not parse or fit its header. \
        Each may hide a lost or a repeated event.",
    remedy: "supply the schema, or export the file again with its fields quoted.",
};
