//! Each partition as Kafka sees it: which copy counts, how each transaction ended, and what exists
//! beyond what was read. Every analyzer takes these facts from here and derives none of them itself.

mod batch;
mod bundle;
mod catalog;
mod coverage;
mod history;
mod order;
mod partition;
mod pending;
mod replay;
mod reread;
mod transactions;

pub use batch::{BatchMeta, Chunk, DecodedBatch};
pub use bundle::{Bundle, Bundler};
pub use catalog::Catalog;
pub use coverage::{Coverage, Unread, UnreadReason};
pub use history::{Aborted, Gap, Histories, History, OpenTransaction, Outcome};
pub use order::Correction;
pub use partition::{Partition, PartitionIdx, ReplicaRef};
pub use pending::Pending;
pub use replay::Replay;

/// Brokers' clocks are taken to agree within this.
pub const CLOCK_SKEW_MS: i64 = 500;
/// Kafka's default `transaction.max.timeout.ms`. To hold readers for longer deserves a warning.
pub const LONG_WAIT_MS: i64 = 15 * 60_000;
