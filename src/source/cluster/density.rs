//! How many bytes a topic's offsets take. A Fetch names its start by offset but its end in bytes,
//! so this is what lets several requests share one partition.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::client::lock;

/// A request that falls short costs another round trip, so it asks for this much more.
const MARGIN: f64 = 1.03;

#[derive(Clone, Copy)]
pub struct Density {
    pub bytes_per_offset: f64,
    /// In the latest response.
    pub largest_batch: u64,
    pub largest_batch_ever: u64,
}

impl Density {
    /// For a topic of which nothing has been read yet.
    const GUESS: Self = Self {
        bytes_per_offset: 256.0,
        largest_batch: 16 << 10,
        largest_batch_ever: 16 << 10,
    };

    pub fn bytes_of(self, offsets: &Range<i64>) -> u64 {
        (offsets.end.abs_diff(offsets.start) as f64 * self.bytes_per_offset) as u64
    }

    pub fn offsets_in(self, bytes: u64) -> i64 {
        ((bytes as f64 / self.bytes_per_offset) as i64).max(1)
    }

    /// What to ask for. The response begins with the whole batch that holds the first offset.
    pub fn limit_for(self, offsets: &Range<i64>) -> u64 {
        if offsets.end - offsets.start == 1 {
            return 1;
        }
        ((self.bytes_of(offsets) as f64 * MARGIN) as u64).saturating_add(self.largest_batch)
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
        let mut all = lock(&self.0);
        let earlier = all
            .get(topic)
            .map_or(0, |density| density.largest_batch_ever);
        let largest_batch_ever = largest_batch.max(earlier);
        all.insert(
            topic.clone(),
            Density {
                bytes_per_offset,
                largest_batch,
                largest_batch_ever,
            },
        );
    }
}
