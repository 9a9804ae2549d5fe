//! `.index` and `.timeindex`, against the batches of their segment.

use std::path::{Path, PathBuf};

use super::diagnosis::has_preallocated_index;
use super::faults::{Fault, Faults};
use super::kinds::CORRUPT_INDEX;
use crate::format::Cursor;
use crate::format::index::{self, OffsetEntry, TimeEntry};
use crate::log::{BatchMeta, Chunk, History, ReplicaRef};
use crate::report::{Evidence, Severity};
use crate::source::Window;

const DAMAGED: Fault = Fault::new(&CORRUPT_INDEX, "an index is damaged; no record is lost");
pub const OTHER_GENERATION: Fault = Fault::new(
    &CORRUPT_INDEX,
    "an index does not match its segment, as happens if the cleaner replaces both between the copying of the two",
)
.suspected(Severity::Note);

/// Whether the cleaner may have replaced the segment while a live directory was being copied.
pub fn may_have_been_cleaned(source: ReplicaRef<'_>, history: &History, segment: usize) -> bool {
    let replica = source.replica;
    let is_compacted = source.partition.is_compacted || history.last_hole_end.is_some();
    // Even the last one may have closed after the directory was listed.
    let has_closed = || {
        segment + 1 < replica.files.segments.len()
            || history.last_hole_end > Some(replica.files.active_base_offset())
            || !has_preallocated_index(&replica.files.segments[segment])
    };
    is_compacted && !replica.is_shut_down && has_closed()
}

#[derive(Default)]
pub struct Indexes {
    segment: Option<usize>,
    offsets: Option<Index<OffsetEntry>>,
    times: Option<Index<TimeEntry>>,
    /// These count only if the segment itself proves sound.
    mismatches: Vec<(usize, Evidence)>,
    faults: Faults,
}

impl Indexes {
    pub fn fold(&mut self, source: ReplicaRef<'_>, chunk: &Chunk) {
        if self.segment != Some(chunk.segment) {
            self.end_segment(source, i64::MAX);
            self.segment = Some(chunk.segment);
            self.offsets = Index::open(source, chunk.segment, &mut self.faults);
            self.times = Index::open(source, chunk.segment, &mut self.faults);
        }
        self.offsets
            .iter_mut()
            .for_each(|index| index.compare(&chunk.batches));
        self.times
            .iter_mut()
            .for_each(|index| index.compare(&chunk.batches));
    }

    fn end_segment(&mut self, source: ReplicaRef<'_>, log_end: i64) {
        let Some(segment) = self.segment else { return };
        let limit = source
            .replica
            .files
            .segments
            .get(segment + 1)
            .map_or(log_end, |next| next.base_offset);
        let offsets = self.offsets.take().and_then(|index| index.finish(limit));
        let times = self.times.take().and_then(|index| index.finish(limit));
        self.mismatches.extend(
            offsets
                .into_iter()
                .chain(times)
                .map(|evidence| (segment, evidence)),
        );
    }

    pub fn check(mut self, source: ReplicaRef<'_>, history: &History, faults: &mut Faults) {
        self.end_segment(
            source,
            if history.is_final {
                history.log_end
            } else {
                i64::MAX
            },
        );
        faults.merge(self.faults);
        for (segment, evidence) in self.mismatches {
            if !history.losses().any(|gap| gap.segment == segment) {
                let is_excused = may_have_been_cleaned(source, history, segment);
                faults.add(
                    if is_excused {
                        OTHER_GENERATION
                    } else {
                        DAMAGED
                    },
                    evidence,
                );
            }
        }
    }
}

/// An index entry that says something about a batch.
trait Claim: index::Entry + Copy {
    const EXTENSION: &str;

    fn offset(self) -> i64;

    fn follows(self, previous: Self) -> bool;

    /// Whether the entry is right, unless a later batch decides. `is_anchored` starts as false for each entry.
    fn judge(self, batch: &BatchMeta, is_anchored: &mut bool) -> Option<bool>;

    fn describe(self) -> String;
}

impl Claim for OffsetEntry {
    const EXTENSION: &str = "index";

    fn offset(self) -> i64 {
        self.offset
    }

    fn follows(self, previous: Self) -> bool {
        self.offset > previous.offset && self.position > previous.position
    }

