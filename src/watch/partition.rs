//! What is kept of one partition between rounds.

use std::collections::VecDeque;
use std::ops::Range;

use super::delivered::{Delivered, Run};
use super::index::{Entry, MAX_OFFSETS};
use crate::state::OngoingTransactions;

/// The window's start moves in steps of this fraction of its length.
const STEPS_OF_WINDOW: i64 = 128;
/// Reading begins this far before the window, to tell whether a group that rests there has only markers left.
const LOOK_BACK: i64 = 64;

/// The partition had reached this offset by this time.
#[derive(Clone, Copy)]
struct Milestone {
    time: i64,
    offset: i64,
}

/// What a transaction has written here so far. Its marker may come rounds later.
#[derive(Default)]
pub struct Undecided {
    pub entries: Vec<Entry>,
    pub runs: Vec<Run>,
    pub last_offset: i64,
}

#[derive(Default)]
pub struct PartitionWindow {
    /// The first offset in the window.
    start: i64,
    /// The next offset to read.
    pub position: i64,
    pub log_start: i64,
    /// Whether the current round has met batches that it could not read. The next one tries them again.
    pub is_stalled: bool,
    /// When it was last read to its end. Until then, the records' own times say when they leave the window.
    pub caught_up_at: Option<i64>,
    pub delivered: Delivered,
    pub undecided: OngoingTransactions<Undecided>,
    milestones: VecDeque<Milestone>,
}

impl PartitionWindow {
    pub fn new(start: i64, log_start: i64) -> Self {
        let position = log_start.max(start - LOOK_BACK);
        Self {
            start,
            position,
            log_start,
            delivered: Delivered::starting_at(position),
            ..Self::default()
        }
    }

    /// Goes back to the window's start.
    pub fn rewind(&mut self) {
        *self = Self {
            milestones: std::mem::take(&mut self.milestones),
            caught_up_at: self.caught_up_at,
            ..Self::new(self.start, self.log_start)
        };
    }

    pub fn offsets(&self) -> Range<i64> {
        self.start..self.position.max(self.start)
    }

    /// Notes that all below the position was there by `time`.
    pub fn stamp(&mut self, time: i64, window_ms: i64) {
        let step = |time: i64| time.div_euclid((window_ms / STEPS_OF_WINDOW).max(1));
        let mut milestone = Milestone {
            time,
            offset: self.position,
        };
        match self.milestones.back_mut() {
            Some(last) if last.offset >= milestone.offset => {}
            Some(last) if step(last.time) >= step(time) => {
                milestone.time = time.max(last.time);
                *last = milestone;
            }
            _ => self.milestones.push_back(milestone),
        }
    }

    /// Forgets what was there before `since`, or has been deleted.
    pub fn slide(&mut self, since: i64) {
        while let Some(passed) = self.milestones.pop_front_if(|first| first.time < since) {
            self.start = self.start.max(passed.offset);
        }
        self.start = self
            .start
            .max(self.log_start)
            .max(self.position - MAX_OFFSETS);
        self.delivered.forget_before(self.start);
        self.undecided
            .retain(|undecided| undecided.last_offset >= self.start - LOOK_BACK);
    }

    pub fn records_from(&self, offset: i64) -> u64 {
        self.delivered.records_from(offset.max(self.log_start))
    }
}
