//! Could the cleaner have made a hole?
//!
//! The policy may be a broker's default, or have changed since, so the batches count too.

use super::diagnosis::is_between_segments;
use crate::format::Decompressor;
use crate::log::{Catalog, Gap, History, ReplicaRef};
use crate::source::{Item, Reader};

/// The cleaner works from the head of the log, so its traces are looked for there.
const SAMPLED_SEGMENTS: usize = 4;
const SAMPLED_BYTES_PER_SEGMENT: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compaction {
    /// Nothing says that the topic is compacted, but its segments look so.
    Seen,
    /// The topic is compacted, and the hole lies above the cleaner's last known offset.
    MayBeAhead,
    Unknown,
    RuledOut,
}

pub(super) struct CompactionSigns {
    has_cleaner_traces: bool,
    /// The cleaner drops records without a key, so it has not been through this segment.
    first_keyless_segment: Option<usize>,
}

impl CompactionSigns {
    pub fn sample(replica: ReplicaRef<'_>, history: &History) -> Self {
        let segments = &replica.files.segments;
        let mut decompressor = Decompressor::default();
        let mut has_thinned_batch = false;
        let mut first_keyless_segment = None;
        for (number, segment) in segments.iter().take(SAMPLED_SEGMENTS).enumerate() {
            let mut reader = Reader::new(segment, 0..SAMPLED_BYTES_PER_SEGMENT);
            while let Some(item) = reader.read() {
                let Item::Batch(_, batch) = item else {
                    continue;
                };
                has_thinned_batch |= batch.header.shows_cleaning();
                if first_keyless_segment.is_none()
                    && let Ok(mut records) = batch.records(&mut decompressor)
                    && records.any(|record| record.key.is_none())
                {
                    first_keyless_segment = Some(number);
                }
            }
        }
        // Only the cleaner puts a new segment under the name of one that it deletes.
        let has_replaced_segment =
            replica
                .files
                .numbered_files(".log.deleted")
                .any(|(offset, _)| {
                    segments
                        .binary_search_by_key(&offset, |segment| segment.base_offset)
                        .is_ok()
                });
        let is_inner_hole = |gap: &&Gap| gap.flaw.is_none() && !is_between_segments(replica, gap);
        let has_many_inner_holes = history.gaps.iter().filter(is_inner_hole).count() > 1;
        Self {
            has_cleaner_traces: has_thinned_batch || has_replaced_segment || has_many_inner_holes,
            first_keyless_segment,
        }
    }

    pub fn look_compacted(&self, replica: ReplicaRef<'_>) -> bool {
        replica.partition.is_compacted || self.has_cleaner_traces
    }

    pub fn at(&self, catalog: &Catalog, replica: ReplicaRef<'_>, hole: &Gap) -> Compaction {
        let cleaned_segment = hole.segment - usize::from(is_between_segments(replica, hole));
        if self
            .first_keyless_segment
            .is_some_and(|keyless| keyless <= cleaned_segment)
        {
            return Compaction::RuledOut;
        }
        if replica.partition.is_compacted {
            let policy = catalog.metadata.config(&replica.topic, "cleanup.policy");
            let has_ended = policy.is_some_and(|policy| !policy.contains("compact"));
            let has_orphan_index = replica.files.has_lost_segment_in(&hole.offsets);
            return if replica.is_shut_down && (has_ended || has_orphan_index) {
                Compaction::RuledOut
            } else {
                Compaction::MayBeAhead
            };
        }
        let is_policy_known = catalog.metadata.topics.contains_key(&replica.topic)
            || replica.files.log_dir.has_cleaner_checkpoint;
        if self.has_cleaner_traces {
            Compaction::Seen
        } else if is_policy_known {
            Compaction::RuledOut
        } else {
            Compaction::Unknown
        }
    }
}
