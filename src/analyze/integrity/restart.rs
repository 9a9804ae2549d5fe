//! What the broker's next start does with damage that nobody has repaired.

use super::diagnosis::has_broker_files;
use crate::log::{Gap, History, ReplicaRef};
use crate::source::Flaw;

#[derive(Clone, Copy, Debug)]
pub enum Restart {
    /// KRaft recovers its log at every start, also after a clean stop.
    TruncatesMetadata { offset: i64 },
    /// The broker skips recovery, misjudges where the log ends, and appends behind the torn batch.
    WritesBehindTornBatch,
    /// Recovery cuts the log here. It runs only after a crash.
    TruncatesAfterCrash { offset: i64, discarded_offsets: u64 },
    /// The damage lies below the recovery point, where only a lost index starts a recovery.
    LeavesInPlace { offset: i64, recovery_point: i64 },
}

impl Restart {
    /// Recovery checks framing and CRCs, from the segment that holds the recovery point on.
    pub(super) fn foresee(
        replica: ReplicaRef<'_>,
        history: &History,
        gaps: &[Gap],
    ) -> Option<Self> {
        if !has_broker_files(replica) {
            return None;
        }
        let mut noticed = gaps
            .iter()
            .filter(|gap| gap.flaw.is_some_and(stops_recovery))
            .peekable();
        let first = *noticed.peek()?;
        let offset = first.offsets.start;
        if replica.partition.is_metadata() {
            return Some(Self::TruncatesMetadata { offset });
        }
        let segments = &replica.files.segments;
        let is_torn_tail = first.flaw == Some(Flaw::Torn) && first.segment + 1 == segments.len();
        if is_torn_tail && replica.is_shut_down {
            return Some(Self::WritesBehindTornBatch);
        }
        let recovery_point = replica.checkpointed.recovery_point.unwrap_or(0);
        let is_recovered = |gap: &&Gap| {
            let next = segments.get(gap.segment + 1);
            next.is_none_or(|next| next.base_offset > recovery_point)
        };
        Some(match noticed.find(is_recovered) {
            Some(gap) => Self::TruncatesAfterCrash {
                offset: gap.offsets.start,
                discarded_offsets: history.log_end.saturating_sub(gap.offsets.end).max(0) as u64,
            },
            None => Self::LeavesInPlace {
                offset,
                recovery_point,
            },
        })
    }
}

pub(super) fn stops_recovery(flaw: Flaw) -> bool {
    matches!(
        flaw,
        Flaw::Crc { .. } | Flaw::Length(_) | Flaw::Magic(_) | Flaw::Torn | Flaw::Zeros
    )
}
