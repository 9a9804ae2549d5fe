//! How many bytes a topic's offsets take. A Fetch names its start by offset but its end in bytes,
//! so this is what lets several requests share one partition.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex};

use crate::client::lock;

/// A request that falls short costs another round trip, so it asks for a part more: about twice as
/// much as the density has lately changed by, within these bounds.
const MARGINS: RangeInclusive<f64> = 0.002..=0.03;
/// What is left of the margin after a response that has not changed the density.
const MARGIN_DECAY: f64 = 0.8;

#[derive(Clone, Copy)]
pub struct Density {
    bytes_per_offset: f64,
    margin: f64,
    /// In the latest response.
    pub largest_batch: u64,
    pub largest_batch_ever: u64,
    pub is_guess: bool,
}

impl Density {
    /// For a topic of which nothing has been read yet.
    const GUESS: Self = Self {
        bytes_per_offset: 256.0,
        margin: *MARGINS.end(),
        largest_batch: 16 << 10,
        largest_batch_ever: 16 << 10,
        is_guess: true,
    };

    pub fn bytes_of(self, offsets: &Range<i64>) -> u64 {
        (offsets.end.abs_diff(offsets.start) as f64 * self.bytes_per_offset) as u64
    }

    pub fn offsets_in(self, bytes: u64) -> i64 {
        ((bytes as f64 / self.bytes_per_offset) as i64).max(1)
    }

    /// What to ask for. The response begins with the whole batch that holds the first offset, and
    /// that may be a little larger than those before.
    pub fn limit_for(self, offsets: &Range<i64>) -> u64 {
        let bytes = (self.bytes_of(offsets) as f64 * (1.0 + self.margin)) as u64;
        bytes.saturating_add(self.largest_batch + self.largest_batch / 8)
    }
}

/// By topic, as the latest response showed it.
#[derive(Default)]
pub struct Densities(Mutex<HashMap<Arc<str>, Density>>);

impl Densities {
    pub fn of(&self, topic: &str) -> Density {
        lock(&self.0).get(topic).copied().unwrap_or(Density::GUESS)
    }

    pub fn learn(&self, topic: &Arc<str>, bytes_per_offset: f64, largest_batch: u64) {
        let mut learned = Density {
            bytes_per_offset,
            margin: *MARGINS.end(),
            largest_batch,
            largest_batch_ever: largest_batch,
            is_guess: false,
        };
        let mut all = lock(&self.0);
        if let Some(earlier) = all.get(topic) {
            let change = (bytes_per_offset / earlier.bytes_per_offset - 1.0).abs();
            let margin = (2.0 * change).max(earlier.margin * MARGIN_DECAY);
            learned.margin = margin.clamp(*MARGINS.start(), *MARGINS.end());
            learned.largest_batch_ever = largest_batch.max(earlier.largest_batch_ever);
        }
        all.insert(topic.clone(), learned);
    }
}
