//! How replicas can disagree.

use crate::report::{Kind, Severity};

pub static KINDS: &[&Kind] = &[&REPLICA_DIVERGENCE, &MISSED_DELETION];

pub static REPLICA_DIVERGENCE: Kind = Kind {
    id: "replica-divergence",
    severity: Severity::Error,
    title: "One replica holds records that the leader after it never got",
    explanation: "The copy with the highest leader epoch wins, even before it has written a \
        record, and the other is truncated when its broker rejoins. With acks=1 or an unclean \
        election, the lost records had been acknowledged. If they lie above the old leader's high \
        watermark and no group had read them, it is a warning. Copies with no record in common may \
        be of two logs, so that is only suspected.",
    remedy: "save the lost records before that broker restarts, and send again those that matter. \
        Use acks=all, min.insync.replicas=2 and unclean.leader.election.enable=false.",
};

pub static MISSED_DELETION: Kind = Kind {
    id: "missed-deletion",
    severity: Severity::Warning,
    title: "One replica still serves keys that another has deleted",
    explanation: "The cleaner keeps a key's latest record, unless that is a tombstone older than \
        delete.retention.ms. A replica that is away for longer never fetches the tombstone, and \
        when it leads, the deleted keys are back. It is only suspected, since copies taken that \
        far apart, or one that lacks a segment, look the same.",
    remedy: "copy both replicas again at the same time. If it stays, ask the topic's owner \
        whether these keys were deleted.",
};
