//! From a record's bytes to its business keys and its fields.
//!
//! [`document`] takes off compression and framing, and tells which format lies within. [`KeyReader`] then follows one
//! [`Selector`] into it, and [`FieldReader`] lists all that it holds. Both give canonical text, which is equal exactly
//! when the values are, whatever the format and the spelling.

mod avro;
pub(crate) mod canonical;
mod document;
mod field_list;
mod fields;
mod files;
pub mod identity;
mod json;
mod key_list;
mod leaf;
mod lookup;
mod msgpack;
mod protobuf;
mod reader;
mod schemas;
mod selector;
mod text;
mod unreadable;

pub use canonical::{join, string as key_text};
pub use field_list::{Field, FieldKind};
pub use fields::{FieldReader, differs_in, fields};
pub use reader::KeyReader;
pub use schemas::Schemas;
pub use selector::{Selector, redact_path};
pub use unreadable::Unreadable;

/// A payload that nests deeper is malformed.
const MAX_DEPTH: usize = 128;
/// A larger payload still gives its key, but is not decoded whole, which takes many times its size.
const MAX_DECODED_BYTES: usize = 2 << 20;
/// How far a value may inflate, and how long a record's keys may be together. Brokers take 1 MiB by default, and JSON
/// compresses about tenfold.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// How often JSON may lie in a string of JSON. An outbox row in a change event in an envelope makes two.
const MAX_STRING_NESTING: usize = 4;
