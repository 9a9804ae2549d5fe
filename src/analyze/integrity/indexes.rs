//! Compares `.index` and `.timeindex` with the batches of their segment.

use std::path::{Path, PathBuf};

use super::diagnosis::has_preallocated_index;
use super::faults::Faults;
use super::{Detail, Fault, FaultyFile, IndexClaim};
use crate::format::Cursor;
use crate::format::index::{self, OffsetEntry, TimeEntry};
use crate::log::{BatchMeta, Chunk, History, ReplicaRef};
use crate::source::Window;

/// Whether the cleaner may have replaced the segment while a live directory was being copied.
pub(super) fn may_have_been_cleaned(
    replica: ReplicaRef<'_>,
    history: &History,
    segment: usize,
) -> bool {
    let files = &replica.files;
    let is_compacted = replica.partition.is_compacted || history.last_hole_end.is_some();
    // Even the last one may have closed after the directory was listed.
    let has_closed = || {
        segment + 1 < files.segments.len()
            || history.last_hole_end > Some(files.active_base_offset())
            || !has_preallocated_index(&files.segments[segment])
    };
    is_compacted && !replica.is_shut_down && has_closed()
}

#[derive(Default)]
pub(super) struct IndexCheck {
    segment: Option<usize>,
    offsets: Option<IndexFile<OffsetEntry>>,
    times: Option<IndexFile<TimeEntry>>,
    /// These count only if their segment proves sound.
    mismatches: Vec<Mismatch>,
    faults: Faults,
}

struct Mismatch {
    segment: usize,
    file: FaultyFile,
}

impl IndexCheck {
    pub fn fold(&mut self, replica: ReplicaRef<'_>, chunk: &Chunk) {
        if self.segment != Some(chunk.segment) {
            self.end_segment(replica, i64::MAX);
            self.segment = Some(chunk.segment);
            self.offsets = IndexFile::open(replica, chunk.segment, &mut self.faults);
            self.times = IndexFile::open(replica, chunk.segment, &mut self.faults);
        }
        if let Some(index) = &mut self.offsets {
            index.compare(&chunk.batches);
        }
        if let Some(index) = &mut self.times {
            index.compare(&chunk.batches);
        }
    }

    fn end_segment(&mut self, replica: ReplicaRef<'_>, log_end: i64) {
        let Some(segment) = self.segment else { return };
        let next = replica.files.segments.get(segment + 1);
        let limit = next.map_or(log_end, |next| next.base_offset);
        let offsets = self.offsets.take().and_then(|index| index.finish(limit));
        let times = self.times.take().and_then(|index| index.finish(limit));
        for file in offsets.into_iter().chain(times) {
            self.mismatches.push(Mismatch { segment, file });
        }
    }

    pub fn finish(mut self, replica: ReplicaRef<'_>, history: &History) -> Faults {
        self.end_segment(
            replica,
            if history.is_final {
                history.log_end
            } else {
                i64::MAX
            },
        );
        for Mismatch { segment, file } in self.mismatches {
            if history.losses().any(|gap| gap.segment == segment) {
                continue;
            }
            if may_have_been_cleaned(replica, history, segment) {
                self.faults.add(Fault::IndexOfOtherGeneration, file);
            } else {
                self.faults.add(Fault::Index, file);
            }
        }
        self.faults
    }
}

/// An index entry that says something about a batch.
trait CheckedEntry: index::Entry + Copy {
    const EXTENSION: &str;

    fn offset(self) -> i64;

    fn follows(self, previous: Self) -> bool;

    /// Whether the entry is right, or `None` if a later batch decides. `is_anchored` starts as
    /// false for each entry.
    fn judge(self, batch: &BatchMeta, is_anchored: &mut bool) -> Option<bool>;

    fn claim(self) -> IndexClaim;
}

impl CheckedEntry for OffsetEntry {
    const EXTENSION: &str = "index";

    fn offset(self) -> i64 {
        self.offset
    }

    fn follows(self, previous: Self) -> bool {
        self.offset > previous.offset && self.position > previous.position
    }

    /// An append of several batches may have indexed its last offset at its first position. Old
    /// brokers indexed its first offset.
    fn judge(self, batch: &BatchMeta, is_anchored: &mut bool) -> Option<bool> {
        let header = &batch.header;
        let bytes_past = batch.position as i64 - i64::from(self.position);
        *is_anchored |= bytes_past == 0;
        let is_boundary = self.offset == header.last_offset || self.offset == header.base_offset;
        let is_decided = header.last_offset >= self.offset || bytes_past > 0 && !*is_anchored;
        is_decided.then_some(*is_anchored && is_boundary)
    }

