//! Tells damage from what compaction, retention and the copying of a live broker leave behind.

use std::cell::LazyCell;

use super::kinds::*;
use super::retention;
use crate::format::Decompressor;
use crate::format::index::{Entry, OffsetEntry, TimeEntry};
use crate::log::{Catalog, Gap, History, ReplicaRef};
use crate::report::{Kind, Severity};
use crate::source::{Flaw, Item, Reader, Segment};

/// What a gap is reported as. Gaps with the same diagnosis share a finding.
#[derive(Clone, Copy, PartialEq)]
pub struct Diagnosis {
    pub kind: &'static Kind,
    pub severity: Severity,
    /// The harmless cause that cannot be ruled out.
    pub doubt: Option<&'static str>,
}

impl Diagnosis {
    fn proven(kind: &'static Kind) -> Self {
        Self {
            kind,
            severity: kind.severity,
            doubt: None,
        }
    }

    fn doubted(kind: &'static Kind, severity: Severity, doubt: &'static str) -> Self {
        Self {
            kind,
            severity,
            doubt: Some(doubt),
        }
    }
}

const COPIED_BEFORE_ROLL: &str =
    "the segment may have been copied just before it rolled; the broker then has the rest.";
const DELETED_DURING_COPY: &str =
    "retention may have deleted these segments while the directory was being copied.";
const LOOKS_COMPACTED: &str =
    "the segments look compacted, though no checkpoint or topic config in the copy says so.";
const POLICY_UNKNOWN: &str = "compaction would explain it, and the copy has neither __cluster_metadata nor \
    cleaner-offset-checkpoint to tell whether the topic is compacted.";

#[derive(Clone, Copy, PartialEq)]
enum Compaction {
    Seen,
    Unknown,
    RuledOut,
}

/// Each of a replica's gaps, with its diagnosis.
pub fn diagnose<'a>(
    catalog: &Catalog,
    source: ReplicaRef<'_>,
    history: &'a History,
) -> Vec<(&'a Gap, Diagnosis)> {
    let compaction = LazyCell::new(|| compaction(catalog, source, history));
    let active = source.replica.files.segments.len().saturating_sub(1);
    let is_live = !source.replica.is_shut_down;
    let diagnose = |gap: &Gap| match gap.flaw {
        Some(Flaw::Changed) => Diagnosis::proven(&CHANGED_FILE),
        Some(Flaw::Unreadable(_)) => Diagnosis::proven(&UNREADABLE_FILE),
        Some(Flaw::Torn) if gap.segment == active => Diagnosis::proven(&TORN_TAIL),
        Some(Flaw::Torn | Flaw::Zeros) if ends_segment(source, gap) => {
            cut_short(source, gap.segment, &CORRUPT_BATCH)
        }
        // The cleaner's merged segment, copied beside one that it replaces.
        Some(Flaw::Offset {
            is_repeat: true, ..
        }) if gap.bytes.start == 0 && is_live && *compaction == Compaction::Seen => {
            Diagnosis::doubted(&OFFSET_REGRESSION, Severity::Note, LOOKS_COMPACTED)
        }
        Some(Flaw::Offset { .. }) => Diagnosis::proven(&OFFSET_REGRESSION),
        Some(_) => Diagnosis::proven(&CORRUPT_BATCH),
        None => hole(catalog, source, history, gap, *compaction),
    };
    history
        .gaps
        .iter()
        .map(|gap| (gap, diagnose(gap)))
        .collect()
}

fn ends_segment(source: ReplicaRef<'_>, gap: &Gap) -> bool {
    gap.bytes.end == source.replica.files.segments[gap.segment].size
}

/// Whether the hole ends where a segment begins, as it does when a file is lost or cut short.
pub fn is_between_segments(source: ReplicaRef<'_>, gap: &Gap) -> bool {
    gap.flaw.is_none()
        && gap.segment > 0
        && gap.offsets.end == source.replica.files.segments[gap.segment].base_offset
}

fn hole(
    catalog: &Catalog,
    source: ReplicaRef<'_>,
    history: &History,
    gap: &Gap,
    compaction: Compaction,
) -> Diagnosis {
    let is_between = is_between_segments(source, gap);
    let diagnosis = match compaction {
        Compaction::Seen => {
            return Diagnosis::doubted(&MISSING_OFFSETS, Severity::Note, LOOKS_COMPACTED);
        }
        Compaction::Unknown if is_between => {
            Diagnosis::doubted(&MISSING_OFFSETS, Severity::Warning, POLICY_UNKNOWN)
        }
        Compaction::Unknown => Diagnosis::doubted(&MISSING_OFFSETS, Severity::Note, POLICY_UNKNOWN),
        Compaction::RuledOut => Diagnosis::proven(&MISSING_OFFSETS),
    };
    if !is_between {
        return diagnosis;
    }
    let began_a_segment = source
        .replica
        .files
        .side_files
        .iter()
        .any(|name| name.starts_with(&format!("{:020}.", gap.offsets.start)));
    let before = gap.segment - 1;
    if is_deleted(catalog, source, history, gap) {
        Diagnosis::doubted(&MISSING_OFFSETS, Severity::Note, DELETED_DURING_COPY)
    } else if is_indexed_from(&source.replica.files.segments[before], gap.offsets.start)
        && compaction == Compaction::RuledOut
    {
        cut_short(source, before, &CORRUPT_BATCH)
    } else if may_have_been_active(source, before) && !began_a_segment {
        cut_short(source, before, &MISSING_OFFSETS)
    } else if before == 0 && is_trimmed_by_unknown_rule(catalog, source) {
        Diagnosis::doubted(&MISSING_OFFSETS, Severity::Warning, DELETED_DURING_COPY)
    } else {
        diagnosis
    }
}

