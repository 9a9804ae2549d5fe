//! The directory of `eos fetch`: a log directory of segments, and a manifest with the survey.
//!
//! A run first marks the manifest as unfinished, then only appends to segments, and last replaces
//! the manifest. So wherever it is killed, the directory says what it lacks, and the next run goes
//! on after the last whole batch.

mod manifest;
mod read;
mod segments;
mod write;

pub use read::complete_listing;
pub use write::Destination;