    fn claim(self) -> IndexClaim {
        IndexClaim::Position {
            offset: self.offset,
            position: self.position,
        }
    }
}

impl CheckedEntry for TimeEntry {
    const EXTENSION: &str = "timeindex";

    fn offset(self) -> i64 {
        self.offset
    }

    fn follows(self, previous: Self) -> bool {
        self.offset >= previous.offset && self.timestamp >= previous.timestamp
    }

    fn judge(self, batch: &BatchMeta, _: &mut bool) -> Option<bool> {
        let header = &batch.header;
        let is_decided = header.last_offset >= self.offset;
        is_decided.then_some(header.max_timestamp == self.timestamp || header.magic < 2)
    }

    fn claim(self) -> IndexClaim {
        IndexClaim::Timestamp {
            offset: self.offset,
            timestamp: self.timestamp,
        }
    }
}

/// An index whose entries are in order, and how many of them fit the batches so far.
struct IndexFile<E> {
    path: PathBuf,
    bytes: Window,
    base_offset: i64,
    count: usize,
    fitting: usize,
    /// Whether a batch has begun at the position of the next entry.
    is_anchored: bool,
    misfit: Option<E>,
}

impl<E: CheckedEntry> IndexFile<E> {
    fn open(replica: ReplicaRef<'_>, segment: usize, faults: &mut Faults) -> Option<Self> {
        let files = &replica.files;
        let segment = &files.segments[segment];
        // The indexes of a `.swap` are not the ones under the plain names.
        let name = Path::new(segment.path.file_name()?).with_extension(E::EXTENSION);
        let path = files.side_file(name.to_str()?)?;
        let bytes = faults.read(&files.tree, &path)?;
        let is_used = |entry: &&[u8]| entry.iter().any(|&byte| byte != 0);
        let entries = bytes.chunks_exact(E::SIZE);
        let is_padded = entries
            .clone()
            .next_back()
            .is_some_and(|last| !is_used(&last));
        let count = if is_padded {
            entries.take_while(is_used).count()
        } else {
            entries.len()
        };
        let index = Self {
            path,
            base_offset: segment.base_offset,
            count,
            fitting: 0,
            is_anchored: false,
            misfit: None,
            bytes,
        };
        let file = match (0..count).find(|&number| index.is_out_of_order(number)) {
            Some(number) => {
                index.faulty(number, Detail::EntryOutOfOrder(index.get(number)?.claim()))
            }
            None if is_padded || index.bytes.len().is_multiple_of(E::SIZE) => return Some(index),
            None => index.faulty(count, Detail::EndsInsideEntry),
        };
        faults.add(Fault::Index, file);
        None
    }

    fn get(&self, number: usize) -> Option<E> {
        let bytes = self.bytes[..self.count * E::SIZE].get(number * E::SIZE..)?;
        E::parse(Cursor(bytes), self.base_offset).ok()
    }

    fn is_out_of_order(&self, number: usize) -> bool {
        let previous = number.checked_sub(1).and_then(|number| self.get(number));
        self.get(number).is_some_and(|entry| match previous {
            Some(previous) => !entry.follows(previous),
            None => entry.offset() < self.base_offset,
        })
    }

    fn faulty(&self, number: usize, detail: Detail) -> FaultyFile {
        FaultyFile::new(&self.path, detail).at((number * E::SIZE) as u64)
    }

    fn compare(&mut self, batches: &[BatchMeta]) {
        if self.misfit.is_some() {
            return;
        }
        let mut next = self.get(self.fitting);
        for batch in batches {
            while let Some(fits) = next.and_then(|it| it.judge(batch, &mut self.is_anchored)) {
                if !fits {
                    self.misfit = next;
                    return;
                }
                self.fitting += 1;
                self.is_anchored = false;
                next = self.get(self.fitting);
            }
        }
    }

    /// An index may be newer than its segment, but no entry reaches `limit`, where the next
    /// segment begins.
    fn finish(self, limit: i64) -> Option<FaultyFile> {
        if let Some(entry) = self.misfit {
            return Some(self.faulty(self.fitting, Detail::NoSuchBatch(entry.claim())));
        }
        let number = self.count.checked_sub(1)?;
        let last = self.get(number)?;
        (last.offset() >= limit).then(|| self.faulty(number, Detail::NoSuchBatch(last.claim())))
    }
}
