//! Keeps the bytes fetched each second under `--max-rate`.

use std::num::NonZeroU64;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::client::lock;

/// A request asks for at most this part of a second's bytes, so that the load is even.
const REQUESTS_PER_SECOND: u64 = 8;

pub struct Pace {
    bytes_per_second: Option<NonZeroU64>,
    /// When all that was asked for so far is paid for.
    paid_at: Mutex<Instant>,
}

impl Pace {
    pub fn new(bytes_per_second: Option<NonZeroU64>) -> Self {
        Self {
            bytes_per_second,
            paid_at: Mutex::new(Instant::now()),
        }
    }

    pub fn largest_request(&self) -> u64 {
        self.bytes_per_second
            .map_or(u64::MAX, |rate| rate.get().div_ceil(REQUESTS_PER_SECOND))
    }

    /// Waits for the turn of a request that is expected to bring this many bytes.
    pub fn reserve(&self, bytes: u64) {
        let mut paid_at = lock(&self.paid_at);
        let now = Instant::now();
        let turn = now.max(*paid_at);
        *paid_at = turn + self.time_of(bytes);
        drop(paid_at);
        std::thread::sleep(turn - now);
    }

    pub fn settle(&self, reserved: u64, received: u64) {
        let mut paid_at = lock(&self.paid_at);
        *paid_at = *paid_at + self.time_of(received) - self.time_of(reserved);
    }

    fn time_of(&self, bytes: u64) -> Duration {
        let seconds = self
            .bytes_per_second
            .map_or(0.0, |rate| bytes as f64 / rate.get() as f64);
        Duration::from_secs_f64(seconds)
    }
}
