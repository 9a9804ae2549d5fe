//! What can be wrong with a group.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &GROUP_REWOUND,
    &COMMIT_BEYOND_LOG_END,
    &COMMIT_BELOW_LOG_START,
    &PENDING_OFFSET_COMMIT,
    &COMMIT_FLOOD,
    &POISON_RECORD,
    &COMMIT_OFF_BY_ONE,
];

pub static GROUP_REWOUND: Kind = Kind {
    id: "group-rewound",
    severity: Severity::Warning,
    title: "A group's committed offset went back",
    explanation: "The group handles the records in between a second time, although the log holds each of them once. An offset \
        reset or a seek does this, and so does a member that commits late after a rebalance. Where the earlier commit had expired \
        or been deleted, it is a suspected note, since a topic that was created anew looks the same.",
    remedy: "find out who reset the group or seeked. Unless its work is idempotent, check the results for that range with `eos audit`.",
};

pub static COMMIT_BEYOND_LOG_END: Kind = Kind {
    id: "commit-beyond-log-end",
    severity: Severity::Error,
    title: "A group has committed past the end of the log",
    explanation: "The group read records that the log has lost since, as after an unclean election, or someone set its offset by \
        hand. It will skip new records, or be reset by auto.offset.reset. Directories are copied one after another, so a commit \
        that is merely newer than the copy of the partition looks the same. eos tells them apart by leader epochs, by broker \
        timestamps and by a clean shutdown, and otherwise gives a note.",
    remedy: "compare the replicas with `eos diff`, then reset the group to the first offset that it has not really handled.",
};

pub static COMMIT_BELOW_LOG_START: Kind = Kind {
    id: "commit-below-log-start",
    severity: Severity::Warning,
    title: "Records were deleted before a group read them",
    explanation: "The group's commit lies below the log start, so it will be reset by auto.offset.reset and never see the records in \
        between. In a copy of a running broker it is only suspected, since the commits may have been copied first. \
        A group whose later members no longer subscribe to the topic is not reported.",
    remedy: "recover that range from its source if the group needed it, and keep retention above the group's longest pause.",
};

pub static PENDING_OFFSET_COMMIT: Kind = Kind {
    id: "pending-offset-commit",
    severity: Severity::Note,
    title: "An offset commit waits in an open transaction",
    explanation: "Until that transaction ends, a consumer that takes over these partitions gets UNSTABLE_OFFSET_COMMIT and cannot \
        start, although the topic itself is not held back. Every exactly-once application is in this state for moments, so it is a \
        warning only after 15 minutes.",
    remedy: "restart the producer under the same transactional.id, which ends the transaction. `eos txns` says whose it is.",
};

pub static COMMIT_FLOOD: Kind = Kind {
    id: "commit-flood",
    severity: Severity::Note,
    title: "A group floods __consumer_offsets",
    explanation: "The group has at least 5,000 commits in the log, and either repeats the same offsets or commits ten times a second \
        in each partition. That fills one partition of __consumer_offsets and slows the coordinator's start. From 100 MB on it is \
        a warning.",
    remedy: "commit once for each poll and only after progress, and check that the log cleaner is running.",
};

pub static POISON_RECORD: Kind = Kind {
    id: "poison-record",
    severity: Severity::Warning,
    title: "A group keeps restarting at a record that is unlike the others",
    explanation: "Members have joined the group at least three times without moving its commit, and the next poll holds a record \
        that is encoded unlike 95% of those around it. Each member probably fails to deserialize it and exits. Nothing behind \
        that record is handled. The log does not show the failure itself, so this is suspected.",
    remedy: "look for a deserialization error in the consumer's log. Make the consumer set such records aside, for example in a \
        dead-letter topic, and find out who wrote this one.",
};

pub static COMMIT_OFF_BY_ONE: Kind = Kind {
    id: "commit-off-by-one",
    severity: Severity::Note,
    title: "A group commits the last offset that it read, not the next",
    explanation: "A commit names the next record to read. This group rests exactly one record behind in every partition, although \
        that record was there before the commit. So its lag never reaches 0, and each restart or rebalance handles that record \
        again. It takes three such partitions, or a new member that committed the same offset again.",
    remedy: "commit the record's offset plus one.",
};
