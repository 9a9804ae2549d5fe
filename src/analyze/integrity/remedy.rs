//! Chooses the remedy for each fault. `interop/checks` follows every one that changes a broker.
//!
//! A replica's segments get one repair between them, and the remedies for its other files give way
//! to that repair. Only a proven fault gets a remedy that removes or overwrites anything.

use std::path::{Path, PathBuf};

use super::diagnosis::{Diagnosis, diagnose, has_broker_files};
use super::faults::Faults;
use super::rewrite::{self, may_hide_marker};
use super::siblings::{epoch_at, has_sound_replica, others};
use super::{Confidence, DamageKind, Fault, FaultGroup, FaultyFile, Owner, SegmentRewrite};
use crate::format::checkpoint::EpochStart;
use crate::log::{Catalog, Coverage, Gap, History, ReplicaRef};

/// KRaft's log has this topic id in every cluster.
const METADATA_TOPIC_ID: &str = "AAAAAAAAAAAAAAAAAAAAAQ";

#[derive(Clone, Debug)]
pub enum Remedy {
    /// The broker needs no repair.
    Nothing,
    /// The fault is not proven, or the copy shows too little to choose a repair.
    CopyAgain,
    /// This command read too little to choose a repair.
    RunVerify,
    /// eos got the batches without their files.
    VerifyLeader,
    /// The remedy of another finding about this replica repairs this too.
    Shared,
    /// Move the partition's directory away, so that the broker fetches it from the leader.
    Refetch,
    Rewrite {
        segments: Vec<SegmentRewrite>,
        /// The damage ends the log, and may have held a transaction marker.
        may_drop_marker: bool,
    },
    /// No repair is safe, so the records that survive must be saved.
    Export(Obstacle),
    /// The records are gone, and the broker reads past the hole.
    SendAgain,
    /// Delete the indexes of these segments.
    RebuildIndexes(Vec<PathBuf>),
    /// Rebuilding an index would make the broker replay damage.
    KeepIndexes,
    WriteTopicId {
        path: PathBuf,
        id: String,
    },
    FindTopicId,
    WriteLeaderEpochs {
        path: PathBuf,
        epochs: Vec<EpochStart>,
    },
    /// The local batches do not show the epochs of the segments in tiered storage.
    FindLeaderEpochs,
    WriteMetaProperties,
    MoveAway(Vec<PathBuf>),
    CompareCopies,
}

/// Why no repair is safe.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// Each record of KRaft's log builds on the earlier ones.
    Metadata,
    MayHideMarker,
    /// There is too much damage, or of a sort that Kafka may still read.
    Unsure,
}

/// The one repair of a replica's segments, which only one finding prints.
pub(super) struct SegmentRepair {
    remedy: Option<Remedy>,
    is_given: bool,
}

impl SegmentRepair {
    /// The remedy to print with a group of gaps.
    pub fn share_for(&mut self, diagnosis: Diagnosis, gaps: &[Gap]) -> Remedy {
        if diagnosis.confidence != Confidence::Proven {
            return Remedy::CopyAgain;
        }
        let has_bad_bytes = gaps.iter().any(|gap| gap.flaw.is_some());
        match &self.remedy {
            _ if !diagnosis.is_proven_damage() => Remedy::Nothing,
            None => Remedy::Nothing,
            Some(Remedy::Rewrite { .. }) if !has_bad_bytes => Remedy::SendAgain,
            Some(Remedy::Refetch | Remedy::Rewrite { .. }) if self.is_given => Remedy::Shared,
            Some(remedy) => {
                self.is_given = true;
                remedy.clone()
            }
        }
    }
}

pub(super) fn for_segments<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    history: &History,
    diagnosed: &[(Gap, Diagnosis)],
) -> SegmentRepair {
    let needs_repair = diagnosed
        .iter()
        .any(|(_, diagnosis)| diagnosis.is_proven_damage());
    SegmentRepair {
        remedy: needs_repair.then(|| repair(coverage, replica, history, diagnosed)),
        is_given: false,
    }
}

fn repair<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    history: &History,
    diagnosed: &[(Gap, Diagnosis)],
) -> Remedy {
    if !has_broker_files(replica) {
        return Remedy::VerifyLeader;
    }
    let is_unread = |other| coverage.histories.get(other).is_none();
    if replica.skips_older || others(coverage, replica).any(is_unread) {
        return Remedy::RunVerify;
    }
    let mut proven = Vec::new();
    let mut has_unjudged_bytes = replica.is_partial;
    for (gap, diagnosis) in diagnosed {
        if diagnosis.is_proven_damage() {
            proven.push(gap.clone());
        } else {
            has_unjudged_bytes |= gap.flaw.is_some() && diagnosis.kind != DamageKind::TornTail;
        }
    }
    if has_sound_replica(coverage, replica, &proven) && !replica.is_partial {
        return Remedy::Refetch;
    }
    if replica.partition.is_metadata() {
        return Remedy::Export(Obstacle::Metadata);
    }
    let bad_bytes: Vec<_> = proven.iter().filter(|gap| gap.flaw.is_some()).collect();
    if bad_bytes.is_empty() {
        return Remedy::SendAgain;
    }
    if has_unjudged_bytes {
        return Remedy::CopyAgain;
    }
    // A marker that is lost at the very end leaves its transaction open, and decides no other.
    let is_at_end = |gap: &Gap| gap.offsets.start >= history.log_end;
    let hides_marker = |gap: &Gap| may_hide_marker(replica, history, gap);
    if history
        .losses()
        .any(|gap| !is_at_end(gap) && hides_marker(gap))
    {
        return Remedy::Export(Obstacle::MayHideMarker);
    }
    match rewrite::plan(replica, &bad_bytes) {
        Some(segments) => Remedy::Rewrite {
            segments,
            may_drop_marker: proven.iter().any(hides_marker),
        },
        None => Remedy::Export(Obstacle::Unsure),
    }
}

