//! Producers that are created for one send and thrown away.

use hashbrown::HashMap;

use super::Session;
use crate::log::ReplicaRef;
use crate::report::{EXAMPLES, Evidence};
use crate::source::Scope;

/// This many ids of a topic are followed across its partitions; the rest are counted once in each.
const FOLLOWED: usize = 1 << 15;
const LEAST_IDS: u64 = 200;

pub struct Churn {
    batches: HashMap<i64, u32>,
    /// One-batch sessions, and all sessions, of the ids that are not followed.
    unfollowed: (u64, u64),
    times: (i64, i64),
    pub evidence: Vec<Evidence>,
}

impl Default for Churn {
    fn default() -> Self {
        Self {
            batches: HashMap::new(),
            unfollowed: (0, 0),
            times: (i64::MAX, i64::MIN),
            evidence: Vec::new(),
        }
    }
}

impl Churn {
    pub fn add(&mut self, source: ReplicaRef<'_>, session: &Session, scope: &Scope) {
        if session.batches == 0 || !session.overlaps(scope) {
            return;
        }
        self.times = (
            self.times.0.min(session.first_time),
            self.times.1.max(session.first_time),
        );
        let id = session.entry.producer_id;
        if session.batches == 1 && self.evidence.len() < EXAMPLES {
            let text = format!(
                "{} offset {}: the only batch of producer {id}",
                source.partition, session.first_offset
            );
            self.evidence.push(
                Evidence::new(text)
                    .file(&source.replica.files.directory)
                    .offset(session.first_offset),
            );
        }
        if self.batches.len() < FOLLOWED || self.batches.contains_key(&id) {
            let batches = self.batches.entry(id).or_default();
            *batches = batches.saturating_add(session.batches);
        } else {
            self.unfollowed = (
                self.unfollowed.0 + u64::from(session.batches == 1),
                self.unfollowed.1 + 1,
            );
        }
    }

    /// If most ids wrote a single batch: how many did, of how many, and over how many milliseconds they came.
    pub fn measure(&self) -> Option<(u64, u64, i64)> {
        let (single, all) = (
            self.batches
                .values()
                .filter(|&&batches| batches == 1)
                .count() as u64,
            self.batches.len() as u64,
        );
        (single >= LEAST_IDS && single * 2 > all).then(|| {
            (
                single + self.unfollowed.0,
                all + self.unfollowed.1,
                self.times.1.saturating_sub(self.times.0),
            )
        })
    }
}
