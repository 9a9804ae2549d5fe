//! The one parallel pass over the batches, which all analyzers share.

mod analyzer;
mod fill;
mod pass;
mod walk;

pub use analyzer::{Analyzer, Participant, Running};
pub use pass::{history_of, pass};
pub use walk::{Enough, Settings, unless_enough, walk};
