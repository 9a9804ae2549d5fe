//! Lists batches and records.
