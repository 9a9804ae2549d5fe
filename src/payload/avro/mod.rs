//! Avro's binary encoding, read by the writer's schema.

mod read;
mod schema;

pub use schema::Schema;
