//! What the user asked to see.

use std::ops::RangeInclusive;

use crate::format::ProducerId;
use crate::log::Outcome;
use crate::payload::Selector;

#[derive(Clone)]
pub struct Filter {
    /// Whether the rows are records, or batches.
    pub has_records: bool,
    pub offsets: RangeInclusive<i64>,
    /// An empty list admits all.
    pub producer_ids: Vec<ProducerId>,
    /// An empty list admits all.
    pub outcomes: Vec<Outcome>,
    /// Only what a consumer gets: no markers, and nothing below the log start.
    pub isolation: Option<Isolation>,
    pub key: Option<Selector>,
    /// The canonical form of the one key to show.
    pub equals: Option<Vec<u8>>,
    /// Of each partition.
    pub limit: Option<Limit>,
}

impl Default for Filter {
    fn default() -> Self {
        let (producer_ids, outcomes, isolation, key, equals, limit) = Default::default();
        Self {
            has_records: true,
            offsets: i64::MIN..=i64::MAX,
            producer_ids,
            outcomes,
            isolation,
            key,
            equals,
            limit,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    ReadCommitted,
    ReadUncommitted,
}

#[derive(Clone, Copy)]
pub enum Limit {
    Head(usize),
    Tail(usize),
}

impl Filter {
    #[inline]
    pub(super) fn admits(&self, outcome: Outcome) -> bool {
        let is_fetched = match outcome {
            Outcome::Marker => self.isolation.is_none(),
            Outcome::Aborted => self.isolation != Some(Isolation::ReadCommitted),
            _ => true,
        };
        is_fetched && (self.outcomes.is_empty() || self.outcomes.contains(&outcome))
    }
}
