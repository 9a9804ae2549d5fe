//! Plans how a damaged segment is written again from its sound batches.
//!
//! Kafka accepts holes in the offsets, and rebuilds the indexes of a segment that has none. So
//! this keeps the batches after the damage, which Kafka's own recovery would discard.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use super::restart::stops_recovery;
use crate::log::{Gap, History, ReplicaRef};
use crate::source::Flaw;
use crate::source::directory::numbered;

/// With more damage than this the disk is failing, and nobody could check the commands.
const MAX_REPAIRED_GAPS: usize = 20;
/// The size of a batch that holds a transaction marker, with room for later versions.
const MARKER_SIZES: RangeInclusive<u64> = 78..=80;

// These are positions in a batch. Its length field counts the bytes after itself.
const BASE_OFFSET_AT: u64 = 0;
const LENGTH_AT: usize = 8;
const LENGTH_END: usize = 12;
const LEADER_EPOCH_AT: u64 = 12;
const MAGIC_AT: usize = 16;

#[derive(Clone, Debug)]
pub struct SegmentRewrite {
    pub path: PathBuf,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    /// These bytes of the old file.
    Keep(Range<u64>),
    /// The old file from this position to its end.
    KeepFrom(u64),
    /// A field that the CRC does not cover, with the value that its neighbours show.
    Field(Vec<u8>),
}

/// Bytes of the old file, and what takes their place.
struct Edit {
    bytes: Range<u64>,
    field: Option<Vec<u8>>,
}

/// One rewrite for each segment among the gaps, or none if any gap cannot be repaired for certain.
pub(super) fn plan(replica: ReplicaRef<'_>, gaps: &[&Gap]) -> Option<Vec<SegmentRewrite>> {
    if gaps.len() > MAX_REPAIRED_GAPS {
        return None;
    }
    let by_segment = gaps.chunk_by(|a, b| a.segment == b.segment);
    by_segment.map(|gaps| rewrite(replica, gaps)).collect()
}

fn rewrite(replica: ReplicaRef<'_>, gaps: &[&Gap]) -> Option<SegmentRewrite> {
    let path = &replica.files.segments[gaps[0].segment].path;
    let (_, suffix) = numbered(path.file_name()?.to_str()?)?;
    if suffix != ".log" {
        return None;
    }
    let mut pieces = Vec::new();
    let mut position = 0;
    for gap in gaps {
        let Edit { bytes, field } = edit(replica, gap)?;
        if position < bytes.start {
            pieces.push(Piece::Keep(position..bytes.start));
        }
        pieces.extend(field.map(Piece::Field));
        position = bytes.end;
    }
    pieces.push(Piece::KeepFrom(position));
    Some(SegmentRewrite {
        path: path.clone(),
        pieces,
    })
}

fn edit(replica: ReplicaRef<'_>, gap: &Gap) -> Option<Edit> {
    let field = |at: u64, value: &[u8]| {
        let start = gap.bytes.start + at;
        Edit {
            bytes: start..start + value.len() as u64,
            field: Some(value.into()),
        }
    };
    match gap.flaw? {
        flaw if stops_recovery(flaw) => Some(Edit {
            bytes: gap.bytes.clone(),
            field: None,
        }),
        _ if !is_one_batch(replica, gap) => None,
        Flaw::LeaderEpoch { expected, .. } => Some(field(LEADER_EPOCH_AT, &expected.to_be_bytes())),
        // Among the holes that compaction leaves, the neighbours do not show the true offset.
        Flaw::Offset {
            expected,
            is_repeat: false,
            ..
        } if !replica.partition.is_compacted => {
            Some(field(BASE_OFFSET_AT, &expected.to_be_bytes()))
        }
        _ => None,
    }
}

/// Whether the gap may have taken a marker. A broker that replays such a log lets the producer's
/// next marker decide, and so may hide committed records or serve aborted ones.
pub(super) fn may_hide_marker(replica: ReplicaRef<'_>, history: &History, gap: &Gap) -> bool {
    let size = gap.bytes.end - gap.bytes.start;
    let is_data_batch = !MARKER_SIZES.contains(&size) && is_one_batch(replica, gap);
    let has_transactions = history.has_transactions() || !history.unmarked.is_empty();
    has_transactions && gap.loses_records() && !is_data_batch
}

/// Whether the gap is exactly one batch of magic 2, by that batch's own header.
fn is_one_batch(replica: ReplicaRef<'_>, gap: &Gap) -> bool {
    let fits = || {
        let segment = replica.files.segments.get(gap.segment)?;
        let file = replica.files.tree.read(&segment.path).ok()?;
        let batch = file.get(gap.bytes.start as usize..gap.bytes.end as usize)?;
        let length = u32::from_be_bytes(*batch.get(LENGTH_AT..)?.first_chunk()?);
        Some(LENGTH_END + length as usize == batch.len() && *batch.get(MAGIC_AT)? == 2)
    };
    fits() == Some(true)
}