/// A copy holds a closed segment whole, unless it took that file before the roll and the next one after it.
pub fn may_have_been_active(source: ReplicaRef<'_>, segment: usize) -> bool {
    !source.replica.is_shut_down && segment + 2 >= source.replica.files.segments.len()
}

fn cut_short(source: ReplicaRef<'_>, segment: usize, kind: &'static Kind) -> Diagnosis {
    let replica = source.replica;
    let is_watermark_older = replica
        .checkpointed
        .high_watermark
        .is_some_and(|offset| offset < replica.files.active_base_offset());
    let is_roll_recent = is_watermark_older
        || replica
            .files
            .segments
            .last()
            .is_some_and(|active| active.size == 0);
    if !replica.is_shut_down && has_preallocated_index(&replica.files.segments[segment]) {
        Diagnosis::doubted(&TORN_TAIL, Severity::Note, COPIED_BEFORE_ROLL)
    } else if !may_have_been_active(source, segment) {
        Diagnosis::proven(kind)
    } else if is_roll_recent {
        Diagnosis::doubted(&TORN_TAIL, Severity::Note, COPIED_BEFORE_ROLL)
    } else {
        Diagnosis::doubted(kind, Severity::Warning, COPIED_BEFORE_ROLL)
    }
}

/// Indexes are trimmed when their segment rolls.
pub fn has_preallocated_index(segment: &Segment) -> bool {
    let is_padded = |extension| {
        segment
            .sibling(extension)
            .is_ok_and(|index| index.ends_with(&[0; 24]))
    };
    ["index", "timeindex"].into_iter().any(is_padded)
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

/// Retention deletes from the head, so it can overtake a copy that has already taken the oldest segment.
fn is_deleted(catalog: &Catalog, source: ReplicaRef<'_>, history: &History, gap: &Gap) -> bool {
    let replica = source.replica;
    let first_epoch_start = replica
        .leader_epochs
        .first()
        .map(|epoch| epoch.start_offset);
    let is_renamed = replica
        .files
        .numbered_files(".deleted")
        .any(|(offset, _)| offset == gap.offsets.start);
    replica.checkpointed.log_start.max(first_epoch_start) >= Some(gap.offsets.start)
        || !replica.is_shut_down
            && (is_renamed || retention::was_due(catalog, source, history, gap.segment))
}

/// The broker's own retention settings are in no log directory.
fn is_trimmed_by_unknown_rule(catalog: &Catalog, source: ReplicaRef<'_>) -> bool {
    let has_own_rule = catalog
        .metadata
        .config(&source.partition.topic, "retention.ms")
        .is_some();
    !source.replica.is_shut_down && source.replica.first_offset > 0 && !has_own_rule
}

/// The policy may be a broker's default, and the checkpoint older than the first cleaning, so the batches count too.
fn compaction(catalog: &Catalog, source: ReplicaRef<'_>, history: &History) -> Compaction {
    const SAMPLE_BYTES: u64 = 4 << 20;
    let (mut decompressor, mut has_keyless) = (Decompressor::default(), false);
    for segment in source.replica.files.segments.iter().take(4) {
        let mut reader = Reader::new(segment, 0..SAMPLE_BYTES);
        while let Some(item) = reader.read() {
            let Item::Batch(_, batch) = item else {
                continue;
            };
            if batch.header.shows_cleaning() {
                return Compaction::Seen;
            }
            has_keyless |= batch
                .records(&mut decompressor)
                .is_ok_and(|mut all| all.any(|record| record.key.is_none()));
        }
    }
    let inner_holes = history
        .gaps
        .iter()
        .filter(|gap| gap.flaw.is_none() && !is_between_segments(source, gap));
    let is_listed = catalog
        .metadata
        .topics
        .contains_key(&source.partition.topic);
    if source.partition.is_compacted || !has_keyless && inner_holes.count() > 1 {
        Compaction::Seen
    } else if has_keyless || is_listed || source.replica.files.log_dir.has_cleaner_checkpoint {
        Compaction::RuledOut
    } else {
        Compaction::Unknown
    }
}
