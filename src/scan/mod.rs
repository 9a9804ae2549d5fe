//! The one parallel pass over the segments, and what it learns for every analyzer.

mod analyzer;
mod catalog;
mod history;
mod metadata;
mod order;
mod partition;
mod pass;
mod scope;
mod transactions;
mod walk;

pub use analyzer::{Analyzer, Chunk, Entry, Participant, Running, Scanned};
pub use catalog::Catalog;
pub use history::{Gap, Histories, History, Outcome};
pub use metadata::{Metadata, TopicMetadata};
pub use partition::{Partition, Source};
pub use pass::pass;
pub use scope::Scope;
pub use transactions::{Aborted, OpenTransaction};
pub use walk::{Settings, Span, read_records, walk};

/// Brokers' clocks are taken to agree within this.
pub const CLOCK_SKEW_MS: i64 = 500;
/// Kafka's default `transaction.max.timeout.ms`. To hold readers for longer deserves a warning.
pub const LONG_WAIT_MS: i64 = 15 * 60_000;
