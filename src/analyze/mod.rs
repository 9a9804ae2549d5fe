//! The checks. Each takes part in the pass as an [`Analyzer`](crate::scan::Analyzer), and then writes its own report.

pub mod audit;
mod coverage;
pub mod duplicates;
mod inspection;
pub mod integrity;
pub mod keys;
pub mod partitions;

pub use inspection::Inspection;
