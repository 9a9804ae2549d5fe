//! Protobuf's wire format, read by a `.proto` file.

mod read;
mod schema;
mod wire;

pub use schema::{Message, MessageId, Schema, parse};
