//! Findings for the files beside the segments.

use super::kinds::{
    CORRUPT_BATCH, CORRUPT_CHECKPOINT, CORRUPT_INDEX, CORRUPT_SNAPSHOT, UNREADABLE_FILE,
    WILL_NOT_START,
};
use super::remedy;
use crate::analyze::integrity::{Detail, Fault, FaultGroup, FaultyFile, IndexClaim, Owner, Remedy};
use crate::report::{Evidence, Finding, Kind, Severity};

/// Each finding names every faulty file, since each must be dealt with.
pub(super) fn finding(group: &FaultGroup<'_>) -> Finding {
    let fault = group.fault;
    let name: &str = fault.into();
    let with_owner = |owner| kind(fault).finding(format!("{owner}: {}", message(fault)));
    let finding = match group.owner {
        Owner::Replica(replica) => with_owner(replica.name())
            .at(&replica.topic, replica.partition_number)
            .about(format!("{}:{name}", replica.label)),
        Owner::LogDir(path) => with_owner(path.display().to_string())
            .about(format!("{}:{name}", group.files[0].path.display())),
    };
    let mut finding = finding
        .count(group.files.len() as u64)
        .evidence(group.files.iter().map(evidence));
    if let Some(severity) = severity_if_suspected(fault) {
        finding = finding.severity(severity).suspected_if(true);
    } else if fault == Fault::TxnIndex {
        finding = finding.severity(Severity::Error);
    }
    finding = remedy::apply(finding, group.owner, &group.remedy);
    if !matches!(group.remedy, Remedy::Shared)
        && let Some(caution) = caution(fault)
    {
        finding.next_step += &format!(" {caution}");
    }
    finding
}

fn kind(fault: Fault) -> &'static Kind {
    match fault {
        Fault::Unreadable => &UNREADABLE_FILE,
        Fault::Index | Fault::IndexOfOtherGeneration | Fault::TxnIndex | Fault::TxnIndexAbsent => {
            &CORRUPT_INDEX
        }
        Fault::ProducerSnapshot => &CORRUPT_SNAPSHOT,
        Fault::OddLeaderEpoch => &CORRUPT_BATCH,
        Fault::ForeignDirectory | Fault::OnTwoDisks | Fault::MaybeOnTwoDisks => &WILL_NOT_START,
        _ => &CORRUPT_CHECKPOINT,
    }
}

/// These faults may come from how the copy was made.
fn severity_if_suspected(fault: Fault) -> Option<Severity> {
    match fault {
        Fault::IndexOfOtherGeneration | Fault::TxnIndexAbsent => Some(Severity::Note),
        Fault::LeaderEpochsContradicted | Fault::OddLeaderEpoch | Fault::MaybeOnTwoDisks => {
            Some(Severity::Warning)
        }
        Fault::TopicIdAbsent | Fault::TieredEpochsAbsent | Fault::ForeignDirectory => {
            Some(Severity::Error)
        }
        _ => None,
    }
}

fn message(fault: Fault) -> &'static str {
    match fault {
        Fault::Unreadable => "a file cannot be read",
        Fault::Index => "an index is damaged",
        Fault::IndexOfOtherGeneration => {
            "an index does not match its segment, as happens if the cleaner replaces both between \
             the copying of the two"
        }
        Fault::TxnIndex => {
            "a transaction index is wrong, so read_committed consumers may get aborted records or \
             miss others"
        }
        Fault::TxnIndexAbsent => {
            "a segment with aborts has no .txnindex; if the broker lacks it too, read_committed \
             consumers get aborted records"
        }
        Fault::ProducerSnapshot => "a producer snapshot is damaged",
        Fault::LeaderEpochs => {
            "leader-epoch-checkpoint does not parse, which can keep the broker from starting"
        }
        Fault::LeaderEpochsContradicted => {
            "leader-epoch-checkpoint contradicts the log, so a follower may truncate at the wrong \
             offset"
        }
        Fault::TieredEpochsAbsent => {
            "leader-epoch-checkpoint is absent or empty; if so on the broker too, it deletes the \
             segments in tiered storage once it leads"
        }
        Fault::OddLeaderEpoch => {
            "the leader epoch of one batch, which its CRC does not cover, is not the checkpointed \
             one"
        }
        Fault::TopicId => {
            "partition.metadata is damaged, so the broker will not start or will drop the partition"
        }
        Fault::TopicIdAbsent => {
            "partition.metadata is absent; if the broker lacks it too, its next start drops the \
             partition"
        }
        Fault::KraftSnapshot => {
            "a KRaft snapshot is damaged, which can keep the node from starting"
        }
        Fault::QuorumState => "quorum-state does not parse, so the node will not start",
        Fault::HighWatermarks
        | Fault::RecoveryPoints
        | Fault::LogStartOffsets
        | Fault::CleanerOffsets => {
            "a checkpoint does not parse, which can keep the broker from starting"
        }
        Fault::Bootstrap => {
            "bootstrap.checkpoint is damaged, which can keep a controller from starting"
        }
        Fault::MetaProperties => "meta.properties is damaged, so the node will not start",
        Fault::ForeignDirectory => {
            "a folder is not named like a partition; if the broker has it too, it will not start"
        }
        Fault::OnTwoDisks => "the partition lies on two disks of one broker, so it will not start",
        Fault::MaybeOnTwoDisks => {
            "the partition lies on two disks of one broker, which will not start unless it moved \
             during the copy"
        }
    }
}

