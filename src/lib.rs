//! Answers "did Kafka really deliver this exactly once?" from a copied log directory.
//!
//! Data flows one way: files ([`logdir`]), batches ([`format`], [`scan`]), state ([`state`], [`analyze`]),
//! findings ([`report`]), output ([`render`]). `docs/architecture.md` has the map, and a test enforces it.

pub mod analyze;
pub mod broker;
pub mod checks;
pub mod cli;
pub mod client;
pub mod dump;
pub mod export;
pub mod format;
pub mod lint;
pub mod log;
pub mod parallel;
pub mod payload;
pub mod present;
pub mod properties;
pub mod render;
pub mod report;
pub mod scan;
pub mod scenario;
pub mod source;
pub mod spill;
pub mod state;
mod watch;

pub use source::mappings;
