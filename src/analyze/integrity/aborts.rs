//! Compares `.txnindex` with the ABORT markers. Consumers go by the index, not by the markers.

use std::ops::Range;

use super::diagnosis::may_have_been_active;
use super::faults::Faults;
use super::indexes::may_have_been_cleaned;
use super::{Detail, Fault, FaultyFile};
use crate::format::ProducerId;
use crate::format::index::{AbortedTxn, Entry as _};
use crate::log::{Aborted, BatchMeta, History, ReplicaRef};

#[derive(Default)]
pub(super) struct AbortCheck {
    /// In log order.
    markers: Vec<AbortMarker>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AbortMarker {
    offset: i64,
    producer_id: ProducerId,
}

struct WrongEntry {
    number: usize,
    detail: Detail,
}

/// What the log says that one segment's index should hold.
struct Expected<'a> {
    offsets: Range<i64>,
    /// By the offset of their markers.
    aborted: &'a [&'a Aborted],
    /// An index that was copied before its segment lacks the last aborts.
    may_lag: bool,
}

impl AbortCheck {
    #[inline]
    pub fn note(&mut self, batch: &BatchMeta) {
        if batch.marker.is_some_and(|marker| !marker.committed) {
            self.markers.push(AbortMarker {
                offset: batch.header.base_offset,
                producer_id: batch.header.producer_id,
            });
        }
    }

    pub fn check(self, replica: ReplicaRef<'_>, history: &History, faults: &mut Faults) {
        let files = &replica.files;
        let has_index = files.numbered_files(".txnindex").next().is_some();
        if replica.is_partial || replica.skips_older || history.aborted.is_empty() && !has_index {
            return;
        }
        let mut aborted: Vec<_> = history.aborted.iter().collect();
        aborted.sort_unstable_by_key(|aborted| aborted.offsets.end);
        let count_before = |offset| aborted.partition_point(|it| it.offsets.end < offset);
        // Once a batch or a marker is lost, the log no longer says what the index should.
        let is_comparable = !history.has_losses() && history.unmarked.is_empty();
        for (number, segment) in files.segments.iter().enumerate() {
            let end = files
                .segments
                .get(number + 1)
                .map_or(i64::MAX, |next| next.base_offset);
            let expected = Expected {
                offsets: segment.base_offset..end,
                aborted: &aborted[count_before(segment.base_offset)..count_before(end)],
                may_lag: may_have_been_active(replica, number),
            };
            let path = segment.path.with_extension("txnindex");
            let Some(bytes) = faults.read(&files.tree, &path) else {
                if let Some(&first) = expected.aborted.first()
                    && is_comparable
                    && !files.tree.exists(&path)
                    && files.tree.exists(&path.with_extension("index"))
                {
                    let file = FaultyFile::new(&path, Detail::UnlistedAbort(first.clone()));
                    faults.add(Fault::TxnIndexAbsent, file);
                }
                continue;
            };
            let mut fault = Fault::TxnIndex;
            let wrong = match parse(&bytes, expected.may_lag) {
                Err(wrong) => Some(wrong),
                Ok(entries) if is_comparable => {
                    if may_have_been_cleaned(replica, history, number) {
                        fault = Fault::IndexOfOtherGeneration;
                    }
                    self.false_entry(replica, history, &entries, &expected)
                        .or_else(|| missing_entry(&entries, &expected))
                }
                Ok(_) => None,
            };
            if let Some(WrongEntry { number, detail }) = wrong {
                let position = (number * AbortedTxn::SIZE) as u64;
                faults.add(fault, FaultyFile::new(&path, detail).at(position));
            }
        }
    }

    fn false_entry(
        &self,
        replica: ReplicaRef<'_>,
        history: &History,
        entries: &[AbortedTxn],
        expected: &Expected<'_>,
    ) -> Option<WrongEntry> {
        let judge = |entry: &AbortedTxn| {
            let offset = entry.last_offset;
            let producer_id = entry.producer_id;
            let is_marked = offset >= history.log_end
                || self
                    .markers
                    .binary_search(&AbortMarker {
                        offset,
                        producer_id,
                    })
                    .is_ok();
            if !is_marked || !expected.offsets.contains(&offset) {
                return Some(Detail::NoSuchAbort {
                    producer_id,
                    offset,
                });
            }
            let found = expected
                .aborted
                .binary_search_by_key(&offset, |it| it.offsets.end)
                .ok()?;
            let actual = expected.aborted[found].offsets.start;
            let stated = entry.first_offset;
            let may_be_gone = replica.partition.is_compacted || stated < replica.first_offset;
            let is_wrong = stated > actual || stated < actual && !may_be_gone;
            is_wrong.then_some(Detail::WrongAbortStart {
                marker: offset,
                actual,
                stated,
            })
        };
        entries
            .iter()
            .enumerate()
            .find_map(|(number, entry)| judge(entry).map(|detail| WrongEntry { number, detail }))
    }
}

fn parse(bytes: &[u8], may_be_torn: bool) -> Result<Vec<AbortedTxn>, WrongEntry> {
    let mut entries = Vec::<AbortedTxn>::new();
    for (number, entry) in AbortedTxn::all(bytes, 0).enumerate() {
        let wrong = |detail| WrongEntry { number, detail };
        let entry = entry.map_err(|reason| wrong(Detail::Malformed(reason)))?;
        let is_possible = (0..entry.last_offset).contains(&entry.first_offset)
            && (0..=entry.last_offset.saturating_add(1)).contains(&entry.last_stable_offset);
        let rises = entries
            .last()
            .is_none_or(|last| last.last_offset < entry.last_offset);
        if !is_possible || !rises {
            return Err(wrong(Detail::AbortOutOfOrder));
        }
        entries.push(entry);
    }
    if !may_be_torn && !bytes.len().is_multiple_of(AbortedTxn::SIZE) {
        return Err(WrongEntry {
            number: entries.len(),
            detail: Detail::EndsInsideEntry,
        });
    }
    Ok(entries)
}

fn missing_entry(entries: &[AbortedTxn], expected: &Expected<'_>) -> Option<WrongEntry> {
    expected.aborted.iter().find_map(|&aborted| {
        let number = entries
            .binary_search_by_key(&aborted.offsets.end, |it| it.last_offset)
            .err()?;
        (number < entries.len() || !expected.may_lag).then(|| WrongEntry {
            number,
            detail: Detail::UnlistedAbort(aborted.clone()),
        })
    })
}