/// What the remedy costs, or what must not be done in its place.
fn caution(fault: Fault) -> Option<&'static str> {
    Some(match fault {
        Fault::TopicId | Fault::TopicIdAbsent => {
            "Never start without the file: the broker sets the directory aside as a stray, and \
             serves an empty partition."
        }
        Fault::LeaderEpochs | Fault::TieredEpochsAbsent => {
            "Never remove it from a tiered partition: the leader then deletes the remote segments."
        }
        Fault::LogStartOffsets => {
            "Records that were deleted on request (DeleteRecords), and that still lie in a \
             segment, are then served again."
        }
        Fault::RecoveryPoints => {
            "After a crash the broker then rechecks every segment and truncates at any damage, so \
             first repair all that `eos verify` finds without --topic."
        }
        Fault::HighWatermarks => "The broker learns the high watermarks again from the replicas.",
        Fault::CleanerOffsets => "The cleaner then starts again from the head of each log.",
        Fault::Bootstrap => "Only a new cluster's first start needs the file.",
        Fault::QuorumState => {
            "The node forgets its last vote, so if there are other controllers, start it only \
             while they have a leader."
        }
        _ => return None,
    })
}

fn evidence(file: &FaultyFile) -> Evidence {
    let mut evidence = Evidence::new(describe(&file.detail)).file(&file.path);
    evidence.position = file.position;
    match file.detail {
        Detail::BadLine(bad) => evidence.line = Some(bad.line),
        Detail::OtherEpoch { offset, line, .. } => {
            evidence.offset = Some(offset);
            evidence.line = line;
        }
        Detail::NoSuchBatch(
            IndexClaim::Position { offset, .. } | IndexClaim::Timestamp { offset, .. },
        ) => {
            evidence.offset = Some(offset);
        }
        _ => {}
    }
    evidence
}

fn describe(detail: &Detail) -> String {
    match detail {
        Detail::Absent => "the file is absent, or has no entry".into(),
        Detail::Io(kind) => kind.to_string(),
        Detail::Malformed(reason) => reason.to_string(),
        Detail::BadLine(bad) => bad.reason.into(),
        Detail::Flaw(flaw) => flaw.to_string(),
        Detail::NoFooter => "the file ends before its footer".into(),
        Detail::NotJson => "the file is not a JSON object".into(),
        Detail::NoNodeId => "the file has neither a node id nor a cluster id".into(),
        Detail::NotPartitionName => "the name is not TOPIC-PARTITION".into(),
        Detail::AlsoIn(directory) => format!("the other copy is {}", directory.display()),
        Detail::EndsInsideEntry => "the file ends inside an entry".into(),
        Detail::EntryOutOfOrder(entry) => {
            format!("the entry for {} is out of order", claim(*entry))
        }
        Detail::NoSuchBatch(entry) => format!("the segment has no batch with {}", claim(*entry)),
        Detail::AbortOutOfOrder => "an entry's offsets are out of order".into(),
        Detail::NoSuchAbort {
            producer_id,
            offset,
        } => {
            format!("the segment has no ABORT of producer {producer_id} at offset {offset}")
        }
        Detail::WrongAbortStart {
            marker,
            actual,
            stated,
        } => {
            format!("the transaction aborted at offset {marker} begins at {actual}, not {stated}")
        }
        Detail::UnlistedAbort(aborted) => format!(
            "no entry for producer {}'s aborted transaction at offsets {}-{}",
            aborted.producer_id, aborted.offsets.start, aborted.offsets.end
        ),
        Detail::OtherEpoch {
            offset,
            in_log,
            listed,
            ..
        } => format!(
            "offset {offset} has leader epoch {in_log} in the log, and {listed} in the checkpoint"
        ),
        Detail::OtherTopicId { stated, registered } => {
            format!("the topic id is {stated}, and {registered} in __cluster_metadata")
        }
    }
}

fn claim(claim: IndexClaim) -> String {
    match claim {
        IndexClaim::Position { offset, position } => {
            format!("offset {offset} at position {position}")
        }
        IndexClaim::Timestamp { offset, timestamp } => {
            format!("timestamp {timestamp} at offset {offset}")
        }
    }
}
