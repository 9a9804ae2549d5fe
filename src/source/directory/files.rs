//! The files of one partition directory.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{LogDir, Tree};
use crate::format::index::{AbortedTxn, Entry, OffsetEntry, TimeEntry};
use crate::format::{Header, checkpoint};
use crate::source::Segment;

/// The files of a partition that eos reads, beside the numbered ones.
pub const PARTITION_FILES: [&str; 3] = [
    checkpoint::PARTITION_METADATA,
    checkpoint::LEADER_EPOCHS,
    checkpoint::QUORUM_STATE,
];

/// Splits `00000000000000000042.log` into its offset and the rest.
pub fn numbered(name: &str) -> Option<(i64, &str)> {
    let (digits, suffix) = name.split_at_checked(20)?;
    Some((digits.parse().ok().filter(|offset| *offset >= 0)?, suffix))
}

#[derive(Clone, Debug, Default)]
pub struct ReplicaFiles {
    pub tree: Arc<Tree>,
    pub directory: PathBuf,
    pub log_dir: Arc<LogDir>,
    /// By base offset. The last is the active one.
    pub segments: Vec<Segment>,
    /// The names of the directory's other files, sorted.
    pub side_files: Vec<String>,
}

impl ReplicaFiles {
    /// The files whose name is an offset and ends in `suffix`, by offset.
    pub fn numbered_files(&self, suffix: &str) -> impl DoubleEndedIterator<Item = (i64, PathBuf)> {
        let names = self
            .side_files
            .iter()
            .filter(move |name| name.ends_with(suffix));
        names.filter_map(|name| Some((numbered(name)?.0, self.directory.join(name))))
    }

    pub fn side_file(&self, name: &str) -> Option<PathBuf> {
        let found = self
            .side_files
            .binary_search_by(|file| file.as_str().cmp(name));
        found.is_ok().then(|| self.directory.join(name))
    }

    pub fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.size).sum()
    }

    pub fn active_base_offset(&self) -> i64 {
        self.segments
            .last()
            .map_or(0, |segment| segment.base_offset)
    }

    pub fn last_header(&self) -> Option<Header> {
        self.segments.iter().rev().find_map(Segment::last_header)
    }

    /// Whether an index is left of a segment that began in this hole.
    pub fn has_lost_segment_in(&self, hole: &Range<i64>) -> bool {
        self.numbered_files("index")
            .any(|(base_offset, _)| hole.contains(&base_offset))
    }

    /// What the `.txnindex` files tell consumers to skip.
    pub(super) fn indexed_aborts(&self) -> Vec<AbortedTxn> {
        let mut aborts = Vec::new();
        for (_, path) in self.numbered_files(".txnindex") {
            if let Ok(bytes) = self.tree.read(&path) {
                aborts.extend(AbortedTxn::all(&bytes, 0).flatten());
            }
        }
        aborts
    }

    /// The offset that the newest indexes show the log to have reached.
    pub(super) fn indexed_end(&self) -> Option<i64> {
        let by_offsets = self
            .last_entry(".index")
            .map(|entry: OffsetEntry| entry.offset);
        let by_times = self
            .last_entry(".timeindex")
            .map(|entry: TimeEntry| entry.offset);
        let by_aborts = self
            .last_entry(".txnindex")
            .map(|entry: AbortedTxn| entry.last_offset);
        let last = by_offsets.max(by_times).max(by_aborts);
        let by_name = self
            .numbered_files("index")
            .next_back()
            .map(|(base_offset, _)| base_offset);
        last.map(|offset| offset.saturating_add(1)).max(by_name)
    }

    fn last_entry<E: Entry>(&self, suffix: &str) -> Option<E> {
        let (base_offset, path) = self.numbered_files(suffix).next_back()?;
        let bytes = self.tree.read(&path).ok()?;
        let used = E::without_padding(&bytes);
        E::all(&used[used.len().checked_sub(E::SIZE)?..], base_offset)
            .next()?
            .ok()
    }
}
