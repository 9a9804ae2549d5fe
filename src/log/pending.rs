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
    waiting: Vec<Option<Waiting<T>>>,
}

struct Waiting<T> {
    producer_id: ProducerId,
    first_offset: i64,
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
            self.waiting.resize_with(slot.index() + 1, || None);
        }
        let waiting = self.waiting[slot.index()].get_or_insert_with(|| Waiting {
            producer_id: batch.header.producer_id,
            first_offset: batch.header.base_offset,
            gathered: T::default(),
        });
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
            if let Some(waiting) = self
                .waiting
                .get_mut(ending.slot.index())
                .and_then(Option::take)
            {
                decided(ending.outcome, waiting.gathered);
            }
        }
    }

    /// Hands over, in log order, all that no marker has decided by the end of the replica.
    pub fn close(&mut self, history: &History, mut decided: impl FnMut(Outcome, T)) {
        let mut left: Vec<_> = self.waiting.drain(..).flatten().collect();
        left.sort_unstable_by_key(|waiting| waiting.first_offset);
        for waiting in left {
            let outcome = history.transaction_outcome(waiting.producer_id, waiting.first_offset);
            decided(outcome, waiting.gathered);
        }
    }
}
