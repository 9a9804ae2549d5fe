//! The checks. Each takes part in the pass as an [`Analyzer`](crate::scan::Analyzer), and then concludes with a typed result.

pub mod audit;
pub mod duplicates;
pub mod files;
pub mod groups;
mod inspection;
pub mod integrity;
pub mod keys;
pub mod order;
pub mod partitioning;
pub mod producers;
pub mod replicas;
pub mod timeline;
pub mod transactions;
pub mod undecoded;

pub use inspection::Inspection;
