//! Answers "did Kafka really deliver this exactly once?" from a copy of Kafka's logs.
//!
//! [`Logs`] opens the copy, reads its records with their outcomes, and runs the checks of
//! `eos triage`.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let mut logs = eos::Logs::open(["testdata/kafka/4.3.1/resend/data"])?;
//!
//! let mut delivered = 0;
//! logs.read("payments", |record| {
//!     delivered += u32::from(record.outcome.is_delivered() && !record.is_held_back);
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(delivered, 310);
//!
//! let verdict = logs.triage(Some("order_id"))?;
//! assert_eq!(verdict.findings[0].id, "duplicate-records");
//! # Ok::<(), anyhow::Error>(())
//! ```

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
mod logs;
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

pub use log::Outcome;
pub use logs::{Logs, Record, Verdict};
pub use report::{Certainty, Evidence, Finding, NotCovered, Severity};
pub use source::mappings;
