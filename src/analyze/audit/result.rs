//! What an audit has found.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{CrashPoint, Doubt, Input, Pattern, Status, Verdict};
use crate::export::Export;
use crate::log::{Histories, PartitionIdx};
use crate::payload::Unreadable;
use crate::source::BatchAddress;
use crate::spill::Spool;

pub struct Audit {
    pub source: Side,
    pub sink: Side,
    pub group: Option<String>,
    /// Where the group's commits lie.
    pub coordinator_partition: Option<PartitionIdx>,
    /// Whether the sink is a copy of the source in another cluster.
    pub is_mirror: bool,
    /// Whether each key names a row, which later events update or delete.
    pub is_change_stream: bool,
    pub dead_letter_topics: Vec<String>,
    pub retry_topics: Vec<String>,
    pub totals: Totals,
    /// At most one for each verdict, in their order.
    pub discrepancies: Vec<Discrepancy>,
    /// By partition and offset. Only the first hundred thousand are kept.
    pub lost_ranges: Vec<LostRange>,
    /// Keys that were left unjudged because a spreadsheet may have mangled their other copy.
    pub mangled_keys: u64,
    /// Keys that only an export holds, and that the filters on time and partition left unjudged.
    pub unplaced_in_source: u64,
    pub unplaced_in_sink: u64,
    pub rows: Option<KeyRows>,
    pub histories: Histories,
    pub sink_histories: Option<Histories>,
}

/// The source or the sink.
pub struct Side {
    pub input: Input,
    pub export: Option<Export>,
    pub has_keys: bool,
    /// How many records of a topic gave no key, and why.
    pub keyless: BTreeMap<Unreadable, u64>,
    /// Whether eos read every record that it was asked about and that consumers can get.
    pub is_whole: bool,
    /// Whether eos read every record that the topic ever had.
    pub has_all_records: bool,
    /// Whether no marker of a transaction may be lost.
    pub has_sure_outcomes: bool,
    /// How many offsets retention has deleted, if nothing else of the topic is unread.
    pub(super) offsets_only_deleted: Option<u64>,
}

impl Side {
    /// Whether a record or a row may hold a key that could not be read.
    pub fn has_unreadable_keys(&self) -> bool {
        let hides_key = |reason: &Unreadable| {
            !matches!(
                reason,
                Unreadable::Tombstone
                    | Unreadable::Missing
                    | Unreadable::Null
                    | Unreadable::NoMatch
            )
        };
        self.keyless.keys().any(hides_key)
            || (self.export.as_ref()).is_some_and(|export| export.malformed.count > 0)
    }

    /// Whether it proves something that a key is absent from this side.
    pub fn is_complete(&self) -> bool {
        self.has_all_records && !self.has_unreadable_keys()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Keys that arrived as they should.
    pub once: u64,
    /// These six count the keys of each [`Status`].
    pub lost: u64,
    pub duplicated: u64,
    pub pending: u64,
    pub unexpected: u64,
    pub deleted: u64,
    pub dead_lettered: u64,
    /// Deliveries beyond each event's first, as far as its copies and the group's rewinds show.
    pub duplicate_deliveries: u64,
    /// Those of them that had no effect.
    pub duplicates_absorbed: u64,
    pub duplicate_effects: u64,
}

impl Totals {
    pub(super) fn keys_with(&mut self, status: Status) -> &mut u64 {
        match status {
            Status::Lost => &mut self.lost,
            Status::Duplicated => &mut self.duplicated,
            Status::Pending => &mut self.pending,
            Status::Unexpected => &mut self.unexpected,
            Status::Deleted => &mut self.deleted,
            Status::DeadLettered => &mut self.dead_lettered,
        }
    }
}

/// All the keys with one verdict.
pub struct Discrepancy {
    pub verdict: Verdict,
    pub keys: u64,
    /// The weightiest reason why the verdict may be wrong.
    pub doubt: Option<Doubt>,
    /// How many of the keys show each pattern, with the likeliest cause first.
    pub causes: Vec<(Pattern, u64)>,
    pub examples: Vec<Example>,
}

/// One key, or a run of them.
pub struct Example {
    pub key: String,
    /// Whether the position is in the source. Otherwise only the sink holds the key.
    pub is_in_source: bool,
    pub position: Position,
    pub keys: u64,
    pub last_position: Position,
    /// The first two copies in the sink, if it has several.
    pub effects: Option<[Position; 2]>,
    pub crash_point: Option<CrashPoint>,
}

#[derive(Clone, Copy)]
pub enum Position {
    Record {
        /// In the catalog of the cluster that holds the side.
        partition: PartitionIdx,
        address: BatchAddress,
        offset: i64,
    },
    /// Of the side's export.
    Row(u64),
}

/// Lost events of one partition of the source, with no other event between them.
pub struct LostRange {
    pub partition: PartitionIdx,
    pub offsets: RangeInclusive<i64>,
    pub events: u64,
    /// That of the discrepancy which counts them.
    pub verdict: Verdict,
}

/// Every key that has a status, in log order. There may be more than fit in memory.
pub struct KeyRows {
    pub(super) spool: Spool,
    pub count: u64,
}

#[derive(Serialize, Deserialize)]
pub struct KeyRow<'a> {
    pub key: &'a str,
    pub status: Status,
    pub in_source: u32,
    pub in_sink: u32,
    /// Of its first copy: in the source if that has any. An export has none.
    pub partition: Option<u32>,
    pub offset_or_row: i64,
}

impl KeyRows {
    pub fn for_each(&self, mut visit: impl FnMut(KeyRow<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut reader = self.spool.reader(0..self.spool.end());
        while let Some(row) = reader.next_item()? {
            visit(row)?;
        }
        Ok(())
    }
}
