//! How an analyzer waits for the outcome of a transaction during the pass.

use super::transactions::Link;
use super::{BatchMeta, Chunk, History, Outcome};
use crate::format::ProducerId;

/// What an analyzer has gathered about the undecided transactions of the replica at hand.
///
/// The tracker says which batches belong together and how they ended, so the result agrees with
/// [`History::outcome`] also where a marker is lost.
pub struct Pending<T> {
    /// By the tracker's slot.
    waiting: Vec<Waiting<T>>,
}

#[derive(Default)]
struct Waiting<T> {
    /// The first offset and the producer of the transaction. None while the slot is free.
    start: Option<(i64, ProducerId)>,
    gathered: T,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self {
            waiting: Vec::new(),
        }
    }
}

impl<T: Default> Pending<T> {
    /// What waits along with this batch, if it is data in a transaction.
    #[inline]
    pub fn of(&mut self, batch: &BatchMeta) -> Option<&mut T> {
        let Link::Joins(slot) = batch.link else {
            return None;
        };
        if self.waiting.len() <= slot.index() {
            self.waiting.resize_with(slot.index() + 1, Waiting::default);
        }
        let waiting = &mut self.waiting[slot.index()];
        waiting
            .start
            .get_or_insert((batch.header.base_offset, batch.header.producer_id));
        Some(&mut waiting.gathered)
    }

    /// Hands over what this batch decides, if it is a marker. Every marker must be offered.
    #[inline]
    pub fn settle(
        &mut self,
        chunk: &Chunk,
        batch: &BatchMeta,
        mut decided: impl FnMut(Outcome, T),
    ) {
        let Link::Ends { first, count } = batch.link else {
            return;
        };
        for ending in &chunk.endings[first as usize..][..count as usize] {
            if let Some(waiting) = self.waiting.get_mut(ending.slot.index())
                && waiting.start.take().is_some()
            {
                decided(ending.outcome, std::mem::take(&mut waiting.gathered));
            }
        }
    }

    /// Hands over, in log order, all that no marker has decided by the end of the replica.
    pub fn close(&mut self, history: &History, mut decided: impl FnMut(Outcome, T)) {
        let left = self
            .waiting
            .drain(..)
            .filter_map(|it| Some((it.start?, it.gathered)));
        let mut left: Vec<_> = left.collect();
        left.sort_unstable_by_key(|(start, _)| *start);
        for ((first_offset, producer_id), gathered) in left {
            decided(
                history.transaction_outcome(producer_id, first_offset),
                gathered,
            );
        }
    }
}
