//! Which offsets of a partition hold records that a read_committed consumer gets.

use std::ops::Range;

use crate::format::Header;

/// Batches that lie side by side. Without transactions and compaction, a partition is one run.
#[derive(Clone)]
pub struct Run {
    offsets: Range<i64>,
    records: u64,
}

impl Run {
    pub fn of(header: &Header) -> Self {
        Self {
            offsets: header.base_offset..header.next_offset(),
            records: header.count as u64,
        }
    }

    fn is_dense(&self) -> bool {
        self.offsets.end.abs_diff(self.offsets.start) == self.records
    }

    pub fn push_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            Some(last)
                if last.offsets.end == self.offsets.start && last.is_dense() && self.is_dense() =>
            {
                last.offsets.end = self.offsets.end;
                last.records += self.records;
            }
            _ => runs.push(self),
        }
    }
}

#[derive(Default)]
pub struct Delivered {
    /// In the order in which they were decided, until they are sorted.
    pub runs: Vec<Run>,
    /// Nothing is known of the offsets below this.
    known_from: i64,
}

impl Delivered {
    pub fn starting_at(offset: i64) -> Self {
        Self {
            runs: Vec::new(),
            known_from: offset,
        }
    }

    pub fn sort(&mut self) {
        self.runs.sort_by_key(|run| run.offsets.start);
    }

    pub fn forget_before(&mut self, window_start: i64) {
        let expired = self
            .runs
            .partition_point(|run| run.offsets.end <= window_start);
        if let Some(last) = self.runs.drain(..expired).next_back() {
            self.known_from = self.known_from.max(last.offsets.end);
        }
    }

    /// The records from `offset` on. Each offset of which nothing is known counts as one.
    pub fn records_from(&self, offset: i64) -> u64 {
        let later = self
            .runs
            .iter()
            .rev()
            .take_while(|run| run.offsets.end > offset);
        let known: u64 = later
            .map(|run| run.records.min(run.offsets.end.abs_diff(offset)))
            .sum();
        known + self.known_from.saturating_sub(offset).max(0) as u64
    }
}
