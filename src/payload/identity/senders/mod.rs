//! The senders whose records eos knows, one in each file.

mod cloud_events;
mod connect;
mod debezium;
mod mirror_maker;
mod retry_topics;

pub use connect::{Connectors, has_bookkeeping_keys, is_connect_status};
pub use debezium::{ChangeKind, ChangeLog, ChangeLogReader};

use super::Anchor;
use super::column::Columns;
use super::sample::Sample;

/// A framework that writes a topic. Each reads its source again from the last saved position after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Sender {
    Debezium,
    Connect,
    MirrorMaker,
}

/// What the records of a known sender say about themselves.
#[derive(Default)]
pub struct Known {
    pub sender: Option<Sender>,
    pub anchor: Option<Anchor>,
    pub change_log: Option<ChangeLog>,
}

/// Also corrects the roles of the fields that the sender writes.
pub fn recognize(sample: &Sample<'_>, columns: &mut Columns) -> Known {
    // A retry topic holds other senders' records, each of them several times, so it is tried first.
    let mut known = retry_topics::recognize(sample, columns)
        .or_else(|| debezium::recognize(sample, columns))
        .or_else(|| cloud_events::recognize(sample))
        .unwrap_or_default();
    if known.sender.is_none() && connect::has_envelope(sample) {
        known.sender = Some(Sender::Connect);
    }
    known
}

/// Whether a topic's name says that a framework keeps its own state there.
pub fn is_bookkeeping(topic: &str) -> bool {
    const PREFIXES: [&str; 4] = [
        "_schemas",
        "_confluent",
        "__debezium-heartbeat",
        "__amazon_msk",
    ];
    let is_streams_changelog = topic.ends_with("-changelog");
    PREFIXES.iter().any(|prefix| topic.starts_with(prefix))
        || is_streams_changelog
        || mirror_maker::is_internal(topic)
}