    /// An append of several batches may have indexed its last offset at its first position, and old brokers its first.
    fn judge(
        self,
        BatchMeta {
            position, header, ..
        }: &BatchMeta,
        is_anchored: &mut bool,
    ) -> Option<bool> {
        let past = *position as i64 - i64::from(self.position);
        *is_anchored |= past == 0;
        let is_boundary = self.offset == header.last_offset || self.offset == header.base_offset;
        (header.last_offset >= self.offset || past > 0 && !*is_anchored)
            .then_some(*is_anchored && is_boundary)
    }

    fn describe(self) -> String {
        format!("offset {} at position {}", self.offset, self.position)
    }
}

impl Claim for TimeEntry {
    const EXTENSION: &str = "timeindex";

    fn offset(self) -> i64 {
        self.offset
    }

    fn follows(self, previous: Self) -> bool {
        self.offset >= previous.offset && self.timestamp >= previous.timestamp
    }

    fn judge(self, BatchMeta { header, .. }: &BatchMeta, _: &mut bool) -> Option<bool> {
        (header.last_offset >= self.offset)
            .then_some(header.max_timestamp == self.timestamp || header.magic < 2)
    }

    fn describe(self) -> String {
        format!("timestamp {} at offset {}", self.timestamp, self.offset)
    }
}

/// An index whose entries are in order, and how many of them fit the batches so far.
struct Index<C> {
    path: PathBuf,
    bytes: Window,
    base_offset: i64,
    count: usize,
    fitting: usize,
    is_anchored: bool,
    misfit: Option<C>,
}

impl<C: Claim> Index<C> {
    fn open(source: ReplicaRef<'_>, segment: usize, faults: &mut Faults) -> Option<Self> {
        let base_offset = source.replica.files.segments[segment].base_offset;
        // The indexes of a `.swap` are not the ones under the plain names.
        let name = source.replica.files.segments[segment].path.file_name()?;
        let path = source
            .replica
            .files
            .side_file(Path::new(name).with_extension(C::EXTENSION).to_str()?)?;
        let bytes = faults.read(&source.files.tree, &path)?;
        let is_used = |entry: &&[u8]| entry.iter().any(|&byte| byte != 0);
        let entries = bytes.chunks_exact(C::SIZE);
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
            base_offset,
            count,
            fitting: 0,
            is_anchored: false,
            misfit: None,
            bytes,
        };
        let is_disordered = |&at: &usize| match (
            at.checked_sub(1).and_then(|at| index.get(at)),
            index.get(at),
        ) {
            (Some(previous), Some(entry)) => !entry.follows(previous),
            (_, entry) => entry.is_some_and(|entry| entry.offset() < base_offset),
        };
        let evidence = match (0..count).find(is_disordered) {
            Some(at) => index.evidence(
                at,
                format!(
                    "the entry for {} is out of order",
                    index.get(at)?.describe()
                ),
            ),
            None if is_padded || index.bytes.len().is_multiple_of(C::SIZE) => return Some(index),
            None => index.evidence(count, "the file ends inside an entry".into()),
        };
        faults.add(DAMAGED, evidence);
        None
    }

    fn get(&self, at: usize) -> Option<C> {
        C::parse(
            Cursor(self.bytes[..self.count * C::SIZE].get(at * C::SIZE..)?),
            self.base_offset,
        )
        .ok()
    }

    fn evidence(&self, at: usize, text: String) -> Evidence {
        Evidence::new(text)
            .file(&self.path)
            .position((at * C::SIZE) as u64)
    }

    fn compare(&mut self, batches: &[BatchMeta]) {
        let mut next = self.get(self.fitting).filter(|_| self.misfit.is_none());
        for batch in batches {
            while let Some(fits) = next.and_then(|entry| entry.judge(batch, &mut self.is_anchored))
            {
                if !fits {
                    self.misfit = next;
                    return;
                }
                (self.fitting, self.is_anchored) = (self.fitting + 1, false);
                next = self.get(self.fitting);
            }
        }
    }

    /// An index may be newer than its segment, but no entry reaches `limit`, where the next segment begins.
    fn finish(self, limit: i64) -> Option<Evidence> {
        let beyond = || {
            Some((
                self.count.checked_sub(1)?,
                self.get(self.count - 1)
                    .filter(|last| last.offset() >= limit)?,
            ))
        };
        let (at, entry) = self
            .misfit
            .map(|entry| (self.fitting, entry))
            .or_else(beyond)?;
        Some(
            self.evidence(
                at,
                format!("the segment has no batch with {}", entry.describe()),
            )
            .offset(entry.offset()),
        )
    }
}
