//! `.txnindex`, against the ABORT markers. Consumers go by the index, and never by the markers alone.

use std::ops::Range;

use super::diagnosis::may_have_been_active;
use super::faults::{Fault, Faults};
use super::indexes::{OTHER_GENERATION, may_have_been_cleaned};
use super::kinds::CORRUPT_INDEX;
use crate::format::index::{AbortedTxn, Entry as _};

use crate::log::{Aborted, BatchMeta, History, ReplicaRef};
use crate::report::{Evidence, Severity};

const DAMAGED: Fault = Fault {
    severity: Severity::Error,
    ..Fault::new(
        &CORRUPT_INDEX,
        "a transaction index is wrong, so read_committed consumers may get aborted records or miss others",
    )
};
const ABSENT: Fault = Fault::new(
    &CORRUPT_INDEX,
    "a segment with aborts has no .txnindex; if the broker lacks it too, read_committed consumers get aborted records",
)
.suspected(Severity::Note);

/// The offset and producer id of each ABORT marker.
#[derive(Default)]
pub struct Markers(Vec<(i64, i64)>);

/// The number of an entry, and what is wrong there.
type Wrong = (usize, String);

impl Markers {
    #[inline]
    pub fn note(&mut self, entry: &BatchMeta) {
        if entry.marker.is_some_and(|marker| !marker.committed) {
            self.0
                .push((entry.header.base_offset, entry.header.producer_id));
        }
    }

    pub fn check(self, source: ReplicaRef<'_>, history: &History, faults: &mut Faults) {
        let replica = source.replica;
        if replica.is_partial
            || history.aborted.is_empty()
                && replica.files.numbered_files(".txnindex").next().is_none()
        {
            return;
        }
        let mut aborted: Vec<_> = history.aborted.iter().collect();
        aborted.sort_unstable_by_key(|aborted| aborted.offsets.end);
        // Once a batch is lost, or the broker has forgotten a transaction, the log no longer says what the index should.
        let is_comparable = !history.has_losses() && history.unmarked.is_empty();
        for (index, segment) in replica.files.segments.iter().enumerate() {
            let offsets = segment.base_offset
                ..replica
                    .files
                    .segments
                    .get(index + 1)
                    .map_or(i64::MAX, |next| next.base_offset);
            let before = |offset| aborted.partition_point(|aborted| aborted.offsets.end < offset);
            let due = &aborted[before(offsets.start)..before(offsets.end)];
            let (path, may_lag) = (
                segment.path.with_extension("txnindex"),
                may_have_been_active(source, index),
            );
            let evidence = |(at, text): Wrong| {
                Evidence::new(text)
                    .file(&path)
                    .position((at * AbortedTxn::SIZE) as u64)
            };
            let Some(bytes) = faults.read(&replica.files.tree, &path) else {
                if let Some(first) = due.first().filter(|_| {
                    is_comparable
                        && !replica.files.tree.exists(&path)
                        && replica.files.tree.exists(&path.with_extension("index"))
                }) {
                    faults.add(ABSENT, Evidence::new(unlisted(first)).file(&path));
                }
                continue;
            };
            match parse(&bytes, may_lag) {
                Err(wrong) => faults.add(DAMAGED, evidence(wrong)),
                Ok(entries) if is_comparable => {
                    let wrong = self
                        .false_entry(source, history, &entries, &offsets, due)
                        .or_else(|| missing_entry(&entries, due, may_lag));
                    if let Some(wrong) = wrong {
                        let is_excused = may_have_been_cleaned(source, history, index);
                        faults.add(
                            if is_excused {
                                OTHER_GENERATION
                            } else {
                                DAMAGED
                            },
                            evidence(wrong),
                        );
                    }
                }
                Ok(_) => {}
            }
        }
    }

    fn false_entry(
        &self,
        source: ReplicaRef<'_>,
        history: &History,
        entries: &[AbortedTxn],
        offsets: &Range<i64>,
        due: &[&Aborted],
    ) -> Option<Wrong> {
        entries.iter().enumerate().find_map(|(at, &AbortedTxn { producer_id, first_offset, last_offset, .. })| {
            let is_marked = last_offset >= history.log_end || self.0.binary_search(&(last_offset, producer_id)).is_ok();
            if !is_marked || !offsets.contains(&last_offset) {
                return Some((
                    at,
                    format!("the segment has no ABORT of producer {producer_id} at offset {last_offset}"),
                ));
            }
            let start = due[due.binary_search_by_key(&last_offset, |aborted| aborted.offsets.end).ok()?].offsets.start;
            let may_be_gone = source.partition.is_compacted || first_offset < source.replica.first_offset;
            (first_offset > start || first_offset < start && !may_be_gone).then(|| {
                (at, format!("the transaction aborted at offset {last_offset} begins at {start}, not {first_offset}"))
            })
        })
    }
}

fn parse(bytes: &[u8], may_be_torn: bool) -> Result<Vec<AbortedTxn>, Wrong> {
    let mut entries = Vec::<AbortedTxn>::new();
    for (at, entry) in AbortedTxn::all(bytes, 0).enumerate() {
        let entry = entry.map_err(|reason| (at, reason.to_string()))?;
        let is_possible = (0..entry.last_offset).contains(&entry.first_offset)
            && (0..=entry.last_offset.saturating_add(1)).contains(&entry.last_stable_offset);
        if !is_possible
            || entries
                .last()
                .is_some_and(|previous| previous.last_offset >= entry.last_offset)
        {
            return Err((at, "an entry's offsets are out of order".into()));
        }
        entries.push(entry);
    }
    let is_whole = may_be_torn || bytes.len().is_multiple_of(AbortedTxn::SIZE);
    if is_whole {
        Ok(entries)
    } else {
        Err((entries.len(), "the file ends inside an entry".into()))
    }
}

/// An index that was copied before its segment lacks the last aborts.
fn missing_entry(entries: &[AbortedTxn], due: &[&Aborted], may_lag: bool) -> Option<Wrong> {
    due.iter().find_map(|aborted| {
        let at = entries
            .binary_search_by_key(&aborted.offsets.end, |entry| entry.last_offset)
            .err()?;
        (at < entries.len() || !may_lag).then(|| (at, unlisted(aborted)))
    })
}

fn unlisted(
    Aborted {
        producer_id,
        offsets,
    }: &Aborted,
) -> String {
    format!(
        "no entry for producer {producer_id}'s aborted transaction at offsets {}-{}",
        offsets.start, offsets.end
    )
}
