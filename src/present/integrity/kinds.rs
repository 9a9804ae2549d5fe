//! What can be wrong with the files.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[
    &CORRUPT_BATCH,
    &OFFSET_REGRESSION,
    &MISSING_OFFSETS,
    &TORN_TAIL,
    &CHANGED_FILE,
    &UNREADABLE_FILE,
    &CORRUPT_INDEX,
    &CORRUPT_SNAPSHOT,
    &CORRUPT_CHECKPOINT,
    &WILL_NOT_START,
    &TIMESTAMP_UNIT,
    &STALLED_CLEANER,
];

pub static CORRUPT_BATCH: Kind = Kind {
    id: "corrupt-batch",
    severity: Severity::Error,
    title: "Bytes in a segment hold no sound batch",
    explanation: "A batch fails its CRC, has a wrong length or leader epoch, or does not decode; \
        or a closed segment is cut short. Consumers stop there with an error. eos goes on at the \
        next sound batch, but a broker that recovers the segment cuts the log at the damage. The \
        segment before the active one may have been copied before it rolled, so there a short end \
        is only suspected.",
    remedy: "do not restart the broker or delete an index yet. `eos verify` prints the repair \
        that keeps every sound batch.",
};

pub static OFFSET_REGRESSION: Kind = Kind {
    id: "offset-regression",
    severity: Severity::Error,
    title: "Offsets go backwards",
    explanation: "The CRC does not cover a batch's base offset. If the batches on either side \
        leave room for it, that field is damaged. If the log goes on from the lower offset, a \
        broker assigned those offsets twice. Consumers skip or repeat records there, and followers \
        refuse the batch and drop out of the ISR.",
    remedy: "run `eos verify` on the copies of all replicas, and follow the repair that it prints.",
};

pub static MISSING_OFFSETS: Kind = Kind {
    id: "missing-offsets",
    severity: Severity::Error,
    title: "Offsets are missing, and compaction does not explain it",
    explanation: "A segment or a part of one is gone, and consumers skip the hole in silence. Or \
        the log ends before an offset that its checkpoints, snapshots or indexes name. It is only \
        suspected where compaction, retention or the order of copying could explain it.",
    remedy: "check that the copy has every segment that the broker has. If the broker lacks it \
        too, only another replica can restore it.",
};

pub static TORN_TAIL: Kind = Kind {
    id: "torn-tail",
    severity: Severity::Note,
    title: "The active segment ends inside a batch",
    explanation: "A copy of a running broker, or a crash, leaves the last write unfinished. So \
        does a segment that rolled while the directory was copied. After a clean stop it is an \
        error: the broker skips recovery, and acknowledges writes that nobody can read.",
    remedy: "nothing, unless the broker stopped cleanly. A running broker has the rest, and one \
        that crashed trims this when it starts.",
};

pub static CHANGED_FILE: Kind = Kind {
    id: "changed-file",
    severity: Severity::Note,
    title: "A segment was deleted or replaced during the scan",
    explanation: "Retention, compaction and truncation go on while eos reads the directory of a \
        running broker.",
    remedy: "run eos again, or on a copy, to cover these offsets.",
};

pub static UNREADABLE_FILE: Kind = Kind {
    id: "unreadable-file",
    severity: Severity::Warning,
    title: "A file or directory could not be read",
    explanation: "Its permissions or its disk refused, so no verdict covers it.",
    remedy: "run eos as a user who may read it. After an I/O error, check the disk.",
};

pub static CORRUPT_INDEX: Kind = Kind {
    id: "corrupt-index",
    severity: Severity::Warning,
    title: "An index does not match its segment",
    explanation: "A wrong `.index` or `.timeindex` makes fetches fail or start in the wrong \
        place. A wrong `.txnindex` is an error: read_committed consumers go by it, and so get \
        aborted records or miss committed ones. Indexes that are absent, preallocated, or older or \
        newer than a live segment are normal.",
    remedy: "delete an index only where `eos verify` says so. The broker rebuilds it, but also \
        cuts the segment at its first damaged batch.",
};

pub static CORRUPT_SNAPSHOT: Kind = Kind {
    id: "corrupt-snapshot",
    severity: Severity::Warning,
    title: "A producer snapshot is damaged",
    explanation: "A broker discards such a snapshot, and replays the log from an older one. It \
        then forgets producers and open transactions whose records retention has deleted.",
    remedy: "copy the file again to rule out the copy. The broker needs no help, but check its \
        disk.",
};

pub static CORRUPT_CHECKPOINT: Kind = Kind {
    id: "corrupt-checkpoint",
    severity: Severity::Error,
    title: "A checkpoint is damaged",
    explanation: "An offset checkpoint, `leader-epoch-checkpoint`, `partition.metadata`, \
        `meta.properties`, `quorum-state` or a KRaft snapshot does not parse, is absent, or \
        contradicts the log. The broker may refuse to start, or drop the partition. Checkpoints \
        that are merely older or newer than a live log are normal.",
    remedy: "follow the remedy that `eos verify` prints for the file. Never remove \
        `partition.metadata`, nor a tiered partition's `leader-epoch-checkpoint`: either loses \
        records.",
};

pub static WILL_NOT_START: Kind = Kind {
    id: "will-not-start",
    severity: Severity::Error,
    title: "Kafka refuses to start on this log directory",
    explanation: "The files are sound, but a folder is not named like a partition, such as \
        `lost+found` or `orders-0.bak`, or one partition lies on two disks of the broker.",
    remedy: "move the folder that `eos verify` names out of the log directory.",
};

pub static TIMESTAMP_UNIT: Kind = Kind {
    id: "timestamp-unit",
    severity: Severity::Warning,
    title: "Record timestamps are not in milliseconds",
    explanation: "Retention goes by the largest timestamp of each segment. Microseconds or \
        nanoseconds lie thousands of years ahead, and keep that segment and all later ones for \
        ever. Seconds lie in 1970, so the segment is deleted at the next check. It is a note where \
        time-based retention does not apply.",
    remedy: "make the producer send milliseconds, or no timestamp.",
};

pub static STALLED_CLEANER: Kind = Kind {
    id: "stalled-cleaner",
    severity: Severity::Warning,
    title: "A compacted partition is not being cleaned",
    explanation: "By the log's own timestamps, its closed segments have been dirty enough to \
        clean for more than a day, and the cleaner checkpoint has not moved. The partition grows \
        without bound, and a coordinator takes ever longer to load it. It is a note below 100 MB.",
    remedy: "look in log-cleaner.log for the error that stopped the cleaner, and check \
        log.cleaner.enable and the uncleanable-partitions-count metric.",
};
