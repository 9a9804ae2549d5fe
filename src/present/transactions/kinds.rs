//! What can be wrong with a transaction.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &HANGING_TRANSACTION,
    &OPEN_TRANSACTION,
    &LATE_WRITE,
    &SPLIT_TRANSACTION,
    &UNMARKED,
    &ABORTED_NEVER_RESENT,
];

pub static HANGING_TRANSACTION: Kind = Kind {
    id: "hanging-transaction",
    severity: Severity::Error,
    title: "A transaction will never get its marker",
    explanation: "The partition holds a transaction open, and the coordinator's own log shows that it does not own it. The last stable \
        offset stays there for good: read_committed consumers stop, whoever wrote the records behind it, and so does compaction. \
        Retention does not help, since the producer snapshot keeps the transaction. Mostly a delayed write has landed after its \
        ABORT marker.\n\n\
        eos says this only if the partition's copy reaches past the moment when the coordinator let go of it, and either the \
        coordinator's copy reaches past the open data or the partition shows it open for longer than its timeout plus 60 s. \
        The cleanly stopped directories of a one-broker cluster need no timestamps. Nothing that matters may be unread, and the \
        coordinator must know the data's epoch.",
    remedy: "confirm it on the live cluster, then abort it. An abort cannot be undone.",
};

pub static OPEN_TRANSACTION: Kind = Kind {
    id: "open-transaction",
    severity: Severity::Note,
    title: "A transaction without a marker holds the last stable offset",
    explanation: "Any busy broker has some. The verdict is `open` if the coordinator still owns it, and `unconfirmed` if the copy lacks \
        the evidence to say. It is a warning once broker timestamps show that it has held readers for 15 minutes.",
    remedy: "wait for its timeout, or start a producer under the same transactional.id. Never abort by hand what the coordinator owns.",
};

pub static LATE_WRITE: Kind = Kind {
    id: "late-write",
    severity: Severity::Error,
    title: "A write of an aborted transaction was swallowed by the next one",
    explanation: "Under the older transaction protocol, a delayed write can land after its ABORT marker. The producer's next marker in \
        that partition then closes it, so a COMMIT delivers work that was meant to be aborted. Kafka's find-hanging does not see this.\n\n\
        eos reports a batch that follows an ABORT of the same epoch and is over a second older than the moment when the coordinator \
        added the partition to the next transaction. That is proven if a broker timestamp shows it, and a suspected warning if only \
        the producer's own timestamps do, while its other batches are on time.",
    remedy: "check downstream whether these records took effect, and undo them. Kafka 4.0's transaction protocol prevents it.",
};

pub static SPLIT_TRANSACTION: Kind = Kind {
    id: "split-transaction",
    severity: Severity::Error,
    title: "A transaction ended differently in one partition",
    explanation: "A partition's marker contradicts what the coordinator decided and the other partitions got, so the transaction is not \
        atomic. An abort by hand of a transaction that the coordinator still owned does this.",
    remedy: "find the transaction's records with `eos dump --producer-id`, and write again or undo the part that differs.",
};

pub static UNMARKED: Kind = Kind {
    id: "marker-missing",
    severity: Severity::Warning,
    title: "Data has no marker, yet the broker does not hold its transaction open",
    explanation: "The log shows an open transaction and the newest producer snapshot does not. The broker believes the snapshot, so \
        nothing is held back now, and consumers get the data unless .txnindex lists it as aborted. A broker that rebuilds its state \
        from the log will hold it open. The marker was lost with a segment, or the snapshots were once deleted.",
    remedy: "compare with another replica (`eos diff`), and do not delete this partition's snapshots.",
};

pub static ABORTED_NEVER_RESENT: Kind = Kind {
    id: "aborted-never-resent",
    severity: Severity::Warning,
    title: "A transaction timed out, and its records never came again",
    explanation: "The coordinator aborted a transaction at its timeout, the same transactional.id went on committing, and the topic \
        has no delivered copy of most of those events. A Flink job that is down for longer than transaction.timeout.ms loses a \
        checkpoint's records so. It is suspected, since they may have gone elsewhere. Transactions that commit offsets read their \
        input again, and are left out.",
    remedy: "save the aborted records with the command below before retention deletes them, and check whether they are missing \
        downstream. Keep transaction.timeout.ms above the application's longest downtime.",
};
