//! Counts the records that a read_committed consumer gets after each committed offset.
//!
//! The committed offsets cut a partition into spans. Each batch is counted into its span, and the
//! spans are summed from the end, so the cost does not grow with the number of groups.

use std::cell::LazyCell;

use hashbrown::HashSet;

use super::Groups;
use crate::format::Decompressor;
use crate::log::{
    BatchMeta, Chunk, Coverage, History, OpenTransaction, Outcome, Pending, ReplicaRef, Unread,
    UnreadReason,
};

/// What lies after a group's commit.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    /// Kafka's figure, which counts markers and aborted records.
    pub lag: i64,
    /// The records that eos read and that a read_committed consumer gets.
    pub records: u64,
    /// Whether eos read all that lies after the commit. Otherwise `records` is a lower bound.
    pub is_exact: bool,
    /// Whether the group has read all that lies before an open transaction.
    pub is_blocked: bool,
}

impl History {
    /// The open transaction at which a read_committed consumer stops that starts from `offset`.
    pub fn next_open(&self, offset: i64) -> Option<&OpenTransaction> {
        let is_passed = |open: &OpenTransaction| open.first_offset.max(self.log_start) < offset;
        self.open.get(self.open.partition_point(is_passed))
    }
}

#[derive(Clone, Copy)]
struct Count {
    records: u64,
    /// None of the records lies before it.
    first_offset: i64,
}

impl Count {
    const NONE: Self = Self {
        records: 0,
        first_offset: i64::MAX,
    };

    fn add(&mut self, other: Self) {
        self.records += other.records;
        self.first_offset = self.first_offset.min(other.first_offset);
    }
}

/// From one committed offset to the next.
struct Span {
    start: i64,
    delivered: Count,
}

/// A transaction's records in one span.
#[derive(Clone, Copy)]
struct Share {
    span: usize,
    count: Count,
}

/// Most transactions lie in one span, and so need no allocation.
#[derive(Default)]
struct Shares {
    latest: Option<Share>,
    earlier: Vec<Share>,
}

impl Shares {
    fn add(&mut self, share: Share) {
        match &mut self.latest {
            Some(latest) if latest.span == share.span => latest.count.add(share.count),
            latest => self.earlier.extend(latest.replace(share)),
        }
    }

    fn settle(self, outcome: Outcome, spans: &mut [Span]) {
        if outcome.is_delivered() {
            for share in self.earlier.into_iter().chain(self.latest) {
                spans[share.span].delivered.add(share.count);
            }
        }
    }
}

pub(super) struct BacklogCounter {
    spans: Vec<Span>,
    pending: Pending<Shares>,
}

impl BacklogCounter {
    pub fn new(groups: &Groups, replica: ReplicaRef<'_>) -> Self {
        let commits = groups.on(&replica.partition.topic, replica.partition.index);
        let starts = commits.filter_map(|offsets| Some(offsets.position()?.offset));
        let span = |start| Span {
            start,
            delivered: Count::NONE,
        };
        let mut spans: Vec<_> = starts.map(span).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by_key(|span| span.start);
        Self {
            spans,
            pending: Pending::default(),
        }
    }

    pub fn fold(&mut self, replica: ReplicaRef<'_>, chunk: &Chunk) {
        let Some(first) = self.spans.first() else {
            return;
        };
        let from = first.start.max(replica.partition.log_start);
        for batch in &chunk.batches {
            if batch.header.is_control() {
                self.pending.settle(chunk, batch, |outcome, shares| {
                    shares.settle(outcome, &mut self.spans);
                });
            } else if batch.header.last_offset >= from {
                self.count(replica, chunk, batch, from);
            }
        }
    }

