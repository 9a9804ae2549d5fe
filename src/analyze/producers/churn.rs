//! Producers that are created for one send and thrown away.

use hashbrown::HashMap;

use super::{Examples, Session};
use crate::format::ProducerId;
use crate::log::PartitionIdx;
use crate::source::Scope;

/// This many ids of a topic are followed across its partitions; the rest count once in each.
const FOLLOWED: usize = 1 << 15;
/// Restarts and deployments leave a few dozen ids with one batch, but not this many.
const LEAST_IDS: u64 = 200;
/// The broker keeps an id for a day, so below this rate it never holds more than a few hundred.
const HARMFUL_IDS_AN_HOUR: u64 = 10;
pub const HOUR_MS: u64 = 3_600_000;

/// Most of a topic's producer ids wrote a single batch.
pub struct Churn {
    pub ids: u64,
    pub single_batch_ids: u64,
    /// From the first id's first batch to the last id's.
    pub span_ms: i64,
    pub examples: Vec<OnlyBatch>,
}

pub struct OnlyBatch {
    pub partition: PartitionIdx,
    pub offset: i64,
    pub producer_id: ProducerId,
}

impl Churn {
    pub fn ids_an_hour(&self) -> u64 {
        self.ids.saturating_mul(HOUR_MS) / self.span_ms.unsigned_abs().max(1)
    }

    pub fn is_harmful(&self) -> bool {
        self.ids_an_hour() >= HARMFUL_IDS_AN_HOUR
    }
}

pub(super) struct ChurnCounter {
    /// By producer id.
    batches: HashMap<ProducerId, u32>,
    /// Ids mostly ascend, so this spares most lookups.
    highest_followed: ProducerId,
    unfollowed: u64,
    unfollowed_with_one_batch: u64,
    first_time: i64,
    last_time: i64,
    examples: Examples<OnlyBatch>,
}

impl Default for ChurnCounter {
    fn default() -> Self {
        Self {
            batches: HashMap::new(),
            highest_followed: ProducerId::NONE,
            unfollowed: 0,
            unfollowed_with_one_batch: 0,
            first_time: i64::MAX,
            last_time: i64::MIN,
            examples: Examples::default(),
        }
    }
}

impl ChurnCounter {
    pub fn add(&mut self, partition: PartitionIdx, session: &Session, scope: &Scope) {
        if session.batches == 0 || !session.overlaps(scope) {
            return;
        }
        self.first_time = self.first_time.min(session.first_time);
        self.last_time = self.last_time.max(session.first_time);
        let producer_id = session.state.producer_id;
        if session.batches == 1 {
            self.examples.add(OnlyBatch {
                partition,
                offset: session.first_offset,
                producer_id,
            });
        }
        let is_followed =
            producer_id <= self.highest_followed && self.batches.contains_key(&producer_id);
        if is_followed || self.batches.len() < FOLLOWED {
            self.highest_followed = self.highest_followed.max(producer_id);
            let batches = self.batches.entry(producer_id).or_default();
            *batches = batches.saturating_add(session.batches);
        } else {
            self.unfollowed += 1;
            self.unfollowed_with_one_batch += u64::from(session.batches == 1);
        }
    }

    pub fn finish(self) -> Option<Churn> {
        let followed = self.batches.len() as u64;
        let single = self.batches.values().filter(|count| **count == 1).count() as u64;
        (single >= LEAST_IDS && single * 2 > followed).then(|| Churn {
            ids: followed + self.unfollowed,
            single_batch_ids: single + self.unfollowed_with_one_batch,
            span_ms: self.last_time.saturating_sub(self.first_time),
            examples: self.examples.first,
        })
    }
}
