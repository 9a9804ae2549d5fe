//! Tells damage from what compaction, retention and the copying of a live broker leave behind.

use std::cell::LazyCell;

use super::compaction::{Compaction, CompactionSigns};
use super::retention;
use crate::format::index::{Entry, OffsetEntry, TimeEntry};
use crate::log::{Catalog, Gap, History, ReplicaRef};
use crate::source::{Flaw, Segment, Witness};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum DamageKind {
    CorruptBatch,
    OffsetRegression,
    MissingOffsets,
    /// The log ends before the offset that the broker had reached.
    LostEnd,
    /// The last write of a running or crashed broker is unfinished.
    TornTail,
    /// The same in the log of a broker that stopped cleanly, and so will not trim it.
    TornAfterCleanStop,
    ChangedFile,
    UnreadableFile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confidence {
    Proven,
    /// A harmless cause cannot be ruled out.
    Suspected(Doubt),
    /// The harmless cause is the likely one.
    Unlikely(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Doubt {
    CopiedBeforeRoll,
    CopiedBeforeStop,
    NotCopied,
    DeletedDuringCopy,
    LooksCompacted,
    PolicyUnknown,
    CleanerAhead,
}

/// Gaps with the same diagnosis share a finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Diagnosis {
    pub kind: DamageKind,
    pub confidence: Confidence,
}

impl DamageKind {
    fn proven(self) -> Diagnosis {
        self.with(Confidence::Proven)
    }

    fn suspected(self, doubt: Doubt) -> Diagnosis {
        self.with(Confidence::Suspected(doubt))
    }

    fn unlikely(self, doubt: Doubt) -> Diagnosis {
        self.with(Confidence::Unlikely(doubt))
    }

    fn with(self, confidence: Confidence) -> Diagnosis {
        Diagnosis {
            kind: self,
            confidence,
        }
    }
}

impl Diagnosis {
    /// Whether the broker's files need a repair, provided that the copy is true.
    pub fn is_proven_damage(self) -> bool {
        use DamageKind::{ChangedFile, TornTail, UnreadableFile};
        self.confidence == Confidence::Proven
            && !matches!(self.kind, TornTail | ChangedFile | UnreadableFile)
    }
}

/// Each of a replica's gaps with its diagnosis, and last the end that it lacks.
pub(super) fn diagnose(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
) -> Vec<(Gap, Diagnosis)> {
    if !has_broker_files(replica) {
        let judged = |gap: &Gap| Some((gap.clone(), without_files(gap)?));
        return history.gaps.iter().filter_map(judged).collect();
    }
    let signs = LazyCell::new(|| CompactionSigns::sample(replica, history));
    let is_active = |gap: &Gap| gap.segment + 1 == replica.files.segments.len();
    let judge = |gap: &Gap| match gap.flaw {
        Some(Flaw::Changed) => DamageKind::ChangedFile.proven(),
        Some(Flaw::Unreadable(_)) => DamageKind::UnreadableFile.proven(),
        Some(Flaw::Torn) if is_active(gap) && replica.is_shut_down && !replica.is_partial => {
            DamageKind::TornAfterCleanStop.proven()
        }
        Some(Flaw::Torn) if is_active(gap) => DamageKind::TornTail.proven(),
        Some(Flaw::Torn | Flaw::Zeros) if ends_segment(replica, gap) => {
            cut_short(replica, gap.segment, DamageKind::CorruptBatch)
        }
        // This is the cleaner's merged segment, copied beside one that it replaces.
        Some(Flaw::Offset {
            is_repeat: true, ..
        }) if gap.bytes.start == 0 && !replica.is_shut_down && signs.look_compacted(replica) => {
            DamageKind::OffsetRegression.unlikely(Doubt::LooksCompacted)
        }
        Some(Flaw::Offset { .. }) => DamageKind::OffsetRegression.proven(),
        Some(_) => DamageKind::CorruptBatch.proven(),
        None => hole(
            catalog,
            replica,
            history,
            gap,
            signs.at(catalog, replica, gap),
        ),
    };
    let mut gaps: Vec<_> = history
        .gaps
        .iter()
        .map(|gap| (gap.clone(), judge(gap)))
        .collect();
    if let Some((lost, diagnosis)) = lost_end(replica, history) {
        match gaps.last_mut() {
            // Damage at the very end is what took these offsets.
            Some((last, _)) if last.loses_records() && last.offsets.start >= history.log_end => {
                last.offsets.end = lost.offsets.end;
            }
            _ => gaps.push((lost, diagnosis)),
        }
    }
    gaps
}

/// Whether the files are the broker's own or a copy of them, and not fetched batches or text.
pub(super) fn has_broker_files(replica: ReplicaRef<'_>) -> bool {
    replica.has_files() && replica.live.is_none()
}

/// Any other source says in its own words what it could not read, and that is no damage.
fn without_files(gap: &Gap) -> Option<Diagnosis> {
    match gap.flaw? {
        Flaw::Changed | Flaw::Unreadable(_) => None,
        Flaw::Offset { .. } => Some(DamageKind::OffsetRegression.proven()),
        _ => Some(DamageKind::CorruptBatch.proven()),
    }
}

/// A clean stop flushes the log and then notes its end, so no other file can be ahead of it. In a
/// live copy any file can, which is no fault unless a whole segment file is absent.
fn lost_end(replica: ReplicaRef<'_>, history: &History) -> Option<(Gap, Diagnosis)> {
    let known_end = history.unread_end()?;
    let files = &replica.files;
    let offsets = history.log_end..known_end.offset;
    let is_after_active = |(offset, _)| offset > files.active_base_offset();
    let lacks_file =
        files.segments.is_empty() || files.numbered_files("index").any(is_after_active);
    let diagnosis = match (replica.is_shut_down, lacks_file) {
        // The file that is ahead must be wrong, since the log ends where the broker flushed it.
        _ if history.is_final => return None,
        // Copies often leave out KRaft's log, which is large, and keep the small files beside it.
        _ if files.segments.is_empty() && replica.partition.is_metadata() => {
            DamageKind::LostEnd.unlikely(Doubt::NotCopied)
        }
        (true, true) => DamageKind::LostEnd.proven(),
        (true, false) if known_end.witness == Witness::Index => return None,
        (true, false) => DamageKind::LostEnd.suspected(Doubt::CopiedBeforeStop),
        (false, true) if files.segments.is_empty() => {
            DamageKind::LostEnd.suspected(Doubt::NotCopied)
        }
        (false, true) => DamageKind::LostEnd.unlikely(Doubt::NotCopied),
        (false, false) => return None,
    };
    let size = files.segments.last().map_or(0, |active| active.size);
    let gap = Gap {
        segment: files.segments.len().saturating_sub(1),
        bytes: size..size,
        offsets,
        flaw: None,
    };
    Some((gap, diagnosis))
}

fn ends_segment(replica: ReplicaRef<'_>, gap: &Gap) -> bool {
    gap.bytes.end == replica.files.segments[gap.segment].size
}

/// Whether the hole ends where a segment begins, as it does when a file is lost or cut short.
pub fn is_between_segments(replica: ReplicaRef<'_>, gap: &Gap) -> bool {
    let begins_segment = |segment: &Segment| segment.base_offset == gap.offsets.end;
    gap.flaw.is_none()
        && gap.segment > 0
        && replica
            .files
            .segments
            .get(gap.segment)
            .is_some_and(begins_segment)
}

fn hole(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
    gap: &Gap,
    compaction: Compaction,
) -> Diagnosis {
    let missing = DamageKind::MissingOffsets;
    let is_between = is_between_segments(replica, gap);
    let by_compaction = match compaction {
        Compaction::Seen => return missing.unlikely(Doubt::LooksCompacted),
        Compaction::MayBeAhead if replica.is_shut_down => missing.suspected(Doubt::CleanerAhead),
        Compaction::MayBeAhead => return missing.unlikely(Doubt::CleanerAhead),
        Compaction::Unknown if is_between => missing.suspected(Doubt::PolicyUnknown),
        Compaction::Unknown => missing.unlikely(Doubt::PolicyUnknown),
        Compaction::RuledOut => missing.proven(),
    };
    if !is_between {
        return by_compaction;
    }
    let prefix = format!("{:020}.", gap.offsets.start);
    let began_a_segment = replica
        .files
        .side_files
        .iter()
        .any(|name| name.starts_with(&prefix));
    let before = gap.segment - 1;
    if is_deleted(catalog, replica, history, gap) {
        missing.unlikely(Doubt::DeletedDuringCopy)
    } else if compaction == Compaction::RuledOut
        && is_indexed_from(&replica.files.segments[before], gap.offsets.start)
    {
        cut_short(replica, before, DamageKind::CorruptBatch)
    } else if may_have_been_active(replica, before) && !began_a_segment {
        cut_short(replica, before, missing)
    } else if before == 0 && is_trimmed_by_unknown_rule(catalog, replica) {
        missing.suspected(Doubt::DeletedDuringCopy)
    } else {
        by_compaction
    }
}

/// A copy holds a closed segment whole, unless it took that file before the roll and the next one
/// after it.
pub(super) fn may_have_been_active(replica: ReplicaRef<'_>, segment: usize) -> bool {
    !replica.is_shut_down && segment + 2 >= replica.files.segments.len()
}

fn cut_short(replica: ReplicaRef<'_>, segment: usize, kind: DamageKind) -> Diagnosis {
    let files = &replica.files;
    let high_watermark = replica.checkpointed.high_watermark;
    let is_roll_recent = high_watermark.is_some_and(|offset| offset < files.active_base_offset())
        || files.segments.last().is_some_and(|active| active.size == 0);
    if !replica.is_shut_down && has_preallocated_index(&files.segments[segment]) {
        DamageKind::TornTail.unlikely(Doubt::CopiedBeforeRoll)
    } else if !may_have_been_active(replica, segment) {
        kind.proven()
    } else if is_roll_recent {
        DamageKind::TornTail.unlikely(Doubt::CopiedBeforeRoll)
    } else {
        kind.suspected(Doubt::CopiedBeforeRoll)
    }
}

/// Indexes are trimmed when their segment rolls.
pub(super) fn has_preallocated_index(segment: &Segment) -> bool {
    /// These are whole entries of either index, and no index ends in that many that are zero.
    const PADDING: [u8; 24] = [0; 24];
    let is_padded = |extension| {
        segment
            .sibling(extension)
            .is_ok_and(|it| it.ends_with(&PADDING))
    };
    is_padded("index") || is_padded("timeindex")
}

/// Whether the segment's indexes show that it once reached `offset`.
fn is_indexed_from(segment: &Segment, offset: i64) -> bool {
    fn last<E: Entry>(segment: &Segment, extension: &str) -> Option<E> {
        let bytes = segment.sibling(extension).ok()?;
        E::all(E::without_padding(&bytes), segment.base_offset)
            .last()?
            .ok()
    }
    last(segment, "index").is_some_and(|entry: OffsetEntry| entry.offset >= offset)
        || last(segment, "timeindex").is_some_and(|entry: TimeEntry| entry.offset >= offset)
}

/// Retention deletes from the head, so it can overtake a copy that has taken the oldest segment.
fn is_deleted(catalog: &Catalog, replica: ReplicaRef<'_>, history: &History, gap: &Gap) -> bool {
    let first_epoch_start = replica
        .leader_epochs
        .first()
        .map(|epoch| epoch.start_offset);
    if replica.checkpointed.log_start.max(first_epoch_start) >= Some(gap.offsets.start) {
        return true;
    }
    let mut deleted = replica.files.numbered_files(".deleted");
    let is_renamed = deleted.any(|(offset, _)| offset == gap.offsets.start);
    !replica.is_shut_down
        && (is_renamed || retention::was_due(catalog, replica, history, gap.segment))
}

/// The broker's own retention settings are in no log directory.
fn is_trimmed_by_unknown_rule(catalog: &Catalog, replica: ReplicaRef<'_>) -> bool {
    let own_rule = catalog.metadata.config(&replica.topic, "retention.ms");
    !replica.is_shut_down && replica.first_offset > 0 && own_rule.is_none()
}