    /// Counts the records of a data batch from the offset `from` on.
    fn count(&mut self, replica: ReplicaRef<'_>, chunk: &Chunk, batch: &BatchMeta, from: i64) {
        let header = &batch.header;
        let survivors = LazyCell::new(|| record_offsets(replica, chunk, batch));
        let end = header.next_offset();
        let mut first = header.base_offset.max(from);
        while first < end {
            let next = self.spans.partition_point(|span| span.start <= first);
            let stop = self.spans.get(next).map_or(end, |span| span.start.min(end));
            let records = if first == header.base_offset && stop == end {
                header.count as u64
            } else if header.count - 1 == header.last_offset_delta() {
                stop.abs_diff(first)
            } else {
                // Compaction has thinned the batch, so only its records tell.
                let below = |bound| survivors.partition_point(|offset| *offset < bound);
                below(stop).saturating_sub(below(first)) as u64
            };
            if records > 0 {
                let span = next - 1;
                let count = Count {
                    records,
                    first_offset: first,
                };
                match self.pending.of(batch) {
                    Some(shares) => shares.add(Share { span, count }),
                    None => self.spans[span].delivered.add(count),
                }
            }
            first = stop;
        }
    }

    pub fn close(mut self, groups: &mut Groups, replica: ReplicaRef<'_>, history: &History) {
        self.pending.close(history, |outcome, shares| {
            shares.settle(outcome, &mut self.spans);
        });
        let mut following = Count::NONE;
        for span in self.spans.iter_mut().rev() {
            following.add(span.delivered);
            span.delivered = following;
        }
        let log_end = history
            .unread_end()
            .map_or(history.log_end, |end| end.offset);
        groups.update_on(replica, |offsets| {
            let Some(commit) = offsets.position() else {
                return;
            };
            let span = self
                .spans
                .partition_point(|span| span.start < commit.offset);
            let left = self.spans[span].delivered;
            let open = history.next_open(commit.offset);
            offsets.backlog = Some(Backlog {
                lag: log_end.saturating_sub(commit.offset),
                records: left.records,
                is_exact: true,
                is_blocked: open.is_some_and(|open| open.first_offset <= left.first_offset),
            });
        });
    }
}

fn record_offsets(replica: ReplicaRef<'_>, chunk: &Chunk, batch: &BatchMeta) -> Vec<i64> {
    let mut offsets = Vec::new();
    replica.reread(
        &History::default(),
        &[chunk.address(batch)],
        &mut Decompressor::default(),
        |_, stored, records| {
            // The pass may have corrected the base offset that is stored.
            let correction = batch.header.base_offset.wrapping_sub(stored.base_offset);
            offsets.extend(records.map(|record| record.offset.wrapping_add(correction)));
        },
    );
    offsets
}

/// Takes back what the backlogs of a partition claim about offsets that were not read.
pub(super) fn square_with_coverage(
    groups: &mut Groups,
    coverage: &Coverage<'_>,
    replica: ReplicaRef<'_>,
    history: &History,
) {
    if coverage.has_read(replica, 0..i64::MAX) {
        return;
    }
    // The broker's index of aborts may show that a lost offset was only a marker.
    let aborts: HashSet<_> = history.aborted.iter().map(|it| it.offsets.end).collect();
    let hides_data = |unread: &&Unread| {
        let is_abort_marker = unread.reason == UnreadReason::Lost
            && unread.offsets.end.abs_diff(unread.offsets.start) == 1
            && aborts.contains(&unread.offsets.start);
        !is_abort_marker
            && !matches!(
                unread.reason,
                UnreadReason::Deleted | UnreadReason::Compacted
            )
    };
    let hiding = coverage.unread(replica).iter().filter(hides_data);
    let read_from = hiding.map(|unread| unread.offsets.end).max();
    let has_unread_end = !coverage.has_read(replica, history.log_end..i64::MAX);
    groups.update_on(replica, |offsets| {
        if let Some(commit) = offsets.committed
            && let Some(backlog) = &mut offsets.backlog
        {
            backlog.is_exact = !has_unread_end && read_from <= Some(commit.offset);
            let open = history.next_open(commit.offset);
            backlog.is_blocked &= open.is_some_and(|open| {
                let before = commit.offset..open.first_offset;
                before.is_empty() || coverage.has_read(replica, before)
            });
        }
    });
}
