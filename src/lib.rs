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

#![cfg_attr(not(feature = "internals"), warn(missing_docs))]

mod analyze;
mod broker;
mod checks;
mod cli;
mod client;
mod dense_map;
mod dump;
mod export;
mod format;
mod lint;
mod log;
mod logs;
mod parallel;
mod payload;
mod present;
mod properties;
mod render;
mod report;
mod scan;
mod scenario;
mod source;
mod spill;
mod state;
mod watch;

pub use cli::run as run_command_line;
pub use log::Outcome;
pub use logs::{Logs, Record, Verdict};
use report::row;
pub use report::{Certainty, Evidence, Finding, NotCovered, Severity};
pub use source::mappings;

/// For eos's own tests, benchmarks and fuzz targets. Any of it may change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($name:ident)*) => {
            $(pub mod $name { pub use crate::$name::*; })*
        };
    }
    expose!(analyze broker checks cli client dump export format lint log);
    expose!(parallel payload present render report scan source spill);
}
