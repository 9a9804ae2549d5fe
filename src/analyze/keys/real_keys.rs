//! Confirms that equal hashes are equal keys: the keys that were read again are dealt into buckets, and each is sorted.

use std::io;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::parallel;
use crate::scan::Settings;
use crate::spill::{Buckets, Budget, Outbox, Sorted};

/// A bucket of this many keys is sorted within a core's cache.
const BUCKET_SIZE: u64 = 4096;
/// With more, each would spill in blocks too small to be worth a read.
const MOST_BUCKETS: u64 = 512;

pub struct RealKeys {
    buckets: Buckets,
}

/// The keys that one thread has read, until it is its turn to add them.
pub struct SomeKeys {
    bucket_count: u64,
    outbox: Outbox,
}

impl SomeKeys {
    /// `count` is what the [`RealKeys`] were made for.
    pub fn new(count: u64) -> Self {
        Self {
            bucket_count: bucket_count(count),
            outbox: Outbox::default(),
        }
    }

    /// Keys that share their `stem`, which is the start of each, end up side by side.
    #[inline]
    pub fn push(&mut self, key: &[u8], stem: &[u8], item: &impl Serialize) {
        let bucket = xxh3_64(stem) & (self.bucket_count - 1);
        self.outbox.push(bucket as usize, key, item);
    }
}

fn bucket_count(count: u64) -> u64 {
    count
        .div_ceil(BUCKET_SIZE)
        .next_power_of_two()
        .min(MOST_BUCKETS)
}

impl RealKeys {
    /// For about `count` keys.
    pub fn new(count: u64, budget: &Budget) -> Self {
        Self {
            buckets: Buckets::new(bucket_count(count) as usize, budget),
        }
    }

    pub fn add(&mut self, keys: &mut SomeKeys) -> io::Result<()> {
        keys.outbox.move_to(&mut self.buckets)
    }

    /// Offers each bucket to `work` in parallel, and folds the results in an order that does not depend on the threads.
    ///
    /// Equal keys come in the order in which they were added.
    pub fn each_bucket<D: Send>(
        self,
        settings: &Settings,
        work: impl Fn(Sorted<'_>) -> io::Result<D> + Sync,
        mut fold: impl FnMut(D) -> io::Result<()> + Send,
    ) -> io::Result<()> {
        let budget = settings.spill.share(settings.threads);
        let work = |(): &mut (), bucket| work(self.buckets.sort(&[bucket], &budget)?.merged()?);
        let buckets = 0..self.buckets.count();
        parallel::ordered(buckets, settings.threads, work, |(), done| fold(done?))
    }
}