/// Gives each fault among a partition directory's files its remedy.
pub(super) fn for_partition_files<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    history: &History,
    faults: Faults,
) -> Vec<FaultGroup<'a>> {
    let catalog = coverage.catalog;
    let repair = std::cell::LazyCell::new(|| {
        let diagnosed = diagnose(catalog, replica, history);
        for_segments(coverage, replica, history, &diagnosed).remedy
    });
    let mut is_refetched = false;
    let remedy = |fault, files: &[FaultyFile]| {
        let path = files[0].path.clone();
        match fault {
            Fault::Unreadable | Fault::ProducerSnapshot => Remedy::Nothing,
            _ if replica.skips_older => Remedy::RunVerify,
            _ if is_refetched || matches!(*repair, Some(Remedy::Refetch)) => Remedy::Shared,
            Fault::Index | Fault::TxnIndex => for_indexes(replica, history, &repair, files),
            Fault::TopicId | Fault::TopicIdAbsent => match topic_id(catalog, replica) {
                Some(id) => Remedy::WriteTopicId { path, id },
                None => Remedy::FindTopicId,
            },
            Fault::LeaderEpochs | Fault::TieredEpochsAbsent => {
                match leader_epochs(coverage, replica, history) {
                    Some(epochs) => Remedy::WriteLeaderEpochs { path, epochs },
                    None => Remedy::FindLeaderEpochs,
                }
            }
            Fault::KraftSnapshot if has_sound_replica(coverage, replica, &[]) => {
                is_refetched = true;
                Remedy::Refetch
            }
            Fault::KraftSnapshot => Remedy::Export(Obstacle::Metadata),
            Fault::QuorumState => Remedy::MoveAway(vec![path]),
            _ => Remedy::CopyAgain,
        }
    };
    faults.into_groups(Owner::Replica(replica), remedy)
}

/// Without its index the broker recovers a segment, and then replays all that follows it.
fn for_indexes(
    replica: ReplicaRef<'_>,
    history: &History,
    repair: &Option<Remedy>,
    files: &[FaultyFile],
) -> Remedy {
    let rewritten = match repair {
        Some(Remedy::Rewrite { segments, .. }) => &segments[..],
        _ => &[],
    };
    let is_rewritten = |path: &Path| rewritten.iter().any(|segment| segment.path == path);
    let segments = files.iter().map(|file| file.path.with_extension("log"));
    let mut segments: Vec<_> = segments.filter(|path| !is_rewritten(path)).collect();
    segments.sort();
    segments.dedup();
    let is_harmful = |gap: &Gap| gap.flaw.is_some() || may_hide_marker(replica, history, gap);
    let is_replay_safe = history.unmarked.is_empty() && !history.losses().any(is_harmful);
    if segments.is_empty() {
        Remedy::Shared
    } else if is_replay_safe || !rewritten.is_empty() {
        Remedy::RebuildIndexes(segments)
    } else {
        Remedy::KeepIndexes
    }
}

/// The id that the cluster's metadata, or else any other directory of the topic, gives.
pub(super) fn topic_id(catalog: &Catalog, replica: ReplicaRef<'_>) -> Option<String> {
    if replica.partition.is_metadata() {
        return Some(METADATA_TOPIC_ID.into());
    }
    if let Some(topic) = catalog.metadata.topics.get(&replica.topic) {
        return Some(topic.id.clone());
    }
    let partitions = catalog.partitions_of(&replica.topic);
    let mut copies = partitions.flat_map(|chosen| catalog.copies(chosen.idx()));
    copies.find_map(|copy| copy.topic_id.clone())
}

/// The entries for a new `leader-epoch-checkpoint`. A leader deletes every segment in tiered
/// storage whose epoch that file lacks.
fn leader_epochs<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    history: &History,
) -> Option<Vec<EpochStart>> {
    let metadata = &coverage.catalog.metadata;
    let may_be_tiered = metadata.is_tiered(&replica.topic)
        || !metadata.topics.contains_key(&replica.topic) && !replica.partition.is_metadata();
    let mut epochs = history.leader_epochs.clone();
    if !may_be_tiered || replica.first_offset == 0 {
        return Some(epochs);
    }
    // No epoch comes before 0, so every earlier segment has that one too.
    if let Some(first) = epochs.first_mut()
        && first.leader_epoch == 0
    {
        first.start_offset = 0;
        return Some(epochs);
    }
    let fits_log = |listed: &[EpochStart]| {
        let reaches_back = listed
            .first()
            .is_some_and(|it| it.start_offset <= history.log_start);
        let agrees =
            |own: &EpochStart| epoch_at(listed, own.start_offset) == Some(own.leader_epoch);
        reaches_back && epochs.iter().all(agrees)
    };
    let other = others(coverage, replica).find(|other| fits_log(&other.leader_epochs))?;
    let listed = other.leader_epochs.iter().copied();
    Some(
        listed
            .filter(|epoch| epoch.start_offset < history.log_end)
            .collect(),
    )
}
