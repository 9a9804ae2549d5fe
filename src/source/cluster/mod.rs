//! The source for a running cluster. A Fetch returns the very bytes of the segments, so the
//! analyzers see what they would see in the broker's files.
//!
//! A [`Survey`] fixes what is to be read, and takes the other evidence. A [`Download`] then brings
//! the batches, either to the pass or, for `eos fetch`, to a [`saved`] directory.

mod density;
mod download;
mod losses;
mod pace;
mod rights;
pub mod saved;
mod schedule;
mod stand_in;
mod stream;
mod survey;

use std::num::NonZeroU64;
use std::sync::Arc;

use density::Densities;
pub use download::Download;
use pace::Pace;
pub use schedule::{Loss, OffsetRange, Piece, Reach};
pub use survey::{PartitionSurvey, Survey};

use crate::client::Client;

/// Clones share the connections and the rate limit. One serves any number of surveys.
#[derive(Clone)]
pub struct Cluster {
    client: Arc<Client>,
    /// The bootstrap servers, as people know the cluster.
    name: Arc<str>,
    pace: Arc<Pace>,
    densities: Arc<Densities>,
    /// Whether to ask the admin API about transactions even where `__transaction_state` may be
    /// read.
    pub skips_transaction_log: bool,
    /// Whether to begin at `since` even where a transaction has been open for longer.
    pub skips_older_transactions: bool,
}

impl Cluster {
    pub fn new(client: Client, name: &str, bytes_per_second: Option<NonZeroU64>) -> Self {
        Self {
            client: client.into(),
            name: name.into(),
            pace: Pace::new(bytes_per_second).into(),
            densities: Arc::default(),
            skips_transaction_log: false,
            skips_older_transactions: false,
        }
    }

    /// Yields the ranges in order, in pieces of about `request_bytes`.
    pub fn download(&self, ranges: Vec<OffsetRange>, request_bytes: u64, reach: Reach) -> Download {
        Download::new(self.clone(), ranges, request_bytes, reach)
    }
}
