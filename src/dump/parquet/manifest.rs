//! What an engine needs to choose among the copies of a partition, also of one that has no rows.

use std::path::{Path, PathBuf};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Columnar, FORMAT_VERSION};
use crate::dump::Query;
use crate::dump::query::Excerpt;
use crate::format::NodeId;
use crate::log::UnreadReason;
use crate::source::Segment;

/// One line of a manifest.
#[derive(Serialize)]
pub struct Exported {
    format_version: u32,
    /// Names this copy as it was at this moment.
    pub replica: String,
    cluster_id: Option<String>,
    broker: Option<NodeId>,
    pub topic: String,
    pub topic_id: Option<String>,
    pub partition: i32,
    leader_epoch: i32,
    log_start_offset: i64,
    log_end_offset: i64,
    bytes: u64,
    metadata_time: Option<i64>,
    last_timestamp: Option<i64>,
    pub key: Option<String>,
    is_redacted: bool,
    pub is_damaged: bool,
    pub records: u64,
}

impl Exported {
    pub fn new(query: Query<'_>, sink: &Columnar<'_>, excerpt: &Excerpt<'_>) -> Self {
        let replica = excerpt.log.replica;
        let partition = replica.partition;
        let (last, broker) = (replica.files.last_header(), replica.node_id);
        let first = replica.first_offset;
        let state = (
            &partition.topic,
            &replica.topic_id,
            partition.index,
            first,
            if replica.has_files() {
                replica.files.size()
            } else {
                excerpt.log.end() as u64
            },
            // A CRC would let a reader test guesses at a payload.
            last.map(|last| {
                if sink.redaction.is_on() {
                    last.max_timestamp
                } else {
                    last.crc.into()
                }
            }),
        );
        let hash = xxh3_64(serde_json::json!(state).to_string().as_bytes());
        Self {
            format_version: FORMAT_VERSION,
            replica: format!(
                "{}-{hash:016x}",
                broker.map_or("copy".into(), |id| format!("broker-{id}"))
            ),
            cluster_id: replica.cluster_id.clone(),
            broker,
            topic: partition.topic.clone(),
            topic_id: replica.topic_id.clone(),
            partition: partition.index,
            leader_epoch: replica.last_leader_epoch(),
            log_start_offset: partition.log_start,
            log_end_offset: excerpt.log.end(),
            bytes: replica.files.size(),
            metadata_time: query.catalog.metadata.time,
            last_timestamp: last.map(|last| last.max_timestamp),
            key: query.filter.key.as_ref().map(ToString::to_string),
            is_redacted: sink.redaction.is_on(),
            is_damaged: excerpt
                .blind_spots(query.catalog)
                .iter()
                .any(|unread| unread.reason == UnreadReason::Lost),
            records: 0,
        }
    }

    /// Engines skip a directory whose name starts with `_` or `.`, as a topic's may, and take `topic=` for a second column.
    pub fn path(&self, out: &Path, segment: &Segment) -> PathBuf {
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() || "-.".contains(c) {
                c
            } else {
                '_'
            }
        };
        let topic: String = self.topic.chars().map(plain).take(240).collect();
        let name = format!(
            "{}-{}-{:020}.parquet",
            self.partition, self.replica, segment.base_offset
        );
        out.join("records")
            .join(format!("topic_dir={topic}"))
            .join(name)
    }
}

/// No two exports share a name unless they hold the same, so all brokers' can be copied into one directory.
pub fn path(out: &Path, exported: &[Exported]) -> PathBuf {
    let names: String = exported
        .iter()
        .map(|exported| exported.replica.as_str())
        .collect();
    out.join("replicas")
        .join(format!("{:016x}.json", xxh3_64(names.as_bytes())))
}
