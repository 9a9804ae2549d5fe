//! From a record's bytes to its business key, in JSON, Avro and Protobuf.
//!
//! A key is canonical text: equal exactly when the values are, whatever the format and the spelling.

mod avro;
mod canonical;
mod fields;
mod files;
mod json;
mod leaf;
mod protobuf;
mod reader;
mod schemas;
mod selector;
mod unreadable;

pub use canonical::join;
pub use fields::{differs_in, fields};
pub use reader::KeyReader;
pub use schemas::Schemas;
pub use selector::Selector;
pub use unreadable::Unreadable;

/// A payload that nests deeper is malformed.
const MAX_DEPTH: usize = 128;
/// A larger payload still gives its key, but is not decoded whole, which takes many times its size.
const MAX_DECODED_BYTES: usize = 2 << 20;
