//! Kafka's on-disk formats, as views of bytes. Nothing here does I/O.

mod batch;
pub mod checkpoint;
mod codec;
mod control;
mod crc;
mod cursor;
mod ids;
pub mod index;
pub mod legacy;
pub mod message;
mod prefetch;
mod record;
pub mod snapshot;
mod write;

pub use batch::{Batch, BatchError, HEADER_SIZE, Header, LOG_OVERHEAD, add_sequence};
#[cfg(feature = "internals")]
pub use codec::MAX_INFLATED_BYTES;
pub use codec::{Codec, Decompressor};
pub use control::{Marker, control_type};
pub use cursor::{Cursor, Malformed};
pub use ids::{NodeId, ProducerId};
pub use prefetch::{prefetch, prefetch_next_batch};
pub use record::{Record, RecordHeaders, Records, ValueAt};
#[cfg(feature = "internals")]
pub use write::put_varint;
pub use write::{
    BatchBuilder, assign_offset, clear_transactional, empty_batch, marker_batch, put_uvarint,
};

pub const CONSUMER_OFFSETS: &str = "__consumer_offsets";
pub const TRANSACTION_STATE: &str = "__transaction_state";
pub const CLUSTER_METADATA: &str = "__cluster_metadata";
pub const SCHEMAS: &str = "_schemas";

/// Whether Kafka itself writes the topic. Such a topic holds no business records.
pub fn is_internal(topic: &str) -> bool {
    message::Family::of_topic(topic).is_some()
}

/// The partition of an internal topic that holds a group or transactional id.
pub fn coordinator_partition(id: &str, partitions: i32) -> i32 {
    let hash = id.encode_utf16().fold(0i32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    hash.checked_abs().unwrap_or(0) % partitions
}
