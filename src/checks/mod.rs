//! One function for each question: it runs the pass, concludes, and presents the result.

pub mod audit;
pub mod diff;
pub mod dupes;
pub mod groups;
pub mod producers;
pub mod triage;
pub mod txns;
pub mod verify;
