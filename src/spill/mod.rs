//! Collections that move to a temporary file when they outgrow their memory.
//!
//! The files have no name, so nothing is left behind however the process ends.

mod backlog;
mod buckets;
mod items;
mod pairs;
mod sorter;
mod spool;

pub use backlog::Backlog;
pub use buckets::{Buckets, Outbox};
pub use items::{append, as_bytes, items};
pub use sorter::{Sorted, Sorter};
pub use spool::{Spool, SpoolReader};

/// Where to spill, and when.
#[derive(Clone, Debug)]
pub struct Budget {
    pub directory: std::path::PathBuf,
    /// Of memory, for each collection.
    pub bytes: usize,
}

impl Budget {
    pub fn share(&self, divisor: usize) -> Self {
        Self {
            directory: self.directory.clone(),
            bytes: self.bytes / divisor,
        }
    }
}
