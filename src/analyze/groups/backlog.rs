//! Counts the records that a read_committed consumer gets after each committed offset.

use std::ops::ControlFlow;

use hashbrown::HashMap;

use super::Coordinator;
use crate::log::{BatchMeta, Chunk, ReplicaRef};

#[derive(Clone, Copy, Default)]
pub struct Backlog {
    pub records: u64,
    /// No record of them lies before it.
    pub first_offset: Option<i64>,
}

impl Backlog {
    fn add(&mut self, other: Self) {
        self.records += other.records;
        self.first_offset = self
            .first_offset
            .into_iter()
            .chain(other.first_offset)
            .min();
    }
}

#[derive(Default)]
pub struct Backlogs {
    /// By partition id: its committed offsets, ascending, each with all that follows it.
    closed: HashMap<usize, Vec<(i64, Backlog)>>,
    /// The partition at hand: each committed offset with what lies between it and the next.
    stretches: Option<Vec<(i64, Backlog)>>,
    /// By producer id, until its marker: a stretch's index and its share.
    undecided: HashMap<i64, Vec<(usize, Backlog)>>,
}

impl Backlogs {
    /// `offset` is one that a group has committed.
    pub fn after(&self, partition_id: usize, offset: i64) -> Backlog {
        let stretches = self
            .closed
            .get(&partition_id)
            .map_or(&[][..], Vec::as_slice);
        stretches
            .binary_search_by_key(&offset, |stretch| stretch.0)
            .map_or(Backlog::default(), |found| stretches[found].1)
    }

    pub(super) fn fold(
        &mut self,
        coordinator: &Coordinator,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
    ) {
        let stretches = self.stretches.get_or_insert_with(|| {
            let commits = coordinator
                .on(&source.partition.topic, source.partition.index)
                .filter_map(|position| position.committed);
            let offsets: std::collections::BTreeSet<_> =
                commits.map(|commit| commit.offset).collect();
            offsets
                .into_iter()
                .map(|offset| (offset, Backlog::default()))
                .collect()
        });
        let Some(from) = stretches
            .first()
            .map(|first| first.0.max(source.partition.log_start))
        else {
            return;
        };
        for entry @ BatchMeta { header, .. } in chunk
            .batches
            .iter()
            .filter(|entry| entry.header.last_offset >= from)
        {
            if let Some(marker) = entry.marker {
                let shares = self
                    .undecided
                    .get_mut(&header.producer_id)
                    .into_iter()
                    .flat_map(|shares| shares.drain(..));
                shares
                    .filter(|_| marker.committed)
                    .for_each(|(index, share)| stretches[index].1.add(share));
            } else if !header.is_control() {
                let mut first = header.base_offset.max(from);
                while first <= header.last_offset {
                    let next = stretches.partition_point(|stretch| stretch.0 <= first);
                    let last = stretches
                        .get(next)
                        .map_or(i64::MAX, |stretch| stretch.0 - 1)
                        .min(header.last_offset);
                    let records = count(source, entry, first..=last);
                    let share = Backlog {
                        records,
                        first_offset: (records > 0).then_some(first),
                    };
                    match header
                        .is_transactional()
                        .then(|| self.undecided.entry(header.producer_id).or_default())
                    {
                        None => stretches[next - 1].1.add(share),
                        Some(shares) => match shares.last_mut().filter(|known| known.0 == next - 1)
                        {
                            Some(known) => known.1.add(share),
                            None => shares.push((next - 1, share)),
                        },
                    }
                    let Some(following) = last.checked_add(1) else {
                        break;
                    };
                    first = following;
                }
            }
        }
    }

    pub(super) fn close(&mut self, partition_id: usize) {
        self.undecided.clear();
        let Some(mut stretches) = self
            .stretches
            .take()
            .filter(|stretches| !stretches.is_empty())
        else {
            return;
        };
        let mut following = Backlog::default();
        for (_, backlog) in stretches.iter_mut().rev() {
            following.add(*backlog);
            *backlog = following;
        }
        self.closed.insert(partition_id, stretches);
    }
}

/// How many of a batch's records lie in `offsets`. Only a batch that compaction has thinned must be read for it.
fn count(source: ReplicaRef<'_>, entry: &BatchMeta, offsets: std::ops::RangeInclusive<i64>) -> u64 {
    let header = &entry.header;
    if offsets == (header.base_offset..=header.last_offset) {
        return header.count as u64;
    } else if header.count - 1 == header.last_offset_delta() {
        return offsets.end().abs_diff(*offsets.start()) + 1;
    }
    let mut count = 0;
    source.read_from(*offsets.start(), None, |_, record| {
        count += u64::from(offsets.contains(&record.offset));
        if record.offset < *offsets.end() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    count
}
