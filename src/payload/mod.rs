//! From a record's bytes to its business key, in JSON, Avro and Protobuf.
//!
//! A key is canonical text: equal exactly when the values are, whatever the format and the spelling.

mod canonical;
mod fields;
mod json;
mod reader;
mod schemas;
mod selector;

pub use fields::{differs_in, fields};
pub use reader::{KeyReader, Unreadable};
pub use schemas::Schemas;
pub use selector::Selector;

/// A payload that nests deeper is malformed.
const MAX_DEPTH: usize = 128;
